/* ICMP for IPv4 (RFC 792; RFC 1812, section 4.3). Both functions take over the packet. */
#pragma once

#include "ctrl/router.h"

/* For a whole ICMP message that is addressed to the router. */
void icmp_input(struct router *router, struct rte_mbuf *packet);

/*
 * Drops a packet, and tells its sender where the reason has an ICMP error and one is allowed.
 * `detail` is the MTU for DROP_TOO_BIG, and the offending byte for DROP_BAD_OPTIONS.
 */
void icmp_refuse(struct router *router, struct rte_mbuf *packet, enum drop_reason reason,
		 uint16_t detail);
