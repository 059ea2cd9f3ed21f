/* The half of links.h that can fail, and its undoing. */
#include <stdlib.h>

#include "base/log.h"
#include "ctrl/aggregate.h"
#include "ctrl/bridge/bridges.h"
#include "ctrl/connected.h"
#include "ctrl/host/host.h"
#include "ctrl/link_state.h"
#include "ctrl/links.h"
#include "ctrl/sflow/sflow.h"
#include "port/port_link.h"

static const struct interface *find_by_device(const struct router *router, const char *device)
{
	const struct interfaces *interfaces = &router->interfaces;

	for (unsigned i = 0; i < interfaces->n_with_device; i++)
		if (is_same_device(interfaces->with_device[i]->device, device))
			return interfaces->with_device[i];
	return NULL;
}

/* The worker after the last one to get a receive queue, so that small ports spread over all. */
static unsigned next_worker(const struct links_change *change)
{
	unsigned n_queues = 0;

	for (unsigned i = 0; i < change->n_staged; i++)
		if (change->staged[i].next.port)
			n_queues += change->staged[i].next.port->n_rx_queues;
	return n_queues;
}

static bool stage_port(struct links_change *change, struct router *router,
		       struct staged_interface *staged, const struct interface_settings *wanted,
		       struct error *error)
{
	const struct interface *holder = find_by_device(router, wanted->device);
	uint32_t speed_flag;

	if (holder && holder->port) {
		if (strcmp(holder->device, wanted->device) != 0)
			return error_fail(error, ERROR_CONFLICT,
					  "it is running with other arguments; delete interface %s "
					  "first, or restart hopd",
					  holder->name);
		staged->next.port = holder->port;
		staged->old_device_mtu = holder->port->mtu;
		staged->old_pause = holder->port->pause;
		return port_check_speed(holder->port, wanted->tuning.speed, &speed_flag, error) &&
		       port_set_mtu(holder->port,
				    port_mtu_for(holder->port, wanted->mtu, wanted->tagged_mtu),
				    &router->pools, error) &&
		       port_set_pause(holder->port, wanted->tuning.pause, error);
	}
	staged->next.port = link_open_port(router, &staged->next, next_worker(change), error);
	staged->has_new_port = staged->next.port != NULL;
	if (!staged->has_new_port)
		staged->next.last_failure = link_failure_hash(error);
	return staged->has_new_port;
}

static bool stage_addresses(struct interface *next, const struct interface_settings *wanted)
{
	bool has_link = wanted->kind != INTERFACE_LOOPBACK;
	bool lacks_link_local = has_link && wanted->ipv6;

	array_foreach(prefix, &wanted->addresses) {
		struct own_address own = {.prefix = *prefix};
		if (has_link && prefix->addr.family == IP_V6)
			own.state = ADDRESS_TENTATIVE;
		lacks_link_local &= !ip_addr_is_link_local(&prefix->addr);
		if (!array_push(&next->addresses, own))
			return false;
	}
	return !lacks_link_local ||
	       array_push(&next->addresses,
			  (struct own_address){.state = ADDRESS_TENTATIVE, .is_automatic = true});
}

/* A new interface takes its name now, as one that is down and has nothing. */
static bool stage_interface(struct staged_interface *staged, struct router *router,
			    const struct interface_settings *wanted)
{
	struct interface *next = &staged->next;
	struct adjacency *connected = aligned_alloc(sizeof(*connected), 2 * sizeof(*connected));

	*next = (struct interface){.kind = wanted->kind,
				   .device = wanted->device ? strdup(wanted->device) : NULL,
				   .wanted_mac = wanted->mac,
				   .tuning = wanted->tuning,
				   .vrf = vrfs_number(router, wanted->vrf),
				   .mtu = wanted->mtu,
				   .tagged_mtu = wanted->tagged_mtu,
				   .aggregation = wanted->aggregation,
				   .vlan = wanted->vlan,
				   .bridging = wanted->bridging,
				   .enabled = wanted->enabled,
				   .has_ipv6 = wanted->ipv6,
				   .has_mpls = wanted->mpls,
				   .has_host = wanted->host,
				   .advertisement = wanted->advertisement,
				   .screening = wanted->screening,
				   .connected = connected};
	memcpy(next->name, wanted->name, sizeof(next->name));
	if (wanted->description && !(next->description = strdup(wanted->description)))
		return false;
	if (!connected || (wanted->device && !next->device) || !stage_addresses(next, wanted))
		return false;
	bool is_new = !interfaces_find(&router->interfaces, next->name);
	next->index = keyset_add(&router->interfaces.by_name, next->name, strlen(next->name));
	staged->is_new = is_new && next->index != KEYSET_NONE;
	connected[0] = (struct adjacency){.action = ACTION_CONNECTED, .interface = next->index};
	connected[1] = (struct adjacency){.action = ACTION_UNRESOLVED, .interface = next->index};
	return next->index != KEYSET_NONE;
}

