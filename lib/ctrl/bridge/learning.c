#include "ctrl/bridge/learning.h"

#include <sys/param.h>

#include "ctrl/bridge/residents.h"
#include "ctrl/shortage.h"
#include "forward/bridge/sightings.h"

#define AGEING_STEP (20 * MILLISECOND)
#define LONGEST_AGEING_STEP (100 * MILLISECOND)

/* This part of the limit is shared out equally, so that no member can take all from the others. */
enum { RESERVED_PART = 8 };

static size_t count_slots(const struct bridge_state *state)
{
	return state->bridge.table->n_buckets * BUCKET_SLOTS;
}

static size_t count_entries(const struct bridge_state *state)
{
	return state->n_stations + state->n_own_macs;
}

static void resize(struct router *router, struct bridge_state *state, size_t n_buckets)
{
	struct station_table *old = state->bridge.table;
	struct station_table *table = stations_resized(old, n_buckets, bridges_time(router));

	if (!table)
		return;
	state->next_bucket = state->next_bucket * n_buckets / old->n_buckets;
	publish(&state->bridge.table, table);
	rcu_free(&router->plane.rcu, old);
}

static void count(struct router *router, struct bridge_state *state, station word, int change)
{
	if (station_is_own(state, word)) {
		state->n_own_macs += change;
	} else {
		state->n_stations += change;
		router->bridges->n_stations[station_member(word)] += change;
	}
	residents_displace(router, state->interface->index, station_address(word));
}

/* Without memory to grow, the table fills further. */
static bool add(struct router *router, struct bridge_state *state, station added)
{
	if (count_entries(state) >= count_slots(state) / 2)
		resize(router, state, 2 * state->bridge.table->n_buckets);
	if (count_entries(state) >= count_slots(state) * 3 / 4)
		return false;
	stations_add(state->bridge.table, added, bridges_time(router));
	count(router, state, added, 1);
	return true;
}

static void move(struct router *router, struct bridge_state *state, size_t slot, station moved)
{
	struct station_table *table = state->bridge.table;

	count(router, state, table->slots[slot], -1);
	count(router, state, moved, 1);
	table->heard[slot] = bridges_time(router);
	publish(&table->slots[slot], moved);
}

static void forget(struct router *router, struct bridge_state *state, size_t slot)
{
	count(router, state, state->bridge.table->slots[slot], -1);
	stations_remove(state->bridge.table, slot);
}

static bool has_room(const struct router *router, const struct bridge_state *state, uint16_t member)
{
	uint32_t limit = state->interface->bridging.max_stations, reserve = limit / RESERVED_PART;

	return state->n_stations < limit - reserve ||
	       (state->n_stations < limit &&
		router->bridges->n_stations[member] <
			MAX(reserve / state->bridge.members->count, 1));
}

static void learn(struct router *router, station seen)
{
	uint16_t member = station_member(seen);
	size_t slot;

	if (!router->plane.bridge_members[member].way) /* it has gone down or left since */
		return;
	const struct interface *owner = interfaces_at(&router->interfaces, member)->bridged_by;
	if (!owner)
		return;
	struct bridge_state *state = owner->bridge;
	station known = stations_find(state->bridge.table, station_key_of(seen), &slot);
	if (known == NO_STATION) {
		bool is_added = has_room(router, state, member) && add(router, state, seen);
		++*(is_added ? &state->counts.learned : &state->counts.refused);
	} else if (known != seen && !station_is_own(state, known)) {
		move(router, state, slot, seen);
		state->counts.moved++;
	}
}

void learning_take_sightings(struct router *router, size_t most)
{
	const struct crew *crew = &router->crew;
	station seen[SIGHTINGS];

	for (size_t n_asked = 0, total = 0; n_asked < crew->count && total < most; n_asked++) {
		struct sightings *sightings =
			crew->workers[router->bridges->next_worker++ % crew->count]->sightings;
		size_t n_seen = sightings_take(sightings, seen);
		for (size_t i = 0; i < n_seen; i++)
			learn(router, seen[i]);
		if (n_seen)
			sightings_end_round(sightings);
		total += n_seen;
	}
}

