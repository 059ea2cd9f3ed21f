#include <netinet/in.h>

#include "frames.h"

/* Free buffers are filled with this, to show what a frame takes along of an earlier one. */
enum { STALE = 0xc5, STALE_RUN = 6, N_STALE_BUFFERS = 8 };

/* What the input has done that would fool a check. */
static struct excuses {
	bool has_stale_bytes;
	bool has_used_own_address;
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

void judge_note(const struct frame *frame, bool is_from_linux)
{
	size_t ip = frame_find_ip(frame);

	excuses.has_spoken_for_linux |= is_from_linux;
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

static const char *fault_in_ip(const struct frame *frame, const struct interface *interface)
{
	size_t ip = frame_find_ip(frame);

	if (!ip || ip_size(frame, ip) < ip_header_size(frame, ip) ||
	    ip + ip_size(frame, ip) > frame->size)
		return "it has no whole IP packet";
	if (ip_size(frame, ip) > interface->mtu)
		return "it exceeds the MTU";
	bool is_ipv4 = is_ipv4_at(frame, ip);
	if (is_ipv4 && internet_checksum(frame->bytes + ip, ip_header_size(frame, ip)))
		return "its header checksum is wrong";
	if (!frame->bytes[ip + (is_ipv4 ? 8 : 7)])
		return "its TTL is 0";
	if (is_from_router(frame, ip) && !excuses.has_used_own_address)
		return fault_in_icmp(frame, ip);
	struct ip_addr source = address_in(frame, ip, false), to = address_in(frame, ip, true);
	if (!frame_is_nd(frame) && (ip_addr_is_martian(&source) || ip_addr_is_martian(&to)))
		return "it has a martian address";
	return NULL;
}

static const struct interface *interface_of(const struct frame *frame)
{
	for (const struct place *place = places; place < places + n_places; place++)
		if (place->interface && place->network.link == frame->link &&
		    memcmp(place->network.tags, frame->tags, sizeof(frame->tags)) == 0)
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
	if (type == TYPE_SLOW)
		return frame->size == LACP_FRAME_SIZE ? NULL : "it has not the size of LACP";
	if (memcmp(frame->bytes + AT_SOURCE_MAC, interface_mac(interface), 6) != 0)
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
