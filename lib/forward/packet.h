/* A frame's headers. A frame is always in one buffer, with no VLAN tag. */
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

static inline void ipv4_decrement_ttl(struct rte_ipv4_hdr *ip)
{
	ip->time_to_live--;
	ipv4_set_checksum(ip);
}
