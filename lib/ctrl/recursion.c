#include "ctrl/recursion.h"

#include "ctrl/resolver.h"
#include "ctrl/shortage.h"

struct dormant_network {
	struct ip_prefix prefix;
	uint16_t vrf;
};

static const struct path *path_of(const struct router *router, hop_id hop)
{
	return &nhop_describe(router->plane.nhops, hop)->paths[0];
}

static bool puts_on_link(const struct router *router, hop_id hop)
{
	if (!rib_hop_is_link(&router->rib, hop) || rib_hop_is_own(&router->rib, hop))
		return rib_hop_is_own(&router->rib, hop);
	const struct interface *interface =
		interfaces_find(&router->interfaces, path_of(router, hop)->interface);
	return interface && interface->kind != INTERFACE_LOOPBACK;
}

bool recursion_applies(const struct router *router, hop_id hop)
{
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	const struct path *path = path_of(router, hop);
	const struct vrf *vrf = resolver_gateway_vrf(router, hop);

	if (path->onlink || ip_addr_is_link_local(&path->gateway) ||
	    interfaces_find(&router->interfaces, path->interface))
		return false;
	unsigned n_matches = trie_matches(&vrf->trie, &path->gateway, matches);
	for (unsigned i = 0; i < n_matches && matches[i]->len > 0; i++)
		rib_foreach_route(route, &router->rib, matches[i])
			if (puts_on_link(router, route->hop))
				return false;
	array_foreach(network, &router->dormant)
		if (network->vrf == vrf->number &&
		    ip_prefix_contains(&network->prefix, &path->gateway))
			return false;
	return true;
}

/* A path without a gateway would take each packet's own destination for a neighbor. */
static bool has_only_gateways(const struct nexthop *nexthop)
{
	return nexthop->n_paths > 0 && !nexthop_has_bare_link(nexthop);
}

static hop_id find_leader(struct router *router, hop_id hop)
{
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	const struct path *path = path_of(router, hop);
	struct nhop_table *nhops = router->plane.nhops;
	unsigned n_matches =
		trie_matches(&resolver_gateway_vrf(router, hop)->trie, &path->gateway, matches);

	for (unsigned i = 0; i < n_matches && (matches[i]->len > 0 || path->through_default); i++)
		rib_foreach_route(route, &router->rib, matches[i])
			if (nhop_is_usable(nhops, route->hop) &&
			    nhop_may_follow(nhops, hop, route->hop))
				return has_only_gateways(nhop_describe(nhops, route->hop))
					       ? route->hop
					       : HOP_NONE;
	return HOP_NONE;
}

bool recursion_resolve(struct router *router, hop_id hop)
{
	struct nhop_table *nhops = router->plane.nhops;
	hop_id old = nhops->entries[hop].leader, leader = find_leader(router, hop);

	if (leader)
		nhop_follow(nhops, hop, leader);
	else
		nhop_set_path(nhops, hop, PATH_UNUSABLE, &plain_adjacencies[ACTION_NO_ROUTE]);
	return leader != old;
}

void recursion_begin(struct router *router)
{
	watch_clear(&router->rib.watch);
	router->dormant.count = 0;
	keyset_foreach(index, &router->interfaces.by_name) {
		const struct interface *interface = interfaces_at(&router->interfaces, index);
		if (interface->enabled || interface->kind == INTERFACE_LOOPBACK)
			continue;
		array_foreach(own, &interface->addresses)
			if (!array_push(&router->dormant,
					(struct dormant_network){own->prefix, interface->vrf}))
				shortage_note(router);
	}
}

/* A round settles at least one more level of gateways that lie behind one another. */
void recursion_finish(struct router *router)
{
	struct nhop_table *nhops = router->plane.nhops;
	bool has_changed = true;

	for (unsigned round = 0; has_changed && round < 2 * NHOP_MAX_DEPTH; round++) {
		has_changed = false;
		for (hop_id hop = nhop_next(nhops, HOP_NONE); hop; hop = nhop_next(nhops, hop))
			if (router->bindings[hop].is_recursive)
				has_changed |= recursion_resolve(router, hop);
		nhop_rebalance(nhops);
	}
}
