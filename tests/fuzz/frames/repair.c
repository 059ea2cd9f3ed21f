#include <netinet/in.h>
#include <sys/param.h>

#include "frames.h"

enum { TYPE_8021Q = 0x8100, TYPE_8021AD = 0x88a8, BOTTOM_OF_STACK = 0x100 };

size_t frame_find_type(const struct frame *frame)
{
	size_t at = AT_ETHERTYPE;

	while (at + 6 <= frame->size &&
	       (frame_get(frame, at, 2) == TYPE_8021Q || frame_get(frame, at, 2) == TYPE_8021AD))
		at += 4;
	return at;
}

size_t frame_find_ip(const struct frame *frame)
{
	size_t at = frame_find_type(frame) + 2;
	uint32_t type = frame_get(frame, at - 2, 2);

	for (; type == TYPE_MPLS && at + 4 < frame->size; at += 4)
		if (frame_get(frame, at, 4) & BOTTOM_OF_STACK)
			type = is_ipv4_at(frame, at + 4) ? TYPE_IPV4 : TYPE_IPV6;
	if ((type != TYPE_IPV4 && type != TYPE_IPV6) ||
	    frame->bytes[at] >> 4 != (type == TYPE_IPV4 ? 4 : 6))
		return 0;
	size_t size = ip_header_size(frame, at);
	return size >= 20 && at + size <= frame->size ? at : 0;
}

size_t frame_find_transport(const struct frame *frame, size_t ip, uint8_t *protocol)
{
	size_t at = ip + ip_header_size(frame, ip);

	*protocol = frame->bytes[ip + (is_ipv4_at(frame, ip) ? 9 : 6)];
	if (is_ipv4_at(frame, ip))
		return frame_get(frame, ip + 6, 2) & (DONT_FRAGMENT - 1) ? 0 : at;
	while (at + 2 <= frame->size &&
	       (*protocol == IPPROTO_HOPOPTS || *protocol == IPPROTO_DSTOPTS ||
		*protocol == IPPROTO_ROUTING)) {
		*protocol = frame->bytes[at];
		at += ((size_t)frame->bytes[at + 1] + 1) * 8;
	}
	return *protocol == IPPROTO_FRAGMENT ? 0 : at;
}

uint16_t transport_checksum(const struct frame *frame, size_t ip, size_t at, uint8_t protocol)
{
	size_t size = ip + ip_size(frame, ip) - at;
	uint8_t summed[40 + sizeof(frame->bytes)] = {[34] = size >> 8, size, [39] = protocol};
	size_t start = protocol == IPPROTO_ICMP ? 40 : 0;

	if (is_ipv4_at(frame, ip))
		memcpy(summed, frame->bytes + ip + 12, 8);
	else
		memcpy(summed, frame->bytes + ip + 8, 32);
	memcpy(summed + 40, frame->bytes + at, size);
	return internet_checksum(summed + start, 40 - start + size);
}

static void repair_transport(struct frame *frame, size_t ip, uint8_t flags)
{
	uint8_t protocol;
	size_t at = frame_find_transport(frame, ip, &protocol), end = ip + ip_size(frame, ip);
	bool is_udp = protocol == IPPROTO_UDP;
	size_t checksum = at + (is_udp ? 6 : 2);

	if (!at || end > frame->size || checksum + 2 > end ||
	    (!is_udp && protocol != IPPROTO_ICMP && protocol != IPPROTO_ICMPV6))
		return;
	if (is_udp && !(flags & KEEPS_LENGTH))
		frame_put(frame, at + 4, 2, end - at);
	frame_put(frame, checksum, 2, 0);
	frame_put(frame, checksum, 2, transport_checksum(frame, ip, at, protocol));
}

void repair(struct frame *frame, uint8_t flags)
{
	size_t ip = frame_find_ip(frame);

	if (!ip)
		return;
	bool is_ipv4 = is_ipv4_at(frame, ip);
	if (!(flags & KEEPS_LENGTH))
		frame_put(frame, ip + (is_ipv4 ? 2 : 4), 2, frame->size - ip - (is_ipv4 ? 0 : 40));
	if (flags & KEEPS_CHECKSUM)
		return;
	if (is_ipv4) {
		frame_put(frame, ip + 10, 2, 0);
		frame_put(frame, ip + 10, 2,
			  internet_checksum(frame->bytes + ip, ip_header_size(frame, ip)));
	}
	repair_transport(frame, ip, flags);
}
