/*
 * The part of blocklists.h that follows the config. Only this adds and removes lists, so it may
 * look at them without the mutex. It takes that only if something about them changes.
 */
#include <stdio.h>
#include <stdlib.h>

#include "api/blocklists/blocklists.h"
#include "api/blocklists/reader.h"
#include "api/blocklists/saved.h"
#include "base/log.h"

static void hold(struct blocklists *lists)
{
	if (!lists->is_held)
		pthread_mutex_lock(&lists->mutex);
	lists->is_held = true;
}

static void release(struct blocklists *lists)
{
	bool was_held = lists->is_held;

	lists->is_held = false;
	if (was_held)
		pthread_mutex_unlock(&lists->mutex);
}

static bool enter(struct router *router, void *list, struct slice *slice __rte_unused)
{
	blocklist_directory_add(router->blocklists, list);
	return true;
}

static bool leave(struct router *router, void *list, struct slice *slice __rte_unused)
{
	blocklist_directory_remove(router->blocklists, list);
	return true;
}

static void forget_earlier(struct kept_blocklist *list)
{
	entry_sets_free(&list->earlier.entries);
	free(list->earlier.file);
	list->earlier = (struct earlier_file){0};
}

static void free_list(struct kept_blocklist *list)
{
	forget_earlier(list);
	content_free(list->content, NULL);
	free(list->named.list.counters);
	free(list->file);
	free(list);
}

/* Takes over `saved`. */
static struct kept_blocklist *create(struct blocklists *lists, const char *name,
				     struct entry_sets *saved)
{
	size_t size = (lists->router->layout.n_workers + 1) * sizeof(struct blocklist_counters);
	struct kept_blocklist *list = calloc(1, sizeof(*list));

	if (!list) {
		entry_sets_free(saved);
		return NULL;
	}
	snprintf(list->named.name, sizeof(list->named.name), "%s", name);
	list->next_expiry = entry_sets_count(saved) ? 1 : 0;
	list->content = content_from_saved(saved);
	list->named.list.counters = aligned_alloc(_Alignof(struct blocklist_counters), size);
	if (!list->content || !list->named.list.counters) {
		free_list(list);
		return NULL;
	}
	memset(list->named.list.counters, 0, size);
	pthread_mutex_lock(&lists->mutex);
	blocklists_call(lists, enter, list);
	pthread_mutex_unlock(&lists->mutex);
	return list;
}

static bool restore(struct blocklists *lists, const struct saved_log *log, struct error *error)
{
	const char *name = log->name + strlen(BLOCKLIST_LOG);
	struct entry_sets entries = ENTRY_SETS_EMPTY;
	struct kept_blocklist *list = NULL;
	size_t n_saved;

	if (saved_entries_decode(&log->bytes, time(NULL), &entries, &n_saved, error) &&
	    ((list = create(lists, name, &entries)) || error_no_memory(error)))
		list->n_saved = n_saved;
	else
		error_prepend(error, "blocklist %s: ", name);
	entry_sets_free(&entries);
	return list != NULL;
}

bool blocklists_start(struct blocklists *lists, struct router *router,
		      const struct saved_state *saved, struct error *error)
{
	*lists = (struct blocklists){.router = router, .mutex = PTHREAD_MUTEX_INITIALIZER};
	router->blocklists = &lists->directory;
	array_foreach(log, &saved->logs)
		if (strncmp(log->name, BLOCKLIST_LOG, strlen(BLOCKLIST_LOG)) == 0 &&
		    !restore(lists, log, error))
			return false;
	return true;
}

void blocklists_destroy(struct blocklists *lists)
{
	for (struct named_blocklist *list; (list = lists->directory.first);) {
		blocklist_directory_remove(&lists->directory, list);
		free_list((struct kept_blocklist *)list);
	}
}

static bool is_same_file(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "") == 0;
}

static bool needs_reading(const struct kept_blocklist *list,
			  const struct blocklist_settings *wanted, enum blocklist_reading reading)
{
	return !list || !content_has_tables(list->content) ||
	       (wanted->file && reading == READ_ALL_FILES) ||
	       !is_same_file(list->file, wanted->file);
}

static bool read_file(const struct blocklist_settings *wanted, struct entry_sets *entries,
		      struct error *error)
{
	struct entry_input input = {.entries = ENTRY_SETS_EMPTY};
	bool done = !wanted->file || entry_input_read_file(&input, wanted->file, error);

	if (!done) {
		entry_sets_free(&input.entries);
		error_prepend(error, "blocklist %s: ", wanted->name);
		/* It is neither a missing resource nor a fault of the server. */
		if (error->kind == ERROR_NOT_FOUND || error->kind == ERROR_SYSTEM)
			error->kind = ERROR_INVALID;
	} else if (wanted->file && !entry_sets_count(&input.entries)) {
		log_warning("blocklist %s: %s has no entries", wanted->name, wanted->file);
	} else if (input.n_masked) {
		log_warning("blocklist %s: cleared the host bits of %zu prefixes in %s",
			    wanted->name, input.n_masked, wanted->file);
	}
	*entries = input.entries;
	return done;
}

