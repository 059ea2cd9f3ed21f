/* The order in which the control thread empties the workers' queues, one for each class. */
#pragma once

#include "ctrl/router.h"

typedef void queues_serve_fn(struct router *router, struct rte_mbuf *packet, enum exception kind);

/* Gives `serve` a batch from each queue. True if more are waiting. */
bool queues_serve(struct router *router, queues_serve_fn *serve);
