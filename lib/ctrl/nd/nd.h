/*
 * IPv6 on a link. This file takes the messages in and runs one timer for each interface; the
 * protocols are beside it:
 *
 *   discovery    neighbor solicitations and advertisements (RFC 4861, section 7)
 *   dad          duplicate address detection (RFC 4862, RFC 7527), and announcements, ARP's too
 *   mld          reports of the groups that those two need (RFC 3810)
 *   advertiser   router advertisements (RFC 4861, section 6)
 *
 * The last three each have a function X_run, which sends what is due by `router->now` and returns
 * when it is next needed.
 */
#pragma once

#include "ctrl/router.h"

/*
 * For ICMPv6 types 130 to 137 and 143, whatever their destination, once the checksum has been
 * checked. `message` starts at the type. Takes over the packet.
 */
void nd_input(struct router *router, struct interface *interface, struct rte_mbuf *packet,
	      const uint8_t *message, size_t size);

/* Runs one interface's timer. False if none is due. */
bool nd_run_timer(struct router *router);

/* The interface has come up or gone down. */
void nd_follow_link(struct router *router, struct interface *interface);

/* The interface has new settings, and the `nd` of its former self `old`. */
void nd_follow_settings(struct router *router, struct interface *interface,
			const struct interface *old, bool has_new_mac);

/* It has gained or lost a virtual address. */
void nd_follow_addresses(struct router *router, struct interface *interface);

/* For an interface that is down and about to be deleted. */
void nd_release(struct interface *interface);
