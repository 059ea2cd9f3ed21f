#include "forward/verdict.h"

#include "forward/flow.h"

static struct verdict drop(enum drop_reason reason)
{
	return (struct verdict){EXCEPTION_NONE, reason};
}

/* RFC 1812, sections 5.2.2 and 5.3.7. */
static enum drop_reason check_ipv4(const struct rte_ipv4_hdr *ip, size_t size)
{
	if (size < sizeof(*ip))
		return DROP_RUNT;
	size_t header_size = rte_ipv4_hdr_len(ip), total = rte_be_to_cpu_16(ip->total_length);
	if (ip->version_ihl >> 4 != 4)
		return DROP_BAD_VERSION;
	if (header_size < sizeof(*ip) || header_size > size)
		return DROP_BAD_HEADER_LENGTH;
	if (rte_raw_cksum(ip, header_size) != 0xffff)
		return DROP_BAD_CHECKSUM;
	if (total < header_size || total > size)
		return DROP_BAD_TOTAL_LENGTH;
	if (ipv4_is_martian(rte_be_to_cpu_32(ip->src_addr)))
		return DROP_MARTIAN_SOURCE;
	if (ipv4_is_martian(rte_be_to_cpu_32(ip->dst_addr)))
		return DROP_MARTIAN_DESTINATION;
	return DROP_NONE;
}

struct verdict verdict_check(struct rte_mbuf *packet, const struct mac_addr *own_mac)
{
	const struct ethernet *ethernet = packet_ethernet(packet);

	if (packet->data_len < sizeof(*ethernet))
		return drop(DROP_RUNT);
	bool to_group = mac_addr_is_group(&ethernet->destination);
	if (!to_group && !mac_addr_equal(&ethernet->destination, own_mac))
		return drop(DROP_WRONG_MAC);
	if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		return (struct verdict){EXCEPTION_ARP, DROP_POLICED_ARP};
	if (ethernet->type != RTE_BE16(RTE_ETHER_TYPE_IPV4))
		return drop(DROP_UNKNOWN_ETHERTYPE);
	if (to_group)
		return drop(DROP_LINK_BROADCAST);

	const struct rte_ipv4_hdr *ip = packet_ipv4(packet);
	enum drop_reason reason = check_ipv4(ip, packet->data_len - sizeof(*ethernet));
	if (reason == DROP_NONE && packet->data_len > MIN_FRAME_SIZE)
		packet->pkt_len = packet->data_len =
			RTE_MAX(sizeof(*ethernet) + rte_be_to_cpu_16(ip->total_length),
				(size_t)MIN_FRAME_SIZE);
	return drop(reason);
}

struct way verdict_find_way(const struct plane *plane, const struct rte_mbuf *packet, hop_id hop)
{
	struct way way = {hop, nhop_adjacency(plane->nhops, hop)};

	if (way.adjacency->action == ACTION_MULTIPATH) {
		way.hop = adjacency_member(way.adjacency, flow_hash_ipv4(plane, packet));
		way.adjacency = nhop_adjacency(plane->nhops, way.hop);
	}
	if (way.adjacency->action == ACTION_CONNECTED) {
		struct host_key key = {way.adjacency->interface,
				       rte_be_to_cpu_32(packet_ipv4(packet)->dst_addr)};
		hosts_lookup_burst(&plane->hosts, &key, &way.adjacency, 1);
	}
	return way;
}

struct verdict verdict_output(const struct rte_mbuf *packet, const struct adjacency *adjacency)
{
	static const struct verdict by_action[ADJACENCY_ACTIONS] = {
		[ACTION_UNRESOLVED] = {EXCEPTION_UNRESOLVED, DROP_POLICED_UNRESOLVED},
		[ACTION_LOCAL] = {EXCEPTION_LOCAL, DROP_POLICED_LOCAL},
		[ACTION_BROADCAST] = {EXCEPTION_NONE, DROP_DIRECTED_BROADCAST},
		[ACTION_BLACKHOLE] = {EXCEPTION_NONE, DROP_BLACKHOLE},
		[ACTION_UNREACHABLE] = {EXCEPTION_UNROUTABLE, DROP_UNREACHABLE},
		[ACTION_PROHIBIT] = {EXCEPTION_UNROUTABLE, DROP_PROHIBITED},
		[ACTION_NO_ROUTE] = {EXCEPTION_UNROUTABLE, DROP_NO_ROUTE},
	};
	const struct rte_ipv4_hdr *ip = packet_ipv4(packet);

	if (adjacency->action != ACTION_FORWARD ||
	    rte_be_to_cpu_16(ip->total_length) <= adjacency->mtu)
		return by_action[adjacency->action];
	if (ipv4_may_fragment(ip))
		return (struct verdict){EXCEPTION_FRAGMENTATION, DROP_POLICED_FRAGMENTATION};
	return (struct verdict){EXCEPTION_TOO_BIG, DROP_TOO_BIG};
}

struct verdict verdict_route(const struct rte_mbuf *packet, const struct adjacency *adjacency)
{
	const struct rte_ipv4_hdr *ip = packet_ipv4(packet);
	bool leaves = adjacency->action == ACTION_FORWARD || adjacency->action == ACTION_UNRESOLVED;

	if (leaves && ip->time_to_live <= 1)
		return (struct verdict){EXCEPTION_TTL, DROP_TTL_EXPIRED};
	if (leaves && rte_ipv4_hdr_len(ip) > sizeof(*ip))
		return (struct verdict){EXCEPTION_OPTIONS, DROP_POLICED_OPTIONS};
	return verdict_output(packet, adjacency);
}
