/*
 * The path of a packet. Each stage is a loop over a whole burst, in a file of its own under
 * stages/. This file is compiled once for each instruction set, with PIPELINE as its name and
 * LANES packets to a vector.
 */
#include "forward/exception.h"
#include "forward/intake.h"
#include "forward/stages/check_ipv4.h"
#include "forward/stages/connected.h"
#include "forward/stages/multipath.h"
#include "forward/stages/receive.h"
#include "forward/stages/rewrite.h"
#include "forward/stages/transmit.h"

_Static_assert(BURST <= (int)FIB_MAX_BURST && BURST <= 256 && BURST % 64 == 0,
	       "the stages' arrays");

static void forward_burst(struct worker *worker, const struct rx_queue *queue)
{
	struct burst *burst = &worker->burst;
	struct selection left; /* the packets that no stage has sent on yet */

	check_ipv4(burst, &queue->mac);
	fib_lookup_burst(&worker->plane->fib, burst->destinations, burst->hops, burst->count);
	rewrite(worker, &left);
	if (left.count)
		route_multipath(worker, &left);
	if (left.count)
		route_connected(worker, &left);
	if (left.count)
		exceptions_handle(worker, queue, &left);
}

unsigned PIPELINE(struct worker *worker, const struct worker_plan *plan)
{
	unsigned n_frames = transmit_inboxes(worker, plan);

	for (const struct rx_queue *queue = plan->rx; queue < plan->rx + plan->n_rx; queue++) {
		if (!receive(worker, queue))
			continue;
		n_frames += worker->burst.count;
		if (unlikely(queue->needs_intake) && !intake(worker, plan, queue))
			continue;
		forward_burst(worker, queue);
		transmit(worker, plan);
	}
	return n_frames;
}
