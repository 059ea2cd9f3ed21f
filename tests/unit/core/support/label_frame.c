#include "label_frame.h"

#include "testing.h"

struct frame frame_under(struct frame frame, struct shims shims)
{
	size_t size = (size_t)4 * shims.count;

	if (!size)
		return frame;
	assert_true(frame.size + size <= sizeof(frame.bytes));
	memmove(frame.bytes + AT_IP + size, frame.bytes + AT_IP, frame.size - AT_IP);
	frame.size += size;
	frame_put(&frame, AT_ETHERTYPE, 2, TYPE_MPLS);
	for (size_t i = 0; i < shims.count; i++) {
		struct shim shim = shims.items[i];
		frame_put(&frame, AT_IP + 4 * i, 4,
			  shim.label << 12 | shim.class << 9 | (i + 1 == shims.count) << 8 |
				  shim.ttl);
	}
	return frame;
}

struct frame frame_bared(struct frame frame, struct shims *shims)
{
	size_t at = AT_IP;

	shims->count = 0;
	if (frame_get(&frame, AT_ETHERTYPE, 2) != TYPE_MPLS)
		return frame;
	for (bool is_bottom = false; !is_bottom; at += 4) {
		assert_true(shims->count < DEEPEST_STACK && at + 4 <= frame.size);
		uint32_t word = frame_get(&frame, at, 4);
		shims->items[shims->count++] =
			(struct shim){word >> 12, word & 0xff, word >> 9 & 7};
		is_bottom = word & 0x100;
	}
	memmove(frame.bytes + AT_IP, frame.bytes + at, frame.size - at);
	frame.size -= at - AT_IP;
	frame_put(&frame, AT_ETHERTYPE, 2, frame.bytes[AT_IP] >> 4 == 6 ? TYPE_IPV6 : TYPE_IPV4);
	return frame;
}

struct frame frame_padded(struct frame frame)
{
	while (frame.size < 60)
		frame.bytes[frame.size++] = 0;
	return frame;
}
