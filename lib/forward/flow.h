/* The hash that keeps a flow on one path. Any thread. */
#pragma once

#include "forward/packet.h"
#include "forward/plane.h"

static inline bool flow_has_ports(const struct rte_ipv4_hdr *ip)
{
	return (ip->next_proto_id == IPPROTO_TCP || ip->next_proto_id == IPPROTO_UDP ||
		ip->next_proto_id == IPPROTO_SCTP) &&
	       rte_be_to_cpu_16(ip->total_length) >= rte_ipv4_hdr_len(ip) + sizeof(uint32_t);
}

/* For a packet whose header has been checked. */
static inline uint32_t flow_hash_ipv4(const struct plane *plane, const struct rte_mbuf *packet)
{
	const struct rte_ipv4_hdr *ip = packet_ipv4(packet);
	/* Only the first fragment has ports, and NICs differ in whether they hash them. */
	bool by_ports = plane->flow_hash == FLOW_HASH_L4 && !ipv4_is_fragment(ip);
	uint32_t ports;

	/* Remixed, since its low bits have already chosen the queue. */
	if (by_ports && packet->ol_flags & RTE_MBUF_F_RX_RSS_HASH)
		return hash_finish(hash_mix(plane->flow_seed, packet->hash.rss));
	uint64_t state = hash_mix(plane->flow_seed, (uint64_t)ip->src_addr << 32 | ip->dst_addr);
	if (by_ports && flow_has_ports(ip)) {
		memcpy(&ports, ipv4_payload(ip), sizeof(ports));
		state = hash_mix(state, (uint64_t)ip->next_proto_id << 32 | ports);
	}
	return hash_finish(state);
}
