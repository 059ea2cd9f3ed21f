/*
 * A port is in every worker's plan from before any adjacency names it until after none does. So an
 * interface goes down before it loses its port, and comes up only after the workers have it.
 */
#include "ctrl/links.h"

#include <stdlib.h>

#include "ctrl/aggregate.h"
#include "ctrl/blocklists.h"
#include "ctrl/bridge/bridges.h"
#include "ctrl/connected.h"
#include "ctrl/events/events.h"
#include "ctrl/filters.h"
#include "ctrl/host/host.h"
#include "ctrl/inlets.h"
#include "ctrl/link_state.h"
#include "ctrl/nd/advertiser.h"
#include "ctrl/nd/nd.h"
#include "ctrl/resolver.h"
#include "ctrl/screens.h"
#include "ctrl/sflow/sflow.h"
#include "ctrl/shortage.h"
#include "ctrl/stats/interface_stats.h"
#include "ctrl/virtual.h"
#include "port/port_link.h"
#include "port/port_rss.h"

/* Frees what `old` has and `next` does not. */
static void release_fields(struct router *router, struct interface *old,
			   const struct interface *next)
{
	free(old->device);
	free(old->description);
	free(old->addresses.items);
	rcu_free(&router->plane.rcu, old->connected);
	if (!next || next->vlans != old->vlans)
		rcu_free(&router->plane.rcu, old->vlans);
	if (!next || next->aggregate != old->aggregate)
		aggregate_destroy(old->aggregate);
	bridge_release(router, old, next);
}

/* NULL for an interface that goes, as all do without a change. */
static struct staged_interface *successor(const struct links_change *change,
					  const struct interface *interface)
{
	return change ? change->successors[interface->index] : NULL;
}

static bool keeps_link(const struct links_change *change, const struct interface *interface)
{
	if (!successor(change, interface))
		return false;
	const struct interface *next = &successor(change, interface)->next;
	return interface_exists(interface) && next->kind == interface->kind &&
	       next->port == interface->port && next->member_of == interface->member_of &&
	       next->parent == interface->parent && next->vlan.id == interface->vlan.id &&
	       next->vlan.is_8021ad == interface->vlan.is_8021ad &&
	       (!interface->parent || keeps_link(change, interface->parent));
}

static bool stays_enabled(const struct links_change *change, const struct interface *interface)
{
	return successor(change, interface)->next.enabled &&
	       (!interface->parent || stays_enabled(change, interface->parent));
}

static void end_advertisements(const struct links_change *change, struct router *router)
{
	unsigned n_sent = 0;

	keyset_foreach(index, &router->interfaces.by_name) {
		struct interface *interface = interfaces_at(&router->interfaces, index);
		if (keeps_link(change, interface) && stays_enabled(change, interface) &&
		    successor(change, interface)->next.advertisement.enabled)
			continue;
		if (advertiser_say_farewell(router, interface) &&
		    ++n_sent % (PORT_INBOX_SIZE / 4) == 0)
			crew_flush(&router->crew, &router->interfaces);
	}
	if (n_sent)
		crew_flush(&router->crew, &router->interfaces);
}

/* A member that is switched off leaves too, so that its partner hears of it first. */
static bool leaves_aggregate(const struct links_change *change, const struct interface *interface)
{
	return interface->member_of && interface->is_up &&
	       !(keeps_link(change, interface) && stays_enabled(change, interface) &&
		 stays_enabled(change, interface->member_of));
}

/* Its frames must not enter the new VRF through the old screen, nor the old through the new. */
static bool moves_with_new_screen(const struct interface *old, const struct interface *interface)
{
	return old->vrf != interface->vrf &&
	       (interface->screening.reverse_path.mode ||
		memcmp(&old->screening, &interface->screening, sizeof(old->screening)) != 0);
}

/* A bridge that makes such a move is without members until the workers have its screen. */
static bool leaves_bridge(const struct links_change *change, const struct interface *interface)
{
	const struct interface *bridge = interface->bridged_by;

	return bridge && (!keeps_link(change, interface) ||
			  successor(change, interface)->next.bridged_by != bridge ||
			  moves_with_new_screen(bridge, &successor(change, bridge)->next));
}

/* Takes down the interfaces that go or get another link. */
static void cut_links(const struct links_change *change, struct router *router)
{
	struct interfaces *interfaces = &router->interfaces;
	bool tells_partner = false;

	end_advertisements(change, router);
	keyset_foreach(index, &interfaces->by_name) {
		struct interface *interface = interfaces_at(interfaces, index);
		bool is_kept = keeps_link(change, interface);
		if (successor(change, interface))
			successor(change, interface)->has_new_link = !is_kept;
		tells_partner |= leaves_aggregate(change, interface);
		if (!is_kept || leaves_aggregate(change, interface))
			link_cut(router, interface);
		if (leaves_bridge(change, interface))
			bridge_remove_member(router, interface);
		if (is_kept || !interface_exists(interface))
			continue;
		inlets_withdraw(&router->plane, interface);
		link_doom_neighbors(router, interface, KEEP_NONE);
	}
	link_state_settle(router);
	link_revisit_neighbors(router);
	if (tells_partner)
		crew_flush(&router->crew, interfaces);
}

