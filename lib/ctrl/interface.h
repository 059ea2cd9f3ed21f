/* The router's interfaces and their addresses. Control thread only. */
#pragma once

#include "base/keyset.h"
#include "ctrl/nd/state.h"
#include "ctrl/settings.h"
#include "forward/inlet.h"
#include "port/port.h"

/* RFC 4862. Only an IPv6 address on a link is ever anything but ready. */
enum address_state { ADDRESS_READY, ADDRESS_TENTATIVE, ADDRESS_DUPLICATE, ADDRESS_STATES };

extern const char *const address_state_names[ADDRESS_STATES];

struct own_address {
	struct ip_prefix prefix; /* IP_NONE while an automatic one waits for the MAC */
	uint8_t state;
	bool is_automatic;
	bool is_in_linux;	     /* hopd puts it on a TAP */
	bool is_virtual;	     /* see virtual.h */
	struct mac_addr virtual_mac; /* or zero */
	struct address_check check;
};

/* Of several orders for an interface's neighbors, the one that is later here holds. */
enum neighbor_fate { NEIGHBORS_STAY, KEEP_ALL, KEEP_STATIC, KEEP_NONE };

struct interface {
	uint32_t index, serial; /* as in its inlet_entry */
	char name[INTERFACE_NAME_SIZE];
	char *description; /* or NULL; it may have control characters */
	enum interface_kind kind;
	uint16_t vrf;
	uint16_t mtu;
	bool enabled;
	bool has_ipv6;
	bool has_mpls;
	bool has_host; /* Linux sees it as a TAP */
	bool has_link; /* its device's, or a member that carries traffic; the other kinds need none
			*/
	bool is_up;    /* it and all below it are enabled and have links */
	bool has_turned; /* up or down, and not all has followed yet */
	uint8_t neighbor_fate;
	struct interface *base; /* the port or aggregate under a VLAN; else the interface itself */
	struct interface *parent;     /* a VLAN's */
	struct interface *bridged_by; /* the bridge that it is a member of */
	bool carries_bridge;	      /* as the base of a member */
	inlet *vlans;		      /* by id; NULL if no VLAN has it as its parent */
	ARRAY(struct own_address) addresses;
	const struct adjacency *connected; /* for its networks; the next, for silent gateways */
	struct screen_settings screening;
	struct advertisement_settings advertisement;
	struct nd_state nd;

	/* For INTERFACE_VLAN. */
	struct vlan vlan;
	struct vlan_tags tags; /* its parent's too */

	/* For INTERFACE_AGGREGATE, which has a `wanted_mac` too. */
	struct aggregate *aggregate;
	struct aggregation aggregation;
	uint8_t outlet;

	/* For INTERFACE_BRIDGE, which has one as well. */
	struct bridge_state *bridge;
	struct member_list *members;
	struct bridging bridging;

	/* For INTERFACE_PORT. */
	struct interface *member_of;
	struct mac_addr lacp_mac; /* what a member would want if it were none */
	bool is_collecting;
	uint16_t tagged_mtu;
	char *device;
	struct port *port;	    /* NULL if the device did not start */
	struct mac_addr wanted_mac; /* zero: the device's own */
	struct port_tuning tuning;
	bool is_measured; /* workers count the frames of each RSS bucket */
	uint64_t next_poll;
	uint32_t last_failure; /* a hash of why its device did not start, to log that once */
};

/* The index of the interface that has each address but the link-local ones. Loopbacks are first. */
struct vrf_owners {
	struct keyset ipv4, ipv6;
};

struct address_owners {
	ARRAY(struct vrf_owners) by_vrf;
};

struct interfaces {
	struct keyset by_name;
	struct interface *by_port[RTE_MAX_ETHPORTS];
	struct interface *with_device[MAX_PORTS]; /* started or not */
	struct interface *aggregates[MAX_PORTS];
	unsigned n_with_device, n_aggregates, n_vlans, n_bridges;
	bool has_news; /* some `is_up` may be out of date */
	bool has_doomed_neighbors;
	uint32_t next_neighbor; /* in the walk that gives them their fate */
	struct address_owners owners, virtual_owners;
};

void interfaces_init(struct interfaces *interfaces);

