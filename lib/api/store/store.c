#include "api/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/store/journal.h"
#include "api/store/saved_routes.h"
#include "base/files.h"

#define ACKNOWLEDGED "acknowledged"
#define CONFIG_SECTION ":config" /* no source can have this name */

enum {
	RESERVE_SIZE = 4 << 20,
	RESERVE_STEP =
		256 << 10, /* given up in parts, since whatever fills the disk takes them too */
	PAGES_BETWEEN_CHECKPOINTS = 512,
};

struct store {
	struct database database;
	int folder; /* its lock keeps a second hopd out */
	int reserve;
	int acknowledged;
	off_t reserved;
};

static bool refill_reserve(struct store *store)
{
	if (store->reserve < 0)
		store->reserve =
			openat(store->folder, "reserve", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (store->reserved < RESERVE_SIZE) {
		posix_fallocate(store->reserve, 0, RESERVE_SIZE);
		store->reserved = lseek(store->reserve, 0, SEEK_END);
	}
	return store->reserved >= RESERVE_SIZE;
}

static bool spend_reserve(struct store *store)
{
	if (store->reserved <= 0)
		return false;
	store->reserved -= store->reserved < RESERVE_STEP ? store->reserved : RESERVE_STEP;
	return ftruncate(store->reserve, store->reserved) == 0;
}

/*
 * SQLite takes a damaged log for one that a crash cut short, and drops the rest without a word. So
 * while hopd runs, a file beside it has the number of commits, and its complement as a check. That
 * file needs no flush: it only must not run ahead.
 */
static void note_acknowledged(struct store *store)
{
	uint64_t count = htole64(store->database.n_commits), note[] = {count, ~count};

	if (store->acknowledged < 0)
		store->acknowledged =
			openat(store->folder, ACKNOWLEDGED, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	(void)!pwrite(store->acknowledged, note, sizeof(note), 0);
}

static int64_t read_acknowledged(const struct store *store)
{
	int file = openat(store->folder, ACKNOWLEDGED, O_RDONLY | O_CLOEXEC);
	uint64_t note[2];

	if (file < 0)
		return 0;
	bool is_sound = read(file, note, sizeof(note)) == sizeof(note) && note[0] == ~note[1];
	close(file);
	return is_sound ? (int64_t)le64toh(note[0]) : 0;
}

struct expired_page {
	const char *section;
	struct page_key key;
};

struct loading {
	struct saved_state *state;
	ARRAY(struct expired_page) expired;
	struct route_batch *journaled; /* the last section's routes, if it has a journal */
};

static bool end_section(struct loading *loading, struct error *error)
{
	struct route_batch *routes = loading->journaled;

	loading->journaled = NULL;
	return !routes || journal_replay(routes, error);
}

static bool load_page(struct loading *loading, const struct saved_source *source,
		      const struct row *row, struct error *error)
{
	size_t n_before = source->routes->changes.count;
	struct expired_page page = {.section = source->section};

	if (journal_has_row(row)) {
		loading->journaled = source->routes;
		return journal_decode(source->routes, row, error);
	}
	if (!page_decode(source->routes, row->data, row->size, error))
		return false;
	if (source->routes->changes.count > n_before || row->key_size != sizeof(page.key))
		return true;
	memcpy(&page.key, row->key, sizeof(page.key));
	return array_push(&loading->expired, page) || error_no_memory(error);
}

static bool add_source(struct saved_state *state, const char *section, struct error *error)
{
	const char *mark = strchrnul(section, SECTION_VRF_MARK);

	if (!array_reserve(&state->sources, 1))
		return error_no_memory(error);
	struct saved_source *source = &state->sources.items[state->sources.count++];
	*source = (struct saved_source){strdup(section), strndup(section, mark - section),
					route_batch_create()};
	if (!source->section || !source->name || !source->routes)
		return error_no_memory(error);
	return route_batch_confine(source->routes, *mark ? mark + 1 : VRF_MAIN_NAME, error);
}

static bool load_row(void *context, const struct row *row, struct error *error)
{
	struct loading *loading = context;
	struct saved_state *state = loading->state;
	size_t count = state->sources.count;

	if (strcmp(row->section, CONFIG_SECTION) == 0) {
		free(state->config);
		state->config = strndup(row->data, row->size);
		return state->config || error_no_memory(error);
	}
	if (saved_log_has_row(row))
		return saved_log_load(&state->logs, row, error);
	if ((!count || strcmp(state->sources.items[count - 1].section, row->section) != 0) &&
	    !(end_section(loading, error) && add_source(state, row->section, error)))
		return false;
	return load_page(loading, &state->sources.items[state->sources.count - 1], row, error);
}

/* No change may ever come by these pages again. After a failure, the next start removes them. */
static void remove_expired(struct database *database, const struct loading *loading)
{
	struct error ignored;
	bool done = database_begin(database, &ignored);

	array_foreach(page, &loading->expired) {
		struct row near = {page->section, &page->key, .key_size = sizeof(page->key)}, row;
		done = done && database_find(database, ROW_AT_OR_BEFORE, &near, &row, &ignored) &&
		       row.data && database_remove(database, &row, &ignored);
	}
	if (!done || !database_commit(database, &ignored))
		database_roll_back(database);
}

static bool load(struct database *database, struct saved_state *state, struct error *error)
{
	struct loading loading = {.state = state};
	bool done =
		database_scan(database, load_row, &loading, error) && end_section(&loading, error);

	if (done && loading.expired.count)
		remove_expired(database, &loading);
	free(loading.expired.items);
	return done;
}

static bool lock_folder(struct store *store, const char *folder, struct error *error)
{
	if (!files_make_folders(folder, 0700) ||
	    (store->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_fail(
			error, ERROR_SYSTEM,
			"cannot keep state in %s: %s; set state_dir to a folder that hopd "
			"may write",
			folder, strerror(errno));
	return flock(store->folder, LOCK_EX | LOCK_NB) == 0 ||
	       error_fail(error, ERROR_CONFLICT,
			  "another hopd is using %s; stop it, or give this one its own state_dir",
			  folder);
}

struct store *store_open(const char *folder, struct saved_state *state, struct error *error)
{
	struct store *store = malloc(sizeof(*store));

	*state = (struct saved_state){0};
	if (!store) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	*store = (struct store){.folder = -1, .reserve = -1, .acknowledged = -1};
	if (lock_folder(store, folder, error) &&
	    database_open(&store->database, folder, read_acknowledged(store), error) &&
	    load(&store->database, state, error)) {
		note_acknowledged(store);
		refill_reserve(store);
		return store;
	}
	if (error->kind == ERROR_INVALID) {
		error_prepend(error, "%s is damaged (", store->database.path);
		error_append(error, "); replace the whole folder with a backup, or move it away to "
				    "start from the config file alone");
	}
	saved_state_free(state);
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	database_close(&store->database);
	if (store->acknowledged >= 0) {
		unlinkat(store->folder, ACKNOWLEDGED, 0);
		close(store->acknowledged);
	}
	if (store->reserve >= 0)
		close(store->reserve);
	if (store->folder >= 0)
		close(store->folder);
	free(store);
}

void saved_state_free(struct saved_state *state)
{
	array_foreach(source, &state->sources) {
		free(source->section);
		free(source->name);
		route_batch_free(source->routes);
	}
	free(state->sources.items);
	saved_logs_free(&state->logs);
	free(state->config);
	*state = (struct saved_state){0};
}

static bool save_config(struct database *database, const char *text, struct error *error)
{
	struct row row = {CONFIG_SECTION, "json", text, strlen("json"), strlen(text)}, old;

	return database_find(database, ROW_AT_OR_BEFORE, &row, &old, error) &&
	       (!old.data || database_remove(database, &old, error)) &&
	       database_insert(database, &row, error);
}

static bool attempt(struct store *store, const struct store_change *const *changes, size_t count,
		    struct error *error)
{
	struct database *database = &store->database;
	bool done = database_begin(database, error);

	for (size_t i = 0; done && i < count; i++) {
		const struct store_change *change = changes[i];
		done = (!change->config || save_config(database, change->config, error)) &&
		       saved_log_change(database, &change->log, error) &&
		       saved_routes_change(database, change, store->reserved < RESERVE_SIZE, error);
	}
	if (done && database_commit(database, error))
		return true;
	database_roll_back(database);
	if (error->kind == ERROR_EXHAUSTED)
		database_checkpoint(database, true);
	return false;
}

static size_t count_additions(const struct store_change *const *changes, size_t count)
{
	size_t n_additions = 0;

	for (size_t i = 0; i < count; i++)
		for (size_t n = 0; n < changes[i]->count && n_additions <= STORE_SMALL_CHANGE; n++)
			n_additions += !(changes[i]->changes[n].flags & ROUTE_WITHDRAW);
	return n_additions;
}

bool store_commit(struct store *store, const struct store_change *const *changes, size_t count,
		  struct error *error)
{
	bool is_small = count_additions(changes, count) <= STORE_SMALL_CHANGE &&
			log_change_is_small(&changes[0]->log); /* a large one comes alone */
	bool done = (is_small || refill_reserve(store) ||
		     error_fail(error, ERROR_EXHAUSTED, "%s: the disk is full",
				store->database.path)) &&
		    attempt(store, changes, count, error);

	while (!done && is_small && error->kind == ERROR_EXHAUSTED && spend_reserve(store))
		done = attempt(store, changes, count, error);
	if (done) {
		note_acknowledged(store);
		return true;
	}
	if (error->kind == ERROR_INVALID) /* not the client's fault */
		error->kind = ERROR_SYSTEM;
	error_prepend(error, "nothing was changed, as it could not be saved: ");
	return false;
}

void store_tidy(struct store *store, bool is_idle)
{
	if (is_idle || store->database.n_logged_pages > PAGES_BETWEEN_CHECKPOINTS)
		database_checkpoint(&store->database, is_idle);
	if (is_idle)
		refill_reserve(store);
}
