/* Gives frames to their ports. What a port cannot take at once is dropped. */
#pragma once

#include <rte_ethdev.h>

#include "forward/worker.h"

static inline void send_packets(struct worker *worker, const struct tx_queue *queue,
				struct rte_mbuf **packets, unsigned count)
{
	unsigned n_sent;

	if (likely(queue->owned)) {
		n_sent = rte_eth_tx_burst(queue->port, queue->queue, packets, count);
		counter_add(&worker->counters.sent[queue->port], n_sent);
	} else {
		n_sent = rte_ring_mp_enqueue_burst(queue->inbox, (void **)packets, count, NULL);
	}
	if (unlikely(n_sent < count))
		worker_drop(worker, packets + n_sent, count - n_sent, DROP_TX_QUEUE_FULL);
}

/* The control thread publishes no adjacency whose port is missing from a plan. */
static inline void transmit(struct worker *worker, const struct worker_plan *plan)
{
	struct output *output = &worker->output;

	for (const struct tx_queue *queue = plan->tx; queue < plan->tx + plan->n_tx; queue++) {
		struct rte_mbuf **packets = output->packets[queue->port];
		unsigned count = output->ends[queue->port] - packets;
		if (count == 0)
			continue;
		output->ends[queue->port] = packets;
		send_packets(worker, queue, packets, count);
	}
}

/* Sends what the control thread and other workers have left for the queues that this one owns. */
static inline unsigned transmit_inboxes(struct worker *worker, const struct worker_plan *plan)
{
	struct rte_mbuf **packets = worker->burst.packets;
	unsigned total = 0;

	for (const struct tx_queue *queue = plan->tx; queue < plan->tx + plan->n_tx; queue++) {
		if (!queue->owned || rte_ring_empty(queue->inbox))
			continue;
		/* As many as were there: others may fill it as fast as it drains. */
		for (unsigned rounds = rte_ring_count(queue->inbox) / BURST + 1; rounds > 0;
		     rounds--) {
			unsigned count = rte_ring_sc_dequeue_burst(queue->inbox, (void **)packets,
								   BURST, NULL);
			send_packets(worker, queue, packets, count);
			total += count;
		}
	}
	return total;
}
