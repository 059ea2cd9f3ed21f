/* Holds plain packets against the screens of the interfaces that they came in on: ../screen.h. */
#pragma once

#include "fib/blocklist.h"
#include "forward/stages/batch.h"

/* The sources of a batch, and perhaps its destinations after them. */
union addresses {
	uint32_t ipv4[2 * BURST];
	struct ip6_key ipv6[2 * BURST];
};

static inline void gather_words(uint32_t *restrict words, const struct batch *batch,
				const uint32_t *of_burst)
{
	if (batch->is_run)
		memcpy(words, of_burst + batch->positions[0], batch->count * sizeof(*words));
	else
		for (size_t n = 0, count = batch->count; n < count; n++)
			words[n] = of_burst[batch->positions[n]];
}

STAGE void gather_addresses(union addresses *addresses, const struct batch *batch,
			    const struct burst *burst, enum ip_family family)
{
	const size_t at = sizeof(struct ethernet) + offsetof(struct rte_ipv6_hdr, src_addr);
	const size_t count = batch->count, size = sizeof(struct ip6_key);
	bool with_destinations = batch->screen->blocklist;

	if (family == IP_V4) {
		gather_words(addresses->ipv4, batch, burst->sources4);
		if (with_destinations)
			gather_words(addresses->ipv4 + count, batch, burst->destinations4);
		return;
	}
#pragma GCC unroll 4
	for (size_t n = 0; n < count; n++) {
		memcpy(&addresses->ipv6[n], batch->frames[n] + at, size);
		if (with_destinations)
			memcpy(&addresses->ipv6[count + n], batch->frames[n] + at + size, size);
	}
}

/* What is for the router may be exempt, so it is left for exception.c, as odd packets are. */
static inline void leave_if_local(struct worker *worker, size_t position)
{
	if (unlikely(nhop_adjacency(worker->plane->nhops, worker->burst.hops[position]) ==
		     &plain_adjacencies[ACTION_LOCAL]))
		worker->burst.sizes[position] = SIZE_ODD;
}

/* False if it is local, or has been refused already. */
static inline bool refuse_in_transit(struct worker *worker, size_t position,
				     enum drop_reason reason)
{
	leave_if_local(worker, position);
	if (worker->burst.sizes[position] == SIZE_ODD)
		return false;
	refuse(&worker->burst, position, reason);
	return true;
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
		by_source += refuse_in_transit(worker, batch->positions[*hit], DROP_BLOCKED_SOURCE);
	for (; hit < end; hit++)
		by_destination += refuse_in_transit(worker, batch->positions[*hit - count],
						    DROP_BLOCKED_DESTINATION);
	blocklist_count(list, worker->index, by_source, by_destination);
}

_Static_assert(offsetof(struct adjacency, action) == offsetof(struct adjacency, interface) + 2 &&
		       ACTION_FORWARD == 0,
	       "check_reverse_paths reads both as one word");

STAGE void check_reverse_paths(struct worker *worker, const struct batch *batch,
			       const union addresses *sources, enum ip_family family)
{
	const struct plane *plane = worker->plane;
	const struct nhop_table *nhops = plane->nhops;
	const struct burst *burst = &worker->burst;
	struct reverse_path_check check = batch->screen->reverse_path;
	uint32_t asked = check.mode == REVERSE_PATH_STRICT ? 0xffffff : 0xff0000, in_any = 0;
	uint32_t doubts[BURST];
	inlet arrivals[BURST];
	size_t count = batch->count;
	hop_id hops[BURST];

	fib_lookup_burst(plane_fib(plane, batch->screen->vrf), family, sources, hops, count,
			 check.takes_default);
#pragma GCC unroll 8
	for (size_t n = 0; n < count; n++)
		memcpy(&doubts[n], &nhop_adjacency(nhops, hops[n])->interface, sizeof(*doubts));
	if (burst->vlans)
		gather_words(arrivals, batch, burst->inlets);
	else
		for (size_t n = 0; n < count; n++)
			arrivals[n] = burst->inlet;
	for (size_t n = 0; n < count; n++)
		in_any |= doubts[n] = (doubts[n] ^ inlet_interface(arrivals[n])) & asked;
	for (size_t n = 0; in_any && n < count; n++) {
		if (!doubts[n])
			continue;
		struct ip_addr source = family == IP_V6
						? ip_addr_from_header(IP_V6, &sources->ipv6[n])
						: ip_addr_from_v4(sources->ipv4[n]);
		if (!reverse_path_follow(plane, check, arrivals[n], &source, hops[n]))
			refuse_in_transit(worker, batch->positions[n], DROP_REVERSE_PATH);
	}
}

