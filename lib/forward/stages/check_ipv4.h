/*
 * A plain IPv4 packet is to our MAC, with a sound header, no options, a TTL above 1 and ordinary
 * addresses. See check.h.
 */
#pragma once

#include "forward/stages/check.h"

enum { ID_FRAGMENT = FRONT_WORDS, TTL_CHECKSUM, SOURCE, DESTINATION, WORDS };

#define FRAGMENT_BITS RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)

static inline quad load_ipv4_rest(const uint8_t *frame)
{
	return quad_load(frame + 18);
}

/* Zero where the header's 16-bit words add up to all ones (RFC 1071). */
static inline lanes checksum_errors(const lanes words[WORDS])
{
	lanes whole = {0}, high = {0};

	for (int i = IP_START; i < WORDS; i++) {
		whole += words[i];
		high += words[i] >> 16;
	}
	lanes sum = whole - (high << 16) + high;
	return ((sum & 0xffff) + (sum >> 16)) ^ 0xffff;
}

/*
 * As ipv4_is_martian, and 169.254/16, for the first halves of both addresses at once. Adding 32
 * brings networks 224 to 255 next to network 0.
 */
static inline lanes unroutable(lanes sources, lanes destinations)
{
	lane_halves starts = (lane_halves)((sources & 0xffff) | destinations << 16);
	lane_halves first = starts & 0xff;

	return (lanes)((((first + 32) & 0xff) < 33) | (first == 127) |
		       (starts == (int16_t)RTE_BE16(169 << 8 | 254)));
}

/* Stops short of a vector that has a frame of type `foreign`. Returns how far it has come. */
static inline size_t check_ipv4(struct burst *burst, size_t first, size_t end,
				const struct mac_addr *mac, uint32_t foreign)
{
	struct mac_words own = mac_words_of(mac);
	bool with_labels = burst->needs_labels;

	for (size_t i = first; i < end; i += LANES) {
		lanes words[WORDS];
		prefetch_frames_ahead(burst, i);
		lanes_gather(&words[MAC_START], load_front, &burst->frames[i]);
		if (unlikely(lanes_any((lanes)(words[ETHERTYPE] >> 16 == foreign))))
			return i;
		lanes_gather(&words[ID_FRAGMENT], load_ipv4_rest, &burst->frames[i]);

		lanes sizes = lanes_swap_bytes(words[IP_START]) & 0xffff;
		lanes errors = ethernet_errors(words, own, RTE_BE16(RTE_ETHER_TYPE_IPV4)) |
			       ((words[IP_START] & 0xff) ^ RTE_IPV4_VHL_DEF) |
			       checksum_errors(words) |
			       lanes_below(sizes, sizeof(struct rte_ipv4_hdr)) |
			       length_errors(sizes, lanes_load(&burst->frame_sizes[i])) |
			       lanes_below(words[TTL_CHECKSUM] & 0xff, 2) |
			       unroutable(words[SOURCE], words[DESTINATION]);

		lanes_store(&burst->sizes[i], sizes | (lanes)(errors != 0));
		lanes_store(&burst->destinations4[i], lanes_swap_bytes(words[DESTINATION]));
		if (!with_labels)
			continue;
		lanes_store(&burst->labels[i], words[ID_FRAGMENT] & (uint32_t)FRAGMENT_BITS << 16);
		lanes_store(&burst->sources4[i], lanes_swap_bytes(words[SOURCE]));
	}
	return end;
}