bool blocklists_rehearse(const struct blocklists *lists, const struct settings *settings,
			 enum blocklist_reading reading, struct error *error)
{
	array_foreach(wanted, &settings->blocklists) {
		struct entry_sets entries;
		if (!needs_reading(lists ? blocklists_named(lists, wanted->name) : NULL, wanted,
				   reading))
			continue;
		if (!read_file(wanted, &entries, error))
			return false;
		entry_sets_free(&entries);
	}
	return true;
}

/* The file may have changed or gone, and what it has now may be what cut the operator off. */
static bool can_recall(const struct kept_blocklist *list, const struct blocklist_settings *wanted,
		       enum blocklist_reading reading)
{
	return reading == READ_WHAT_CAN_BE && list && list->earlier.is_kept &&
	       is_same_file(list->earlier.file, wanted->file);
}

/* They are copied, since an undoing that fails is tried again. */
static bool recall(const struct earlier_file *earlier, struct entry_sets *entries,
		   struct error *error)
{
	family_foreach(family)
		if (!entries_merge(&entries->of[family], &earlier->entries.of[family],
				   &(struct entries){.family = family}, false))
			return error_no_memory(error);
	return true;
}

static bool read_next(struct blocklists *lists, const struct blocklist_settings *wanted,
		      enum blocklist_reading reading, struct error *error)
{
	struct kept_blocklist *list = blocklists_named(lists, wanted->name);
	bool recalls = can_recall(list, wanted, reading);

	if (!recalls && !needs_reading(list, wanted, reading))
		return true;
	if (!list && !(list = create(lists, wanted->name, &ENTRY_SETS_EMPTY)))
		return error_no_memory(error);
	list->next.is_due = true;
	if (recalls ? recall(&list->earlier, &list->next.entries, error)
		    : read_file(wanted, &list->next.entries, error))
		return !wanted->file || (list->next.file = strdup(wanted->file)) ||
		       error_no_memory(error);
	if (recalls || reading != READ_WHAT_CAN_BE)
		return false;
	log_error("%s", error->text);
	list->next.is_due = !content_has_tables(list->content);
	return true;
}

/* Takes the file's entries out of a content that is about to go. */
static void keep_earlier(struct kept_blocklist *list)
{
	list->earlier = (struct earlier_file){true, .file = list->file};
	list->file = NULL;
	family_foreach(family) {
		struct entries *entries = &list->content->layers[family].at[LAYER_FILE];
		list->earlier.entries.of[family] = *entries;
		*entries = (struct entries){.family = family};
	}
}

static void take_next(struct blocklists *lists, struct kept_blocklist *list)
{
	if (content_has_tables(list->content) && !list->earlier.is_kept)
		keep_earlier(list);
	blocklists_install(lists, list, list->next.content);
	free(list->file);
	list->file = list->next.file;
	list->next = (struct next_content){0};
}

bool blocklists_prepare(struct blocklists *lists, const struct settings *settings,
			enum blocklist_reading reading, struct error *error)
{
	array_foreach(wanted, &settings->blocklists)
		if (!read_next(lists, wanted, reading, error))
			return false;
	blocklists_foreach(list, lists) {
		if (!list->next.is_due)
			continue;
		hold(lists);
		if (!(list->next.content = content_with_file(list->content, &list->next.entries)))
			return error_no_memory(error);
		list->named.staged = &list->next.content->tables;
	}
	return true;
}

void blocklists_conclude(struct blocklists *lists, const struct settings *settings)
{
	blocklists_foreach(list, lists) {
		bool is_wanted = settings ? settings_blocklist(settings, list->named.name) != NULL
					  : list->named.is_configured;
		list->named.staged = NULL;
		if (settings && list->next.content)
			take_next(lists, list);
		if (list->next.content)
			content_free(list->next.content, list->content);
		entry_sets_free(&list->next.entries);
		free(list->next.file);
		list->next = (struct next_content){0};
		if (is_wanted != list->named.is_configured) {
			hold(lists);
			store_whole(&list->named.is_configured, is_wanted);
		}
	}
	release(lists);
}

static bool forget(struct blocklists *lists, struct kept_blocklist *list)
{
	uint64_t n_changes = list->content->sizes.added + list->content->sizes.removed;
	struct error error;

	if (list->n_saved && !blocklists_save(lists, list, &(log_bytes){0}, true, &error)) {
		log_warning("blocklist %s keeps its entries for now: %s", list->named.name,
			    error.text);
		return false;
	}
	if (n_changes)
		log_warning("blocklist %s is gone, and with it %zu entries from the API",
			    list->named.name, (size_t)n_changes);
	hold(lists);
	blocklists_call(lists, leave, list);
	return true;
}

void blocklists_forget_unused(struct blocklists *lists)
{
	for (struct named_blocklist *list = lists->directory.first, *next; list; list = next) {
		next = list->next;
		forget_earlier((struct kept_blocklist *)list);
		if (!list->is_configured && forget(lists, (struct kept_blocklist *)list))
			free_list((struct kept_blocklist *)list);
	}
	release(lists);
}
