#include "ctrl/link_state.h"

#include <sys/param.h>

#include "base/log.h"
#include "ctrl/aggregate.h"
#include "ctrl/bridge/bridges.h"
#include "ctrl/events/events.h"
#include "ctrl/host/host.h"
#include "ctrl/inlets.h"
#include "ctrl/nd/nd.h"
#include "ctrl/resolver.h"
#include "ctrl/stats/interface_stats.h"
#include "forward/bridge/bridge.h"
#include "port/hotplug.h"
#include "port/port_link.h"

#define UP_POLL_INTERVAL (4 * MILLISECOND)
/* Each look at a dark fibre makes ixgbe set the link up anew, which must get time to finish. */
#define DARK_POLL_INTERVAL (250 * MILLISECOND)
#define RETRY_INTERVAL (2 * SECOND)

/* A failing device may hold up the control thread for at most this part of the time. */
enum { RETRY_TIME_RATIO = 200 };

enum { NEIGHBORS_PER_POLL = 1024 };

void link_doom_neighbors(struct router *router, struct interface *interface,
			 enum neighbor_fate fate)
{
	interface->neighbor_fate = MAX(interface->neighbor_fate, fate);
	router->interfaces.has_doomed_neighbors = true;
	router->interfaces.next_neighbor = 0;
}

static void revisit(struct router *router, struct neighbor *neighbor)
{
	const struct interface *interface = interfaces_at(&router->interfaces, neighbor->interface);
	enum neighbor_fate fate = interface->neighbor_fate;
	bool is_kept =
		fate == KEEP_ALL || (fate == KEEP_STATIC && neighbor->state == NEIGHBOR_STATIC);

	if (is_kept && (neighbor->address.family != IP_V6 || interface->has_ipv6))
		resolver_publish(router, neighbor);
	else if (fate != NEIGHBORS_STAY)
		neighbor_forget(&router->neighbors, neighbor);
}

static void revisit_some(struct router *router, uint32_t most)
{
	struct interfaces *interfaces = &router->interfaces;

	for (; interfaces->has_doomed_neighbors && most > 0; most--) {
		uint32_t id = keyset_next(&router->neighbors.entries, interfaces->next_neighbor);
		if (id != KEYSET_NONE) {
			interfaces->next_neighbor = id + 1;
			revisit(router, neighbors_at(&router->neighbors, id));
			continue;
		}
		keyset_foreach(index, &interfaces->by_name)
			interfaces_at(interfaces, index)->neighbor_fate = NEIGHBORS_STAY;
		interfaces->has_doomed_neighbors = false;
	}
}

void link_revisit_neighbors(struct router *router)
{
	revisit_some(router, UINT32_MAX);
}

static bool should_be_up(const struct interfaces *interfaces, const struct interface *interface)
{
	if (!interface->enabled || !interface->has_link)
		return false;
	if (!interface->members)
		return !interface->parent || should_be_up(interfaces, interface->parent);
	array_foreach(index, interface->members)
		if (should_be_up(interfaces, interfaces_at(interfaces, *index)))
			return true;
	return false;
}

/* Sets `is_up` where that is due, and returns whether routes can notice. */
static bool turn(struct router *router, bool is_up)
{
	bool concerns_routes = false;

	keyset_foreach(index, &router->interfaces.by_name) {
		struct interface *interface = interfaces_at(&router->interfaces, index);
		if (interface->is_up == is_up ||
		    should_be_up(&router->interfaces, interface) != is_up)
			continue;
		/* What the outage has doomed goes first. */
		if (is_up && interface->neighbor_fate > KEEP_ALL)
			link_revisit_neighbors(router);
		interface->is_up = is_up;
		interface->has_turned = true;
		concerns_routes |= !interface->member_of && !interface->bridged_by;
	}
	return concerns_routes;
}

static void follow_turns(struct router *router)
{
	keyset_foreach(index, &router->interfaces.by_name) {
		struct interface *interface = interfaces_at(&router->interfaces, index);
		if (!interface->has_turned)
			continue;
		interface->has_turned = false;
		events_link_turned(router, interface);
		host_follow(router, interface);
		if (router->crew.is_running &&
		    (interface->device || interface->aggregate || interface->bridge) &&
		    interface->neighbor_fate != KEEP_NONE)
			log_info("interface %s is %s", interface->name,
				 interface->is_up ? "up" : "down");
		if (interface->member_of || interface->kind == INTERFACE_LOOPBACK)
			continue;
		nd_follow_link(router, interface);
		link_doom_neighbors(router, interface, interface->is_up ? KEEP_ALL : KEEP_STATIC);
	}
}

static void set_link(struct router *router, struct interface *interface, bool has_link)
{
	router->interfaces.has_news |= interface->has_link != has_link;
	interface->has_link = has_link;
}

