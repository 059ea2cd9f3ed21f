/*
 * Linux's tables, as far as they are followed. Most prefixes have the same routes as many others,
 * so each route list is kept and translated once, and a prefix has only its number. Whatever
 * changes a prefix's translation goes to the feed.
 */
#pragma once

#include "api/kernel/feed.h"
#include "api/kernel/prefix_map.h"
#include "api/kernel/route_list.h"

/* An entry's flags, which are clear outside a dump. */
enum {
	ENTRY_MARKED = 1,  /* the dump has it */
	ENTRY_TOUCHED = 2, /* so has an event, which is to be believed instead */
	ENTRY_MENDED = 4,  /* the dump has changed its translation */
};

struct mirror_table {
	uint32_t id;
	char vrf[INTERFACE_NAME_SIZE];
	struct prefix_map maps[ROUTE_FAMILIES];
};

struct mirror {
	const struct devices *devices;
	const struct objects *objects;
	struct feed *feed;
	struct keyset tables, lists;
	route_list draft;
	bool is_dumping; /* a prefix without routes then keeps its entry, for the flags */
	size_t n_followed, n_left_out[LEFT_OUT_REASONS];
};

#define mirror_foreach_map(table, map, mirror)                                                     \
	keyset_foreach(table##_number, &(mirror)->tables)                                          \
		for (struct mirror_table *table = keyset_value(&(mirror)->tables, table##_number); \
		     table; table = NULL)                                                          \
			for (struct prefix_map *map = &table->maps[IP_V4];                         \
			     map < &table->maps[ROUTE_FAMILIES]; map++)

void mirror_init(struct mirror *mirror, const struct devices *devices,
		 const struct objects *objects, struct feed *feed);
void mirror_destroy(struct mirror *mirror);

/* Those that return a bool give false if memory ran out. */

/* New tables are empty. The routes of those that go stay in the RIB until an audit. */
bool mirror_adopt(struct mirror *mirror, const struct plan *plan);

/* NULL unless it is followed. */
struct mirror_table *mirror_table(const struct mirror *mirror, uint32_t id);

/* `entry` may be NULL in both. The copy lacks the routes whose objects are gone. */
const struct translation *mirror_translation(const struct mirror *mirror,
					     const struct prefix_entry *entry);
bool mirror_copy(const struct mirror *mirror, const struct prefix_entry *entry, route_list *list);

bool mirror_has(const struct mirror *mirror, const struct prefix_entry *entry,
		const route_list *list);

bool mirror_set(struct mirror *mirror, struct mirror_table *table, struct prefix_map *map,
		struct prefix_entry *entry, const route_list *list);

/* `is_doubtful` is set if Linux may have done something else. */
bool mirror_edit(struct mirror *mirror, struct mirror_table *table, const struct ip_prefix *prefix,
		 enum list_edit edit, const struct linux_route *route, bool *is_doubtful);

/* After devices or objects have changed. */
bool mirror_retranslate(struct mirror *mirror);

/* Feeds every route once more. */
void mirror_repeat(struct mirror *mirror);
