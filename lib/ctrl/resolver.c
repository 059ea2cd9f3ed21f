#include "ctrl/resolver.h"

#include <stdlib.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/bridge/residents.h"
#include "ctrl/recursion.h"
#include "ctrl/shortage.h"
#include "ctrl/stats/nexthop_stats.h"
#include "ctrl/vrfs.h"

static struct interface *carrier(const struct router *router, const char *name,
				 enum ip_family family)
{
	struct interface *interface = interfaces_find(&router->interfaces, name);

	return interface && interface_carries(interface, family) ? interface : NULL;
}

/* The interface of the longest route that puts the gateway on a link. A default route does not. */
static struct interface *find_link(const struct router *router, const struct vrf *vrf,
				   const struct path *path)
{
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	const struct rib *rib = &router->rib;
	unsigned n_matches = trie_matches(&vrf->trie, &path->gateway, matches);
	const struct interface *named = interfaces_find(&router->interfaces, path->interface);

	for (unsigned i = 0; i < n_matches && matches[i]->len > 0; i++)
		rib_foreach_route(route, rib, matches[i]) {
			if (!rib_hop_is_link(rib, route->hop))
				continue;
			const struct nexthop *link = nhop_describe(rib->nhops, route->hop);
			if (link->type != NEXTHOP_UNICAST)
				return NULL; /* our own address, or a broadcast address */
			struct interface *interface =
				carrier(router, link->paths[0].interface, path->gateway.family);
			if (interface && (!named || named == interface))
				return interface;
		}
	return NULL;
}

const struct vrf *resolver_gateway_vrf(const struct router *router, hop_id hop)
{
	const struct nexthop *nexthop = nhop_describe(router->plane.nhops, hop);
	const struct path *path = &nexthop->paths[0];

	if (!path->interface[0])
		return vrf_at(&router->rib, nexthop->vrf);
	const struct interface *interface = interfaces_find(&router->interfaces, path->interface);
	return interface ? vrf_at(&router->rib, interface->vrf) : vrfs_named_by(router, path);
}

static struct interface *find_interface(const struct router *router, const struct vrf *vrf,
					const struct nexthop *nexthop)
{
	const struct path *path = &nexthop->paths[0];
	const struct ip_addr *gateway = &path->gateway;

	if (gateway->family && !path->onlink && !ip_addr_is_link_local(gateway))
		return find_link(router, vrf, path);
	struct interface *interface =
		carrier(router, path->interface, nexthop->needs_ipv6 ? IP_V6 : gateway->family);
	bool is_own = interface && ip_addr_is_link_local(gateway) &&
		      interface_find_address(interface, gateway);
	return is_own ? NULL : interface;
}

static void publish_hop(struct router *router, hop_id hop)
{
	const struct binding *binding = &router->bindings[hop];
	const struct neighbor *neighbor = binding->neighbor;
	struct nhop_table *nhops = router->plane.nhops;

	if (!binding->interface)
		nhop_set_path(nhops, hop, PATH_UNUSABLE, &plain_adjacencies[ACTION_NO_ROUTE]);
	else if (!neighbor)
		nhop_set_path(nhops, hop, PATH_ALIVE, binding->interface->connected);
	else if (neighbor->adjacency)
		nhop_set_path(nhops, hop, PATH_ALIVE, neighbor->adjacency);
	else
		nhop_set_path(nhops, hop, PATH_SILENT, &binding->interface->connected[1]);
}

static void unbind_hop(void *context, hop_id hop)
{
	struct router *router = context;
	struct binding *binding = &router->bindings[hop];

	if (binding->neighbor) {
		hop_id *link = &binding->neighbor->first_hop;
		while (*link != hop)
			link = &router->bindings[*link].next;
		*link = binding->next;
		binding->neighbor->n_pins--;
	}
	*binding = (struct binding){0};
}

