/* What outlasts the process: routes from the API, logs, and the config. One thread at a time. */
#pragma once

#include "api/store/saved_log.h"
#include "ctrl/route_batch.h"

/* Changes up to this size may use the space that is reserved for a full disk. */
enum { STORE_SMALL_CHANGE = 256 };

struct store_change {
	const char *config; /* the text to keep, or NULL */
	const char *source;
	const struct route_batch *batch;    /* for the next hops */
	const struct route_change *changes; /* sorted and exact */
	size_t count;
	const struct keyset *vrfs; /* the names that the changes' numbers stand for */
	struct log_change log;
};

/* A source's routes in one VRF. */
struct saved_source {
	char *section, *name;
	struct route_batch *routes; /* sealed, and confined to that VRF */
};

struct saved_state {
	char *config; /* NULL in a new store */
	ARRAY(struct saved_source) sources;
	saved_logs logs;
};

/* Locks the folder, which it makes if need be, and reads all that is in it. */
struct store *store_open(const char *folder, struct saved_state *state, struct error *error);
void store_close(struct store *store);
void saved_state_free(struct saved_state *state);

/* Puts all of the changes on disk, or none. */
bool store_commit(struct store *store, const struct store_change *const *changes, size_t count,
		  struct error *error);

/* Upkeep that no client should wait for. `is_idle` when nothing has been written for a while. */
void store_tidy(struct store *store, bool is_idle);
