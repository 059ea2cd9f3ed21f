/* The part of blocklists.h that changes a list's entries. */
#include <stdio.h>
#include <stdlib.h>

#include "api/blocklists/blocklists.h"
#include "api/blocklists/saved.h"

/* A log is written anew once it has twice the entries that count, and these. */
enum { OUTDATED_ALLOWED = 1024 };

struct kept_blocklist *blocklists_named(const struct blocklists *lists, const char *name)
{
	return (struct kept_blocklist *)blocklist_directory_find(&lists->directory, name);
}

struct kept_blocklist *blocklists_hold(struct blocklists *lists, const char *name,
				       struct error *error)
{
	pthread_mutex_lock(&lists->mutex);
	struct kept_blocklist *list = blocklists_named(lists, name);
	if (list && list->named.is_configured)
		return list;
	pthread_mutex_unlock(&lists->mutex);
	error_set(error, ERROR_NOT_FOUND, "there is no blocklist \"%.60s\"", name);
	return NULL;
}

void blocklists_release(struct blocklists *lists)
{
	pthread_mutex_unlock(&lists->mutex);
}

void blocklists_call(struct blocklists *lists, control_fn *function, void *argument)
{
	if (lists->control)
		control_call(lists->control, function, argument);
	else
		function(lists->router, argument, NULL);
}

static bool swap(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct kept_blocklist *list = argument;

	list->named.sizes = list->content->sizes;
	publish(&list->named.list.tables, &list->content->tables);
	rcu_synchronize(&router->plane.rcu);
	return true;
}

void blocklists_install(struct blocklists *lists, struct kept_blocklist *list,
			struct content *content)
{
	struct content *old = list->content;

	list->content = content;
	blocklists_call(lists, swap, list);
	content_free(old, content);
}

bool blocklists_save(struct blocklists *lists, const struct kept_blocklist *list,
		     const log_bytes *bytes, bool replaces, struct error *error)
{
	char name[sizeof(BLOCKLIST_LOG) + sizeof(list->named.name)];

	snprintf(name, sizeof(name), BLOCKLIST_LOG "%s", list->named.name);
	return store_thread_commit(
		&lists->control->disk,
		&(struct store_change){.log = {name, bytes->items, bytes->count, replaces}}, error);
}

static bool save_layers(struct blocklists *lists, const struct kept_blocklist *list,
			const struct layers layers[IP_FAMILIES], bool replaces, struct error *error)
{
	log_bytes bytes = {0};
	bool done = (saved_entries_encode(&bytes, layers, !replaces) || error_no_memory(error)) &&
		    blocklists_save(lists, list, &bytes, replaces, error);

	free(bytes.items);
	return done;
}

static bool save(struct blocklists *lists, struct kept_blocklist *list, const struct content *next,
		 const struct entry_sets *records, struct error *error)
{
	size_t n_current = next->sizes.added + next->sizes.removed;
	size_t n_saved = list->n_saved + entry_sets_count(records);
	struct layers news[IP_FAMILIES] = {[IP_V4].at[LAYER_RECENT] = records->of[IP_V4],
					   [IP_V6].at[LAYER_RECENT] = records->of[IP_V6]};

	/* A disk that is too full for the whole may still take the change. */
	if (n_saved > 2 * n_current + OUTDATED_ALLOWED &&
	    save_layers(lists, list, next->layers, true, error))
		n_saved = n_current;
	else if (!save_layers(lists, list, news, false, error))
		return false;
	list->n_saved = n_saved;
	return true;
}

static void note_expiry(struct kept_blocklist *list, const struct entry_sets *records)
{
	family_foreach(family)
		for (size_t i = 0; i < records->of[family].count; i++) {
			uint32_t expires = entries_at(&records->of[family], i).expires;
			if (expires && (!list->next_expiry || expires < list->next_expiry))
				list->next_expiry = expires;
		}
}

bool blocklists_change(struct blocklists *lists, struct kept_blocklist *list,
		       enum operation operation, const struct entry_sets *request,
		       struct difference *difference, struct error *error)
{
	struct content *next = content_change(list->content, operation, request, difference, error);
	bool is_news = next && entry_sets_count(&difference->records);
	/* What has expired is left out when the log is read. */
	bool done = next && (!is_news || operation == OPERATION_EXPIRE ||
			     save(lists, list, next, &difference->records, error));

	if (done && is_news) {
		note_expiry(list, &difference->records);
		blocklists_install(lists, list, next);
	} else {
		content_free(next, list->content);
	}
	return done;
}

/* If memory is short, the entries last until it is not. */
static void expire(struct blocklists *lists, struct kept_blocklist *list, uint32_t now)
{
	struct entry_sets expired = ENTRY_SETS_EMPTY;
	struct difference difference = {0};
	struct error ignored;
	uint32_t next;
	bool done =
		content_find_expired(list->content, now, &expired, &next) &&
		blocklists_change(lists, list, OPERATION_EXPIRE, &expired, &difference, &ignored);

	list->next_expiry = done ? next : now + 1;
	entry_sets_free(&expired);
	entry_sets_free(&difference.records);
}

void blocklists_expire(struct blocklists *lists)
{
	uint32_t now = time(NULL);

	pthread_mutex_lock(&lists->mutex);
	blocklists_foreach(list, lists)
		if (list->named.is_configured && list->next_expiry && list->next_expiry <= now)
			expire(lists, list, now);
	pthread_mutex_unlock(&lists->mutex);
}
