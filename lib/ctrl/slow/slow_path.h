/*
 * What becomes of the packets that workers hand over. Each is judged again by the tables as they
 * are now, so nothing that it once pointed to has to be kept.
 */
#pragma once

#include "ctrl/router.h"

/* Serves a bounded number from each worker. True if more are waiting. */
bool slow_path_serve(struct router *router);

struct neighbor_hooks slow_path_neighbor_hooks(struct router *router);
