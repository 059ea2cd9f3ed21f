#include <netinet/in.h>

#include "frames.h"

/* Free buffers are filled with this, to show what a frame takes along of an earlier one. */
enum { STALE = 0xc5, STALE_RUN = 6, N_STALE_BUFFERS = 8 };

enum { PRIORITY_BITS = 0xf000 };

/* What the input has done that would fool a check. */
static struct excuses {
	bool has_stale_bytes;
	bool has_used_own_address, has_used_own_mac;
	bool has_labelled_a_fault; /* what is under them is switched unseen */
	bool has_spoken_for_linux; /* which may send anything */
} excuses;

/* libFuzzer is not to learn the pattern from the comparison. */
__attribute__((no_sanitize_address)) static bool has_stale_run(const uint8_t *bytes, size_t size,
							       size_t length)
{
	size_t run = 0;

	for (size_t i = 0; i < size && run < length; i++)
		run = bytes[i] == STALE ? run + 1 : 0;
	return run == length;
}

void judge_begin(const uint8_t *data, size_t size)
{
	struct rte_mbuf *buffers[N_STALE_BUFFERS];

	excuses = (struct excuses){.has_stale_bytes = has_stale_run(data, size, 2)};
	require(rte_pktmbuf_alloc_bulk(rig_pool(), buffers, N_STALE_BUFFERS) == 0, "no buffers");
	for (size_t i = 0; i < N_STALE_BUFFERS; i++)
		memset(buffers[i]->buf_addr, STALE, buffers[i]->buf_len);
	rte_pktmbuf_free_bulk(buffers, N_STALE_BUFFERS);
}

static struct ip_addr address_in(const struct frame *frame, size_t ip, bool is_destination)
{
	bool is_ipv4 = is_ipv4_at(frame, ip);
	struct ip_addr address = {.family = is_ipv4 ? IP_V4 : IP_V6};
	size_t size = is_ipv4 ? 4 : 16;

	memcpy(address.bytes, frame->bytes + ip + (is_ipv4 ? 12 : 8) + is_destination * size, size);
	return address;
}

static bool is_from_router(const struct frame *frame, size_t ip)
{
	const struct interfaces *interfaces = &rig.router->interfaces;
	struct ip_addr source = address_in(frame, ip, false);

	keyset_foreach(index, &interfaces->by_name)
		if (interface_find_address(interfaces_at(interfaces, index), &source))
			return true;
	return false;
}

static bool is_from(const struct frame *frame, struct mac_addr mac)
{
	return memcmp(frame->bytes + AT_SOURCE_MAC, &mac, sizeof(mac)) == 0;
}

/* What a router that looks at the headers would not pass on. */
static const char *fault_in_headers(const struct frame *frame)
{
	size_t ip = frame_find_ip(frame);

	if (!ip || ip_size(frame, ip) < ip_header_size(frame, ip) ||
	    ip + ip_size(frame, ip) > frame->size)
		return "it has no whole IP packet";
	for (size_t at = frame_find_type(frame) + 2; at < ip; at += 4)
		if (!frame->bytes[at + 3])
			return "a label's TTL is 0";
	bool is_ipv4 = is_ipv4_at(frame, ip);
	if (is_ipv4 && internet_checksum(frame->bytes + ip, ip_header_size(frame, ip)))
		return "its header checksum is wrong";
	if (!frame->bytes[ip + (is_ipv4 ? 8 : 7)])
		return "its TTL is 0";
	struct ip_addr source = address_in(frame, ip, false), to = address_in(frame, ip, true);
	if (!frame_is_nd(frame) && (ip_addr_is_martian(&source) || ip_addr_is_martian(&to)))
		return "it has a martian address";
	return NULL;
}

void judge_note(const struct frame *frame, bool is_from_linux)
{
	bool has_labels = frame_get(frame, frame_find_type(frame), 2) == TYPE_MPLS;
	size_t ip = frame_find_ip(frame);

	excuses.has_spoken_for_linux |= is_from_linux;
	excuses.has_labelled_a_fault |= has_labels && fault_in_headers(frame);
	excuses.has_used_own_mac |= is_from(frame, router_mac(WIRES));
	excuses.has_used_own_address |= ip && is_from_router(frame, ip);
}

