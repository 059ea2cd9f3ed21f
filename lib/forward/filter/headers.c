#include "forward/filter/headers.h"

#include "forward/protocols.h"

enum {
	TCP_JUDGED = offsetof(struct rte_tcp_hdr, tcp_flags) + 1,
	/*
	 * Where the transport header need not open the fragmented part, a later fragment cannot
	 * tell where it is. So it must lie in these first bytes, and no later fragment may.
	 */
	GUARDED_BYTES = 64,
};

struct transport_layout transport_layout_of(uint8_t protocol)
{
	if (protocol == IPPROTO_TCP)
		return (struct transport_layout){UINT32_MAX, sizeof(struct rte_tcp_hdr), UINT8_MAX};
	if (protocol_has_ports(protocol))
		return (struct transport_layout){.ports = UINT32_MAX, .size = 8};
	if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6)
		return (struct transport_layout){.ports = RTE_BE32(0xffff0000), .size = 4};
	return (struct transport_layout){0};
}

/* Whether it could overwrite what the first fragment was judged by (RFC 1858, RFC 5722). */
static bool overlaps_headers(enum ip_family family, const struct transport *later)
{
	/* In IPv6, only the first fragment's word for the protocol counts. */
	bool knows_protocol = family == IP_V4 && later->protocol != IPPROTO_AH;

	return later->fragment_offset <
	       (knows_protocol ? transport_layout_of(later->protocol).size : GUARDED_BYTES);
}

static bool is_guarded(const struct transport *first)
{
	size_t judged = first->protocol == IPPROTO_TCP ? TCP_JUDGED : sizeof(uint32_t);

	return first->header - first->fragmented + judged <= GUARDED_BYTES;
}

static enum key_kind kind_of(enum ip_family family, const struct transport *transport)
{
	if (transport->has_nested_fragment)
		return KEY_EVASION;
	if (transport->fragment_offset)
		return overlaps_headers(family, transport) ? KEY_EVASION : KEY_LATER_FRAGMENT;
	/* A first fragment must hold all headers (RFC 3128, RFC 7112). */
	bool is_whole = transport->header &&
			transport->size >= transport_layout_of(transport->protocol).size &&
			(!transport->is_fragment || is_guarded(transport));
	return is_whole ? KEY_WHOLE : KEY_EVASION;
}

struct headers headers_of(enum ip_family family, const uint8_t *ip)
{
	struct transport transport = transport_behind(family, ip);
	enum key_kind kind = kind_of(family, &transport);
	enum fragment_kind fragment = transport.fragment_offset ? FRAGMENT_LATER
				      : transport.is_fragment	? FRAGMENT_FIRST
								: FRAGMENT_NONE;

	return (struct headers){
		.transport = kind == KEY_WHOLE ? transport.header : NULL,
		.protocol = transport.protocol,
		.shape = fragment + (transport.is_authenticated ? SHAPE_AUTHENTICATED : 0),
		.kind = kind,
	};
}
