/* A route as listings and lookups show it, copied out of the RIB. */
#pragma once

#include "ctrl/rib/rib.h"

struct listed_route {
	struct ip_prefix prefix;
	bool selected, usable;
	uint32_t metric;
	uint32_t seconds_left; /* 0 if it does not expire */
};

static inline struct listed_route listed_route_of(const struct rib *rib,
						  const struct trie_node *node,
						  const struct rib_route *route, uint32_t now)
{
	uint32_t seconds_left = route->expires > now ? route->expires - now : 1;

	return (struct listed_route){trie_node_prefix(node), route == rib_selected(rib, node),
				     nhop_is_usable(rib->nhops, route->hop), route->metric,
				     route->expires ? seconds_left : 0};
}
