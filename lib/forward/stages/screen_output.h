/*
 * Holds rewritten packets against the filters of the interfaces that they are to leave by. Before
 * the rewriting that interface is not certain, since a next hop may change at any moment.
 */
#pragma once

#include "forward/stages/batch.h"

/* Its TTL stays lowered, and the MAC that it came from is lost. */
static inline void take_back(struct burst *burst, size_t position, const struct rx_queue *queue)
{
	struct ethernet *ethernet = (struct ethernet *)burst->frames[position];

	ethernet->destination = queue->mac;
	ethernet->source = (struct mac_addr){0};
	burst->growth[position] =
		(int8_t)(burst->vlans ? -inlet_tag_size(burst->inlets[position]) : 0);
	burst->ports[position] = NO_OUTLET;
}

/* Takes back, and adds to `left`, those with a screen's number whom its filter refuses. */
STAGE void filter_departures(struct worker *worker, const struct rx_queue *queue,
			     const struct screens *screens, struct part part,
			     uint16_t numbers[BURST], struct selection *left)
{
	struct burst *burst = &worker->burst;
	struct batch batch;

	for (size_t next = part.first; next_batch(&batch, burst, screens, numbers, &next);) {
		if (!batch.screen->filter_out)
			continue;
		filter_batch(worker, batch.screen->filter_out, &batch, part.family);
		for (size_t n = 0; n < batch.count; n++) {
			take_back(burst, batch.positions[n], queue);
			left->positions[left->count++] = batch.positions[n];
		}
	}
}

static inline uint16_t screen_of_exit(const struct burst *burst, const struct screens *screens,
				      size_t position)
{
	return screens->of_interface[burst->exits[position] % INTERFACE_LIMIT] &
	       -(burst->ports[position] != NO_OUTLET);
}

static __rte_noinline void screen_output(struct worker *worker, const struct rx_queue *queue,
					 const struct screens *screens, struct part part,
					 struct selection *left)
{
	uint16_t numbers[BURST] = {0};

	for (size_t i = part.first; i < part.end; i++)
		numbers[i] = screen_of_exit(&worker->burst, screens, i);
	filter_departures(worker, queue, screens, part, numbers, left);
}
