#include "ctrl/snoop/explain.h"

#include <rte_mpls.h>

#include "forward/flow.h"
#include "forward/snoop/choose.h"

static uint16_t read_u16(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

/* Returns the header's size, or 0 if no transport header follows it. */
static size_t read_ip(struct frame_summary *summary, uint16_t type, const uint8_t *bytes,
		      size_t size)
{
	struct rte_ipv4_hdr ipv4;
	struct rte_ipv6_hdr ipv6;

	if (type == RTE_ETHER_TYPE_IPV4 && size >= sizeof(ipv4)) {
		memcpy(&ipv4, bytes, sizeof(ipv4));
		summary->source = ip_addr_from_header(IP_V4, &ipv4.src_addr);
		summary->destination = ip_addr_from_header(IP_V4, &ipv4.dst_addr);
		summary->protocol = ipv4.next_proto_id;
		summary->ttl = ipv4.time_to_live;
		return ipv4.fragment_offset & RTE_BE16(RTE_IPV4_HDR_OFFSET_MASK)
			       ? 0
			       : rte_ipv4_hdr_len(&ipv4);
	}
	if (type != RTE_ETHER_TYPE_IPV6 || size < sizeof(ipv6))
		return 0;
	memcpy(&ipv6, bytes, sizeof(ipv6));
	summary->source = ip_addr_from_header(IP_V6, &ipv6.src_addr);
	summary->destination = ip_addr_from_header(IP_V6, &ipv6.dst_addr);
	summary->protocol = ipv6.proto;
	summary->ttl = ipv6.hop_limits;
	return sizeof(ipv6);
}

/* Returns what lies beneath the stack, or `end`. */
static const uint8_t *read_labels(struct frame_summary *summary, const uint8_t *next,
				  const uint8_t *end)
{
	struct rte_mpls_hdr entry = {0};

	for (; !entry.bs; next += sizeof(entry)) {
		if (next + sizeof(entry) > end)
			return end;
		memcpy(&entry, next, sizeof(entry));
		if (!summary->labels.count)
			summary->label_ttl = entry.ttl;
		if (summary->labels.count < LABEL_STACK_LIMIT)
			label_stack_append(&summary->labels, read_u16(next) << 4 | entry.tag_lsb);
	}
	return next;
}

/* Nothing but its first digit says what a label carries. */
static uint16_t guess_type(const uint8_t *bytes, const uint8_t *end)
{
	unsigned version = bytes < end ? *bytes >> 4 : 0;

	return version == 4 ? RTE_ETHER_TYPE_IPV4 : version == 6 ? RTE_ETHER_TYPE_IPV6 : 0;
}

struct frame_summary explain_frame(const struct snoop_record *record)
{
	const uint8_t *frame = record->frame, *end = frame + record->n_copied;
	struct frame_summary summary = {.has_ethernet = record->n_copied >= sizeof(struct ethernet),
					.n_tags = snoop_all_tags_size(frame, record->n_copied) /
						  VLAN_TAG_SIZE};
	const uint8_t *type = frame + MACS_SIZE;

	if (!summary.has_ethernet)
		return summary;
	for (unsigned i = 0; i < summary.n_tags; i++, type += VLAN_TAG_SIZE)
		summary.tags[i] = read_u16(type + offsetof(struct vlan_tag, control));
	summary.type = read_u16(type);
	const uint8_t *ip = type + sizeof(rte_be16_t);
	bool is_labelled = summary.type == RTE_ETHER_TYPE_MPLS;
	if (is_labelled)
		ip = read_labels(&summary, ip, end);
	size_t header_size =
		read_ip(&summary, is_labelled ? guess_type(ip, end) : summary.type, ip, end - ip);
	summary.has_ports = header_size && protocol_has_ports(summary.protocol) &&
			    ip + header_size + 2 * sizeof(rte_be16_t) <= end;
	if (summary.has_ports) {
		summary.source_port = read_u16(ip + header_size);
		summary.destination_port = read_u16(ip + header_size + sizeof(rte_be16_t));
	}
	return summary;
}

struct ip_addr explain_key(const struct frame_summary *frame, unsigned n)
{
	for (unsigned i = 0; i < frame->labels.count; i++)
		if (label_stack_at(&frame->labels, i) >= LABEL_FIRST && n-- == 0)
			return label_prefix(label_stack_at(&frame->labels, i)).addr;
	return frame->destination;
}

const struct trie_node *explain_prefix(const struct vrf *vrf, const struct ip_addr *address)
{
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	unsigned n_matches =
		vrf && address->family ? trie_matches(&vrf->trie, address, matches) : 0;

	for (unsigned i = 0; i < n_matches; i++)
		if (matches[i]->hop != HOP_NONE)
			return matches[i];
	return NULL;
}

struct departure explain_departure(const struct router *router, const struct snoop_way *way,
				   const struct ip_addr *destination)
{
	const struct binding *binding =
		&router->bindings[nhop_origin(router->plane.nhops, way->path)];

	return (struct departure){binding->interface,
				  binding->neighbor ? binding->neighbor->address : *destination};
}
