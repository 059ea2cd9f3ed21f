/*
 * Gives a burst's labelled frames their outlets, or pops them down to IP packets that the following
 * stages route. Any other is left as it came, so it fails the check and exception.c takes it.
 */
#pragma once

#include "base/unaligned.h"
#include "forward/stages/check.h"
#include "forward/stages/early.h"
#include "forward/stages/pop_label.h"
#include "forward/stages/screen_popped.h"
#include "forward/stages/swap_label.h"
#include "forward/switching.h"

enum { WAITING = UINT8_MAX };

struct labelled_frames {
	/* These three are by position. A frame that is not labelled has label 0, which has no
	 * route, and so has one that is too short or too old. */
	uint8_t states[BURST];
	uint32_t labels[BURST];
	const struct adjacency *adjacencies[BURST];
	size_t count; /* of those that are WAITING, when they were last listed */
	uint8_t positions[BURST + 8];
};

static inline bool list_waiting(struct labelled_frames *found, const struct burst *burst)
{
	found->count = find_positions(found->positions, found->states, burst->count, WAITING);
	return found->count;
}

static inline uint16_t vrf_of_frame(const struct burst *burst, const struct rx_queue *queue,
				    size_t position)
{
	return inlet_vrf(burst->vlans ? burst->inlets[position] : queue->inlet);
}

/* Returns whether there may be any. */
static inline bool find_labelled(struct labelled_frames *found, const struct worker *worker,
				 const struct rx_queue *queue)
{
	const struct burst *burst = &worker->burst;
	struct mac_words own = mac_words_of(&queue->mac);
	size_t count = burst->count;
	uint32_t marks[BURST];
	lanes in_any = {0};

	for (size_t i = 0; i < count; i += LANES) {
		lanes words[FRONT_WORDS];
		prefetch_frames_ahead(burst, i);
		lanes_gather(words, load_front, &burst->frames[i]);
		lanes entries = lanes_swap_bytes(words[IP_START]);
		lanes doubts = lanes_below(entries & 0xff, 2) |
			       lanes_below(lanes_load(&burst->frame_sizes[i]),
					   sizeof(struct ethernet) + ENTRY_SIZE);
		lanes are_labelled =
			(lanes)(ethernet_errors(words, own, RTE_BE16(RTE_ETHER_TYPE_MPLS)) == 0);
		lanes_store(&marks[i], are_labelled);
		lanes_store(&found->labels[i], entries >> LABEL_SHIFT & ~doubts & are_labelled);
		in_any |= are_labelled;
	}
	if (!lanes_any(in_any) || (!burst->vlans && !plane_has_mpls(worker->plane, queue->inlet)))
		return false;
	memset(found->states, 0, sizeof(found->states));
	for (size_t i = 0; i < count; i++)
		found->states[i] = marks[i];
	for (size_t i = 0; burst->vlans && i < count; i++)
		if (!plane_has_mpls(worker->plane, burst->inlets[i]))
			found->labels[i] = found->states[i] = 0;
	return true;
}

static inline void look_up_labels(struct worker *worker, struct labelled_frames *found)
{
	const hop_id *table = plane_fib(worker->plane, VRF_MAIN)->label_hops;
	const struct nhop_table *nhops = worker->plane->nhops;
	hop_id *taken = worker->burst.taken;

#pragma GCC unroll 4
	for (size_t i = 0, count = worker->burst.count; i < count; i++) {
		hop_id hop = label_table_lookup(table, found->labels[i]);
		const struct adjacency *adjacency = nhop_adjacency(nhops, hop);
		prefetch(adjacency);
		found->adjacencies[i] = adjacency;
		taken[i] = hop;
	}
}

/* Hashes the frames that need it, and goes down through groups. Returns whether it has met one. */
static __rte_noinline bool spread_labelled(struct worker *worker, struct labelled_frames *found,
					   bool has_aggregates)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;
	bool has_groups = false;

	for (size_t n = 0, count = found->count; n < count; n++) {
		size_t position = found->positions[n];
		const struct adjacency **adjacency = &found->adjacencies[position];
		bool is_group = (*adjacency)->action == ACTION_MULTIPATH;
		if (!is_group && !has_aggregates)
			continue;
		uint32_t hash = labels_flow_hash(worker->plane, burst->frames[position],
						 burst->frame_sizes[position]);
		burst->hashes[position] = hash;
		if (is_group)
			*adjacency = nhop_pick(nhops, &burst->taken[position], *adjacency, hash);
		has_groups |= is_group;
	}
	return has_groups;
}

