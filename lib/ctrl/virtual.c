#include "ctrl/virtual.h"

#include <stdlib.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/events/events.h"
#include "ctrl/nd/nd.h"
#include "ctrl/shortage.h"
#include "port/extra_macs.h"

struct published_mac {
	const struct adjacency *adjacency;
	bool is_wanted;
};

static void note_change(struct router *router, struct interface *interface)
{
	router->has_virtual_news = router->has_virtual_route_news = true;
	nd_follow_addresses(router, interface);
}

static bool can_have(const struct interface *interface, const struct ip_addr *address)
{
	return interface->kind != INTERFACE_LOOPBACK && !interface->member_of &&
	       !interface->bridged_by && (address->family != IP_V6 || interface->has_ipv6);
}

/* The routers agree on who has the address, so it is not checked for duplicates. */
static bool put(struct interface *interface, const struct ip_prefix *address, struct mac_addr mac)
{
	struct own_address *own = interface_find_address(interface, &address->addr);

	if (!own) {
		if (!array_push(&interface->addresses, (struct own_address){.is_virtual = true}))
			return false;
		own = &interface->addresses.items[interface->addresses.count - 1];
	}
	if (own->is_virtual)
		own->prefix = *address;
	own->virtual_mac = mac;
	own->check.owes_announcement = own->state == ADDRESS_READY;
	return true;
}

bool virtual_address_add(struct router *router, struct interface *interface,
			 const struct ip_prefix *address, const struct mac_addr *mac,
			 struct error *error)
{
	const struct own_address *own = interface_find_address(interface, &address->addr);
	struct mac_addr wanted = mac ? *mac : (struct mac_addr){0};

	if (ip_addr_is_martian(&address->addr) || !can_have(interface, &address->addr))
		return error_invalid(error, "interface %s cannot have the address %s",
				     interface->name, ip_prefix_text(address).s);
	if (mac && !mac_addr_is_unicast(mac))
		return error_invalid(error, "%s is no unicast MAC", mac_addr_text(mac).s);
	if (own && mac_addr_equal(&own->virtual_mac, &wanted) &&
	    (!own->is_virtual || own->prefix.len == address->len))
		return true;
	struct own_address before = own ? *own : (struct own_address){0};
	if (!put(interface, address, wanted))
		return error_no_memory(error);
	events_address(router, interface, &before,
		       interface_find_address(interface, &address->addr));
	note_change(router, interface);
	return true;
}

void virtual_address_remove(struct router *router, struct interface *interface,
			    const struct ip_addr *address)
{
	struct own_address *own = interface_find_address(interface, address);

	if (!own || !virtual_address_is_added(own))
		return;
	if (own->is_virtual) {
		events_address(router, interface, own, NULL);
		*own = interface->addresses.items[--interface->addresses.count];
	} else {
		put(interface, &own->prefix, (struct mac_addr){0});
	}
	note_change(router, interface);
}

void virtual_inherit(struct router *router, struct interface *interface,
		     const struct interface *old)
{
	array_foreach(own, &old->addresses)
		if (virtual_address_is_added(own) && can_have(interface, &own->prefix.addr))
			while (!put(interface, &own->prefix, own->virtual_mac))
				shortage_wait(&router->plane.rcu);
}

static bool want_mac(struct router *router, const struct interface *interface,
		     const struct mac_addr *mac)
{
	const struct interfaces *interfaces = &router->interfaces;
	struct host_key key = host_key_of_own_mac(interface->index, mac);

	router->virtual_macs.value_size = sizeof(struct published_mac);
	uint32_t id = keyset_add(&router->virtual_macs, &key, sizeof(key));
	if (id == KEYSET_NONE)
		return false;
	struct published_mac *published = keyset_value(&router->virtual_macs, id);
	published->is_wanted = true;
	if (!published->adjacency)
		published->adjacency =
			hosts_put(&router->plane.hosts, key, &plain_adjacencies[ACTION_LOCAL]);
	for (unsigned i = 0; i < interfaces->n_with_device; i++)
		if (interfaces->with_device[i]->port &&
		    interface_is_carried_by(interface, interfaces->with_device[i]) &&
		    !extra_macs_want(interfaces->with_device[i]->port, mac))
			return false;
	return published->adjacency != NULL;
}

static void sweep_macs(struct router *router)
{
	keyset_foreach(id, &router->virtual_macs) {
		struct published_mac *published = keyset_value(&router->virtual_macs, id);
		if (published->is_wanted) {
			published->is_wanted = false;
			continue;
		}
		hosts_remove(&router->plane.hosts,
			     *(const struct host_key *)keyset_key(&router->virtual_macs, id));
		rcu_free(&router->plane.rcu, published->adjacency);
		keyset_remove(&router->virtual_macs, id);
	}
}

/* All is worked out anew, once for however many addresses a failover has moved. */
void virtual_poll(struct router *router)
{
	struct interfaces *interfaces = &router->interfaces;

	if (!router->has_virtual_news)
		return;
	router->has_virtual_news = false;
	address_owners_clear(&interfaces->virtual_owners);
	keyset_foreach(index, &interfaces->by_name) {
		const struct interface *interface = interfaces_at(interfaces, index);
		if (!address_owners_add(&interfaces->virtual_owners, interface, true))
			shortage_note(router);
		array_foreach(own, &interface->addresses)
			if (mac_addr_is_unicast(&own->virtual_mac) &&
			    !want_mac(router, interface, &own->virtual_mac))
				shortage_note(router);
	}
	sweep_macs(router);
	bridges_follow_macs(router);
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (interfaces->by_port[id])
			extra_macs_sweep(interfaces->by_port[id]->port);
	router->crew.is_stale = true;
}

void virtual_destroy(struct router *router)
{
	sweep_macs(router);
	keyset_clear(&router->virtual_macs);
	route_batch_free(router->virtual_routes);
}
