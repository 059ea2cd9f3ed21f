/* A frame's headers. A frame is always in one buffer. It has tags only as it comes and goes. */
#pragma once

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_mbuf.h>

#include "base/addr.h"

enum { MIN_FRAME_SIZE = RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN };

struct ethernet {
	struct mac_addr destination, source;
	rte_be16_t type;
};

static inline struct ethernet *packet_ethernet(const struct rte_mbuf *packet)
{
	return rte_pktmbuf_mtod(packet, struct ethernet *);
}

struct vlan_tag {
	rte_be16_t type, control;
};

/* Where the first tag is, if there is one. */
static inline struct vlan_tag *packet_tag(const struct rte_mbuf *packet)
{
	return (struct vlan_tag *)&packet_ethernet(packet)->type;
}

static inline void frame_move_macs(uint8_t *frame, ptrdiff_t distance)
{
	struct mac_addr macs[2];

	memcpy(macs, frame, sizeof(macs));
	memcpy(frame + distance, macs, sizeof(macs));
}

static inline void packet_pop_tag(struct rte_mbuf *packet)
{
	frame_move_macs(rte_pktmbuf_mtod(packet, uint8_t *), sizeof(struct vlan_tag));
	rte_pktmbuf_adj(packet, sizeof(struct vlan_tag));
}

/* A buffer always has the room before its frame. */
static inline void packet_push_tags(struct rte_mbuf *packet, const void *tags, size_t size)
{
	frame_move_macs(rte_pktmbuf_mtod(packet, uint8_t *), -(ptrdiff_t)size);
	rte_pktmbuf_prepend(packet, size);
	memcpy(packet_tag(packet), tags, size);
}

static inline struct rte_ipv4_hdr *packet_ipv4(const struct rte_mbuf *packet)
{
	return (struct rte_ipv4_hdr *)(packet_ethernet(packet) + 1);
}

static inline uint8_t *ipv4_payload(const struct rte_ipv4_hdr *ip)
{
	return (uint8_t *)ip + rte_ipv4_hdr_len(ip);
}

static inline bool ipv4_is_fragment(const struct rte_ipv4_hdr *ip)
{
	return ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK);
}

static inline bool ipv4_may_fragment(const struct rte_ipv4_hdr *ip)
{
	return !(ip->fragment_offset & RTE_BE16(RTE_IPV4_HDR_DF_FLAG));
}

static inline void ipv4_set_checksum(struct rte_ipv4_hdr *ip)
{
	ip->hdr_checksum = 0;
	ip->hdr_checksum = rte_ipv4_cksum(ip);
}

static inline struct rte_ipv6_hdr *packet_ipv6(const struct rte_mbuf *packet)
{
	return (struct rte_ipv6_hdr *)(packet_ethernet(packet) + 1);
}

/* The following serve both families, for a frame whose type and IP header have been checked. */
static inline enum ip_family packet_family(const struct rte_mbuf *packet)
{
	return packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_IPV6) ? IP_V6 : IP_V4;
}

static inline struct ip_addr ip_addr_from_header(enum ip_family family, const void *field)
{
	struct ip_addr address = {.family = family};

	memcpy(address.bytes, field, ip_family_bits(family) / 8);
	return address;
}

static inline struct ip_addr packet_source(const struct rte_mbuf *packet)
{
	return packet_family(packet) == IP_V6
		       ? ip_addr_from_header(IP_V6, &packet_ipv6(packet)->src_addr)
		       : ip_addr_from_header(IP_V4, &packet_ipv4(packet)->src_addr);
}

static inline struct ip_addr packet_destination(const struct rte_mbuf *packet)
{
	return packet_family(packet) == IP_V6
		       ? ip_addr_from_header(IP_V6, &packet_ipv6(packet)->dst_addr)
		       : ip_addr_from_header(IP_V4, &packet_ipv4(packet)->dst_addr);
}

/* Of the IP packet, with its header. */
static inline unsigned packet_size(const struct rte_mbuf *packet)
{
	return packet_family(packet) == IP_V6
		       ? sizeof(struct rte_ipv6_hdr) +
				 rte_be_to_cpu_16(packet_ipv6(packet)->payload_len)
		       : rte_be_to_cpu_16(packet_ipv4(packet)->total_length);
}

/* Or its hop limit. */
static inline uint8_t *packet_ttl(const struct rte_mbuf *packet)
{
	return packet_family(packet) == IP_V6 ? &packet_ipv6(packet)->hop_limits
					      : &packet_ipv4(packet)->time_to_live;
}

static inline void packet_decrement_ttl(struct rte_mbuf *packet)
{
	--*packet_ttl(packet);
	if (packet_family(packet) == IP_V4)
		ipv4_set_checksum(packet_ipv4(packet));
}

/* With zeros, so that nothing that the buffer held before leaves with it. */
static inline void packet_pad(struct rte_mbuf *frame)
{
	if (frame->data_len >= MIN_FRAME_SIZE)
		return;
	/* A whole minimum, which is quicker than what lacks; so short a frame has the room. */
	memset(rte_pktmbuf_mtod_offset(frame, void *, frame->data_len), 0, MIN_FRAME_SIZE);
	frame->pkt_len = frame->data_len = MIN_FRAME_SIZE;
}
