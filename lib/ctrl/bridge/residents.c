#include "ctrl/bridge/residents.h"

#include "ctrl/bridge/state.h"
#include "ctrl/resolver.h"

struct residence {
	struct chain neighbors; /* never empty */
	uint32_t id;
};

static uint64_t key_of(uint32_t bridge, const struct mac_addr *mac)
{
	return station_key(mac) | bridge;
}

/* Puts the links from `first` to `last` at the end of a chain. */
static void append(struct chain *head, struct chain *first, struct chain *last)
{
	first->previous = head->previous;
	first->previous->next = first;
	last->next = head;
	head->previous = last;
}

bool residents_add(struct router *router, struct neighbor *neighbor)
{
	struct keyset *residents = &router->bridges->residents;
	uint64_t key = key_of(neighbor->interface, &neighbor->mac);

	residents->value_size = sizeof(struct residence);
	uint32_t id = keyset_add(residents, &key, sizeof(key));
	if (id == KEYSET_NONE)
		return false;
	struct residence *residence = keyset_value(residents, id);
	if (!residence->neighbors.next)
		*residence = (struct residence){{&residence->neighbors, &residence->neighbors}, id};
	append(&residence->neighbors, &neighbor->with_mac, &neighbor->with_mac);
	return true;
}

void residents_remove(struct router *router, struct neighbor *neighbor)
{
	struct chain *next = neighbor->with_mac.next, *previous = neighbor->with_mac.previous;

	if (!next)
		return;
	next->previous = previous;
	previous->next = next;
	neighbor->with_mac = (struct chain){0};
	if (next == previous && next != &router->bridges->displaced)
		keyset_remove(&router->bridges->residents,
			      container_of(next, struct residence, neighbors)->id);
}

void residents_displace(struct router *router, uint32_t bridge, struct mac_addr mac)
{
	struct keyset *residents = &router->bridges->residents;
	uint64_t key = key_of(bridge, &mac);
	uint32_t id = keyset_find(residents, &key, sizeof(key));

	if (id == KEYSET_NONE)
		return;
	struct residence *residence = keyset_value(residents, id);
	append(&router->bridges->displaced, residence->neighbors.next,
	       residence->neighbors.previous);
	keyset_remove(residents, id);
}

bool residents_follow(struct router *router, uint32_t most)
{
	struct chain *displaced = &router->bridges->displaced;

	for (; displaced->next != displaced && most > 0; most--)
		resolver_publish(router, container_of(displaced->next, struct neighbor, with_mac));
	return displaced->next != displaced;
}