static void age_bucket(struct router *router, struct bridge_state *state, size_t bucket)
{
	struct station_table *table = state->bridge.table;
	uint32_t now = bridges_time(router);
	uint32_t lifetime = state->interface->bridging.ageing * (SECOND / MILLISECOND);

	stations_collect_use(table, bucket, now);
	for (size_t slot = bucket * BUCKET_SLOTS; slot < (bucket + 1) * BUCKET_SLOTS; slot++)
		if (table->slots[slot] != NO_STATION && now - table->heard[slot] >= lifetime &&
		    !station_is_own(state, table->slots[slot])) {
			forget(router, state, slot);
			state->counts.aged++;
		}
}

/*
 * Stations that fell silent together go in the order of their hashes. A table that shrank meanwhile
 * would crowd the rest into a few buckets, so it has to be sparse for a whole round.
 */
static void end_round(struct router *router, struct bridge_state *state)
{
	size_t n_entries = MAX(count_entries(state), state->n_before_round);
	size_t n_buckets = state->bridge.table->n_buckets;

	state->next_bucket = 0;
	state->n_before_round = count_entries(state);
	while (n_buckets > FEWEST_BUCKETS && n_entries < n_buckets * BUCKET_SLOTS / 16)
		n_buckets /= 2;
	if (n_buckets < state->bridge.table->n_buckets)
		resize(router, state, n_buckets);
}

/* A station outlives its time by at most two rounds: one until it is noted, and one until then. */
static void age(struct router *router, struct bridge_state *state, uint64_t elapsed)
{
	uint64_t round = MIN(SECOND, state->interface->bridging.ageing * SECOND / 4);
	size_t n_buckets = state->bridge.table->n_buckets;

	for (size_t n_due = howmany(n_buckets * elapsed, round); n_due > 0; n_due--) {
		age_bucket(router, state, state->next_bucket);
		if (++state->next_bucket == state->bridge.table->n_buckets)
			end_round(router, state);
	}
}

void learning_age(struct router *router)
{
	uint64_t elapsed = router->now - router->bridges->last_aged;
	struct bridge_state *state;

	if (elapsed < AGEING_STEP)
		return;
	router->bridges->last_aged = router->now;
	LIST_FOREACH(state, &router->bridges->all, link)
		age(router, state, MIN(elapsed, LONGEST_AGEING_STEP));
}

static size_t forget_some(struct router *router, struct bridge_state *state, bool of_own,
			  station_test *test, const void *context)
{
	size_t n_forgotten = 0;

	for (size_t slot = 0, n_slots = count_slots(state); slot < n_slots; slot++) {
		station word = state->bridge.table->slots[slot];
		if (word != NO_STATION && station_is_own(state, word) == of_own &&
		    test(context, word)) {
			forget(router, state, slot);
			n_forgotten++;
		}
	}
	return n_forgotten;
}

size_t learning_forget(struct router *router, struct bridge_state *state, station_test *test,
		       const void *context)
{
	return forget_some(router, state, false, test, context);
}

static bool is_given_up(const void *context, station word)
{
	const struct interface *interface = context;

	array_foreach(own, &interface->addresses)
		if (station_key(&own->virtual_mac) == station_key_of(word))
			return false;
	return station_key(interface_mac(interface)) != station_key_of(word);
}

static void claim(struct router *router, struct bridge_state *state, const struct mac_addr *mac)
{
	station own = station_key(mac) | state->interface->index;
	size_t slot;
	station known = stations_find(state->bridge.table, station_key(mac), &slot);

	if (known == NO_STATION && !add(router, state, own))
		shortage_note(router);
	else if (known != NO_STATION && known != own)
		move(router, state, slot, own);
}

void learning_follow_own_macs(struct router *router, struct bridge_state *state)
{
	const struct interface *interface = state->interface;

	claim(router, state, interface_mac(interface));
	array_foreach(own, &interface->addresses)
		if (mac_addr_is_unicast(&own->virtual_mac))
			claim(router, state, &own->virtual_mac);
	if (state->n_own_macs > 1)
		forget_some(router, state, true, is_given_up, interface);
	store_whole(&state->bridge.mac, station_key(interface_mac(interface)));
}
