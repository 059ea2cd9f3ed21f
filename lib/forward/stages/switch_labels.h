/*
 * Gives a burst's labelled frames their outlets, or pops them down to IP packets that the following
 * stages route. Any other is left as it came, so it fails the check and exception.c takes it.
 */
#pragma once

#include "forward/stages/check.h"
#include "forward/stages/early.h"
#include "forward/stages/emit.h"
#include "forward/stages/positions.h"
#include "forward/switching.h"

typedef uint8_t byte_for_each_lane __attribute__((vector_size(LANES)));

struct labelled_frames {
	size_t count;
	uint8_t positions[BURST + 8];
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

static inline uint32_t hash_labelled(const struct worker *worker, size_t position)
{
	return labels_flow_hash(worker->plane, worker->burst.frames[position],
				worker->burst.frame_sizes[position]);
}

/* A loop for each table, so that the cache misses overlap. */
static inline void look_up_labels(struct worker *worker, const struct labelled_frames *found,
				  const struct adjacency *adjacencies[BURST])
{
	const hop_id *table = plane_fib(worker->plane, VRF_MAIN)->label_hops;
	const struct nhop_table *nhops = worker->plane->nhops;
	hop_id *taken = worker->burst.taken;
	size_t count = found->count;
	hop_id hops[BURST];

#pragma GCC unroll 4
	for (size_t n = 0; n < count; n++)
		hops[n] = label_table_lookup(table, found->labels[found->positions[n]]);
#pragma GCC unroll 4
	for (size_t n = 0; n < count; n++) {
		adjacencies[n] = nhop_adjacency(nhops, hops[n]);
		prefetch(adjacencies[n]);
		taken[found->positions[n]] = hops[n];
	}
}

/* Exchanges one label for another. Leaves in `found` the frames that need more than that. */
STAGE void swap_labels(struct worker *worker, struct labelled_frames *found,
		       const struct adjacency *const adjacencies[BURST], struct extras extras)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;
	size_t n_left = 0;

	for (size_t n = 0, count = found->count; n < count; n++) {
		size_t position = found->positions[n];
		const struct adjacency *swap = adjacencies[n];
		bool is_hashed = swap->action == ACTION_MULTIPATH;
		if (unlikely(is_hashed)) {
			burst->hashes[position] = hash_labelled(worker, position);
			swap = nhop_pick(nhops, &burst->taken[position], swap,
					 burst->hashes[position]);
		}
		if (unlikely(swap->action != ACTION_LABEL || swap->n_labels != 1)) {
			found->positions[n_left++] = position;
			continue;
		}
		const struct adjacency *out = nhop_adjacency(nhops, swap->via);
		if (unlikely(burst->frame_sizes[position] - sizeof(struct ethernet) > out->mtu)) {
			found->positions[n_left++] = position;
			continue;
		}
		if (extras.has_aggregates && !is_hashed && out->outlet >= RTE_MAX_ETHPORTS)
			burst->hashes[position] = hash_labelled(worker, position);
		uint8_t *top = burst->frames[position] + sizeof(struct ethernet);
		rte_be32_t entry = ((entry_at(top) & ~ENTRY_LABEL) - RTE_BE32(1)) | swap->labels[0];
		emit(burst, position, out, extras.is_layered);
		memcpy(top, &entry, sizeof(entry));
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
		uint16_t vrf = inlet_vrf(burst->vlans ? burst->inlets[position] : queue->inlet);
		struct switching switching;

		if (burst->vlans) { /* the buffer loses its tag now */
			burst_resize_buffer(burst, position);
			burst->inlets[position] &= ~INLET_FOR_8021Q;
		}
		switching_decide(&switching, worker->plane, packet, vrf);
		if (switching.verdict.drop || (switching.is_routed && switching.vrf != vrf))
			continue;
		const struct adjacency *out = switching.way.adjacency;
		if (!switching.is_routed && out->outlet >= RTE_MAX_ETHPORTS)
			burst->hashes[position] = hash_labelled(worker, position);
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
	const struct adjacency *adjacencies[BURST];
	struct labelled_frames found;

	find_labelled(&found, worker, queue);
	if (!found.count)
		return false;
	begin_early(&worker->burst);
	look_up_labels(worker, &found, adjacencies);
	if (extras.is_layered) /* compiled twice, as rewrite is */
		swap_labels(worker, &found, adjacencies,
			    (struct extras){true, .has_aggregates = extras.has_aggregates});
	else
		swap_labels(worker, &found, adjacencies, (struct extras){0});
	if (found.count) {
		worker->burst.are_all_hashed = false;
		worker->burst.has_new_types = true;
		switch_rest(worker, queue, &found);
	}
	return true;
}
