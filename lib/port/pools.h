/* Packet buffers: a pool on each NUMA node that has a port. A frame always fits one buffer. */
#pragma once

#include <rte_mempool.h>

#include "base/error.h"

struct pool_sizes {
	unsigned n_buffers; /* in each pool */
	uint16_t largest_mtu;
};

struct pools {
	struct pool_sizes sizes;
	bool single; /* one pool serves all ports, so drivers may skip looking at each buffer */
	struct rte_mempool *by_node[RTE_MAX_NUMA_NODES];
};

/* Buffers that a thread's cache can hold. */
enum { POOL_CACHED_BUFFERS = RTE_MEMPOOL_CACHE_MAX_SIZE * 2 };

/* The memory of one pool. */
size_t pools_memory(struct pool_sizes sizes);

/* The largest MTU that the buffers have room for. */
uint16_t pools_mtu(const struct pools *pools);

/* The pool for a device on `node`, which may be SOCKET_ID_ANY; made on first use. */
struct rte_mempool *pools_get(struct pools *pools, int node, struct error *error);

void pools_destroy(struct pools *pools);
