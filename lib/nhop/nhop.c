#include "nhop/nhop.h"

#include <stdlib.h>
#include <sys/param.h>

#include "nhop/buckets.h"

struct nhop_group {
	struct adjacency adjacency;
	uint64_t sharing; /* a bit for each member that has buckets */
	bool routed;	  /* a route has used it, so workers may know it */
	unsigned n_members;
	struct bucket_member members[];
};

#define PLAIN(name) [name] = {.action = (name)}
const struct adjacency plain_adjacencies[ADJACENCY_ACTIONS] = {
	PLAIN(ACTION_UNRESOLVED),  PLAIN(ACTION_LOCAL),	   PLAIN(ACTION_BROADCAST),
	PLAIN(ACTION_BLACKHOLE),   PLAIN(ACTION_PROHIBIT), PLAIN(ACTION_NO_ROUTE),
	PLAIN(ACTION_UNREACHABLE),
};

static const enum adjacency_action actions[NEXTHOP_TYPES] = {
	[NEXTHOP_UNICAST] = ACTION_NO_ROUTE,
	[NEXTHOP_BLACKHOLE] = ACTION_BLACKHOLE,
	[NEXTHOP_UNREACHABLE] = ACTION_UNREACHABLE,
	[NEXTHOP_PROHIBIT] = ACTION_PROHIBIT,
	[NEXTHOP_LOCAL] = ACTION_LOCAL,
	[NEXTHOP_BROADCAST] = ACTION_BROADCAST,
};

struct nhop_table *nhop_create(struct rcu *rcu, struct nhop_owner owner)
{
	struct nhop_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->adjacencies[HOP_NONE] = &plain_adjacencies[ACTION_NO_ROUTE];
	table->rcu = rcu;
	table->owner = owner;
	return table;
}

static void free_group(struct nhop_group *group)
{
	if (group)
		free(group->adjacency.buckets);
	free(group);
}

void nhop_destroy(struct nhop_table *table)
{
	if (!table)
		return;
	rcu_drain(table->rcu);
	keyset_foreach(id, &table->nexthops)
		free_group(table->entries[id + HOP_FIRST].group);
	keyset_clear(&table->nexthops);
	free(table);
}

static hop_id hop_of(uint32_t id)
{
	return id == KEYSET_NONE ? HOP_NONE : id + HOP_FIRST;
}

hop_id nhop_find(const struct nhop_table *table, const struct nexthop *nexthop)
{
	return hop_of(keyset_find(&table->nexthops, nexthop, nexthop_size(nexthop)));
}

hop_id nhop_next(const struct nhop_table *table, hop_id hop)
{
	return hop_of(keyset_next(&table->nexthops, hop == HOP_NONE ? 0 : hop - HOP_FIRST + 1));
}

hop_id nhop_member(const struct nhop_table *table, hop_id hop, unsigned path)
{
	const struct nhop_group *group = table->entries[hop].group;

	return group ? group->members[path].hop : hop;
}

static void set_state(struct nhop_table *table, hop_id hop, enum path_state state,
		      const struct adjacency *adjacency)
{
	struct nhop_entry *entry = &table->entries[hop];

	/* An entry has no reference while it is being made. */
	if (entry->references && (entry->state == PATH_UNUSABLE) != (state == PATH_UNUSABLE))
		table->usability_changed = true;
	entry->state = state;
	if (table->adjacencies[hop] != adjacency)
		publish(&table->adjacencies[hop], adjacency);
}

void nhop_set_path(struct nhop_table *table, hop_id hop, enum path_state state,
		   const struct adjacency *adjacency)
{
	table->groups_stale |= table->entries[hop].references && table->entries[hop].state != state;
	set_state(table, hop, state, adjacency);
}

/*
 * The layout with every member alive, which follows the buckets in their allocation. Flows return
 * to it, so their paths do not depend on the order in which links have come up.
 */
static hop_id *home_of(const struct nhop_group *group)
{
	return group->adjacency.buckets + group->adjacency.bucket_mask + 1;
}

/* For a group that no worker knows yet. It starts from the buckets of `model`, if there is one. */
static bool lay_out(struct nhop_group *group, uint32_t mask, const struct nhop_group *model)
{
	size_t count = (size_t)mask + 1;
	hop_id *buckets = calloc(2 * count, sizeof(*buckets));

	if (!buckets)
		return false;
	for (uint32_t i = 0; model && i < count; i++)
		buckets[i] = buckets[count + i] = adjacency_member(&model->adjacency, i);
	buckets_share(buckets + count, NULL, count, group->members, group->n_members);
	free(group->adjacency.buckets);
	group->adjacency = (struct adjacency){
		.action = ACTION_MULTIPATH, .bucket_mask = mask, .buckets = buckets};
	group->sharing = 0;
	return true;
}

