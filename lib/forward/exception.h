/* The last stage: the packets that the others could not forward, one by one. */
#pragma once

#include "forward/worker.h"

/* Forwards, drops or hands to the control thread each selected packet of the worker's burst. */
void exceptions_handle(struct worker *worker, const struct rx_queue *queue,
		       const struct screens *screens, const struct selection *selected);

/* Drops a packet that has left the burst, or hands it to the control thread. */
void exception_dispose(struct worker *worker, const struct rx_queue *queue, struct rte_mbuf *packet,
		       inlet arrival, struct verdict verdict);
