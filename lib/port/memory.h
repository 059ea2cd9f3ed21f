/* Whether the machine has the memory that NICs need: hugepages, and the right to pin them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "port/finding.h"

struct memory_needs {
	uint64_t nodes; /* a bit for each NUMA node that gets a pool; 0 for one pool anywhere */
	size_t pool;	/* bytes */
	size_t other;
};

size_t memory_total(const struct memory_needs *needs);

/*
 * A fault if too few are free in all, and advice if only on some node. Those that `holder` has
 * count as free: it is a hopd that would be restarted, or 0.
 */
struct finding memory_examine_hugepages(const struct memory_needs *needs, pid_t holder);

/* Of this process. */
struct finding memory_examine_lock_limit(const struct memory_needs *needs);