/* No next hop leads to the neighbors of what has gone down, so they are left to later polls. */
void link_state_settle(struct router *router)
{
	struct interfaces *interfaces = &router->interfaces;

	for (unsigned i = 0; i < interfaces->n_aggregates; i++)
		set_link(router, interfaces->aggregates[i],
			 aggregate_steer(interfaces->aggregates[i]));
	if (interfaces->has_news && turn(router, false)) {
		resolver_withdraw(router);
		resolver_refresh(router);
	}
	aggregates_speak(router);
	if (!interfaces->has_news)
		return;
	interfaces->has_news = false;
	bool has_risen = turn(router, true);
	bridges_follow_links(router);
	follow_turns(router);
	inlets_choose_entrances(&router->plane, interfaces);
	if (has_risen) {
		link_revisit_neighbors(router);
		resolver_refresh(router);
	}
}

void link_read(struct router *router, struct interface *interface)
{
	bool has_link = interface_is_switched_on(interface) && port_link_is_up(interface->port);

	interface->next_poll =
		router->now +
		(!has_link && interface->port->is_pci ? DARK_POLL_INTERVAL : UP_POLL_INTERVAL);
	set_link(router, interface, has_link);
	if (interface->member_of)
		aggregate_follow_member(interface);
}

void link_state_watch(struct router *router)
{
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (router->interfaces.by_port[id] && router->interfaces.by_port[id]->has_link)
			link_read(router, router->interfaces.by_port[id]);
	link_state_settle(router);
}

void link_cut(struct router *router, struct interface *interface)
{
	set_link(router, interface, false);
	if (interface->member_of && interface->port)
		aggregate_remove_member(interface);
}

struct port *link_take_port(struct router *router, struct interface *interface)
{
	struct port *port = interface->port;

	if (port)
		router->interfaces.by_port[port->id] = NULL;
	interface->port = NULL;
	return port;
}

struct port *link_open_port(struct router *router, const struct interface *interface,
			    unsigned first_worker, struct error *error)
{
	struct port_wishes wishes = {.n_workers = router->crew.count,
				     .mtu = interface->mtu,
				     .tagged_mtu = interface->tagged_mtu,
				     .hash_ports = router->plane.flow_hash == FLOW_HASH_L4,
				     .interrupts = router->crew.may_nap,
				     .key = &router->rss_key};
	struct port *port = port_open(interface->device, &interface->wanted_mac, &interface->tuning,
				      wishes, &router->pools, error);

	if (!port)
		return NULL;
	port->first_worker = first_worker % router->crew.count;
	interface_stats_begin_port(router, port);
	return port;
}

void link_close_port(struct router *router, struct port *port)
{
	router->counters.dropped[DROP_INTERFACE_DOWN] += port_close(port);
}

void link_restart(struct router *router, struct interface *interface)
{
	link_cut(router, interface);
	link_state_settle(router);
	link_revisit_neighbors(router);
	if (interface->member_of)
		crew_flush(&router->crew, &router->interfaces);
	struct port *port = link_take_port(router, interface);
	rcu_synchronize(&router->plane.rcu);
	crew_deal(&router->crew, &router->interfaces, &router->plane.rcu);
	interface_stats_collect(router, interface, port);
	link_close_port(router, port);
	interface->next_poll = router->now;
}

static void retry(struct router *router, struct interface *interface)
{
	uint64_t start = clock_now();
	struct error error;

	interface->port = link_open_port(router, interface, interface->index, &error);
	if (interface->port) {
		log_info("interface %s: device %s has started", interface->name, interface->device);
		router->interfaces.by_port[interface->port->id] = interface;
		port_set_enabled(interface->port, interface_is_switched_on(interface));
		port_set_bridged(interface->port, interface_is_bridge_port(interface));
		crew_deal(&router->crew, &router->interfaces, &router->plane.rcu);
		interface->last_failure = 0;
		router->has_virtual_news = true;
		return;
	}
	uint32_t failure = link_failure_hash(&error);
	if (failure != interface->last_failure)
		log_error("interface %s: device %s: %s", interface->name, interface->device,
			  error.text);
	interface->last_failure = failure;
	interface->next_poll =
		router->now + MAX(RETRY_INTERVAL, (clock_now() - start) * RETRY_TIME_RATIO);
}

static void poll_device(struct router *router, struct interface *interface)
{
	if (!interface->port) {
		retry(router, interface);
	} else if (!interface->is_up && hotplug_has_vanished(interface->port->id)) {
		log_warning("interface %s: device %s is gone", interface->name, interface->device);
		link_restart(router, interface);
		interface->next_poll += RETRY_INTERVAL; /* Linux has yet to take it away */
	}
}

bool link_state_poll(struct router *router)
{
	struct interfaces *interfaces = &router->interfaces;
	struct interface *due[MAX_PORTS];
	unsigned n_due = 0;

	for (unsigned i = 0; i < interfaces->n_with_device; i++)
		if (router->now >= interfaces->with_device[i]->next_poll)
			due[n_due++] = interfaces->with_device[i];
	for (unsigned i = 0; i < n_due; i++)
		if (due[i]->port)
			link_read(router, due[i]);
	link_state_settle(router);
	/* A prepared change has counted on the ports as they were. */
	for (unsigned i = 0; i < n_due && !router->has_prepared_links; i++)
		poll_device(router, due[i]);
	revisit_some(router, NEIGHBORS_PER_POLL);
	return interfaces->has_doomed_neighbors;
}
