/* The router's interfaces: a name, addresses and a port. Control thread only. */
#pragma once

#include "base/keyset.h"
#include "ctrl/settings.h"
#include "nhop/adjacency.h"
#include "port/port.h"

struct interface {
	uint32_t index;
	char name[INTERFACE_NAME_SIZE];
	char *device;
	struct port *port;   /* NULL if the device did not start */
	struct mac_addr mac; /* zero: the device's own */
	struct port_tuning tuning;
	uint16_t mtu;
	bool enabled;
	bool is_up;	  /* enabled, and the port has a link */
	bool is_measured; /* workers count the frames of each RSS bucket */
	uint64_t next_poll;
	uint32_t last_failure; /* a hash of why its device did not start, to log that once */
	ARRAY(struct ip_prefix) addresses;
	const struct adjacency *connected; /* for the networks on it */
};

struct interfaces {
	struct keyset by_name;
	struct interface *by_port[RTE_MAX_ETHPORTS];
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

bool interface_has_address(const struct interface *interface, const struct ip_addr *address);

/* Its address on the smallest of its networks that contains `peer`, or NULL. */
const struct ip_prefix *interface_network_of(const struct interface *interface,
					     const struct ip_addr *peer);

/*
 * The address to speak to `peer` from: the interface's on the peer's network, or else its first,
 * or else any of the router's. `interface` may be NULL, and so may the result.
 */
const struct ip_addr *interfaces_source_for(const struct interfaces *interfaces,
					    const struct interface *interface,
					    const struct ip_addr *peer);