static struct staged_interface *find_staged(const struct links_change *change,
					    const struct router *router, const char *name)
{
	return change->successors[interfaces_find(&router->interfaces, name)->index];
}

static bool stage_aggregate(struct staged_interface *staged, struct router *router)
{
	struct interface *next = &staged->next;

	next->aggregate = interfaces_at(&router->interfaces, next->index)->aggregate;
	staged->has_new_aggregate = !next->aggregate;
	return next->aggregate || (next->aggregate = aggregate_create(router));
}

/* A parent keeps the table that it has, so that its other VLANs notice nothing. */
static bool stage_vlan(const struct links_change *change, const struct router *router,
		       struct interface *next, const char *parent_name)
{
	struct staged_interface *parent = find_staged(change, router, parent_name);

	next->parent = interfaces_at(&router->interfaces, parent->next.index);
	if (parent->next.vlans)
		return true;
	parent->has_new_vlans = !next->parent->vlans;
	parent->next.vlans =
		parent->has_new_vlans ? calloc(VLAN_IDS, sizeof(inlet)) : next->parent->vlans;
	return parent->next.vlans != NULL;
}

static void stack_tags(const struct links_change *change, struct interface *next,
		       const struct interface *layer)
{
	if (!layer->parent)
		return;
	next->base = layer->parent;
	stack_tags(change, next, &change->successors[layer->parent->index]->next);
	struct vlan_tag tag = {
		rte_cpu_to_be_16(layer->vlan.is_8021ad ? RTE_ETHER_TYPE_QINQ : RTE_ETHER_TYPE_VLAN),
		rte_cpu_to_be_16(layer->vlan.id)};
	memcpy(&next->tags.bytes[next->tags.size], &tag, sizeof(tag));
	next->tags.size += sizeof(tag);
}

static void stage_bridge_member(const struct links_change *change, const struct router *router,
				struct interface *next, const char *bridge_name)
{
	next->bridged_by = interfaces_find(&router->interfaces, bridge_name);
	bridge_stage_member(&find_staged(change, router, bridge_name)->next, next);
	change->successors[next->base->index]->next.carries_bridge = true;
}

/* Interfaces point to where the others will be, not to their staged selves. */
static bool stage_layers(struct links_change *change, struct router *router)
{
	const struct interface_settings *wanted = change->settings->interfaces.items;

	for (unsigned i = 0; i < change->n_staged; i++) {
		struct staged_interface *staged = &change->staged[i];
		bool is_bridge = wanted[i].kind == INTERFACE_BRIDGE;
		if ((is_bridge || wanted[i].kind == INTERFACE_AGGREGATE) &&
		    !mac_addr_is_unicast(&wanted[i].mac))
			staged->next.wanted_mac = aggregate_default_mac(router, wanted[i].name);
		if (is_bridge && !bridge_stage(router, &staged->next))
			return false;
		if (wanted[i].kind == INTERFACE_AGGREGATE && !stage_aggregate(staged, router))
			return false;
		if (wanted[i].kind == INTERFACE_VLAN &&
		    !stage_vlan(change, router, &staged->next, wanted[i].parent))
			return false;
	}
	for (unsigned i = 0; i < change->n_staged; i++) {
		struct interface *next = &change->staged[i].next;
		next->base = interfaces_at(&router->interfaces, next->index);
		stack_tags(change, next, next);
		if (wanted[i].bridged_by[0])
			stage_bridge_member(change, router, next, wanted[i].bridged_by);
		if (!wanted[i].member_of[0])
			continue;
		next->member_of = interfaces_find(&router->interfaces, wanted[i].member_of);
		next->lacp_mac = next->wanted_mac;
		next->wanted_mac = change->successors[next->member_of->index]->next.wanted_mac;
	}
	return true;
}

static bool stage_interfaces(struct links_change *change, struct router *router)
{
	change->staged = calloc(change->settings->interfaces.count, sizeof(*change->staged));
	if (!change->staged)
		return false;
	array_foreach(wanted, &change->settings->interfaces)
		if (!stage_interface(&change->staged[change->n_staged++], router, wanted))
			return false;
	change->successors =
		calloc(router->interfaces.by_name.entries.count, sizeof(struct staged_interface *));
	if (!change->successors)
		return false;
	for (unsigned i = 0; i < change->n_staged; i++) {
		change->successors[change->staged[i].next.index] = &change->staged[i];
		interfaces_at(&router->interfaces, change->staged[i].next.index)->index =
			change->staged[i].next.index;
	}
	return stage_layers(change, router);
}

static bool stage_ports(struct links_change *change, struct router *router, bool starting,
			struct error *error)
{
	const struct settings *settings = change->settings;
	unsigned n_ports_left = settings_count_ports(settings);
	bool any_started = false;

