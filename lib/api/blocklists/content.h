/*
 * One version of a blocklist: its entries, and the workers' tables for them. It never changes. A
 * change makes another, which shares what has stayed the same. Any thread.
 */
#pragma once

#include "api/blocklists/layers.h"
#include "ctrl/blocklists.h"

struct content {
	struct blocklist_tables tables;
	struct layers layers[IP_FAMILIES];
	struct entries shown[IP_FAMILIES]; /* what each table's `added` was made of */
	struct blocklist_sizes sizes;
};

enum operation {
	OPERATION_ADD,
	OPERATION_DELETE,
	OPERATION_REPLACE, /* adds, and takes back what else the API has added */
	OPERATION_FLUSH,   /* takes back all that the API has added or removed */
	OPERATION_EXPIRE,  /* takes back those whose expiry is still the one given */
};

struct difference {
	struct entry_sets records; /* for the API's layers; the caller frees them */
	size_t added, changed, removed, unchanged;
};

/*
 * A content with the sorted entries of a `file`, which it takes over, and the API's entries of
 * `old`. NULL if memory ran out.
 */
struct content *content_with_file(const struct content *old, struct entry_sets *file);

/* One that has only these sorted entries of the API, which it takes over, and no tables yet. */
struct content *content_from_saved(struct entry_sets *saved);

static inline bool content_has_tables(const struct content *content)
{
	return content->tables.of[IP_V4].filter != NULL;
}

/* `request` is sorted. */
struct content *content_change(const struct content *old, enum operation operation,
			       const struct entry_sets *request, struct difference *difference,
			       struct error *error);

/* Collects the entries that may have expired, and gives the next expiry after those, or 0. */
bool content_find_expired(const struct content *content, uint32_t now, struct entry_sets *expired,
			  uint32_t *next);

/* Frees what it does not share with `kept`. Either may be NULL. */
void content_free(struct content *content, const struct content *kept);
