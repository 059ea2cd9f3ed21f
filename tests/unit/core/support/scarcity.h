/* Makes allocations fail. The linker sends the router's own calls here, but not its libraries'. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* After `n_granted` more allocations, `n_refused` fail. */
void scarcity_begin(size_t n_granted, size_t n_refused);

/* Whether any did. */
bool scarcity_end(void);

/* Blocks, mapped pages and pieces of DPDK's heap that are out. Only differences mean anything. */
long scarcity_held(void);
