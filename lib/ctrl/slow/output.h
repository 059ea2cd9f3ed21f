/* How the control thread makes, sends and drops packets. Each function takes over the packet. */
#pragma once

#include "ctrl/router.h"

/* An empty frame, counted as made; NULL, and counted as dropped too, if there is no buffer. */
struct rte_mbuf *output_make(struct router *router);

void output_drop(struct router *router, struct rte_mbuf *packet, enum drop_reason reason);

/* The router itself has had what it needs from the packet. */
void output_consume(struct router *router, struct rte_mbuf *packet);

/* Sends a frame whose type and payload are in place. */
void output_frame(struct router *router, const struct interface *interface,
		  const struct mac_addr *destination, struct rte_mbuf *frame);

/* Sends an IPv4 packet along `way`: in fragments if need be, and once its neighbor is known. */
void output_ipv4(struct router *router, struct rte_mbuf *packet, struct way way);

/* Where the tables lead an IPv4 packet now. */
struct way output_find_way(const struct router *router, const struct rte_mbuf *packet);

/* For a packet that a neighbor held. */
void output_release(struct router *router, const struct neighbor *neighbor,
		    struct rte_mbuf *packet);

static inline bool packet_is_own(const struct rte_mbuf *packet)
{
	return packet->port == RTE_MBUF_PORT_INVALID;
}
