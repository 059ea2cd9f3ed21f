/*
 * The router's filters. Building one takes long, so the thread that asks for a change stages the
 * next set, and the control thread only swaps it in. One change at a time.
 */
#pragma once

#include "ctrl/router.h"
#include "forward/filter/filter.h"

/* Builds those that are new or differ. Before links_prepare, and not on the control thread. */
bool filters_stage(struct router *router, const struct settings *settings, struct error *error);

/* After links_commit or a failure, on the same thread: frees what has gone, or has not come. */
void filters_unstage(struct router *router);

/* For links_commit: before the screens are compiled, and once no worker has the old ones. */
void filters_swap(struct router *router);
void filters_pass_on_counts(struct router *router);

/* These are for the control thread, and give NULL if there is none. */
const struct filter *filters_find(const struct router *router, const char *name);
const struct filter *filters_at(const struct router *router, uint32_t index);

void filters_destroy(struct router *router);

/* What the tries of such filters usually take from DPDK's heap, while one is being replaced. */
size_t filters_heap_needed(const struct settings *settings);