/* Swaps wherever four in a row allow it. Returns whether any frame still waits. */
STAGE bool swap_fours(struct worker *worker, struct labelled_frames *found, bool is_layered)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;

	for (size_t i = 0, count = burst->count; i + 4 <= count; i += 4)
		if (likely(*(const unaligned_u32 *)&found->states[i] == UINT32_MAX &&
			   swap_four(burst, nhops, i, &found->adjacencies[i], is_layered)))
			memset(&found->states[i], 0, 4);
	return list_waiting(found, burst);
}

/* Leaves listed the frames that need more than one swap or pop. */
STAGE void swap_or_pop(struct worker *worker, const struct rx_queue *queue,
		       struct labelled_frames *found, bool is_layered)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;
	size_t n_left = 0;

	for (size_t n = 0, count = found->count; n < count; n++) {
		size_t position = found->positions[n];
		const struct adjacency *adjacency = found->adjacencies[position];
		if (!try_swap(burst, nhops, position, adjacency, is_layered) &&
		    !try_pop(burst, position, adjacency, vrf_of_frame(burst, queue, position),
			     is_layered))
			found->positions[n_left++] = position;
	}
	found->count = n_left;
}

static __rte_noinline void switch_rest(struct worker *worker, const struct rx_queue *queue,
				       const struct labelled_frames *found)
{
	struct burst *burst = &worker->burst;

	for (size_t n = 0; n < found->count; n++) {
		size_t position = found->positions[n];
		struct rte_mbuf *packet = burst->packets[position];
		uint16_t vrf = vrf_of_frame(burst, queue, position);
		struct switching switching;

		if (burst->vlans) { /* the buffer loses its tag now */
			burst_resize_buffer(burst, position);
			burst->inlets[position] &= ~INLET_FOR_8021Q;
		}
		switching_decide(&switching, worker->plane, packet, vrf);
		if (switching.verdict.drop || (switching.is_routed && switching.vrf != vrf))
			continue;
		const struct adjacency *out = switching.way.adjacency;
		switching_apply(&switching, packet);
		burst->are_all_hashed &= !switching.is_routed;
		burst->frames[position] = rte_pktmbuf_mtod(packet, uint8_t *);
		burst->frame_sizes[position] = packet->data_len;
		if (switching.is_routed)
			continue;
		burst->taken[position] = switching.way.hop;
		worker_note_use(worker, out);
		emit(burst, position, out, true);
		burst_resize_buffer(burst, position);
	}
}

STAGE void switch_found(struct worker *worker, const struct rx_queue *queue,
			struct labelled_frames *found, bool has_aggregates, bool is_layered)
{
	struct burst *burst = &worker->burst;

	if (has_aggregates && list_waiting(found, burst))
		spread_labelled(worker, found, true);
	/* Groups are looked for only among what is left, and there are none the second time. */
	while (swap_fours(worker, found, is_layered) && spread_labelled(worker, found, false))
		;
	if (!found->count)
		return;
	burst->has_new_types = true;
	swap_or_pop(worker, queue, found, is_layered);
	switch_rest(worker, queue, found);
}

/* Returns whether the burst may have had labelled frames. */
static __rte_noinline bool switch_labels(struct worker *worker, const struct rx_queue *queue,
					 struct extras extras)
{
	struct labelled_frames found;

	if (!find_labelled(&found, worker, queue))
		return false;
	begin_early(&worker->burst);
	look_up_labels(worker, &found);
	if (extras.is_layered) /* compiled twice, as rewrite is */
		switch_found(worker, queue, &found, extras.has_aggregates, true);
	else
		switch_found(worker, queue, &found, false, false);
	if (unlikely(extras.screens) && extras.screens->has_output && worker->burst.has_new_types)
		screen_popped(worker, queue, extras.screens);
	if (load_whole(&worker->plane->counts_next_hops))
		tally_forwarded(worker, TALLY_NEXT_HOP, worker->burst.taken);
	return true;
}
