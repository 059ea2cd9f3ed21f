/* Takes the tags off the frames of a port with VLANs, and finds the interface of each. */
#pragma once

#include "base/unaligned.h"
#include "forward/stages/receive.h"

/* Moves the MACs on by one word. The tag then lies before them, where a bridge looks for it. */
static inline void cover_tag(uint8_t *frame)
{
	quad words = quad_load(frame);

	words = __builtin_shufflevector(words, words, 3, 0, 1, 2);
	memcpy(frame, &words, sizeof(words));
}

/* Here the buffer follows at once. A frame with an unknown tag keeps it, and so is odd. */
static __rte_noinline inlet untag_unusual(struct worker *worker, size_t position, inlet word)
{
	inlet_follow_tags(worker->plane->inlets, worker->burst.packets[position], &word);
	locate_frame(&worker->burst, position);
	return word & ~INLET_FOR_8021Q;
}

static inline void compare_inlets(struct burst *burst)
{
	inlet in_any = 0, in_all = ~(inlet)0;

	for (size_t i = 0, count = burst->count; i < count; i++) {
		in_any |= burst->inlets[i];
		in_all &= burst->inlets[i];
	}
	burst->inlet = in_all;
	burst->is_mixed = (in_any ^ in_all) & INLET_ROUTING;
}

/*
 * The usual frame has one 802.1Q tag, of a VLAN that has none within it. Its inlet keeps
 * INLET_FOR_8021Q, which says that its buffer has yet to shrink: see resize.h.
 */
static inline void untag(struct worker *worker, const struct rx_queue *queue)
{
	struct burst *burst = &worker->burst;
	const inlet *vlans = burst->vlans;
	size_t count = burst->count;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint8_t *frame = burst->frames[i];
		prefetch(burst->frames[i + FRAMES_AHEAD]);
		uint32_t tag = rte_be_to_cpu_32(*(const unaligned_u32 *)(frame + MACS_SIZE));
		inlet word = observe(&vlans[tag % VLAN_IDS]);
		uint16_t type = tag >> 16;
		if (likely(type == RTE_ETHER_TYPE_VLAN &&
			   (word & (INLET_FOR_8021Q | INLET_HAS_VLANS)) == INLET_FOR_8021Q))
			cover_tag(frame);
		else if (type == RTE_ETHER_TYPE_IPV4 || type == RTE_ETHER_TYPE_IPV6)
			word = queue->inlet;
		else
			word = untag_unusual(worker, i, queue->inlet);
		burst->inlets[i] = word;
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t tag_size = inlet_tag_size(burst->inlets[i]);
		burst->frames[i] += tag_size;
		burst->frame_sizes[i] -= tag_size;
	}
	compare_inlets(burst);
}
