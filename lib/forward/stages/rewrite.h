/* Sends on the packets that have a resolved gateway, and selects the rest. */
#pragma once

#include "forward/stages/emit.h"
#include "forward/stages/lanes.h"

/* All of a frame that forwarding changes. One load and one store cost less than one a field. */
typedef uint16_t front __attribute__((vector_size(2 * sizeof(quad))));

enum { ALL_FOUR = 0xf };

/*
 * `lead` is the number of bytes before the frame. IPv4's checksum grows by one modulo 0xffff, so
 * it is what a full computation gives (RFC 1624).
 */
STAGE void decrement_ttl(front *halves, size_t lead, enum ip_family family)
{
	const size_t ip = lead + sizeof(struct ethernet);
	front ttl = {0}, checksum = {0};

	if (family == IP_V6) {
		ttl[(ip + offsetof(struct rte_ipv6_hdr, hop_limits)) / 2] = RTE_BE16(1);
		*halves -= ttl;
		return;
	}
	ttl[(ip + offsetof(struct rte_ipv4_hdr, time_to_live)) / 2] = 1;
	checksum[(ip + offsetof(struct rte_ipv4_hdr, hdr_checksum)) / 2] = 1;
	front wraps = ((*halves >> 1) + checksum) >> 15;
	*halves += checksum - ttl + wraps;
}

/* False, with the packet untouched, if it is odd, too big, or the adjacency does not forward. */
STAGE bool try_rewrite(struct burst *burst, size_t position, enum ip_family family,
		       const struct adjacency *adjacency, bool is_layered)
{
	uint8_t *frame = burst->frames[position];
	front halves;

	if (unlikely(burst->sizes[position] > adjacency->mtu))
		return false;
	memcpy(&halves, frame, sizeof(halves));
	decrement_ttl(&halves, 0, family);
	memcpy(frame, &halves, sizeof(halves));
	emit(burst, position, adjacency, is_layered);
	return true;
}

/* `header` has the MACs, and with a `lead` the room for a tag too, as emit writes them. */
STAGE void write_front(uint8_t *frame, quad header, size_t lead, enum ip_family family)
{
	typedef uint32_t front_words __attribute__((vector_size(sizeof(front))));
	const front_words replaced = {~0u, ~0u, ~0u, lead ? ~0u : 0};
	front_words words;

	memcpy(&words, frame - lead, sizeof(words));
	front halves = (front)((words & ~replaced) | (JOIN_2(header, (quad){0}) & replaced));
	decrement_ttl(&halves, lead, family);
	memcpy(frame - lead, &halves, sizeof(halves));
}

_Static_assert(offsetof(struct adjacency, header) + HEADER_ROOM == 24 &&
		       offsetof(struct adjacency, mtu) == 24 &&
		       offsetof(struct adjacency, outlet) == 26 &&
		       offsetof(struct adjacency, tags_size) == 27 &&
		       offsetof(struct adjacency, interface) == 28,
	       "mark_four takes an adjacency's fields out of whole words");

/*
 * What emit does for four packets of these sizes, all or none, but that it leaves their `headers`
 * to be written. Returns a bit for each that is odd, too big or not to be forwarded. Second tags
 * are left for emit too.
 */
STAGE unsigned mark_four(struct burst *burst, size_t first, quad sizes,
			 const struct adjacency *const adjacencies[4], bool is_layered,
			 quad headers[4], bool *is_done)
{
	const size_t lead = is_layered ? VLAN_TAG_SIZE : 0;
	quad ends[4];

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++) {
		const uint8_t *end = (const uint8_t *)&adjacencies[i]->mtu;
		headers[i] = quad_load(end - MACS_SIZE - lead);
		ends[i] = is_layered ? quad_load(end - 2 * sizeof(uint32_t)) : headers[i];
	}
	quad ways = is_layered ? quads_third_words(ends) : quads_last_words(ends);
	unsigned refused = quad_signs(((ways & 0xffff) - sizes) | sizes);
	*is_done = !refused && !(is_layered && quad_signs(ways << 4));
	if (unlikely(!*is_done))
		return refused;

	quad_bytes bytes = (quad_bytes)ways;
	*(four_bytes *)&burst->ports[first] = __builtin_shufflevector(bytes, bytes, 2, 6, 10, 14);
	if (is_layered) {
		*(four_bytes *)&burst->growth[first] +=
			__builtin_shufflevector(bytes, bytes, 3, 7, 11, 15);
		*(four_halves *)&burst->exits[first] =
			__builtin_convertvector(quads_last_words(ends), four_halves);
	}
	return 0;
}

/* try_rewrite for four packets, with half the loads and stores. Returns as mark_four does. */
STAGE unsigned rewrite_four(struct burst *burst, size_t first, enum ip_family family,
			    const struct adjacency *const adjacencies[4], bool is_layered,
			    bool *is_done)
{
	uint8_t *frames[4];
	quad headers[4];

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++)
		frames[i] = burst->frames[first + i];
	unsigned refused = mark_four(burst, first, quad_load(&burst->sizes[first]), adjacencies,
				     is_layered, headers, is_done);
	if (unlikely(!*is_done))
		return refused;
#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++)
		write_front(frames[i], headers[i], is_layered ? VLAN_TAG_SIZE : 0, family);
	return 0;
}

STAGE void rewrite(struct worker *worker, struct part part, bool is_layered, struct selection *left)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;
	const hop_id *hops = burst->taken;
	size_t i = part.first, n_left = 0;

	for (; i + 4 <= part.end; i += 4) {
		const struct adjacency *adjacencies[4];
		bool is_done;
#pragma GCC unroll 4
		for (size_t n = 0; n < 4; n++)
			adjacencies[n] = nhop_adjacency(nhops, hops[i + n]);
		unsigned refused =
			rewrite_four(burst, i, part.family, adjacencies, is_layered, &is_done);
		if (likely(is_done))
			continue;
#pragma GCC unroll 4
		for (size_t n = 0; n < 4; n++)
			if (refused == ALL_FOUR ||
			    !try_rewrite(burst, i + n, part.family, adjacencies[n], is_layered))
				left->positions[n_left++] = i + n;
	}
	for (; i < part.end; i++)
		if (!try_rewrite(burst, i, part.family, nhop_adjacency(nhops, hops[i]), is_layered))
			left->positions[n_left++] = i;
	left->count = n_left;
}
