#include "nhop/nhop.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/arena.h"
#include "nhop/group.h"

#define PLAIN(name) [name] = {.action = (name)}
const struct adjacency plain_adjacencies[ADJACENCY_ACTIONS] = {
	PLAIN(ACTION_UNRESOLVED),  PLAIN(ACTION_LOCAL),	   PLAIN(ACTION_BROADCAST),
	PLAIN(ACTION_BLACKHOLE),   PLAIN(ACTION_PROHIBIT), PLAIN(ACTION_NO_ROUTE),
	PLAIN(ACTION_UNREACHABLE), PLAIN(ACTION_LOOP),
};

static const enum adjacency_action actions[NEXTHOP_TYPES] = {
	[NEXTHOP_UNICAST] = ACTION_NO_ROUTE,
	[NEXTHOP_BLACKHOLE] = ACTION_BLACKHOLE,
	[NEXTHOP_UNREACHABLE] = ACTION_UNREACHABLE,
	[NEXTHOP_PROHIBIT] = ACTION_PROHIBIT,
	[NEXTHOP_LOCAL] = ACTION_LOCAL,
	[NEXTHOP_BROADCAST] = ACTION_BROADCAST,
	[NEXTHOP_CHAIN] = ACTION_NO_ROUTE,
};

struct nhop_table *nhop_create(struct rcu *rcu, struct nhop_owner owner)
{
	struct nhop_table *table = calloc(1, sizeof(*table));

	if (!table || !(table->labelled = sparse_alloc(HOP_IDS * sizeof(struct adjacency)))) {
		free(table);
		return NULL;
	}
	table->adjacencies[HOP_NONE] = &plain_adjacencies[ACTION_NO_ROUTE];
	table->rcu = rcu;
	table->owner = owner;
	return table;
}