void links_shut_down(struct router *router)
{
	cut_links(NULL, router);
}

/* Removes those that go, and takes the ports of all that were cut. These are noted in `left`. */
static void detach_ports(const struct links_change *change, struct router *router,
			 struct port *left[RTE_MAX_ETHPORTS])
{
	struct interfaces *interfaces = &router->interfaces;

	address_owners_clear(&interfaces->owners); /* it names interfaces that are about to go */
	address_owners_clear(&interfaces->virtual_owners);
	router->has_virtual_news = router->has_virtual_route_news = true;
	interfaces->n_with_device = interfaces->n_aggregates = interfaces->n_vlans = 0;
	interfaces->n_bridges = 0;
	keyset_foreach(index, &interfaces->by_name) {
		struct interface *interface = interfaces_at(interfaces, index);
		const struct staged_interface *staged = successor(change, interface);
		struct port *port =
			!staged || staged->has_new_link ? link_take_port(router, interface) : NULL;
		if (port)
			left[port->id] = port;
		if (!staged) {
			events_interface_removed(router, interface);
			nd_release(interface);
			release_fields(router, interface, NULL);
			keyset_remove(&interfaces->by_name, index);
		}
	}
	rcu_synchronize(&router->plane.rcu);
}

static struct mac_addr mac_or_zero(const struct interface *interface)
{
	return interface_mac(interface) ? *interface_mac(interface) : (struct mac_addr){0};
}

static void keep_state(struct interface *next, struct interface *old)
{
	if (old->connected) { /* next hops point to it, and the new one is no different */
		free((void *)next->connected);
		next->connected = old->connected;
		old->connected = NULL;
	}
	next->serial = old->serial;
	next->has_link = old->has_link || !(next->device || next->aggregate);
	next->is_up = old->is_up;
	next->is_collecting = old->is_collecting;
	next->is_measured = old->is_measured;
	next->outlet = next->aggregate ? old->outlet : 0;
	next->nd = old->nd;
}

/* Swaps the interface with its staged self. */
static void adopt(struct router *router, struct staged_interface *staged)
{
	struct interfaces *interfaces = &router->interfaces;
	struct interface *interface = interfaces_at(interfaces, staged->next.index);
	struct interface old = *interface;

	keep_state(&staged->next, &old);
	*interface = staged->next;
	staged->next = old;
	if (!interface_exists(&old) || old.kind != interface->kind)
		interface_stats_begin(router, interface);
	if (staged->has_new_link)
		inlets_renew_serial(&router->plane, interface);
	if (interface->kind == INTERFACE_PORT)
		interfaces->with_device[interfaces->n_with_device++] = interface;
	if (interface->kind == INTERFACE_AGGREGATE)
		interfaces->aggregates[interfaces->n_aggregates++] = interface;
	interfaces->n_vlans += interface->kind == INTERFACE_VLAN;
	interfaces->n_bridges += interface->kind == INTERFACE_BRIDGE;
	if (interface->port) {
		interfaces->by_port[interface->port->id] = interface;
		port_set_mac(interface->port, &interface->wanted_mac);
		port_set_buckets(interface->port, &interface->tuning);
	}
}

/* Such a VLAN takes in no frame before the workers have its screen. */
static bool opens_vlan(const struct staged_interface *staged, const struct interface *interface)
{
	return interface->parent && (staged->has_new_link || !staged->next.enabled ||
				     moves_with_new_screen(&staged->next, interface));
}

/* Once all have been adopted. */
static void follow_settings(struct router *router, struct staged_interface *staged)
{
	struct interface *old = &staged->next;
	struct interface *interface = interfaces_at(&router->interfaces, old->index);
	struct mac_addr mac = mac_or_zero(interface);
	bool has_new_mac = !staged->has_new_link && !mac_addr_equal(&staged->old_mac, &mac);

	if (interface->port) {
		port_set_enabled(interface->port, interface_is_switched_on(interface));
		port_set_bridged(interface->port, interface_is_bridge_port(interface));
	}
	if (interface->aggregate)
		aggregate_configure(router, interface);
	if (!opens_vlan(staged, interface))
		inlets_publish(&router->plane, interface);
	else if (!staged->has_new_link)
		inlets_close(interface);
	virtual_inherit(router, interface, old);
	nd_follow_settings(router, interface, old, has_new_mac);
	events_interface_set(router, interface, old, has_new_mac);
	if (interface->is_up &&
	    (has_new_mac || old->mtu != interface->mtu || old->has_ipv6 != interface->has_ipv6))
		link_doom_neighbors(router, interface, KEEP_ALL);
	if (old->vrf != interface->vrf) /* with the old VRF's packets that they hold */
		link_doom_neighbors(router, interface, KEEP_STATIC);
	if (interface->bridged_by && !old->bridged_by && interface_exists(old))
		link_doom_neighbors(router, interface, KEEP_NONE);
	release_fields(router, old, interface);
}

