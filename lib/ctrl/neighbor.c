#include "ctrl/neighbor.h"

#include <stdlib.h>

#include <rte_common.h>

#define USE_CHECK_INTERVAL (5 * SECOND)

_Static_assert(NEIGHBOR_REACHABLE_TIME <= WHEEL_SPAN, "the wheel is too short");

const char *const neighbor_state_names[NEIGHBOR_STATES] = {
	[NEIGHBOR_INCOMPLETE] = "incomplete", [NEIGHBOR_FAILED] = "failed",
	[NEIGHBOR_REACHABLE] = "reachable",   [NEIGHBOR_STALE] = "stale",
	[NEIGHBOR_PROBE] = "probe",	      [NEIGHBOR_STATIC] = "static",
};

struct neighbor_key {
	uint32_t interface;
	struct ip_addr address;
} __attribute__((packed));

void neighbors_init(struct neighbors *cache, struct neighbor_hooks hooks, uint32_t limit,
		    uint64_t now)
{
	*cache = (struct neighbors){.entries.value_size = sizeof(struct neighbor),
				    .hooks = hooks,
				    .limit = limit,
				    .now = now};
}

/* Held packets leave before the workers learn the MAC, so that none is overtaken. */
static void announce_change(struct neighbors *cache, struct neighbor *neighbor)
{
	__typeof__(neighbor->held) held = neighbor->held;

	memset(&neighbor->held, 0, sizeof(neighbor->held));
	cache->n_held -= held.count;
	array_foreach(packet, &held)
		cache->hooks.release(cache->hooks.context, neighbor, *packet);
	free(held.items);
	cache->hooks.changed(cache->hooks.context, neighbor);
}

static void resolve_or_remove(struct neighbors *cache, struct neighbor *neighbor)
{
	if (neighbor->n_pins || neighbor->held.count) {
		wheel_set(&cache->wheel, &neighbor->timer, 0);
		return;
	}
	timer_cancel(&neighbor->timer);
	keyset_remove(&cache->entries, neighbor->id);
}

static void lose(struct neighbors *cache, struct neighbor *neighbor, enum neighbor_state state)
{
	neighbor->state = state;
	neighbor->n_attempts = 0;
	announce_change(cache, neighbor); /* which may itself leave a packet for this neighbor */
	resolve_or_remove(cache, neighbor);
}

void neighbor_forget(struct neighbors *cache, struct neighbor *neighbor)
{
	lose(cache, neighbor, NEIGHBOR_INCOMPLETE);
}

void neighbors_destroy(struct neighbors *cache)
{
	while (cache->entries.count)
		keyset_foreach(id, &cache->entries) {
			neighbors_at(cache, id)->n_pins = 0;
			neighbor_forget(cache, neighbors_at(cache, id));
		}
	keyset_clear(&cache->entries);
}

/* The first refresh goes to the known MAC. The rest are broadcast, in case that has changed. */
static void solicit(struct neighbors *cache, struct neighbor *neighbor)
{
	if (neighbor->n_attempts == NEIGHBOR_ATTEMPTS) {
		lose(cache, neighbor, NEIGHBOR_FAILED);
		return;
	}
	bool unicast = neighbor->state == NEIGHBOR_PROBE && neighbor->n_attempts == 0;
	neighbor->n_attempts++;
	wheel_set(&cache->wheel, &neighbor->timer, NEIGHBOR_RETRY);
	cache->hooks.solicit(cache->hooks.context, neighbor, unicast);
}

static void run_timer(struct neighbors *cache, struct neighbor *neighbor)
{
	if (neighbor->state != NEIGHBOR_REACHABLE && neighbor->state != NEIGHBOR_STALE) {
		solicit(cache, neighbor);
	} else if (cache->hooks.was_used(cache->hooks.context, neighbor) || neighbor->n_pins) {
		neighbor->state = NEIGHBOR_PROBE;
		solicit(cache, neighbor);
	} else if (cache->now - neighbor->confirmed >= NEIGHBOR_STALE_TIME) {
		neighbor_forget(cache, neighbor);
	} else {
		neighbor->state = NEIGHBOR_STALE;
		wheel_set(&cache->wheel, &neighbor->timer, USE_CHECK_INTERVAL);
	}
}

bool neighbors_run_timer(struct neighbors *cache, uint64_t now)
{
	struct timer *due = wheel_take_due(&cache->wheel, now);

	cache->now = now;
	if (due)
		run_timer(cache, container_of(due, struct neighbor, timer));
	return due != NULL;
}

