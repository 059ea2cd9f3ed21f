/* The last stage: the packets that the others could not forward, one by one. */
#pragma once

#include "forward/worker.h"

/* Forwards, drops or hands to the control thread each selected packet of the worker's burst. */
void exceptions_handle(struct worker *worker, const struct rx_queue *queue,
		       const struct screens *screens, const struct selection *selected);
