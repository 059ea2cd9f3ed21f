/*
 * Checks LANES packets at a time, without a branch. A plain packet is IPv4 to our MAC, with a
 * sound header, no options, a TTL above 1 and ordinary addresses. Any other gets the size
 * SIZE_ODD, and verdict.c later tells why.
 *
 * The first 34 bytes of every buffer are read, however short the frame; the lengths catch that.
 */
#pragma once

#include "forward/stages/lanes.h"
#include "forward/worker.h"

/* The frame's words, but for those in the middle of the source MAC. */
enum {
	MAC_START,
	MAC_END,
	ETHERTYPE,
	VERSION_LENGTH,
	ID_FRAGMENT,
	TTL_CHECKSUM,
	SOURCE,
	DESTINATION,
	WORDS
};

static inline quad load_front(const uint8_t *frame)
{
	uint64_t first, second;

	memcpy(&first, frame, sizeof(first));
	memcpy(&second, frame + 10, sizeof(second));
	return (quad)(quad_halves){first, second};
}

static inline quad load_back(const uint8_t *frame)
{
	quad words;

	memcpy(&words, frame + 18, sizeof(words));
	return words;
}

/* Zero where the header's 16-bit words add up to all ones (RFC 1071). */
static inline lanes checksum_errors(const lanes words[WORDS])
{
	lanes whole = {0}, high = {0};

	for (int i = VERSION_LENGTH; i < WORDS; i++) {
		whole += words[i];
		high += words[i] >> 16;
	}
	lanes sum = whole - (high << 16) + high;
	return ((sum & 0xffff) + (sum >> 16)) ^ 0xffff;
}

/* As ipv4_is_martian. Adding 32 brings networks 224 to 255 next to network 0. */
static inline lanes martians(lanes addresses)
{
	lanes first = addresses & 0xff;

	return lanes_below((first + 32) & 0xff, 33) | (lanes)(first == 127);
}

/* A frame may be longer than its packet only to reach the Ethernet minimum. */
static inline lanes length_errors(lanes sizes, lanes frame_sizes)
{
	lanes padding = frame_sizes - sizes - RTE_ETHER_HDR_LEN;
	lanes may_be_padded = lanes_below(frame_sizes, MIN_FRAME_SIZE + 1);

	return lanes_below(sizes, sizeof(struct rte_ipv4_hdr)) | (padding & ~(may_be_padded >> 1));
}

/* The checksum grows by one modulo 0xffff, so it is what a full computation gives (RFC 1624). */
static inline lanes decrement_ttl(lanes words)
{
	lanes wraps = ~lanes_below(words >> 16, 0xfffe);

	return words - 1 + 0x10000 + (wraps & 0x10000);
}

static inline void check_ipv4(struct burst *burst, const struct mac_addr *mac)
{
	uint32_t mac_start;
	uint16_t mac_end;

	memcpy(&mac_start, mac->bytes, sizeof(mac_start));
	memcpy(&mac_end, mac->bytes + sizeof(mac_start), sizeof(mac_end));
	for (size_t i = 0, count = burst->count; i < count; i += LANES) {
		lanes words[WORDS];
		lanes_gather(&words[MAC_START], load_front, &burst->frames[i]);
		lanes_gather(&words[ID_FRAGMENT], load_back, &burst->frames[i]);

		lanes sizes = lanes_swap_bytes(words[VERSION_LENGTH]) & 0xffff;
		lanes errors = (words[MAC_START] ^ mac_start) |
			       ((words[MAC_END] & 0xffff) ^ mac_end) |
			       ((words[ETHERTYPE] >> 16) ^ RTE_BE16(RTE_ETHER_TYPE_IPV4)) |
			       ((words[VERSION_LENGTH] & 0xff) ^ RTE_IPV4_VHL_DEF) |
			       checksum_errors(words) |
			       length_errors(sizes, lanes_load(&burst->frame_sizes[i])) |
			       lanes_below(words[TTL_CHECKSUM] & 0xff, 2) |
			       martians(words[SOURCE]) | martians(words[DESTINATION]);

		lanes_store(&burst->sizes[i], sizes | (lanes)(errors != 0));
		lanes_store(&burst->destinations[i], lanes_swap_bytes(words[DESTINATION]));
		lanes_store(&burst->ttl_words[i], decrement_ttl(words[TTL_CHECKSUM]));
	}
}
