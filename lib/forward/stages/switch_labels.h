/*
 * Gives a burst's labelled frames their outlets, or pops them down to IP packets that the following
 * stages route. Any other is left as it came, so it fails the check and exception.c takes it.
 */
#pragma once

#include "forward/stages/check.h"
#include "forward/stages/early.h"
#include "forward/stages/pop_label.h"
#include "forward/switching.h"

typedef uint8_t byte_for_each_lane __attribute__((vector_size(LANES)));

struct labelled_frames {
	size_t count;
	uint8_t positions[BURST + 8];
	const struct adjacency *adjacencies[BURST];
	/* By position: the top label, or 0, which has no route, if the frame needs a closer look.
	 */
	uint32_t labels[BURST];
};

static inline void find_labelled(struct labelled_frames *found, const struct worker *worker,
				 const struct rx_queue *queue)
{
	const struct burst *burst = &worker->burst;
	struct mac_words own = mac_words_of(&queue->mac);
	uint8_t are_labelled[BURST] = {0};
	size_t count = burst->count;

	for (size_t i = 0; i < count; i += LANES) {
		lanes words[FRONT_WORDS];
		prefetch_frames_ahead(burst, i);
		lanes_gather(words, load_front, &burst->frames[i]);
		lanes entries = lanes_swap_bytes(words[IP_START]);
		lanes doubts = lanes_below(entries & 0xff, 2) |
			       lanes_below(lanes_load(&burst->frame_sizes[i]),
					   sizeof(struct ethernet) + ENTRY_SIZE);
		lanes errors = ethernet_errors(words, own, RTE_BE16(RTE_ETHER_TYPE_MPLS));
		byte_for_each_lane flags = __builtin_convertvector(errors == 0, byte_for_each_lane);
		memcpy(&are_labelled[i], &flags, sizeof(flags));
		lanes_store(&found->labels[i], entries >> LABEL_SHIFT & ~doubts);
	}
	memset(are_labelled + count, 0, BURST - count);
	if (burst->vlans)
		for (size_t i = 0; i < count; i++)
			are_labelled[i] &= -plane_has_mpls(worker->plane, burst->inlets[i]);
	found->count = find_positions(found->positions, are_labelled, count, UINT8_MAX);
}

static inline uint16_t vrf_of_frame(const struct burst *burst, const struct rx_queue *queue,
				    size_t position)
{
	return inlet_vrf(burst->vlans ? burst->inlets[position] : queue->inlet);
}

/* A loop for each table, so that the cache misses overlap. */
static inline void look_up_labels(struct worker *worker, struct labelled_frames *found)
{
	const hop_id *table = plane_fib(worker->plane, VRF_MAIN)->label_hops;
	const struct nhop_table *nhops = worker->plane->nhops;
	hop_id *taken = worker->burst.taken;

#pragma GCC unroll 4
	for (size_t i = 0, count = worker->burst.count; i < count; i++)
		taken[i] = label_table_lookup(table, found->labels[i]);
#pragma GCC unroll 4
	for (size_t n = 0, count = found->count; n < count; n++) {
		found->adjacencies[n] = nhop_adjacency(nhops, taken[found->positions[n]]);
		prefetch(found->adjacencies[n]);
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
		bool is_group = found->adjacencies[n]->action == ACTION_MULTIPATH;
		if (!is_group && !has_aggregates)
			continue;
		uint32_t hash = labels_flow_hash(worker->plane, burst->frames[position],
						 burst->frame_sizes[position]);
		burst->hashes[position] = hash;
		if (is_group)
			found->adjacencies[n] = nhop_pick(nhops, &burst->taken[position],
							  found->adjacencies[n], hash);
		has_groups |= is_group;
	}
	return has_groups;
}

static inline bool is_swap(const struct adjacency *adjacency)
{
	return adjacency->action == ACTION_LABEL && adjacency->n_labels == 1;
}

/*
 * Exchanges the top label of `count` frames from number `first` on, of all or of none. All loads
 * come first, since each would wait for the address of any store before it.
 */