static void bind_hop(void *context, hop_id hop)
{
	struct router *router = context;
	const struct nexthop *nexthop = nhop_describe(router->plane.nhops, hop);
	const struct path *path = &nexthop->paths[0];
	bool has_gateway = path->gateway.family != IP_NONE;
	const struct vrf *vrf = resolver_gateway_vrf(router, hop);
	struct interface *interface = vrf ? find_interface(router, vrf, nexthop) : NULL;
	struct neighbor *neighbor = NULL;

	unbind_hop(router, hop);
	if (vrf && !has_gateway && vrfs_named_by(router, path)) {
		nhop_set_path(router->plane.nhops, hop, PATH_ALIVE, &vrf->lookup);
		return;
	}
	if (vrf && !interface && recursion_applies(router, hop)) {
		router->bindings[hop].is_recursive = true;
		watch_add(&router->rib.watch, &path->gateway);
		recursion_resolve(router, hop);
		return;
	}
	if (interface && has_gateway) {
		neighbor = neighbors_resolve(&router->neighbors, interface->index, &path->gateway);
		interface = neighbor ? interface : NULL;
		if (!neighbor)
			shortage_note(router);
	}
	router->bindings[hop] = (struct binding){.interface = interface, .neighbor = neighbor};
	if (neighbor) {
		router->bindings[hop].next = neighbor->first_hop;
		neighbor->first_hop = hop;
		neighbor->n_pins++;
	}
	publish_hop(router, hop);
}

struct nhop_owner resolver_as_owner(struct router *router)
{
	return (struct nhop_owner){.attach = bind_hop,
				   .detach = unbind_hop,
				   .context = router,
				   .retire = nexthop_stats_retire};
}

void resolver_withdraw(struct router *router)
{
	struct nhop_table *nhops = router->plane.nhops;

	for (hop_id hop = nhop_next(nhops, HOP_NONE); hop; hop = nhop_next(nhops, hop))
		if (router->bindings[hop].interface && !router->bindings[hop].interface->is_up)
			nhop_set_path(nhops, hop, PATH_UNUSABLE,
				      &plain_adjacencies[ACTION_NO_ROUTE]);
	nhop_rebalance(nhops);
}

void resolver_refresh(struct router *router)
{
	struct nhop_table *nhops = router->plane.nhops;

	router->rib.links_changed = false;
	recursion_begin(router);
	for (hop_id hop = nhop_next(nhops, HOP_NONE); hop; hop = nhop_next(nhops, hop))
		if (nexthop_is_simple(nhop_describe(nhops, hop)))
			bind_hop(router, hop);
	nhop_rebalance(nhops);
	recursion_finish(router);
}

struct adjacency resolver_adjacency(const struct router *router, const struct neighbor *neighbor)
{
	const struct interface *interface = interfaces_at(&router->interfaces, neighbor->interface);
	const struct interface *link =
		interface->bridge ? bridge_find_member(router, interface, &neighbor->mac)
				  : interface;
	struct adjacency adjacency = {.neighbor = neighbor->id,
				      .mtu = interface->mtu,
				      .interface = interface->index,
				      .outlet = link ? interface_outlet(link) : FLOOD_OUTLET,
				      .action = ACTION_FORWARD};

	adjacency_set_header(&adjacency, &neighbor->mac, interface_mac(interface),
			     &(link ? link : interface)->tags);
	return adjacency;
}

/* Without memory the neighbor stays unresolved for the workers, and the slow path forwards. */
static const struct adjacency *make_adjacency(struct router *router, struct neighbor *neighbor,
					      struct host_key key)
{
	struct adjacency adjacency = resolver_adjacency(router, neighbor);

	if (interfaces_at(&router->interfaces, neighbor->interface)->bridge &&
	    !residents_add(router, neighbor))
		return NULL;
	return hosts_put(&router->plane.hosts, key, &adjacency);
}

void resolver_publish(struct router *router, struct neighbor *neighbor)
{
	struct host_key key = host_key_of(neighbor->interface, &neighbor->address);
	const struct adjacency *old = neighbor->adjacency;
	bool can_forward =
		neighbor_has_mac(neighbor) &&
		interface_carries(interfaces_at(&router->interfaces, neighbor->interface),
				  neighbor->address.family);

	residents_remove(router, neighbor);
	neighbor->adjacency = can_forward ? make_adjacency(router, neighbor, key) : NULL;
	if (can_forward && !neighbor->adjacency)
		shortage_note(router);
	if (old && !neighbor->adjacency)
		hosts_remove(&router->plane.hosts, key);
	for (hop_id hop = neighbor->first_hop; hop; hop = router->bindings[hop].next)
		publish_hop(router, hop);
	rcu_free(&router->plane.rcu, old);
}