void nhop_destroy(struct nhop_table *table)
{
	if (!table)
		return;
	rcu_drain(table->rcu);
	keyset_foreach(id, &table->nexthops)
		group_free(table->entries[id + HOP_FIRST].group);
	keyset_clear(&table->nexthops);
	sparse_free(table->labelled, HOP_IDS * sizeof(struct adjacency));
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

size_t nhop_group_memory(const struct nhop_table *table, hop_id hop)
{
	const struct nhop_group *group = table->entries[hop].group;

	if (!group)
		return 0;
	return sizeof(*group) + group->n_members * sizeof(group->members[0]) +
	       2 * sizeof(hop_id) * group->n_buckets; /* with their home layout */
}

double nhop_share(const struct nhop_table *table, hop_id hop, unsigned path)
{
	const struct nhop_group *group = table->entries[hop].group;

	return group ? group_share_of(group, path) : 1;
}

static bool is_chain(const struct nhop_table *table, hop_id hop)
{
	return table->entries[hop].group && !table->entries[hop].group->adjacency.buckets;
}

hop_id nhop_of_route(const struct nhop_table *table, hop_id hop)
{
	return is_chain(table, hop) ? table->entries[hop].leader : hop;
}

hop_id nhop_origin(const struct nhop_table *table, hop_id hop)
{
	while (table->entries[hop].leader)
		hop = table->entries[hop].leader;
	return hop;
}

/* Followers change at once: the old adjacency may be retired as soon as this returns. */
static void set_state(struct nhop_table *table, hop_id hop, enum path_state state,
		      const struct adjacency *adjacency)
{
	struct nhop_entry *entry = &table->entries[hop];

	if (nhop_has_labels(table, hop) && state != PATH_UNUSABLE)
		adjacency = &table->labelled[hop];
	if (entry->state == state && table->adjacencies[hop] == adjacency)
		return;
	/* An entry has no reference while it is being made. */
	if (entry->references && entry->state != state) {
		table->groups_stale = true;
		table->usability_changed |= state == PATH_UNUSABLE || entry->state == PATH_UNUSABLE;
	}
	entry->state = state;
	publish(&table->adjacencies[hop], adjacency);
	for (hop_id other = entry->first_follower; other;
	     other = table->entries[other].next_follower)
		set_state(table, other, state, adjacency);
}

/* Entry HOP_NONE takes the writes that would go past the ends of a list. */
static void set_leader(struct nhop_table *table, hop_id hop, hop_id leader)
{
	struct nhop_entry *entries = table->entries, *entry = &entries[hop];

	if (entry->leader == leader)
		return;
	if (entry->leader) {
		*(entry->previous_follower ? &entries[entry->previous_follower].next_follower
					   : &entries[entry->leader].first_follower) =
			entry->next_follower;
		entries[entry->next_follower].previous_follower = entry->previous_follower;
		nhop_release(table, entry->leader);
	}
	entry->leader = leader;
	if (!leader)
		return;
	nhop_hold(table, leader);
	entry->previous_follower = HOP_NONE;
	entry->next_follower = entries[leader].first_follower;
	entries[entry->next_follower].previous_follower = hop;
	entries[leader].first_follower = hop;
}

void nhop_set_path(struct nhop_table *table, hop_id hop, enum path_state state,
		   const struct adjacency *adjacency)
{
	set_leader(table, hop, HOP_NONE);
	set_state(table, hop, state, adjacency);
}

void nhop_follow(struct nhop_table *table, hop_id hop, hop_id leader)
{
	nhop_succeed(table, leader, table->entries[hop].leader);
	set_leader(table, hop, leader);
	set_state(table, hop, table->entries[leader].state, table->adjacencies[leader]);
}

/* How many gateways lie behind one another under `hop`; too many, if `avoided` is among them. */
static unsigned find_depth(struct nhop_table *table, hop_id hop, hop_id avoided)
{
	struct nhop_entry *entry = &table->entries[hop];
	unsigned depth = 1;

	if (hop == avoided)
		return NHOP_MAX_DEPTH;
	if (entry->last_walk == table->n_walks)
		return entry->depth;
	for (unsigned i = 0; entry->group && i < entry->group->n_members; i++) {
		unsigned below = find_depth(table, entry->group->members[i].hop, avoided);
		depth = MAX(depth, below);
	}
	if (!entry->group && entry->leader)
		depth = !nhop_has_labels(table, hop) + find_depth(table, entry->leader, avoided);
	entry->last_walk = table->n_walks;
	return entry->depth = MIN(depth, NHOP_MAX_DEPTH);
}

bool nhop_may_follow(struct nhop_table *table, hop_id hop, hop_id leader)
{
	if (++table->n_walks == 0) /* a mark from the last time round would pass for a new one */
		for (size_t i = 0; i < HOP_IDS; i++)
			table->entries[i].last_walk = UINT32_MAX;
	return find_depth(table, leader, hop) < NHOP_MAX_DEPTH;
}

static void rebalance_chain(struct nhop_table *table, hop_id hop)
{
	const struct nhop_group *chain = table->entries[hop].group;

	for (unsigned i = 0; i < chain->n_members; i++)
		if (nhop_is_usable(table, chain->members[i].hop)) {
			nhop_follow(table, hop, chain->members[i].hop);
			return;
		}
	nhop_set_path(table, hop, PATH_UNUSABLE, &plain_adjacencies[ACTION_NO_ROUTE]);
}

/* Uses the members that are in the best state; backups only if no other is. */
static void rebalance_group(struct nhop_table *table, hop_id hop)
{
	struct nhop_group *group = table->entries[hop].group;
	uint64_t in_state[PATH_ALIVE + 1] = {0};
	enum path_state best = PATH_ALIVE;

	for (unsigned i = 0; i < group->n_members; i++)
		in_state[table->entries[group->members[i].hop].state] |= UINT64_C(1) << i;
	while (best > PATH_UNUSABLE && !in_state[best])
		best--;
	uint64_t chosen = in_state[best] & ~group->backups ?: in_state[best];
	group_share(group, chosen);
	if (__builtin_popcountll(chosen) == 1)
		nhop_follow(table, hop, group->members[__builtin_ctzll(chosen)].hop);
	else
		nhop_set_path(table, hop, best, &group->adjacency);
}

static void rebalance(struct nhop_table *table, hop_id hop)
{
	if (is_chain(table, hop))
		rebalance_chain(table, hop);
	else if (table->entries[hop].group)
		rebalance_group(table, hop);
}

/* Again while a group's change reaches, through its followers, other groups. */
void nhop_rebalance(struct nhop_table *table)
{
	while (table->groups_stale) {
		table->groups_stale = false;
		keyset_foreach(id, &table->nexthops)
			rebalance(table, hop_of(id));
	}
}

void nhop_succeed(struct nhop_table *table, hop_id hop, hop_id previous)
{
	struct nhop_group *group = table->entries[hop].group;

	if (!group || group->routed || is_chain(table, hop))
		return;
	group->routed = true;
	const struct nhop_group *model = table->entries[nhop_of_route(table, previous)].group;
	/* Without memory its own buckets are right too; more flows move. */
	if (model && group_lay_out(group, model))
		rebalance_group(table, hop);
}

static void release_group(struct nhop_table *table, struct nhop_group *group)
{
	for (unsigned i = 0; group && i < group->n_members; i++)
		nhop_release(table, group->members[i].hop);
	group_free(group);
}

static struct nhop_group *make_group(struct nhop_table *table, const struct nexthop *nexthop,
				     struct error *error)
{
	struct nhop_group *group = group_create(nexthop->n_paths);

	for (unsigned i = 0; group && i < nexthop->n_paths; i++) {
		union nexthop_room single = {.nexthop = {.n_paths = 1, .vrf = nexthop->vrf}};
		single.nexthop.needs_ipv6 =
			nexthop->needs_ipv6 && !nexthop->paths[i].gateway.family;
		single.nexthop.paths[0] = nexthop->paths[i];
		single.nexthop.paths[0].weight = 1;
		single.nexthop.paths[0].backup = false;
		if (!nhop_intern(table, &single.nexthop, &group->members[i].hop, error)) {
			release_group(table, group);
			return NULL;
		}
		group->backups |= (uint64_t)nexthop->paths[i].backup << i;
		group->members[group->n_members++].weight = nexthop->paths[i].weight;
	}
	if (group && group_lay_out(group, NULL))
		return group;
	release_group(table, group);
	error_set(error, ERROR_EXHAUSTED, "out of memory");
	return NULL;
}

static void follow_with_labels(struct nhop_table *table, hop_id hop, hop_id via)
{
	const struct label_stack *stack = &nhop_describe(table, hop)->paths[0].labels;
	struct adjacency *adjacency = &table->labelled[hop];

	*adjacency =
		(struct adjacency){.action = ACTION_LABEL, .via = via, .n_labels = stack->count};
	for (unsigned i = 0; i < stack->count; i++)
		adjacency->labels[i] = htobe32(label_stack_at(stack, i) << LABEL_SHIFT);
	nhop_follow(table, hop, via);
}

/* Takes over the group, if there is one. */
static bool add_entry(struct nhop_table *table, const struct nexthop *key, size_t key_size,
		      struct nhop_group *group, hop_id *hop, struct error *error)
{
	bool is_full = table->nexthops.count >= NEXTHOP_LIMIT;

	*hop = is_full ? HOP_NONE : hop_of(keyset_add(&table->nexthops, key, key_size));
	if (*hop == HOP_NONE) {
		release_group(table, group);
		return is_full ? error_fail(error, ERROR_LIMIT,
					    "over the limit of %d distinct next hops",
					    NEXTHOP_LIMIT)
			       : error_no_memory(error);
	}
	table->entries[*hop].group = group;
	set_state(table, *hop, key->n_paths ? PATH_UNUSABLE : PATH_ALIVE,
		  &plain_adjacencies[actions[key->type]]);
	rebalance(table, *hop);
	if (nexthop_is_simple(key))
		table->owner.attach(table->owner.context, *hop);
	return true;
}

static bool add_labelled(struct nhop_table *table, const struct nexthop *nexthop, hop_id *hop,
			 struct error *error)
{
	union nexthop_room bare;
	hop_id via;

	memcpy(&bare, nexthop, nexthop_size(nexthop));
	bare.nexthop.paths[0].labels = (struct label_stack){0};
	if (!nhop_intern(table, &bare.nexthop, &via, error))
		return false;
	bool is_added = add_entry(table, nexthop, nexthop_size(nexthop), NULL, hop, error);
	if (is_added)
		follow_with_labels(table, *hop, via);
	nhop_release(table, via);
	return is_added;
}

static bool add_nexthop(struct nhop_table *table, const struct nexthop *nexthop, hop_id *hop,
			struct error *error)
{
	struct nhop_group *group = NULL;

	if (nexthop->n_paths == 1 && !nexthop_is_simple(nexthop))
		return add_labelled(table, nexthop, hop, error);
	return (nexthop->n_paths <= 1 || (group = make_group(table, nexthop, error))) &&
	       add_entry(table, nexthop, nexthop_size(nexthop), group, hop, error);
}

bool nhop_intern(struct nhop_table *table, const struct nexthop *nexthop, hop_id *hop,
		 struct error *error)
{
	*hop = nhop_find(table, nexthop);
	if (*hop == HOP_NONE && !add_nexthop(table, nexthop, hop, error))
		return false;
	nhop_hold(table, *hop);
	return true;
}

/* Chains only make failover quick, so they leave most of the table to what routes need. */
static hop_id add_chain(struct nhop_table *table, const struct nexthop *key, size_t key_size,
			const hop_id *hops, unsigned count)
{
	bool has_room =
		table->n_chains < NHOP_CHAIN_LIMIT && table->nexthops.count < NEXTHOP_LIMIT / 2;
	struct nhop_group *chain = has_room ? group_create(count) : NULL;
	struct error ignored;
	hop_id hop;

	if (!chain)
		return HOP_NONE;
	for (; chain->n_members < count; chain->n_members++) {
		chain->members[chain->n_members].hop = hops[chain->n_members];
		nhop_hold(table, hops[chain->n_members]);
	}
	table->n_chains += add_entry(table, key, key_size, chain, &hop, &ignored);
	return hop;
}

hop_id nhop_intern_chain(struct nhop_table *table, const hop_id *hops, unsigned count)
{
	union nexthop_room key;
	size_t key_size = sizeof(key.nexthop) + count * sizeof(*hops);

	key.nexthop = (struct nexthop){.type = NEXTHOP_CHAIN};
	memcpy(key.bytes + sizeof(key.nexthop), hops, count * sizeof(*hops));
	hop_id hop = hop_of(keyset_find(&table->nexthops, &key, key_size))
			     ?: add_chain(table, &key.nexthop, key_size, hops, count);
	if (hop != HOP_NONE)
		nhop_hold(table, hop);
	return hop;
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
	if (table->owner.retire)
		table->owner.retire(table->owner.context, hop);
	if (nexthop_is_simple(nhop_describe(table, hop)))
		table->owner.detach(table->owner.context, hop);
	if (nhop_has_labels(table, hop))
		table->labelled[hop].n_labels = 0;
	table->n_chains -= is_chain(table, hop);
	set_leader(table, hop, HOP_NONE);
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
