#include "ctrl/bridge/bridges.h"

#include <stdlib.h>

#include "ctrl/bridge/learning.h"
#include "ctrl/bridge/residents.h"
#include "ctrl/inlets.h"
#include "forward/bridge/sightings.h"

enum { NEIGHBORS_PER_POLL = 1024 };

#define MEMBERS_SIZE (BRIDGE_MEMBER_ENTRIES * sizeof(struct bridge_member))

bool bridges_init(struct router *router)
{
	struct bridges *bridges = router->bridges = sparse_alloc(sizeof(*bridges));

	router->plane.bridge_members = sparse_alloc(MEMBERS_SIZE);
	if (!bridges)
		return false;
	bridges->displaced = (struct chain){&bridges->displaced, &bridges->displaced};
	bridges->limbo.table = stations_create(FEWEST_BUCKETS, router->crew.count, 0);
	return bridges->limbo.table && router->plane.bridge_members;
}

void bridges_destroy(struct router *router)
{
	if (router->bridges) {
		keyset_clear(&router->bridges->residents);
		free(router->bridges->limbo.table);
		sparse_free(router->bridges, sizeof(*router->bridges));
	}
	if (router->plane.bridge_members)
		sparse_free(router->plane.bridge_members, MEMBERS_SIZE);
}

static struct bridge_state *create_state(const struct router *router)
{
	struct bridge_state *state = aligned_alloc(_Alignof(struct bridge_state), sizeof(*state));
	uint64_t seed = plane_station_seed(&router->plane);

	if (!state)
		return NULL;
	*state = (struct bridge_state){
		.bridge.table = stations_create(FEWEST_BUCKETS, router->crew.count, seed)};
	if (state->bridge.table)
		return state;
	free(state);
	return NULL;
}

bool bridge_stage(struct router *router, struct interface *next)
{
	next->members = calloc(1, sizeof(*next->members) + MAX_BRIDGE_MEMBERS * sizeof(uint16_t));
	if (next->members)
		next->members->items = next->members->room;
	next->bridge =
		interfaces_at(&router->interfaces, next->index)->bridge ?: create_state(router);
	return next->members && next->bridge;
}

void bridge_stage_member(struct interface *bridge, const struct interface *member)
{
	bridge->members->items[bridge->members->count++] = member->index;
}

static struct bridge_member *entry_at(const struct router *router, uint32_t index)
{
	return &router->plane.bridge_members[index];
}

static void close_entry(const struct router *router, uint32_t index, const struct bridge *bridge)
{
	publish(&entry_at(router, index)->way, 0);
	publish(&entry_at(router, index)->bridge, bridge);
}

void bridge_release(struct router *router, const struct interface *old,
		    const struct interface *next)
{
	struct bridge_state *state = old->bridge;

	rcu_free(&router->plane.rcu, old->members);
	if (!state || (next && next->bridge == state))
		return;
	if (state->interface) {
		LIST_REMOVE(state, link);
		close_entry(router, old->index, NULL);
	}
	rcu_free(&router->plane.rcu, state->bridge.table);
	rcu_free(&router->plane.rcu, state);
}

void bridge_remove_member(struct router *router, const struct interface *member)
{
	close_entry(router, member->index, &router->bridges->limbo);
	router->interfaces.has_news = true;
}

void bridges_let_go(struct router *router)
{
	for (size_t index = 0; index < router->interfaces.by_name.entries.count; index++)
		if (entry_at(router, index)->bridge == &router->bridges->limbo)
			close_entry(router, index, NULL);
}

