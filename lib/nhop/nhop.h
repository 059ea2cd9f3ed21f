/*
 * The table of next hops. Equal ones are one entry with a stable number, which is what the FIB
 * holds, so a changed MAC or a dead link changes an entry here and no prefix.
 *
 * A next hop with one path gets its adjacency from the table's owner. One with several is a group
 * of such entries. Workers call nhop_adjacency; all else is for the control thread.
 */
#pragma once

#include "base/keyset.h"
#include "base/rcu.h"
#include "nhop/adjacency.h"
#include "nhop/nexthop.h"

enum path_state {
	PATH_UNUSABLE, /* no interface that is up leads to it: routes through it do not count */
	PATH_SILENT,   /* its neighbor does not answer: a group avoids it if it can */
	PATH_ALIVE,
};

/* Told when an entry with one path comes and goes. */
struct nhop_owner {
	void (*attach)(void *context, hop_id hop);
	void (*detach)(void *context, hop_id hop);
	void *context;
};

struct nhop_entry {
	uint32_t references;
	uint32_t generation; /* counts the times that it lost its last reference */
	uint8_t state;	     /* a group has its best member's */
	bool queued;
	struct nhop_group *group;
};

struct nhop_table {
	const struct adjacency *adjacencies[HOP_IDS];

	struct nhop_entry entries[HOP_IDS];
	struct keyset nexthops;
	hop_id unreferenced[HOP_IDS];
	uint32_t n_unreferenced;
	bool groups_stale;
	bool usability_changed; /* for the RIB, which clears it */
	struct rcu *rcu;
	struct nhop_owner owner;
};

struct nhop_table *nhop_create(struct rcu *rcu, struct nhop_owner owner);
void nhop_destroy(struct nhop_table *table);

/* Gives the number of a normalized next hop, with a reference to it. */
bool nhop_intern(struct nhop_table *table, const struct nexthop *nexthop, hop_id *hop,
		 struct error *error);

/* HOP_NONE if there is no such entry. */
hop_id nhop_find(const struct nhop_table *table, const struct nexthop *nexthop);

void nhop_release(struct nhop_table *table, hop_id hop);

/* Retires the entries that have no reference. Call it only while no FIB holds a stale number. */
void nhop_collect(struct nhop_table *table);

/* For an entry with one path. Groups follow at the next nhop_rebalance. */
void nhop_set_path(struct nhop_table *table, hop_id hop, enum path_state state,
		   const struct adjacency *adjacency);
void nhop_rebalance(struct nhop_table *table);

/*
 * A route is about to use `hop` in place of `previous`, which may be HOP_NONE. A group that no
 * route has used yet then starts from the previous one's buckets, so that few flows move.
 */
void nhop_succeed(struct nhop_table *table, hop_id hop, hop_id previous);

/* The entry of a next hop's path number `path`: the hop itself, unless it is a group. */
hop_id nhop_member(const struct nhop_table *table, hop_id hop, unsigned path);

/* The first number in use above `hop`, or HOP_NONE. */
hop_id nhop_next(const struct nhop_table *table, hop_id hop);

static inline void nhop_hold(struct nhop_table *table, hop_id hop)
{
	table->entries[hop].references++;
}

static inline bool nhop_is_usable(const struct nhop_table *table, hop_id hop)
{
	return table->entries[hop].state != PATH_UNUSABLE;
}

static inline const struct nexthop *nhop_describe(const struct nhop_table *table, hop_id hop)
{
	return keyset_key(&table->nexthops, hop - HOP_FIRST);
}

static inline const struct adjacency *nhop_adjacency(const struct nhop_table *table, hop_id hop)
{
	return observe(&table->adjacencies[hop]);
}
