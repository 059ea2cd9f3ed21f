#include "forward/verdict.h"

#include <netinet/icmp6.h>

#include "forward/flow.h"
#include "forward/protocols.h"

enum { MLD2_LISTENER_REPORT = 143 };

static struct verdict drop(enum drop_reason reason)
{
	return (struct verdict){EXCEPTION_NONE, reason};
}

/* RFC 1812, section 5.2.2. */
static enum drop_reason check_ipv4_header(const struct rte_ipv4_hdr *ip, size_t size)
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
	return DROP_NONE;
}

/* Section 5.3.7. */
static enum drop_reason check_ipv4(const struct rte_ipv4_hdr *ip, size_t size)
{
	enum drop_reason fault = check_ipv4_header(ip, size);

	if (fault != DROP_NONE)
		return fault;
	if (ipv4_is_martian(rte_be_to_cpu_32(ip->src_addr)))
		return DROP_MARTIAN_SOURCE;
	if (ipv4_is_martian(rte_be_to_cpu_32(ip->dst_addr)))
		return DROP_MARTIAN_DESTINATION;
	return DROP_NONE;
}

bool icmp6_is_for_the_link(uint8_t type)
{
	return (type >= MLD_LISTENER_QUERY && type <= ND_REDIRECT) || type == MLD2_LISTENER_REPORT;
}

/* For an IPv6 packet to the router or to its link. */
static struct verdict verdict_local6(const struct rte_mbuf *packet)
{
	const struct rte_ipv6_hdr *ip = packet_ipv6(packet);
	const uint8_t *payload = (const uint8_t *)(ip + 1);
	size_t size = rte_be_to_cpu_16(ip->payload_len), at = 0;
	uint8_t protocol = ip->proto;
	struct ip_addr destination = packet_destination(packet);
	/* What comes from afar must not use up the share of the neighbor that passed it on. */
	bool is_from_link = ip->hop_limits == UINT8_MAX || ip_addr_has_link_scope(&destination);

	if (protocol == IPPROTO_HOPOPTS && size >= 8) { /* as in MLD */
		protocol = payload[0];
		at = 8 + 8 * (size_t)payload[1];
	}
	if (is_from_link && protocol == IPPROTO_ICMPV6 && at < size &&
	    icmp6_is_for_the_link(payload[at]))
		return (struct verdict){EXCEPTION_ND, DROP_POLICED_ND};
	return (struct verdict){EXCEPTION_LOCAL, DROP_POLICED_LOCAL};
}

/* RFC 8200, and RFC 4291, sections 2.5.2, 2.5.3 and 2.7. */
static struct verdict check_ipv6(const struct rte_mbuf *packet, size_t size, bool to_group)
{
	if (size < sizeof(struct rte_ipv6_hdr))
		return drop(DROP_RUNT);
	struct ip_addr source = packet_source(packet), destination = packet_destination(packet);
	if (rte_be_to_cpu_32(packet_ipv6(packet)->vtc_flow) >> 28 != 6)
		return drop(DROP_BAD_VERSION);
	if (packet_size(packet) > size)
		return drop(DROP_BAD_TOTAL_LENGTH);
	bool is_multicast = ip_addr_is_multicast(&destination);
	if (to_group && !is_multicast)
		return drop(DROP_LINK_BROADCAST);
	/* A host that has no address yet speaks to groups from the unspecified one. */
	if (ip_addr_is_martian(&source) && !(is_multicast && ip_addr_bits(&source) == 0))
		return drop(DROP_MARTIAN_SOURCE);
	if (ip_addr_has_link_scope(&destination))
		return verdict_local6(packet);
	return drop(ip_addr_is_martian(&destination) ? DROP_MARTIAN_DESTINATION : DROP_NONE);
}

struct verdict verdict_check(struct rte_mbuf *packet, const struct mac_addr *own_mac, bool has_ipv6)
{
	const struct ethernet *ethernet = packet_ethernet(packet);
	struct verdict verdict;

	if (packet->data_len < sizeof(*ethernet))
		return drop(DROP_RUNT);
	size_t size = packet->data_len - sizeof(*ethernet);
	bool to_group = mac_addr_is_group(&ethernet->destination);
	if (!to_group && !mac_addr_equal(&ethernet->destination, own_mac))
		return drop(DROP_WRONG_MAC);
	if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		return (struct verdict){EXCEPTION_ARP, DROP_POLICED_ARP};
	if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_SLOW))
		return (struct verdict){EXCEPTION_LACP, DROP_POLICED_LACP};
	if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_MPLS)) /* see switching_admit */
		return drop(to_group ? DROP_WRONG_MAC : DROP_MPLS_OFF);
	if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_IPV6))
		verdict = has_ipv6 ? check_ipv6(packet, size, to_group) : drop(DROP_IPV6_OFF);
	else if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		verdict = drop(to_group ? DROP_LINK_BROADCAST
					: check_ipv4(packet_ipv4(packet), size));
	else
		verdict = drop(DROP_UNKNOWN_ETHERTYPE);
	if (verdict.drop == DROP_NONE && packet->data_len > MIN_FRAME_SIZE)
		packet->pkt_len = packet->data_len =
			RTE_MAX(sizeof(*ethernet) + packet_size(packet), (size_t)MIN_FRAME_SIZE);
	return verdict;
}

struct verdict verdict_check_for_host(const struct rte_mbuf *packet, struct verdict verdict)
{
	static const struct verdict for_linux = {EXCEPTION_LOCAL, DROP_POLICED_LOCAL};
	const struct rte_ipv4_hdr *ip = packet_ipv4(packet);