struct interface *interfaces_find(const struct interfaces *interfaces, const char *name);

static inline struct interface *interfaces_at(const struct interfaces *interfaces, uint32_t index)
{
	return keyset_value(&interfaces->by_name, index);
}

/* The interface that a packet came in on, or NULL if that is gone or the router made it. */
struct interface *interfaces_of_packet(const struct interfaces *interfaces,
				       const struct rte_mbuf *packet);

/* False for one whose name a prepared change has only reserved. */
static inline bool interface_exists(const struct interface *interface)
{
	return interface->name[0];
}

/* The MAC that it speaks from. NULL for a loopback, and while its device is not running. */
static inline const struct mac_addr *interface_mac(const struct interface *interface)
{
	const struct interface *base = interface->base;

	if (base && (base->aggregate || base->bridge))
		return &base->wanted_mac;
	return base && base->port ? &base->port->mac : NULL;
}

/* The one that neighbors are to know one of its addresses by. */
const struct mac_addr *interface_mac_for(const struct interface *interface,
					 const struct ip_addr *address);

/* Whether its frames pass through the port of `carrier`. */
static inline bool interface_is_carried_by(const struct interface *interface,
					   const struct interface *carrier)
{
	return interface->base == (carrier->member_of ? carrier->member_of : carrier);
}

/* For a port: whether frames of a bridge pass through it. */
static inline bool interface_is_bridge_port(const struct interface *interface)
{
	return (interface->member_of ? interface->member_of : interface)->carries_bridge;
}

/* For one that is up, and no loopback or bridge. */
static inline uint8_t interface_outlet(const struct interface *interface)
{
	return interface->base->port ? interface->base->port->id : interface->base->outlet;
}

/* A member is off with its aggregate. */
static inline bool interface_is_switched_on(const struct interface *interface)
{
	return interface->enabled && (!interface->member_of || interface->member_of->enabled);
}

/* Whether packets of this family can leave through it now. */
static inline bool interface_carries(const struct interface *interface, enum ip_family family)
{
	return interface->is_up && interface->kind != INTERFACE_LOOPBACK && !interface->member_of &&
	       !interface->bridged_by && (family != IP_V6 || interface->has_ipv6);
}

/* "up", "down", "disabled" or "failed". */
const char *interface_link_word(const struct interface *interface);

/* In whatever state, or NULL. */
struct own_address *interface_find_address(const struct interface *interface,
					   const struct ip_addr *address);

/* Whether it is the subnet-router anycast address of one of the interface's networks. */
bool interface_has_anycast(const struct interface *interface, const struct ip_addr *address);

/* Whether `peer` is on one of its networks, or link-local. */
bool interface_is_on_link(const struct interface *interface, const struct ip_addr *peer);

/* Whether it is one of the interface's ready addresses, or an anycast or a group that it is in. */
bool interface_accepts(const struct interface *interface, const struct ip_addr *destination);

/* The interface's first link-local address that is ready and not virtual, or NULL. */
const struct ip_addr *interface_link_local(const struct interface *interface);

/* Its ready address on the smallest of its networks that contains `peer`, or NULL. */
const struct ip_addr *interface_address_beside(const struct interface *interface,
					       const struct ip_addr *peer);

/* Adds either the interface's virtual addresses, or its others. */
bool address_owners_add(struct address_owners *owners, const struct interface *interface,
			bool is_virtual);
void address_owners_clear(struct address_owners *owners);

/*
 * The router's own address in a VRF, in whatever state, or NULL: as for an anycast address or a
 * group. A link-local one counts only on `interface`, which may be NULL.
 */
const struct own_address *interfaces_find_address(const struct interfaces *interfaces, uint16_t vrf,
						  const struct interface *interface,
						  const struct ip_addr *address);

/*
 * The address to speak to `peer` from (RFC 6724, section 5): the interface's link-local one if the
 * peer's scope is the link. Else the interface's on the peer's network, another of its own, a
 * loopback's, any other interface's, and last the link-local one: all within its VRF. May be NULL.
 */
const struct ip_addr *interfaces_source_for(const struct interfaces *interfaces,
					    const struct interface *interface,
					    const struct ip_addr *peer);