	array_foreach(wanted, &settings->interfaces) {
		struct staged_interface *staged =
			&change->staged[wanted - settings->interfaces.items];
		if (wanted->kind != INTERFACE_PORT)
			continue;
		const struct interface *holder = find_by_device(router, wanted->device);
		bool has_failed =
			holder && !holder->port && strcmp(holder->device, wanted->device) == 0;
		bool is_last_hope = --n_ports_left == 0 && !any_started;
		if (stage_port(change, router, staged, wanted, error)) {
			any_started = true;
			continue;
		}
		if (error->kind != ERROR_EXHAUSTED)
			error->kind = ERROR_CONFLICT;
		error_prepend(error,
			      "%s%sinterface %s: device %s: ", wanted->place ? wanted->place : "",
			      wanted->place ? ": " : "", wanted->name, wanted->device);
		if (starting ? is_last_hope : !has_failed)
			return false;
		if (starting)
			log_error("%s; the interface stays down", error->text);
	}
	return true;
}

static bool add_owners(struct links_change *change, bool of_loopbacks)
{
	for (unsigned i = 0; i < change->n_staged; i++) {
		const struct interface *next = &change->staged[i].next;
		if ((next->kind == INTERFACE_LOOPBACK) == of_loopbacks &&
		    !address_owners_add(&change->owners, next, false))
			return false;
	}
	return true;
}

static bool plan_routes(struct links_change *change, struct router *router, struct error *error)
{
	change->connected = connected_routes(change->settings, router->connected, error);
	change->has_update =
		change->connected && rib_update_begin(&change->update, &router->rib, "connected",
						      change->connected, false, error);
	return change->has_update &&
	       rib_update_plan(&change->update, &(struct slice){.deadline = NO_DEADLINE}, error) ==
		       PROGRESS_DONE;
}

static bool reserve_neighbors(struct links_change *change, struct router *router,
			      struct error *error)
{
	struct neighbors *cache = &router->neighbors;

	if (!array_reserve(&change->neighbors, change->settings->neighbors.count))
		return error_no_memory(error);
	array_foreach(wanted, &change->settings->neighbors) {
		uint32_t index = interfaces_find(&router->interfaces, wanted->interface)->index;
		struct neighbor *neighbor = neighbors_reserve(cache, index, &wanted->address);
		if (!neighbor && cache->entries.count >= cache->limit)
			return error_fail(error, ERROR_LIMIT, "over the limit of %u neighbors",
					  cache->limit);
		if (!neighbor)
			return error_no_memory(error);
		change->neighbors.items[change->neighbors.count++] = neighbor;
		if (change->neighbors.count % NEIGHBORS_PER_WATCH == 0)
			link_state_watch(router);
	}
	return true;
}

bool links_check(const struct router *router, const struct settings *settings, bool starting,
		 struct error *error)
{
	if (settings_count_ports(settings) > router->layout.max_ports)
		return error_fail(
			error, ERROR_LIMIT,
			"the packet buffers were sized for %u ports; put the interfaces in "
			"the config file and restart hopd",
			router->layout.max_ports);
	return starting || vrfs_check(router, settings, error);
}

bool links_prepare(struct links_change *change, struct router *router,
		   const struct settings *settings, bool starting, struct error *error)
{
	*change = (struct links_change){.settings = settings};
	router->has_prepared_links = true;
	if (links_check(router, settings, starting, error) &&
	    vrfs_prepare(&change->vrfs, router, settings, error) &&
	    plan_routes(change, router, error) &&
	    ((stage_interfaces(change, router) && add_owners(change, true) &&
	      add_owners(change, false) && sflow_prepare(router, &settings->sflow)) ||
	     error_no_memory(error)) &&
	    stage_ports(change, router, starting, error) &&
	    reserve_neighbors(change, router, error) && host_prepare(router, settings, error))
		return true;
	links_abort(change, router);
	return false;
}

void links_abort(struct links_change *change, struct router *router)
{
	struct error ignored;

	array_foreach(neighbor, &change->neighbors)
		neighbor_unreserve(&router->neighbors, *neighbor);
	free(change->neighbors.items);
	while (change->n_staged) {
		struct staged_interface *staged = &change->staged[--change->n_staged];
		if (staged->has_new_port) {
			port_close(staged->next.port);
		} else if (staged->next.port) {
			port_set_mtu(staged->next.port, staged->old_device_mtu, &router->pools,
				     &ignored);
			port_set_pause(staged->next.port, staged->old_pause, &ignored);
		}
		if (staged->has_new_aggregate)
			aggregate_destroy(staged->next.aggregate);
		if (staged->has_new_vlans)
			free(staged->next.vlans);
		bridge_release(router, &staged->next,
			       staged->next.bridge
				       ? interfaces_at(&router->interfaces, staged->next.index)
				       : NULL);
		if (staged->is_new)
			keyset_remove(&router->interfaces.by_name, staged->next.index);
		free(staged->next.device);
		free(staged->next.description);
		free(staged->next.addresses.items);
		free((void *)staged->next.connected);
	}
	free(change->staged);
	free(change->successors);
	address_owners_clear(&change->owners);
	if (change->has_update)
		rib_update_end(&change->update);
	route_batch_free(change->connected);
	vrfs_end(&change->vrfs, router);
	router->has_prepared_links = false;
}
