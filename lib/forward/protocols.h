/*
 * Recognises the protocols that routers speak among themselves, in either direction. Any thread.
 * A frame has no tags here, and if it is IP, its fixed header has been checked.
 */
#pragma once

#include <rte_tcp.h>

#include "forward/packet.h"

enum control_protocol {
	CONTROL_NONE,
	CONTROL_BGP,
	CONTROL_OSPF, /* versions 2 and 3 */
	CONTROL_ISIS,
	CONTROL_BFD, /* single-hop and multihop */
	CONTROL_BFD_ECHO,
	CONTROL_VRRP,
	CONTROL_LLDP,
	CONTROL_DHCP, /* and DHCPv6 */
	CONTROL_IGMP,
};

enum { IPPROTO_OSPF_IGP = 89, IPPROTO_VRRP_ADVERT = 112 };
enum { BGP_PORT = 179, BFD_PORT = 3784, BFD_ECHO_PORT = 3785, BFD_MULTIHOP_PORT = 4784 };

/* What an IP packet carries behind its options, extension headers and authentication header. */
struct transport {
	const uint8_t *header; /* NULL in a later fragment, and if the frame is not IP */
	size_t size;	       /* from there to the packet's end */
	uint16_t source_port, destination_port; /* 0 without a whole TCP or UDP header */
	uint8_t protocol;			/* IPPROTO_NONE if it cannot be told */
	bool is_fragment, is_authenticated;
	bool has_nested_fragment;  /* a second fragment header */
	uint16_t fragment_offset;  /* in bytes */
	const uint8_t *fragmented; /* where a fragment's part of the datagram begins */
};

struct transport transport_of(const struct rte_mbuf *packet);

/* The same from the IP header on. */
struct transport transport_behind(enum ip_family family, const void *ip);

/* Whether those two look behind it. */
bool protocol_is_extension(enum ip_family family, uint8_t protocol);

/* 0 without a whole TCP header. */
static inline uint8_t transport_tcp_flags(const struct transport *transport)
{
	bool is_tcp = transport->protocol == IPPROTO_TCP && transport->header &&
		      transport->size >= sizeof(struct rte_tcp_hdr);

	return is_tcp ? transport->header[offsetof(struct rte_tcp_hdr, tcp_flags)] : 0;
}

enum control_protocol control_protocol_of(const struct rte_mbuf *packet,
					  const struct transport *transport);

/* CONTROL_ISIS, CONTROL_LLDP or CONTROL_NONE, for any frame. */
enum control_protocol control_protocol_without_ip(const struct rte_mbuf *packet);

/* To a group that no router forwards or to all, or IGMP to any group. */
bool ipv4_is_for_link(const struct rte_ipv4_hdr *ip);

static inline bool packet_is_ip(const struct rte_mbuf *packet)
{
	return packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
	       packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_IPV6);
}

/* IS-IS, LLDP, and IPv4 as above: only Linux has a use for these, and no route applies. */
static inline bool packet_is_for_link(const struct rte_mbuf *packet)
{
	return packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_IPV4)
		       ? ipv4_is_for_link(packet_ipv4(packet))
		       : control_protocol_without_ip(packet) != CONTROL_NONE;
}
