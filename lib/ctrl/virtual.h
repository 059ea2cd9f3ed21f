/*
 * Addresses that an interface has for a while, beside those of the config: VRRP's. They are in its
 * `addresses` with `is_virtual` set, last through changes of the config, and are never saved.
 */
#pragma once

#include "ctrl/router.h"

/*
 * Adds the address, or changes its MAC. With a `mac`, neighbors are told that one, and frames for
 * it are routed. An address of the config, as VRRP's address owner has, only takes the MAC. Workers
 * follow in router_poll, and the routes in router_settle.
 */
bool virtual_address_add(struct router *router, struct interface *interface,
			 const struct ip_prefix *address, const struct mac_addr *mac,
			 struct error *error);

/* Undoes that, if there is anything to undo. */
void virtual_address_remove(struct router *router, struct interface *interface,
			    const struct ip_addr *address);

/* Whether there is. */
static inline bool virtual_address_is_added(const struct own_address *own)
{
	return own->is_virtual || mac_addr_is_unicast(&own->virtual_mac);
}

/* Gives an interface with new settings what its former self had. */
void virtual_inherit(struct router *router, struct interface *interface,
		     const struct interface *old);

/* Brings workers and devices in line with the addresses, if `has_virtual_news` says so. */
void virtual_poll(struct router *router);

/* Once the workers have stopped. */
void virtual_destroy(struct router *router);
