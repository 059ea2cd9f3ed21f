/* Starts DPDK's runtime, once in a process, with arguments derived from what the router needs. */
#pragma once

#include <stddef.h>

#include "port/memory.h"

struct eal_needs {
	int control_core;	 /* the calling thread moves there, as lcore 0 */
	const int *worker_cores; /* worker i is lcore i + 1 */
	size_t n_workers;
	struct memory_needs memory;
	bool physical_addresses;
	char *const *extra_arguments;
	size_t n_extra_arguments;
};

/* Probes no device. Runs on hugepages if enough are free, and otherwise on ordinary memory. */
bool eal_start(const struct eal_needs *needs, struct error *error);
void eal_stop(void);

/* Refuses, with the command that mends it, if the runtime has no hugepages that a NIC can use. */
bool eal_check_hugepages(struct error *error);
