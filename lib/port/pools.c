#include "port/pools.h"

#include <stdio.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ether.h>
#include <rte_mbuf.h>
#include <rte_mbuf_pool_ops.h>

/*
 * Drivers count the CRC and up to three VLAN tags, or virtio's header, which comes to the same.
 * ixgbe rounds a buffer down to whole kilobytes.
 */
enum {
	FRAME_OVERHEAD = RTE_ETHER_HDR_LEN + 3 * RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN,
	KILOBYTE = 1024
};

static unsigned frame_room(struct pool_sizes sizes)
{
	return RTE_MAX(RTE_ALIGN_CEIL(sizes.largest_mtu + FRAME_OVERHEAD, KILOBYTE), 2 * KILOBYTE);
}

static unsigned buffer_size(struct pool_sizes sizes)
{
	return RTE_PKTMBUF_HEADROOM + frame_room(sizes) + BUFFER_PADDING;
}

size_t pools_memory(struct pool_sizes sizes)
{
	size_t object = sizeof(struct rte_mbuf) + buffer_size(sizes);

	return (size_t)sizes.n_buffers * (rte_mempool_calc_obj_size(object, 0, NULL) + 32);
}

uint16_t pools_mtu(const struct pools *pools)
{
	return frame_room(pools->sizes) - FRAME_OVERHEAD;
}

/* A pool that may cross pages leaves this unset, and vDPA reads it. */
static void set_iova(struct rte_mempool *pool __rte_unused, void *context __rte_unused,
		     void *object, unsigned index __rte_unused)
{
	struct rte_mbuf *buffer = object;

	rte_mbuf_iova_set(buffer, (uintptr_t)buffer->buf_addr);
}

/*
 * DPDK lets no buffer cross a page, so on small pages each would take a whole one. That is for
 * physical addresses, which are not used without hugepages.
 */
static struct rte_mempool *create(const struct pools *pools, int slot, int node)
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = buffer_size(pools->sizes)};
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "%" PRIxPTR "_%d", (uintptr_t)pools, slot);
	struct rte_mempool *pool = rte_mempool_create_empty(
		name, pools->sizes.n_buffers, sizeof(struct rte_mbuf) + layout.mbuf_data_room_size,
		RTE_MEMPOOL_CACHE_MAX_SIZE, sizeof(layout), node,
		rte_eal_has_hugepages() ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (!pool)
		return NULL;
	int result = rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), NULL);
	if (result == 0) {
		rte_pktmbuf_pool_init(pool, &layout);
		result = rte_mempool_populate_default(pool);
	}
	if (result < 0) {
		rte_mempool_free(pool);
		rte_errno = -result;
		return NULL;
	}
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	if (!rte_eal_has_hugepages())
		rte_mempool_obj_iter(pool, set_iova, NULL);
	return pool;
}

struct rte_mempool *pools_get(struct pools *pools, int node, struct error *error)
{
	int slot = pools->single || node < 0 || node >= RTE_MAX_NUMA_NODES ? 0 : node;
	struct rte_mempool **pool = &pools->by_node[slot];

	if (!*pool)
		*pool = create(pools, slot, node);
	if (!*pool) /* a far node's memory is slower, but forwards */
		*pool = create(pools, slot, SOCKET_ID_ANY);
	if (!*pool)
		error_set(error, ERROR_EXHAUSTED,
			  "no room for %zu MB of packet buffers (%s); reserve more hugepages",
			  pools_memory(pools->sizes) >> 20, rte_strerror(rte_errno));
	return *pool;
}

void pools_destroy(struct pools *pools)
{
	for (int slot = 0; slot < RTE_MAX_NUMA_NODES; slot++) {
		rte_mempool_free(pools->by_node[slot]);
		pools->by_node[slot] = NULL;
	}
}
