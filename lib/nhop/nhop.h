/*
 * The table of next hops. Equal ones are one entry with a stable number, which is what the FIB
 * holds, so a changed MAC or a dead link changes an entry here and no prefix.
 *
 * An entry with one path gets its adjacency from the table's owner, or follows another entry: that
 * of the route to its gateway. One with several paths is a group of such entries. A chain stands
 * for a prefix's several routes, and follows the first that is usable. A follower has the very
 * adjacency of its leader, so that workers pay nothing for the indirection. Only a path with labels
 * has its own, which names its leader: the same path without them.
 *
 * Workers call nhop_adjacency and nhop_pick; all else is for the control thread.
 */
#pragma once

#include "base/hash.h"
#include "base/keyset.h"
#include "base/rcu.h"
#include "nhop/adjacency.h"
#include "nhop/nexthop.h"

enum {
	NHOP_MAX_DEPTH = 8, /* gateways that are reached through one another */
	NHOP_MAX_CHAIN = 4,
	NHOP_CHAIN_LIMIT = 8192,
};

enum path_state {
	PATH_UNUSABLE, /* no interface that is up leads to it: routes through it do not count */
	PATH_SILENT,   /* its neighbor does not answer: a group avoids it if it can */
	PATH_ALIVE,
};

/* Told when an entry with one path and no labels comes and goes. */
struct nhop_owner {
	void (*attach)(void *context, hop_id hop);
	void (*detach)(void *context, hop_id hop);
	void *context;
	void (*retire)(void *context, hop_id hop); /* for entries of any kind; may be NULL */
};

struct nhop_entry {
	uint32_t references;
	uint32_t generation; /* counts the times that it lost its last reference */
	uint8_t state;	     /* a group has its best member's */
	bool queued;
	hop_id leader, first_follower;
	hop_id next_follower, previous_follower; /* of the same leader */
	uint32_t last_walk;
	uint8_t depth; /* as found in that walk */
	struct nhop_group *group;
};

struct nhop_table {
	const struct adjacency *adjacencies[HOP_IDS];

	struct nhop_entry entries[HOP_IDS];
	struct adjacency *labelled; /* by hop; zeros for an entry without labels */
	struct keyset nexthops;
	hop_id unreferenced[HOP_IDS];
	uint32_t n_unreferenced, n_chains, n_walks;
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

/* The chain of 2 to NHOP_MAX_CHAIN entries, with a reference; HOP_NONE if there is no room. */
hop_id nhop_intern_chain(struct nhop_table *table, const hop_id *hops, unsigned count);

/* HOP_NONE if there is no such entry. */
hop_id nhop_find(const struct nhop_table *table, const struct nexthop *nexthop);

void nhop_release(struct nhop_table *table, hop_id hop);

/* Retires the entries that have no reference. Call it only while no FIB holds a stale number. */
void nhop_collect(struct nhop_table *table);

/* False if `hop` would come to depend on itself, or lie deeper than NHOP_MAX_DEPTH. */
bool nhop_may_follow(struct nhop_table *table, hop_id hop, hop_id leader);

/* The first two are for an entry with one path. Groups and chains adapt in nhop_rebalance. */
void nhop_set_path(struct nhop_table *table, hop_id hop, enum path_state state,
		   const struct adjacency *adjacency);
void nhop_follow(struct nhop_table *table, hop_id hop, hop_id leader);
void nhop_rebalance(struct nhop_table *table);

/*
 * A route is about to use `hop` in place of `previous`, which may be HOP_NONE. A group that no
 * route has used yet then starts from the previous one's buckets, so that few flows move.
 */
void nhop_succeed(struct nhop_table *table, hop_id hop, hop_id previous);

/* The entry of a next hop's path number `path`: the hop itself, unless it is a group. */
hop_id nhop_member(const struct nhop_table *table, hop_id hop, unsigned path);

/* The part of a next hop's flows that takes this path. */
double nhop_share(const struct nhop_table *table, hop_id hop, unsigned path);

/* The next hop of the route that is in effect, given what the FIB has. */
hop_id nhop_of_route(const struct nhop_table *table, hop_id hop);

/* The entry that `hop` has its adjacency from, labels aside. */
hop_id nhop_origin(const struct nhop_table *table, hop_id hop);

/* The bytes of an entry's members and buckets. */
size_t nhop_group_memory(const struct nhop_table *table, hop_id hop);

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

static inline bool nhop_has_labels(const struct nhop_table *table, hop_id hop)
{
	return table->labelled[hop].n_labels > 0;
}

static inline const struct adjacency *nhop_adjacency(const struct nhop_table *table, hop_id hop)
{
	return observe(&table->adjacencies[hop]);
}

/* Goes through groups down to a flow's path, and leaves its number in `hop`. */
static inline const struct adjacency *nhop_pick(const struct nhop_table *table, hop_id *hop,
						const struct adjacency *group, uint32_t flow_hash)
{
	for (;;) {
		*hop = adjacency_member(group, flow_hash);
		group = nhop_adjacency(table, *hop);
		if (__builtin_expect(group->action != ACTION_MULTIPATH, 1))
			return group;
		flow_hash = hash_finish(hash_mix(0, flow_hash)); /* each level splits anew */
	}
}
