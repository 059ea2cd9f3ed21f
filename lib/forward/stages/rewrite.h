/* Sends on the packets that have a resolved gateway, and selects the rest. */
#pragma once

#include "forward/worker.h"

enum { TTL_OFFSET = sizeof(struct ethernet) + offsetof(struct rte_ipv4_hdr, time_to_live) };

/* False, with the packet untouched, if it is odd, too big, or the adjacency does not forward. */
static inline bool try_rewrite(struct worker *worker, size_t position,
			       const struct adjacency *adjacency)
{
	struct burst *burst = &worker->burst;
	uint8_t *frame = burst->frames[position];

	if (unlikely(burst->sizes[position] > adjacency->mtu))
		return false;
	uint32_t ttl_word = burst->ttl_words[position];
	burst_emit(burst, position, adjacency);
	memcpy(frame + TTL_OFFSET, &ttl_word, sizeof(ttl_word));
	return true;
}

static inline void rewrite(struct worker *worker, struct selection *left)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	size_t n_left = 0, count = worker->burst.count;

	memset(worker->burst.ports, NO_PORT, sizeof(worker->burst.ports));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		if (!try_rewrite(worker, i, nhop_adjacency(nhops, worker->burst.hops[i])))
			left->positions[n_left++] = i;
	left->count = n_left;
}