static void commit(struct router *router, const struct interface *interface)
{
	struct bridge_state *state = interface->bridge;
	struct bridge *bridge = &state->bridge;
	bool has_only_ports = true;

	if (!state->interface) {
		state->interface = interface;
		state->flooded_before = bridge_flooded(router, state);
		LIST_INSERT_HEAD(&router->bridges->all, state, link);
	}
	array_foreach(index, interface->members)
		has_only_ports &=
			interfaces_at(&router->interfaces, *index)->kind == INTERFACE_PORT;
	store_whole(&bridge->has_only_ports, has_only_ports);
	store_whole(&bridge->inlet, inlets_word(interface));
	publish(&bridge->members, interface->members);
	publish(&entry_at(router, interface->index)->way, member_way_of(NO_OUTLET, UINT16_MAX));
	publish(&entry_at(router, interface->index)->bridge, bridge);
	array_foreach(index, interface->members)
		if (entry_at(router, *index)->bridge != bridge) {
			entry_at(router, *index)->tags =
				interfaces_at(&router->interfaces, *index)->tags;
			publish(&entry_at(router, *index)->bridge, bridge);
		}
}

void bridges_commit(struct router *router)
{
	keyset_foreach(index, &router->interfaces.by_name)
		if (interfaces_at(&router->interfaces, index)->bridge)
			commit(router, interfaces_at(&router->interfaces, index));
	/* What was seen on a member that has left must not count for the next with its index. */
	learning_take_sightings(router, SIZE_MAX);
}

static bool is_behind_closed_member(const void *router, station word)
{
	return !entry_at(router, station_member(word))->way;
}

static void follow_links(struct router *router, struct bridge_state *state)
{
	bool has_strays = false;

	array_foreach(index, state->interface->members) {
		const struct interface *member = interfaces_at(&router->interfaces, *index);
		struct bridge_member *entry = entry_at(router, *index);
		bool is_open = entry->bridge == &state->bridge && member->is_up &&
			       state->interface->enabled;
		publish(&entry->way, is_open ? member_way_of(interface_outlet(member),
							     sizeof(struct ethernet) + member->mtu)
					     : 0);
		has_strays |= !is_open && router->bridges->n_stations[*index];
	}
	if (has_strays)
		learning_forget(router, state, is_behind_closed_member, router);
}

void bridges_follow_links(struct router *router)
{
	struct bridge_state *state;

	LIST_FOREACH(state, &router->bridges->all, link)
		follow_links(router, state);
	residents_follow(router, UINT32_MAX);
}

void bridges_follow_macs(struct router *router)
{
	struct bridge_state *state;

	LIST_FOREACH(state, &router->bridges->all, link)
		learning_follow_own_macs(router, state);
}

bool bridges_poll(struct router *router)
{
	if (LIST_EMPTY(&router->bridges->all))
		return false;
	learning_take_sightings(router, SIGHTINGS / 2);
	learning_age(router);
	return residents_follow(router, NEIGHBORS_PER_POLL);
}

size_t bridges_memory(const struct router *router)
{
	size_t bytes = keyset_memory(&router->bridges->residents);
	const struct bridge_state *state;

	LIST_FOREACH(state, &router->bridges->all, link)
		bytes += stations_memory(state->bridge.table);
	return bytes;
}

const struct interface *bridge_find_member(const struct router *router,
					   const struct interface *bridge,
					   const struct mac_addr *mac)
{
	size_t slot;
	station known = stations_find(bridge->bridge->bridge.table, station_key(mac), &slot);

	if (known == NO_STATION || station_member(known) == bridge->index)
		return NULL;
	const struct interface *member = interfaces_at(&router->interfaces, station_member(known));
	return member->is_up ? member : NULL;
}

bool interface_passes_through(const struct interfaces *interfaces,
			      const struct interface *interface, const struct interface *carrier)
{
	if (!interface->members)
		return interface_is_carried_by(interface, carrier);
	array_foreach(index, interface->members)
		if (interface_is_carried_by(interfaces_at(interfaces, *index), carrier))
			return true;
	return false;
}

static bool is_behind(const void *member, station word)
{
	return !member || station_member(word) == ((const struct interface *)member)->index;
}

size_t bridge_flush(struct router *router, const struct interface *bridge,
		    const struct interface *member)
{
	return learning_forget(router, bridge->bridge, is_behind, member);
}