	if (verdict.drop == DROP_UNKNOWN_ETHERTYPE)
		return packet_is_for_link(packet) ? for_linux : verdict;
	if (verdict.drop != DROP_LINK_BROADCAST || packet_family(packet) != IP_V4)
		return verdict;
	enum drop_reason fault = check_ipv4_header(ip, packet->data_len - sizeof(struct ethernet));
	if (fault != DROP_NONE)
		return drop(fault);
	if (!ipv4_is_for_link(ip))
		return verdict;
	/* DHCP and IGMP are spoken before a host has an address. */
	return ip->src_addr && ipv4_is_martian(rte_be_to_cpu_32(ip->src_addr))
		       ? drop(DROP_MARTIAN_SOURCE)
		       : for_linux;
}

struct way verdict_find_way(const struct plane *plane, const struct rte_mbuf *packet, hop_id hop)
{
	struct way way = {0};
	struct ip_addr destination = packet_destination(packet);

	for (unsigned n_crossings = 0;; n_crossings++) {
		if (way_enter(plane->nhops, &way, hop))
			way_pick(plane->nhops, &way,
				 hash_after(n_crossings, flow_hash(plane, packet)));
		if (way.adjacency->action != ACTION_LOOKUP)
			break;
		if (n_crossings == MOST_VRF_CROSSINGS)
			return (struct way){.adjacency = &plain_adjacencies[ACTION_LOOP]};
		hop = fib_lookup(plane_fib(plane, way.adjacency->vrf), &destination);
	}
	if (way.adjacency->action == ACTION_CONNECTED)
		way.adjacency = hosts_lookup(&plane->hosts,
					     host_key_of(way.adjacency->interface, &destination));
	return way;
}

struct verdict verdict_of_action(enum adjacency_action action)
{
	static const struct verdict by_action[ADJACENCY_ACTIONS] = {
		[ACTION_UNRESOLVED] = {EXCEPTION_UNRESOLVED, DROP_POLICED_UNRESOLVED},
		[ACTION_LOCAL] = {EXCEPTION_LOCAL, DROP_POLICED_LOCAL},
		[ACTION_BROADCAST] = {EXCEPTION_NONE, DROP_DIRECTED_BROADCAST},
		[ACTION_BLACKHOLE] = {EXCEPTION_NONE, DROP_BLACKHOLE},
		[ACTION_UNREACHABLE] = {EXCEPTION_UNROUTABLE, DROP_UNREACHABLE},
		[ACTION_PROHIBIT] = {EXCEPTION_UNROUTABLE, DROP_PROHIBITED},
		[ACTION_NO_ROUTE] = {EXCEPTION_UNROUTABLE, DROP_NO_ROUTE},
		[ACTION_LOOP] = {EXCEPTION_NONE, DROP_VRF_LOOP},
	};

	return by_action[action];
}

struct verdict verdict_size(const struct rte_mbuf *packet, unsigned mtu)
{
	if (packet_size(packet) <= mtu)
		return drop(DROP_NONE);
	/* Labels may leave less of an MTU than a fragment needs. */
	if (packet_family(packet) == IP_V4 && ipv4_may_fragment(packet_ipv4(packet)) &&
	    mtu >= RTE_ETHER_MIN_MTU)
		return (struct verdict){EXCEPTION_FRAGMENTATION, DROP_POLICED_FRAGMENTATION};
	return (struct verdict){EXCEPTION_TOO_BIG, DROP_TOO_BIG};
}

struct verdict verdict_output(const struct rte_mbuf *packet, const struct adjacency *adjacency,
			      unsigned n_labels)
{
	if (n_labels > MOST_LABELS_PUSHED)
		return drop(DROP_TOO_MANY_LABELS);
	if (packet_family(packet) == IP_V6 && adjacency->action == ACTION_LOCAL)
		return verdict_local6(packet);
	return adjacency->action == ACTION_FORWARD
		       ? verdict_size(packet, mtu_under_labels(adjacency->mtu, n_labels))
		       : verdict_of_action(adjacency->action);
}

static bool has_options(const struct rte_mbuf *packet)
{
	return packet_family(packet) == IP_V6
		       ? packet_ipv6(packet)->proto == IPPROTO_HOPOPTS
		       : rte_ipv4_hdr_len(packet_ipv4(packet)) > sizeof(struct rte_ipv4_hdr);
}

struct verdict verdict_route(const struct rte_mbuf *packet, const struct adjacency *adjacency,
			     unsigned n_labels)
{
	struct ip_addr source = packet_source(packet), destination = packet_destination(packet);

	if (adjacency->action != ACTION_LOCAL && ip_addr_is_ipv4_link_local(&source))
		return drop(DROP_BEYOND_SCOPE);
	if (adjacency->action != ACTION_LOCAL && ip_addr_is_ipv4_link_local(&destination))
		return drop(DROP_MARTIAN_DESTINATION);
	if (adjacency->action != ACTION_FORWARD && adjacency->action != ACTION_UNRESOLVED)
		return verdict_output(packet, adjacency, n_labels);
	if (*packet_ttl(packet) <= 1)
		return (struct verdict){EXCEPTION_TTL, DROP_TTL_EXPIRED};
	if (ip_addr_is_link_local(&source))
		return (struct verdict){EXCEPTION_UNROUTABLE, DROP_BEYOND_SCOPE};
	if (has_options(packet))
		return (struct verdict){EXCEPTION_OPTIONS, DROP_POLICED_OPTIONS};
	return verdict_output(packet, adjacency, n_labels);
}
