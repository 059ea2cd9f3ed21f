/* What a blocklist has of one family: its file's entries, and over them the API's. Any thread. */
#pragma once

#include "api/blocklists/entries.h"

/* Each is sorted, and never changes. A small change copies only the last. */
enum layer_id { LAYER_FILE, LAYER_SETTLED, LAYER_RECENT, LAYERS };

struct layers {
	struct entries at[LAYERS];
};

/* What the layers together say of a prefix. */
struct standing {
	struct entry entry; /* its kind and expiry are the API's, or void */
	bool is_in_file;
};

static inline bool standing_is_listed(const struct standing *standing)
{
	return standing->entry.kind == ENTRY_LISTED ||
	       (standing->is_in_file && standing->entry.kind != ENTRY_REMOVED);
}

/* Goes through the prefixes in order. Start from {.layers = ...}. */
struct walk {
	const struct layers *layers;
	size_t next[LAYERS];
};

/* Goes on to the prefix of `key`, which need not be there, and stays before it. */
struct standing walk_to(struct walk *walk, const struct entry *key);
bool walk_next(struct walk *walk, struct standing *standing);

/* Finds the widest listed prefix that contains `inner` and is at least `least_len` long. */
bool layers_find_cover(const struct layers *layers, const struct entry *inner, unsigned least_len,
		       struct standing *cover);