struct neighbor *neighbors_find(const struct neighbors *cache, uint32_t interface,
				const struct ip_addr *address)
{
	struct neighbor_key key = {interface, *address};
	uint32_t id = keyset_find(&cache->entries, &key, sizeof(key));

	return id == KEYSET_NONE ? NULL : neighbors_at(cache, id);
}

struct neighbor *neighbors_resolve(struct neighbors *cache, uint32_t interface,
				   const struct ip_addr *address)
{
	struct neighbor *neighbor = neighbors_find(cache, interface, address);
	struct neighbor_key key = {interface, *address};

	if (neighbor || cache->entries.count >= cache->limit)
		return neighbor;
	uint32_t id = keyset_add(&cache->entries, &key, sizeof(key));
	if (id == KEYSET_NONE)
		return NULL;
	neighbor = neighbors_at(cache, id);
	*neighbor = (struct neighbor){.id = id, .interface = interface, .address = *address};
	wheel_set(&cache->wheel, &neighbor->timer, 0);
	return neighbor;
}

struct neighbor *neighbors_reserve(struct neighbors *cache, uint32_t interface,
				   const struct ip_addr *address)
{
	uint32_t n_known = cache->entries.count;
	struct neighbor *neighbor = neighbors_resolve(cache, interface, address);

	if (!neighbor)
		return NULL;
	if (cache->entries.count > n_known)
		timer_cancel(&neighbor->timer);
	neighbor->n_pins++;
	return neighbor;
}

void neighbor_unreserve(struct neighbors *cache, struct neighbor *neighbor)
{
	neighbor->n_pins--;
	if (!neighbor_has_mac(neighbor))
		resolve_or_remove(cache, neighbor);
}

void neighbors_learn(struct neighbors *cache, uint32_t interface, const struct ip_addr *address,
		     const struct mac_addr *mac)
{
	struct neighbor *neighbor = cache->entries.count < cache->limit / 2
					    ? neighbors_resolve(cache, interface, address)
					    : NULL;

	if (neighbor)
		neighbor_heard(cache, neighbor, mac, false);
}

static void set_mac(struct neighbors *cache, struct neighbor *neighbor, const struct mac_addr *mac,
		    enum neighbor_state state)
{
	bool is_news = !neighbor_has_mac(neighbor) || !mac_addr_equal(&neighbor->mac, mac) ||
		       (state == NEIGHBOR_STATIC && neighbor->state != state);

	neighbor->mac = *mac;
	neighbor->state = state;
	neighbor->n_attempts = 0;
	neighbor->confirmed = cache->now;
	if (is_news)
		announce_change(cache, neighbor);
}

void neighbor_heard(struct neighbors *cache, struct neighbor *neighbor, const struct mac_addr *mac,
		    bool confirmed)
{
	if (neighbor->state == NEIGHBOR_STATIC ||
	    (!confirmed && neighbor_has_mac(neighbor) && mac_addr_equal(&neighbor->mac, mac)))
		return;
	/* The jitter keeps neighbors that were found together from being refreshed together. */
	uint64_t jitter = arc4random_uniform(NEIGHBOR_REACHABLE_TIME / 3 / WHEEL_TICK) * WHEEL_TICK;
	wheel_set(&cache->wheel, &neighbor->timer,
		  confirmed ? NEIGHBOR_REACHABLE_TIME - jitter : USE_CHECK_INTERVAL);
	set_mac(cache, neighbor, mac, confirmed ? NEIGHBOR_REACHABLE : NEIGHBOR_STALE);
}

void neighbor_doubt(struct neighbors *cache, struct neighbor *neighbor)
{
	if (neighbor->state != NEIGHBOR_REACHABLE)
		return;
	neighbor->state = NEIGHBOR_STALE;
	wheel_set(&cache->wheel, &neighbor->timer, USE_CHECK_INTERVAL);
}

void neighbor_make_static(struct neighbors *cache, struct neighbor *neighbor,
			  const struct mac_addr *mac)
{
	timer_cancel(&neighbor->timer);
	set_mac(cache, neighbor, mac, NEIGHBOR_STATIC);
}

bool neighbor_hold(struct neighbors *cache, struct neighbor *neighbor, void *packet)
{
	uint32_t room = neighbor->n_pins ? NEIGHBORS_MAX_HELD : NEIGHBORS_MAX_HELD / 2;

	if (neighbor->held.count >= NEIGHBOR_MAX_HELD || cache->n_held >= room ||
	    !array_push(&neighbor->held, packet))
		return false;
	cache->n_held++;
	return true;
}
