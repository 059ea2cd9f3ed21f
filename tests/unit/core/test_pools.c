/* The size and the spacing of packet buffers. */
#include "support/rig.h"

static void expect_room(struct rte_mempool *pool, unsigned mtu)
{
	unsigned room = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;

	/* ixgbe uses whole kilobytes, i40e and ice units of 128 bytes; with less they scatter. */
	assert_true(mtu + 18 + 2 * 4 <= room / 1024 * 1024);
	/* virtio refuses the queue: its header has 12 bytes, and it counts one tag and no CRC. */
	assert_true(mtu + 14 + 4 + 12 <= room);
}

TEST(at_any_mtu_a_frame_fits_one_buffer_and_the_stride_is_no_power_of_two)
{
	struct error error;
	unsigned checked = 0;

	for (unsigned mtu = MIN_MTU; mtu <= MAX_MTU; mtu++) {
		struct pools pools = {.sizes = {POOL_CACHED_BUFFERS, mtu}};
		assert_true(pools_mtu(&pools) >= port_setup_device_mtu(mtu));
		if (pools_mtu(&pools) == checked)
			continue;
		checked = pools_mtu(&pools);
		struct rte_mempool *pool = pools_get(&pools, SOCKET_ID_ANY, &error);
		expect(pool, "%s", error.text);
		expect_room(pool, checked);
		size_t stride = pool->header_size + pool->elt_size + pool->trailer_size;
		assert_false(rte_is_power_of_2(stride));
		size_t taken = 0;
		const struct rte_mempool_memhdr *chunk;
		STAILQ_FOREACH(chunk, &pool->mem_list, next)
		taken += chunk->len;
		assert_in_range(taken, stride * pool->size, pools_memory(pools.sizes));
		pools_destroy(&pools);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(at_any_mtu_a_frame_fits_one_buffer_and_the_stride_is_no_power_of_two),
	};

	return rig_run_tests(tests);
}
