#include "ctrl/shortage.h"

#include <unistd.h>

#include "ctrl/nd/nd.h"
#include "ctrl/resolver.h"

enum { WAIT_MICROSECONDS = 100 };

void shortage_note(struct router *router)
{
	router->next_catch_up = router->next_catch_up ?: router->now + SECOND;
}

void shortage_poll(struct router *router)
{
	if (!router->next_catch_up || router->now < router->next_catch_up)
		return;
	router->next_catch_up = 0;
	router->rib.links_changed = router->has_virtual_news = true;
	keyset_foreach(index, &router->interfaces.by_name)
		nd_follow_addresses(router, interfaces_at(&router->interfaces, index));
	keyset_foreach(id, &router->neighbors.entries) {
		struct neighbor *neighbor = neighbors_at(&router->neighbors, id);
		if (neighbor_has_mac(neighbor) && !neighbor->adjacency)
			resolver_publish(router, neighbor);
	}
}

void shortage_wait(struct rcu *rcu)
{
	rcu_drain(rcu);
	usleep(WAIT_MICROSECONDS);
}
