/*
 * A worker that has had nothing to do for a while naps. A NIC's interrupt or another worker ends
 * the nap early; it is short anyway, since neither can be relied on. The worker stays an RCU reader
 * meanwhile, so its ports cannot be closed under it.
 */
#pragma once

#include <sys/eventfd.h>

#include "forward/worker.h"

bool idle_init(struct idle *idle);
void idle_destroy(struct idle *idle);

/* For the control thread: lets a queue's interrupt wake the worker, or no longer. */
void idle_watch(const struct idle *idle, const struct rx_queue *queue, bool watch);

/* For the worker, after a round that found nothing, and after the first that found something. */
void idle_rest(struct idle *idle, const struct worker_plan *plan);
void idle_end(struct idle *idle, const struct worker_plan *plan);

/* For another worker that has left it frames. */
static inline void idle_wake(struct worker *worker)
{
	if (unlikely(load_whole(&worker->idle.is_napping)))
		eventfd_write(worker->idle.wake, 1);
}
