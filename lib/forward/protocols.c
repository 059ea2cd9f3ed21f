#include "forward/protocols.h"

#include <rte_tcp.h>
#include <rte_udp.h>

#include "base/array.h"

enum { ETHER_TYPE_JUMBO_LLC = 0x8870, SMALLEST_EXTENSION = 8, MOST_EXTENSIONS = 8 };

static const struct {
	uint8_t family; /* IP_NONE for both */
	uint8_t carrier;
	uint16_t port; /* the destination's, or either one of TCP; 0 if the carrier has none */
	enum control_protocol protocol;
} signatures[] = {
	{IP_NONE, IPPROTO_TCP, BGP_PORT, CONTROL_BGP},
	{IP_NONE, IPPROTO_OSPF_IGP, 0, CONTROL_OSPF},
	{IP_NONE, IPPROTO_UDP, BFD_PORT, CONTROL_BFD},
	{IP_NONE, IPPROTO_UDP, BFD_MULTIHOP_PORT, CONTROL_BFD},
	{IP_NONE, IPPROTO_UDP, BFD_ECHO_PORT, CONTROL_BFD_ECHO},
	{IP_NONE, IPPROTO_VRRP_ADVERT, 0, CONTROL_VRRP},
	{IP_V4, IPPROTO_UDP, 67, CONTROL_DHCP},
	{IP_V4, IPPROTO_UDP, 68, CONTROL_DHCP},
	{IP_V6, IPPROTO_UDP, 546, CONTROL_DHCP},
	{IP_V6, IPPROTO_UDP, 547, CONTROL_DHCP},
	{IP_V4, IPPROTO_IGMP, 0, CONTROL_IGMP},
};

static uint16_t read_u16(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

bool protocol_is_extension(enum ip_family family, uint8_t protocol)
{
	return protocol == IPPROTO_AH ||
	       (family == IP_V6 && (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
				    protocol == IPPROTO_FRAGMENT || protocol == IPPROTO_DSTOPTS));
}

/* False if the packet ends within the header. */
static bool skip_extension(struct transport *transport)
{
	const uint8_t *header = transport->header;
	bool is_fragment = transport->protocol == IPPROTO_FRAGMENT;
	size_t size = SMALLEST_EXTENSION;

	if (transport->size >= size && !is_fragment)
		size += (size_t)header[1] * (transport->protocol == IPPROTO_AH ? 4 : 8);
	if (transport->size < size)
		return false;
	if (is_fragment) {
		transport->has_nested_fragment = transport->is_fragment;
		transport->is_fragment = true;
		transport->fragment_offset = read_u16(header + 2) & RTE_IPV6_EHDR_FO_MASK;
		transport->fragmented = header + size;
	}
	transport->is_authenticated |= transport->protocol == IPPROTO_AH;
	transport->protocol = header[0];
	transport->header = transport->fragment_offset ? NULL : header + size;
	transport->size -= size;
	return true;
}

static struct transport behind_ipv6(const struct rte_ipv6_hdr *ip)
{
	return (struct transport){(const uint8_t *)(ip + 1), rte_be_to_cpu_16(ip->payload_len),
				  .protocol = ip->proto};
}

static struct transport behind_ipv4(const struct rte_ipv4_hdr *ip)
{
	unsigned units = rte_be_to_cpu_16(ip->fragment_offset) & RTE_IPV4_HDR_OFFSET_MASK;

	return (struct transport){units ? NULL : ipv4_payload(ip),
				  rte_be_to_cpu_16(ip->total_length) - rte_ipv4_hdr_len(ip),
				  .protocol = ip->next_proto_id,
				  .is_fragment = ipv4_is_fragment(ip),
				  .fragment_offset = units * RTE_IPV4_HDR_OFFSET_UNITS,
				  .fragmented = ipv4_payload(ip)};
}

struct transport transport_of(const struct rte_mbuf *packet)
{
	return packet_is_ip(packet) ? transport_behind(packet_family(packet), packet_ipv4(packet))
				    : (struct transport){.protocol = IPPROTO_NONE};
}

struct transport transport_behind(enum ip_family family, const void *ip)
{
	struct transport transport = family == IP_V6 ? behind_ipv6(ip) : behind_ipv4(ip);

	for (unsigned n_skipped = 0;
	     transport.header && protocol_is_extension(family, transport.protocol); n_skipped++)
		if (n_skipped == MOST_EXTENSIONS || !skip_extension(&transport))
			return (struct transport){.protocol = IPPROTO_NONE};
	if (transport.header &&
	    ((transport.protocol == IPPROTO_TCP && transport.size >= sizeof(struct rte_tcp_hdr)) ||
	     (transport.protocol == IPPROTO_UDP && transport.size >= sizeof(struct rte_udp_hdr)))) {
		transport.source_port = read_u16(transport.header);
		transport.destination_port = read_u16(transport.header + 2);
	}
	return transport;
}

enum control_protocol control_protocol_without_ip(const struct rte_mbuf *packet)
{
	/* OSI's service access point twice, unnumbered information, and the protocol's number. */
	static const uint8_t isis[] = {0xfe, 0xfe, 0x03, 0x83};
	const struct ethernet *ethernet = packet_ethernet(packet);

	if (packet->data_len < sizeof(*ethernet) + sizeof(isis))
		return CONTROL_NONE;
	uint16_t type = rte_be_to_cpu_16(ethernet->type);
	if (type == RTE_ETHER_TYPE_LLDP)
		return CONTROL_LLDP;
	bool has_llc = type <= RTE_ETHER_MTU || type == ETHER_TYPE_JUMBO_LLC;
	return has_llc && memcmp(ethernet + 1, isis, sizeof(isis)) == 0 ? CONTROL_ISIS
									: CONTROL_NONE;
}

enum control_protocol control_protocol_of(const struct rte_mbuf *packet,
					  const struct transport *transport)
{
	if (!packet_is_ip(packet))
		return control_protocol_without_ip(packet);
	for (size_t i = 0; i < COUNT_OF(signatures); i++) {
		uint16_t port = signatures[i].port;
		if (signatures[i].carrier == transport->protocol &&
		    (!signatures[i].family || signatures[i].family == packet_family(packet)) &&
		    (port == transport->destination_port ||
		     (port == transport->source_port && transport->protocol == IPPROTO_TCP)))
			return signatures[i].protocol;
	}
	return CONTROL_NONE;
}

bool ipv4_is_for_link(const struct rte_ipv4_hdr *ip)
{
	uint32_t destination = rte_be_to_cpu_32(ip->dst_addr);

	return destination >> 8 == INADDR_UNSPEC_GROUP >> 8 || destination == INADDR_BROADCAST ||
	       (IN_MULTICAST(destination) && ip->next_proto_id == IPPROTO_IGMP);
}