static const char *fault_in_icmp(const struct frame *frame, size_t ip)
{
	uint8_t protocol;
	size_t at = frame_find_transport(frame, ip, &protocol);

	if (!at)
		return NULL;
	if (protocol != (is_ipv4_at(frame, ip) ? IPPROTO_ICMP : IPPROTO_ICMPV6) ||
	    at + 8 > ip + ip_size(frame, ip))
		return "it is from the router, and no ICMP";
	return transport_checksum(frame, ip, at, protocol) ? "its ICMP checksum is wrong" : NULL;
}

static bool is_for_dns(const struct frame *frame, size_t ip)
{
	uint8_t protocol;
	size_t at = frame_find_transport(frame, ip, &protocol);

	return at && at + 4 <= ip + ip_size(frame, ip) && protocol == IPPROTO_UDP &&
	       frame_get(frame, at + 2, 2) == 53;
}

static const char *fault_in_ip(const struct frame *frame, const struct interface *interface)
{
	const char *fault = fault_in_headers(frame);
	size_t ip = frame_find_ip(frame);

	if (fault && !excuses.has_labelled_a_fault)
		return fault;
	if ((fault ? frame->size : ip + ip_size(frame, ip)) - AT_IP > interface->mtu)
		return "it exceeds the MTU";
	if (fault)
		return NULL;
	if (interface->screening.filter_out[0] && is_for_dns(frame, ip))
		return "it has passed the filter";
	return is_from_router(frame, ip) && !excuses.has_used_own_address &&
			       !excuses.has_labelled_a_fault
		       ? fault_in_icmp(frame, ip)
		       : NULL;
}

/* A bridge passes on priorities, and further tags. */
static bool has_tags_of(const struct frame *frame, const struct place *place)
{
	bool is_bridge = strcmp(place->interface, "bridge") == 0;

	for (size_t i = 0; i < COUNT_OF(frame->tags) && (!is_bridge || place->network.tags[i]); i++)
		if ((frame->tags[i] & ~(is_bridge ? PRIORITY_BITS : 0)) != place->network.tags[i])
			return false;
	return true;
}

static const struct interface *interface_of(const struct frame *frame)
{
	for (const struct place *place = places; place < places + n_places; place++)
		if (place->interface && place->network.link == frame->link &&
		    has_tags_of(frame, place))
			return interfaces_find(&rig.router->interfaces, place->interface);
	return NULL;
}

static const char *fault_in(const struct frame *frame)
{
	const struct interface *interface = interface_of(frame);
	uint32_t type = frame_get(frame, AT_ETHERTYPE, 2);

	if (!interface)
		return "no interface has its tags";
	if (!excuses.has_stale_bytes && has_stale_run(frame->bytes, frame->size, STALE_RUN))
		return "it has bytes of an earlier frame";
	if (excuses.has_spoken_for_linux)
		return NULL;
	if (interface->bridge &&
	    (excuses.has_used_own_mac || !is_from(frame, *interface_mac(interface))))
		return NULL;
	if (type == TYPE_SLOW)
		return frame->size == LACP_FRAME_SIZE ? NULL : "it has not the size of LACP";
	if (!is_from(frame, *interface_mac(interface)))
		return "it is not from the interface's MAC";
	if (type == TYPE_ARP)
		return frame->size == MIN_FRAME_SIZE ? NULL : "it has not the size of ARP";
	return fault_in_ip(frame, interface);
}

void judge(const struct frame *frame)
{
	const char *fault = fault_in(frame);

	for (size_t i = 0; fault && i < frame->size; i++)
		fprintf(stderr, i + 1 < frame->size ? "%02x" : "%02x\n", frame->bytes[i]);
	require(!fault, "this frame has left on wire%u with tags %x and %x, and %s", frame->link,
		frame->tags[0], frame->tags[1], fault);
}