/* Shares the buckets among the members that are in the best state. */
static void rebalance_group(struct nhop_table *table, hop_id hop)
{
	struct nhop_group *group = table->entries[hop].group;
	struct bucket_member chosen[NEXTHOP_MAX_PATHS];
	enum path_state best = PATH_UNUSABLE;
	unsigned n_chosen = 0;
	uint64_t sharing = 0;

	for (unsigned i = 0; i < group->n_members; i++)
		best = MAX(best, table->entries[group->members[i].hop].state);
	for (unsigned i = 0; i < group->n_members; i++)
		if (table->entries[group->members[i].hop].state == best) {
			chosen[n_chosen++] = group->members[i];
			sharing |= UINT64_C(1) << i;
		}
	if (sharing != group->sharing)
		buckets_share(group->adjacency.buckets, home_of(group),
			      group->adjacency.bucket_mask + 1, chosen, n_chosen);
	group->sharing = sharing;
	set_state(table, hop, best, &group->adjacency);
}

void nhop_rebalance(struct nhop_table *table)
{
	if (!table->groups_stale)
		return;
	table->groups_stale = false;
	keyset_foreach(id, &table->nexthops)
		if (table->entries[hop_of(id)].group)
			rebalance_group(table, hop_of(id));
}

void nhop_succeed(struct nhop_table *table, hop_id hop, hop_id previous)
{
	struct nhop_group *group = table->entries[hop].group;
	const struct nhop_group *model = table->entries[previous].group;

	if (!group || group->routed)
		return;
	group->routed = true;
	/* Without memory its own buckets are right too; more flows move. */
	if (model &&
	    lay_out(group, group->adjacency.bucket_mask | model->adjacency.bucket_mask, model))
		rebalance_group(table, hop);
}

static void release_group(struct nhop_table *table, struct nhop_group *group)
{
	for (unsigned i = 0; group && i < group->n_members; i++)
		nhop_release(table, group->members[i].hop);
	free_group(group);
}

static struct nhop_group *make_group(struct nhop_table *table, const struct nexthop *nexthop,
				     struct error *error)
{
	struct nhop_group *group =
		calloc(1, sizeof(*group) + nexthop->n_paths * sizeof(struct bucket_member));

	for (unsigned i = 0; group && i < nexthop->n_paths; i++) {
		union nexthop_room single = {.nexthop.n_paths = 1};
		single.nexthop.paths[0] = nexthop->paths[i];
		single.nexthop.paths[0].weight = 1;
		if (!nhop_intern(table, &single.nexthop, &group->members[i].hop, error)) {
			release_group(table, group);
			return NULL;
		}
		group->members[group->n_members++].weight = nexthop->paths[i].weight;
	}
	if (group && lay_out(group, buckets_needed(group->members, group->n_members) - 1, NULL))
		return group;
	release_group(table, group);
	error_set(error, ERROR_EXHAUSTED, "out of memory");
	return NULL;
}

static bool add_entry(struct nhop_table *table, const struct nexthop *nexthop,
		      struct nhop_group *group, hop_id *hop, struct error *error)
{
	if (table->nexthops.count >= NEXTHOP_LIMIT)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d distinct next hops",
				  NEXTHOP_LIMIT);
	*hop = hop_of(keyset_add(&table->nexthops, nexthop, nexthop_size(nexthop)));
	if (*hop == HOP_NONE)
		return error_no_memory(error);
	table->entries[*hop].group = group;
	set_state(table, *hop, nexthop->n_paths ? PATH_UNUSABLE : PATH_ALIVE,
		  &plain_adjacencies[actions[nexthop->type]]);
	if (group)
		rebalance_group(table, *hop);
	else if (nexthop->n_paths)
		table->owner.attach(table->owner.context, *hop);
	return true;
}

bool nhop_intern(struct nhop_table *table, const struct nexthop *nexthop, hop_id *hop,
		 struct error *error)
{
	struct nhop_group *group = NULL;

	*hop = nhop_find(table, nexthop);
	if (*hop == HOP_NONE) {
		if (nexthop->n_paths > 1 && !(group = make_group(table, nexthop, error)))
			return false;
		if (!add_entry(table, nexthop, group, hop, error)) {
			release_group(table, group);
			return false;
		}
	}
	nhop_hold(table, *hop);
	return true;
}

void nhop_release(struct nhop_table *table, hop_id hop)
{
	struct nhop_entry *entry = &table->entries[hop];

	if (--entry->references > 0)
		return;
	entry->generation++;
	if (!entry->queued)
		table->unreferenced[table->n_unreferenced++] = hop;
	entry->queued = true;
}

static void remove_entry(void *context, uintptr_t item)
{
	struct nhop_table *table = context;
	hop_id hop = item % HOP_IDS;
	struct nhop_entry *entry = &table->entries[hop];

	if (entry->references || entry->generation != item / HOP_IDS)
		return; /* it has been in use again since it was retired */
	if (nhop_describe(table, hop)->n_paths == 1)
		table->owner.detach(table->owner.context, hop);
	release_group(table, entry->group);
	entry->group = NULL;
	table->adjacencies[hop] = NULL;
	keyset_remove(&table->nexthops, hop - HOP_FIRST);
}

void nhop_collect(struct nhop_table *table)
{
	while (table->n_unreferenced) {
		hop_id hop = table->unreferenced[--table->n_unreferenced];
		struct nhop_entry *entry = &table->entries[hop];
		entry->queued = false;
		if (!entry->references)
			rcu_retire(table->rcu, remove_entry, table,
				   (uintptr_t)entry->generation * HOP_IDS + hop);
	}
}
