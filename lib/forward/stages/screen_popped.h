/*
 * Holds what leaves as IP after a pop without a lookup against its interface's filter. Nothing has
 * checked such a packet beyond its lengths, so no error answers it.
 */
#pragma once

#include "forward/exception.h"
#include "forward/label_stack.h"
#include "forward/stages/screen_output.h"

static inline void drop_refused(struct worker *worker, const struct rx_queue *queue,
				size_t position)
{
	struct burst *burst = &worker->burst;
	struct rte_mbuf *packet = burst->packets[position];

	packet_grow(packet, rte_pktmbuf_mtod(packet, uint8_t *) - burst->frames[position]);
	exception_dispose(worker, queue, packet,
			  burst->vlans ? burst->inlets[position] : queue->inlet,
			  (struct verdict){.drop = burst->refusals[position]});
	burst->refusals[position] = DROP_NONE;
	burst->packets[position] = NULL;
}

static __rte_noinline void screen_popped(struct worker *worker, const struct rx_queue *queue,
					 const struct screens *screens)
{
	const struct burst *burst = &worker->burst;
	struct selection refused;

	refused.count = 0;
	for (enum ip_family family = IP_V4; family < IP_FAMILIES; family++) {
		uint16_t numbers[BURST] = {0};
		for (size_t i = 0; i < burst->count; i++)
			if (((const struct ethernet *)burst->frames[i])->type ==
			    ethertype_of(family))
				numbers[i] = screen_of_exit(burst, screens, i);
		filter_departures(worker, queue, screens, (struct part){0, burst->count, family},
				  numbers, &refused);
	}
	for (size_t n = 0; n < refused.count; n++)
		drop_refused(worker, queue, refused.positions[n]);
}
