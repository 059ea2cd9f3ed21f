/* Gives frames to their ports. What a port cannot take at once is dropped. */
#pragma once

#include <rte_cycles.h>
#include <rte_ethdev.h>

#include "forward/idle.h"
#include "forward/stages/positions.h"

enum { URGENT_BURST = 32 };

static inline unsigned offer_to_port(struct worker *worker, const struct tx_queue *queue,
				     struct rte_mbuf **packets, unsigned count, bool are_of_burst)
{
	if (unlikely(queue->is_snooped))
		return snoop_transmit(worker, queue, packets, count, are_of_burst);
	return rte_eth_tx_burst(queue->port, queue->queue, packets, count);
}

static inline void send_packets(struct worker *worker, const struct tx_queue *queue,
				struct rte_mbuf **packets, unsigned count, bool are_of_burst)
{
	unsigned n_sent;

	if (likely(queue->owner == worker)) {
		n_sent = unlikely(worker->yielding_ports >> queue->port & 1)
				 ? 0
				 : offer_to_port(worker, queue, packets, count, are_of_burst);
		counter_add(&worker->counters.sent[queue->port], n_sent);
	} else {
		n_sent = rte_ring_mp_enqueue_burst(queue->inbox, (void **)packets, count, NULL);
		idle_wake(queue->owner);
	}
	if (unlikely(n_sent < count))
		worker_drop(worker, packets + n_sent, count - n_sent, DROP_TX_QUEUE_FULL,
			    queue->port);
}

/* Sorts by comparing: a list for each port would make every store wait for a lookup. */
static inline void transmit(struct worker *worker, const struct worker_plan *plan)
{
	const struct burst *burst = &worker->burst;
	struct rte_mbuf *leaving[BURST];
	uint8_t positions[BURST + 8];

	for (const struct tx_queue *queue = plan->tx; queue < plan->tx + plan->n_tx; queue++) {
		size_t count = find_positions(positions, burst->ports, burst->count, queue->port);
		for (size_t first = 0; first < count; first += 8)
			for (size_t i = 0; i < 8; i++)
				leaving[first + i] = burst->packets[positions[first + i]];
		if (count)
			send_packets(worker, queue, leaving, count, !burst->has_new_types);
	}
}

/* What the port has no room for stays in the ring, and until it has left nothing else may. */
static __rte_noinline unsigned transmit_urgent(struct worker *worker, const struct tx_queue *queue)
{
	struct rte_mbuf *packets[URGENT_BURST];
	unsigned total = 0, n_left, n_gone, count;

	do {
		unsigned n_late = 0;
		count = rte_ring_dequeue_burst_start(queue->urgent, (void **)packets, URGENT_BURST,
						     &n_left);
		while (n_late < count && rte_rdtsc() > packet_deadline(packets[n_late]))
			n_late++;
		worker_drop(worker, packets, n_late, DROP_TX_QUEUE_FULL, queue->port);
		unsigned n_sent =
			offer_to_port(worker, queue, packets + n_late, count - n_late, false);
		counter_add(&worker->counters.sent[queue->port], n_sent);
		n_gone = n_late + n_sent;
		rte_ring_dequeue_finish(queue->urgent, n_gone);
		total += n_gone;
	} while (n_gone == count && n_left && total < rte_ring_get_capacity(queue->urgent));
	worker->yielding_ports |= (uint64_t)(n_gone < count) << queue->port;
	return total;
}

/* Sends what the control thread and other workers have left for the queues that this one owns. */
static inline unsigned transmit_inboxes(struct worker *worker, const struct worker_plan *plan)
{
	struct rte_mbuf **packets = worker->burst.packets;
	unsigned total = 0;

	worker->yielding_ports = 0;
	for (const struct tx_queue *queue = plan->tx; queue < plan->tx + plan->n_tx; queue++) {
		if (queue->owner != worker)
			continue;
		/* Counted first, so that none overtakes an urgent frame that came before it. */
		unsigned n_waiting = rte_ring_count(queue->inbox);
		rte_atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (queue->urgent && unlikely(!rte_ring_empty(queue->urgent)))
			total += transmit_urgent(worker, queue);
		for (unsigned count; n_waiting > 0; n_waiting -= count) {
			count = rte_ring_sc_dequeue_burst(queue->inbox, (void **)packets,
							  RTE_MIN(n_waiting, (unsigned)BURST),
							  NULL);
			send_packets(worker, queue, packets, count, false);
			total += count;
		}
	}
	return total;
}
