/* Holds plain packets against the screens of the interfaces that they came in on: ../screen.h. */
#pragma once

#include "fib/blocklist.h"
#include "forward/stages/batch.h"

/* The sources of a batch, and perhaps its destinations after them. */
union addresses {
	uint32_t ipv4[2 * BURST];
	struct ip6_key ipv6[2 * BURST];
};

STAGE void gather_addresses(union addresses *addresses, const struct batch *batch,
			    enum ip_family family, bool with_destinations)
{
	size_t at = sizeof(struct ethernet) + (family == IP_V6
						       ? offsetof(struct rte_ipv6_hdr, src_addr)
						       : offsetof(struct rte_ipv4_hdr, src_addr));
	size_t count = batch->count;
	uint64_t pairs[BURST];

#pragma GCC unroll 4
	for (size_t n = 0; n < count; n++) {
		const uint8_t *source = batch->frames[n] + at;
		if (family == IP_V4) {
			memcpy(&pairs[n], source, sizeof(*pairs));
			continue;
		}
		memcpy(&addresses->ipv6[n], source, sizeof(struct ip6_key));
		if (with_destinations)
			memcpy(&addresses->ipv6[count + n], source + sizeof(struct ip6_key),
			       sizeof(struct ip6_key));
	}
	for (size_t n = 0; family == IP_V4 && n < count; n++)
		addresses->ipv4[n] = __builtin_bswap32(pairs[n]);
	for (size_t n = 0; family == IP_V4 && with_destinations && n < count; n++)
		addresses->ipv4[count + n] = __builtin_bswap32(pairs[n] >> 32);
}

/* Sources and destinations go together, so that the misses of both overlap. */
STAGE void check_blocklist(struct worker *worker, const struct batch *batch,
			   const union addresses *addresses, enum ip_family family)
{
	const struct blocklist *list = batch->screen->blocklist;
	size_t count = batch->count;
	unsigned by_source = 0, by_destination = 0;
	uint16_t hits[2 * BURST];
	size_t n_hits = family == IP_V6 ? blocklist_match6(list, addresses->ipv6, 2 * count, hits)
					: blocklist_match4(list, addresses->ipv4, 2 * count, hits);
	const uint16_t *hit = hits, *end = hits + n_hits;

	for (; hit < end && *hit < count; hit++)
		by_source += refuse(&worker->burst, batch->positions[*hit], DROP_BLOCKED_SOURCE);
	for (; hit < end; hit++)
		by_destination += refuse(&worker->burst, batch->positions[*hit - count],
					 DROP_BLOCKED_DESTINATION);
	blocklist_count(list, worker->index, by_source, by_destination);
}

STAGE void check_reverse_paths(struct worker *worker, const struct batch *batch,
			       const union addresses *sources, enum ip_family family)
{
	const struct plane *plane = worker->plane;
	const struct nhop_table *nhops = plane->nhops;
	struct reverse_path_check check = batch->screen->reverse_path;
	bool is_strict = check.mode == REVERSE_PATH_STRICT;
	struct burst *burst = &worker->burst;
	hop_id hops[BURST];

	fib_lookup_burst(plane_fib(plane, batch->screen->vrf), family, sources, hops, batch->count,
			 check.takes_default);
	for (size_t n = 0, count = batch->count; n < count; n++) {
		const struct adjacency *back = nhop_adjacency(nhops, hops[n]);
		size_t position = batch->positions[n];
		inlet arrival = burst->vlans ? burst->inlets[position] : burst->inlet;
		if (likely(back->mtu &&
			   (!is_strict || back->interface == inlet_interface(arrival))))
			continue;
		struct ip_addr source = family == IP_V6
						? ip_addr_from_header(IP_V6, &sources->ipv6[n])
						: ip_addr_from_v4(sources->ipv4[n]);
		if (!reverse_path_follow(plane, check, arrival, &source, hops[n]))
			refuse(burst, position, DROP_REVERSE_PATH);
	}
}

/* So that no rule counts them, and they use up no rate. */
static inline void leave_out_refused(struct batch *batch, const struct burst *burst)
{
	size_t n_kept = 0;

	for (size_t n = 0, count = batch->count; n < count; n++)
		if (!burst->refusals[batch->positions[n]]) {
			batch->positions[n_kept] = batch->positions[n];
			batch->frames[n_kept++] = batch->frames[n];
		}
	batch->count = n_kept;
}

/* What is for the router may be exempt, so it is left for exception.c, as odd packets are. */
static inline void leave_local_packets(struct worker *worker, struct part part)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;

#pragma GCC unroll 4
	for (size_t i = part.first; i < part.end; i++)
		if (unlikely(nhop_adjacency(nhops, burst->hops[i]) ==
			     &plain_adjacencies[ACTION_LOCAL]))
			burst->sizes[i] = SIZE_ODD;
}

STAGE void screen_input_part(struct worker *worker, const struct screens *screens, struct part part)
{
	struct burst *burst = &worker->burst;
	uint16_t numbers[BURST] = {0}, own = screens->of_interface[inlet_interface(burst->inlet)];
	union addresses addresses;
	struct batch batch;

	if (!burst->vlans && !screen_has_input(&screens->by_number[own]))
		return;
	leave_local_packets(worker, part);
	if (burst->vlans)
		for (size_t i = part.first; i < part.end; i++)
			numbers[i] = screens->of_interface[inlet_interface(burst->inlets[i])];
	else
		for (size_t i = part.first; i < part.end; i++)
			numbers[i] = own;
	for (size_t i = part.first; i < part.end; i++)
		numbers[i] &= -(burst->sizes[i] != SIZE_ODD);
	for (size_t next = part.first; next_batch(&batch, burst, screens, numbers, &next);) {
		const struct screen *screen = batch.screen;
		if (screen->blocklist) {
			gather_addresses(&addresses, &batch, part.family, true);
			check_blocklist(worker, &batch, &addresses, part.family);
		} else if (screen->reverse_path.mode) {
			gather_addresses(&addresses, &batch, part.family, false);
		}
		if (screen->reverse_path.mode)
			check_reverse_paths(worker, &batch, &addresses, part.family);
		if (screen->filter_in && (screen->blocklist || screen->reverse_path.mode))
			leave_out_refused(&batch, burst);
		if (screen->filter_in)
			filter_batch(worker, screen->filter_in, &batch, part.family);
	}
}

/* After the lookup. */
static __rte_noinline void screen_input(struct worker *worker, const struct screens *screens,
					struct part part)
{
	if (part.family == IP_V6)
		screen_input_part(worker, screens, (struct part){part.first, part.end, IP_V6});
	else
		screen_input_part(worker, screens, (struct part){part.first, part.end, IP_V4});
}
