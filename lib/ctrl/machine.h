/* Fits a router to the machine: chooses its cores, sizes its buffers and starts DPDK. */
#pragma once

#include "ctrl/settings.h"
#include "port/memory.h"
#include "port/pools.h"

enum { MOST_CHOSEN_WORKERS = 16 }; /* as many as ixgbe's RSS reaches */

struct layout {
	int control_core;
	int worker_cores[MAX_WORKERS];
	unsigned n_workers;
	struct pool_sizes pool_sizes;
	unsigned n_pools;
	unsigned max_ports; /* that the pools have buffers for */
};

bool machine_has_nic(const struct settings *settings);

/* A bit for each NUMA node that has one of the NICs. */
uint64_t machine_nic_nodes(const struct settings *settings);

/* Call it before machine_start narrows the thread's affinity. */
struct layout machine_plan(const struct settings *settings);

struct memory_needs machine_memory(const struct layout *layout, const struct settings *settings);

/* Once in a process. The calling thread becomes the control thread. */
bool machine_start(const struct layout *layout, const struct settings *settings,
		   struct error *error);