STAGE bool try_swaps(struct worker *worker, const struct labelled_frames *found, size_t first,
		     size_t count, bool is_layered)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;
	const struct adjacency *outs[4];
	uint8_t *frames[4];
	size_t positions[4];
	rte_be32_t entries[4];

#pragma GCC unroll 4
	for (size_t n = 0; n < count; n++) {
		const struct adjacency *swap = found->adjacencies[first + n];
		if (unlikely(!is_swap(swap)))
			return false;
		positions[n] = found->positions[first + n];
		outs[n] = nhop_adjacency(nhops, swap->via);
		if (unlikely(burst->frame_sizes[positions[n]] - sizeof(struct ethernet) >
			     outs[n]->mtu))
			return false;
		frames[n] = burst->frames[positions[n]];
		rte_be32_t old = entry_at(frames[n] + sizeof(struct ethernet));
		entries[n] = ((old & ~ENTRY_LABEL) - RTE_BE32(1)) | swap->labels[0];
	}
#pragma GCC unroll 4
	for (size_t n = 0; n < count; n++) {
		emit_frame(burst, positions[n], frames[n], outs[n], is_layered);
		memcpy(frames[n] + sizeof(struct ethernet), &entries[n], ENTRY_SIZE);
	}
	return true;
}

STAGE void swap_all(struct worker *worker, struct labelled_frames *found, bool is_layered)
{
	size_t n_left = 0, count = found->count;

	for (size_t first = 0; first < count; first += 4) {
		if (likely(first + 4 <= count && try_swaps(worker, found, first, 4, is_layered)))
			continue;
		for (size_t n = first; n < RTE_MIN(first + 4, count); n++) {
			if (try_swaps(worker, found, n, 1, is_layered))
				continue;
			found->adjacencies[n_left] = found->adjacencies[n];
			found->positions[n_left++] = found->positions[n];
		}
	}
	found->count = n_left;
}

/* This and the next leave in `found` the frames that need something else. */
static __rte_noinline void swap_labels(struct worker *worker, struct labelled_frames *found,
				       bool is_layered)
{
	if (is_layered) /* compiled twice, as rewrite is */
		swap_all(worker, found, true);
	else
		swap_all(worker, found, false);
}

STAGE void pop_labels(struct worker *worker, const struct rx_queue *queue,
		      struct labelled_frames *found, bool is_layered)
{
	struct burst *burst = &worker->burst;
	size_t n_left = 0;

	for (size_t n = 0, count = found->count; n < count; n++) {
		size_t position = found->positions[n];
		if (!try_pop(burst, position, found->adjacencies[n],
			     vrf_of_frame(burst, queue, position), is_layered))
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
		burst->frames[position] = rte_pktmbuf_mtod(packet, uint8_t *);
		burst->frame_sizes[position] = packet->data_len;
		if (switching.is_routed)
			continue;
		burst->taken[position] = way_counted_hop(&switching.way);
		worker_note_use(worker, out);
		emit(burst, position, out, true);
		burst_resize_buffer(burst, position);
	}
}

/* Returns whether the burst has any labelled frame. */
static __rte_noinline bool switch_labels(struct worker *worker, const struct rx_queue *queue,
					 struct extras extras)
{
	struct labelled_frames found;

	find_labelled(&found, worker, queue);
	if (!found.count)
		return false;
	begin_early(&worker->burst);
	look_up_labels(worker, &found);
	if (extras.has_aggregates)
		spread_labelled(worker, &found, true);
	swap_labels(worker, &found, extras.is_layered);
	if (!found.count)
		return true;
	if (!extras.has_aggregates && spread_labelled(worker, &found, false))
		swap_labels(worker, &found, extras.is_layered);
	worker->burst.are_all_hashed = false;
	worker->burst.has_new_types = true;
	if (extras.is_layered)
		pop_labels(worker, queue, &found, true);
	else
		pop_labels(worker, queue, &found, false);
	switch_rest(worker, queue, &found);
	return true;
}