/* So that no rule counts them, and they use up no rate. */
static inline void leave_out_odd(struct batch *batch, const struct burst *burst)
{
	uint8_t are_taken[BURST] = {0};

	for (size_t n = 0, count = batch->count; n < count; n++)
		are_taken[batch->positions[n]] = burst->sizes[batch->positions[n]] != SIZE_ODD;
	batch_choose(batch, burst, are_taken);
}

STAGE void screen_batch(struct worker *worker, struct batch *batch, enum ip_family family)
{
	const struct screen *screen = batch->screen;
	bool checks_addresses = screen->blocklist || screen->reverse_path.mode;
	union addresses addresses;

	if (checks_addresses)
		gather_addresses(&addresses, batch, &worker->burst, family);
	if (screen->blocklist)
		check_blocklist(worker, batch, &addresses, family);
	if (screen->reverse_path.mode)
		check_reverse_paths(worker, batch, &addresses, family);
	if (screen->filter_in && checks_addresses)
		leave_out_odd(batch, &worker->burst);
	if (screen->filter_in)
		filter_batch(worker, screen->filter_in, batch, family);
}

/*
 * The stages up to rewriting get a stand-in for each refused packet, which has no outlet. That is
 * quicker than to pick the packets out of the others.
 */
static inline void put_stand_ins(struct burst *burst, struct selection *refused)
{
	uint8_t are_refused[BURST], positions[BURST + 8];

	for (size_t i = 0; i < BURST; i++)
		are_refused[i] = burst->refusals[i] != DROP_NONE;
	refused->count = find_positions(positions, are_refused, burst->count, true);
	for (size_t n = 0; n < refused->count; n++) {
		size_t position = refused->positions[n] = positions[n];
		burst->frames[position] = burst->stand_in + HEADER_ROOM;
		burst->sizes[position] = 0;
		burst->hops[position] = HOP_NOWHERE;
	}
}

static inline void add_refused(struct burst *burst, const struct selection *refused,
			       struct selection *left)
{
	for (size_t n = 0; n < refused->count; n++) {
		burst->sizes[refused->positions[n]] = SIZE_ODD;
		left->positions[left->count++] = refused->positions[n];
	}
}

/* After the lookup. */
static __rte_noinline void screen_input(struct worker *worker, const struct screens *screens,
					struct part part, struct selection *refused)
{
	struct burst *burst = &worker->burst;
	uint16_t numbers[BURST] = {0}, own = screens->of_interface[inlet_interface(burst->inlet)];
	struct batch batch;

	if (!burst->vlans && !screen_has_input(&screens->by_number[own]))
		return;
	/* No filter is to see neighbor discovery. */
	if (part.family == IP_V6 && (burst->vlans || screens->by_number[own].filter_in))
		for (size_t i = part.first; i < part.end; i++)
			leave_if_local(worker, i);
	if (burst->vlans)
		for (size_t i = part.first; i < part.end; i++)
			numbers[i] = screens->of_interface[inlet_interface(burst->inlets[i])];
	else
		for (size_t i = part.first; i < part.end; i++)
			numbers[i] = own;
	for (size_t i = part.first; i < part.end; i++)
		numbers[i] &= -(burst->sizes[i] != SIZE_ODD);
	for (size_t next = part.first; next_batch(&batch, burst, screens, numbers, &next);)
		if (part.family == IP_V6)
			screen_batch(worker, &batch, IP_V6);
		else
			screen_batch(worker, &batch, IP_V4);
	put_stand_ins(burst, refused);
}
