/* The machine's cores: which share a physical core or a NUMA node, and which to run on. */
#pragma once

#include <sched.h>

#include "ctrl/machine.h"

/* The first of the hardware threads that share a physical core with this one. */
int cores_physical(int core);

/* `nodes` has a bit for each NUMA node; 0 stands for all. */
bool cores_is_on_nodes(int core, uint64_t nodes);

/*
 * Fills in what `layout` leaves open: a control core that is CORE_UNSET, and if it has no workers,
 * up to `most`, each on a physical core of its own, shared evenly among `nodes`.
 */
void cores_choose(struct layout *layout, cpu_set_t allowed, uint64_t nodes, unsigned most);
