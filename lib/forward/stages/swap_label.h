/* Exchanges a frame's top label for one other, as switching.c would. Its TTL must be above 1. */
#pragma once

#include "forward/label_stack.h"
#include "forward/stages/rewrite.h"

static inline bool is_swap(const struct adjacency *adjacency)
{
	return adjacency->action == ACTION_LABEL && adjacency->n_labels == 1;
}

/* The TTL is the entry's last byte, and so borrows from no other field. */
static inline rte_be32_t swapped_entry(const uint8_t *frame, const struct adjacency *swap)
{
	rte_be32_t old = entry_at(frame + sizeof(struct ethernet));

	return ((old & ~ENTRY_LABEL) - RTE_BE32(1)) | swap->labels[0];
}

/* `swap` is the adjacency of the label's route. False, with the frame untouched, for all else. */
STAGE bool try_swap(struct burst *burst, const struct nhop_table *nhops, size_t position,
		    const struct adjacency *swap, bool is_layered)
{
	uint8_t *frame = burst->frames[position];

	if (!is_swap(swap))
		return false;
	const struct adjacency *out = nhop_adjacency(nhops, swap->via);
	if (unlikely(burst->frame_sizes[position] - sizeof(struct ethernet) > out->mtu))
		return false;
	rte_be32_t entry = swapped_entry(frame, swap);
	emit_frame(burst, position, frame, out, is_layered);
	memcpy(frame + sizeof(struct ethernet), &entry, ENTRY_SIZE);
	return true;
}

/* The same for four frames, all or none, with half the loads and stores. */
STAGE bool swap_four(struct burst *burst, const struct nhop_table *nhops, size_t first,
		     const struct adjacency *const swaps[4], bool is_layered)
{
	const quad type = {0, 0, 0, RTE_BE16(RTE_ETHER_TYPE_MPLS)};
	const struct adjacency *outs[4];
	uint8_t *frames[4];
	rte_be32_t entries[4];
	quad headers[4];
	bool is_done;

#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++) {
		if (unlikely(!is_swap(swaps[i])))
			return false;
		outs[i] = nhop_adjacency(nhops, swaps[i]->via);
		frames[i] = burst->frames[first + i];
		entries[i] = swapped_entry(frames[i], swaps[i]);
	}
	mark_four(burst, first, quad_load(&burst->frame_sizes[first]) - RTE_ETHER_HDR_LEN, outs,
		  is_layered, headers, &is_done);
	if (unlikely(!is_done))
		return false;
#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++) {
		quad start = is_layered ? headers[i]
					: __builtin_shufflevector(headers[i], type, 0, 1, 2, 7);
		memcpy(frames[i] - (is_layered ? VLAN_TAG_SIZE : 0), &start, sizeof(start));
		memcpy(frames[i] + sizeof(struct ethernet), &entries[i], ENTRY_SIZE);
	}
	return true;
}