static void adopt_all(struct links_change *change, struct router *router)
{
	struct staged_interface *first = change->staged, *end = first + change->n_staged;

	for (struct staged_interface *staged = first; staged < end; staged++)
		if (!staged->has_new_link)
			staged->old_mac =
				mac_or_zero(interfaces_at(&router->interfaces, staged->next.index));
	for (struct staged_interface *staged = first; staged < end; staged++)
		adopt(router, staged);
	router->interfaces.owners = change->owners;
	bridges_commit(router);
	screens_compile(router); /* now, since what follows may deal the new ports out */
	for (struct staged_interface *staged = first; staged < end; staged++)
		follow_settings(router, staged);
}

/* Once the workers have their new plans, and so mark no packet with a VRF that it has left. */
static void follow_plans(const struct links_change *change, struct router *router)
{
	for (unsigned i = 0; i < change->n_staged; i++) {
		const struct interface *old = &change->staged[i].next;
		struct interface *interface = interfaces_at(&router->interfaces, old->index);
		if (interface->vrf != old->vrf)
			inlets_renew_serial(&router->plane, interface);
		if (opens_vlan(&change->staged[i], interface))
			inlets_publish(&router->plane, interface);
	}
}

static void close_ports(struct router *router, struct port *left[RTE_MAX_ETHPORTS])
{
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (left[id] && !router->interfaces.by_port[id])
			link_close_port(router, left[id]);
}

static void set_static_neighbors(const struct links_change *change, struct router *router)
{
	struct neighbors *cache = &router->neighbors;

	router->static_mark++;
	for (size_t i = 0; i < change->neighbors.count; i++) {
		struct neighbor *neighbor = change->neighbors.items[i];
		if ((i + 1) % NEIGHBORS_PER_WATCH == 0)
			link_state_watch(router);
		neighbor->mark = router->static_mark;
		neighbor_make_static(cache, neighbor, &change->settings->neighbors.items[i].mac);
		neighbor_unreserve(cache, neighbor);
	}
	free(change->neighbors.items);
	keyset_foreach(id, &cache->entries) {
		struct neighbor *neighbor = neighbors_at(cache, id);
		if (neighbor->state == NEIGHBOR_STATIC && neighbor->mark != router->static_mark)
			neighbor_forget(cache, neighbor);
	}
}

static bool needs_restart(const struct interface *interface)
{
	return interface->tuning.speed != interface->port->speed ||
	       port_mtu_for(interface->port, interface->mtu, interface->tagged_mtu) !=
		       interface->port->mtu;
}

static void follow_links(struct router *router)
{
	struct interfaces *interfaces = &router->interfaces;

	interfaces->has_news = true;
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (interfaces->by_port[id] && needs_restart(interfaces->by_port[id]))
			link_restart(router, interfaces->by_port[id]);
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (interfaces->by_port[id])
			link_read(router, interfaces->by_port[id]);
	link_state_settle(router);
	link_revisit_neighbors(router);
}

void links_commit(struct links_change *change, struct router *router)
{
	struct port *left[RTE_MAX_ETHPORTS] = {0};

	filters_swap(router);
	blocklists_swap(router);
	vrfs_commit(&change->vrfs, router);
	cut_links(change, router);
	interface_stats_collect_all(router);
	detach_ports(change, router, left);
	adopt_all(change, router);
	sflow_commit(router, &change->settings->sflow);
	host_commit(router, change->settings);
	virtual_poll(router);
	crew_deal(&router->crew, &router->interfaces, &router->plane.rcu);
	filters_pass_on_counts(router);
	follow_plans(change, router);
	bridges_let_go(router);
	free(change->staged);
	free(change->successors);
	close_ports(router, left);
	set_static_neighbors(change, router);
	follow_links(router);
	router->has_prepared_links = false;
	while (!rib_update_apply(&change->update, &(struct slice){.deadline = NO_DEADLINE}))
		shortage_wait(&router->plane.rcu);
	rib_update_end(&change->update);
	route_batch_free(router->connected);
	router->connected = change->connected;
	connected_follow_virtual(router);
	resolver_refresh(router);
	vrfs_end(&change->vrfs, router);
}

void links_close(struct router *router)
{
	struct port *left[RTE_MAX_ETHPORTS] = {0};

	if (router->interfaces.by_name.count) {
		detach_ports(NULL, router, left);
		crew_deal(&router->crew, &router->interfaces, &router->plane.rcu);
		close_ports(router, left);
	}
	keyset_clear(&router->interfaces.by_name);
}
