/* What is asked of devices that the tests cannot have. */
#include "port/pools.h"
#include "port/port_setup.h"
#include "support/testing.h"

/* An 82599, as DPDK 22.11's ixgbe_dev_info_get describes it. */
static const struct rte_eth_dev_info ixgbe = {
	.driver_name = "net_ixgbe",
	.max_rx_queues = 128,
	.max_tx_queues = 64,
	.reta_size = 128,
	.hash_key_size = 40,
	.flow_type_rss_offloads =
		RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_TCP | RTE_ETH_RSS_NONFRAG_IPV4_UDP |
		RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_NONFRAG_IPV6_UDP |
		RTE_ETH_RSS_IPV6_EX | RTE_ETH_RSS_IPV6_TCP_EX | RTE_ETH_RSS_IPV6_UDP_EX,
	.rx_offload_capa = RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_KEEP_CRC |
			   RTE_ETH_RX_OFFLOAD_VLAN_FILTER | RTE_ETH_RX_OFFLOAD_VLAN_STRIP |
			   RTE_ETH_RX_OFFLOAD_VLAN_EXTEND | RTE_ETH_RX_OFFLOAD_SCATTER |
			   RTE_ETH_RX_OFFLOAD_RSS_HASH | RTE_ETH_RX_OFFLOAD_TCP_LRO |
			   RTE_ETH_RX_OFFLOAD_MACSEC_STRIP | RTE_ETH_RX_OFFLOAD_SECURITY,
	.tx_offload_capa = RTE_ETH_TX_OFFLOAD_VLAN_INSERT | RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
			   RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_CKSUM |
			   RTE_ETH_TX_OFFLOAD_SCTP_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_TSO |
			   RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MACSEC_INSERT |
			   RTE_ETH_TX_OFFLOAD_SECURITY,
	.default_rxconf = {.rx_thresh = {8, 8, 0}, .rx_free_thresh = 32},
	.default_txconf = {.tx_thresh = {32, 0, 0}, .tx_free_thresh = 32, .tx_rs_thresh = 32},
};

static struct port_wishes nic_wishes(unsigned n_workers)
{
	return (struct port_wishes){n_workers, 1500, .is_pci = true, .hash_ports = true,
				    .single_pool = true};
}

TEST(ixgbe_gets_what_its_vector_paths_need)
{
	struct port_wishes wishes = nic_wishes(4);
	struct port_setup setup = port_setup_choose(&ixgbe, &wishes);

	assert_int_equal(setup.n_rx_queues, 4);
	assert_int_equal(setup.n_tx_queues, 4);
	assert_int_equal(setup.conf.txmode.offloads | setup.tx.offloads, 0);
	assert_int_equal(setup.conf.rxmode.offloads | setup.rx.offloads,
			 RTE_ETH_RX_OFFLOAD_RSS_HASH);
	assert_int_equal(setup.tx.tx_rs_thresh, 32);
	assert_int_equal(setup.rx.rx_free_thresh, 32);
	assert_true(rte_is_power_of_2(setup.rx_ring_size));
	assert_true(setup.rx.rx_drop_en);
}

TEST(ixgbe_hashes_the_fields_that_it_can_even_for_one_queue)
{
	struct port_wishes wishes = nic_wishes(1);
	struct port_setup setup = port_setup_choose(&ixgbe, &wishes);

	assert_int_equal(setup.conf.rxmode.mq_mode, RTE_ETH_MQ_RX_RSS);
	assert_int_equal(setup.conf.rx_adv_conf.rss_conf.rss_hf, ixgbe.flow_type_rss_offloads);
	wishes.hash_ports = false;
	assert_int_equal(port_setup_choose(&ixgbe, &wishes).conf.rx_adv_conf.rss_conf.rss_hf,
			 RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_IPV6_EX);
}

TEST(ixgbe_gets_no_receive_queue_that_rss_cannot_reach)
{
	struct port_wishes wishes = nic_wishes(24);
	struct port_setup setup = port_setup_choose(&ixgbe, &wishes);

	assert_int_equal(setup.n_rx_queues, 16);
	assert_int_equal(setup.n_tx_queues, 24);
}

TEST(without_rss_a_nic_gets_one_receive_queue_and_a_virtual_device_all_it_has)
{
	struct rte_eth_dev_info plain = {
		.driver_name = "plain", .max_rx_queues = 3, .max_tx_queues = 2};
	struct port_wishes wishes = nic_wishes(4);
	struct port_setup setup = port_setup_choose(&plain, &wishes);

	assert_int_equal(setup.n_rx_queues, 1);
	assert_int_equal(setup.n_tx_queues, 2);
	assert_int_equal(setup.conf.rxmode.mq_mode, RTE_ETH_MQ_RX_NONE);
	wishes.is_pci = false;
	assert_int_equal(port_setup_choose(&plain, &wishes).n_rx_queues, 3);
}

TEST(fast_free_needs_a_single_pool)
{
	struct rte_eth_dev_info info = ixgbe;
	struct port_wishes wishes = nic_wishes(1);

	info.tx_offload_capa |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	assert_int_equal(port_setup_choose(&info, &wishes).conf.txmode.offloads,
			 RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE);
	wishes.single_pool = false;
	assert_int_equal(port_setup_choose(&info, &wishes).conf.txmode.offloads, 0);
}

/* ixgbe rounds a buffer down to kilobytes, and scatters if the MTU, 18 bytes and two tags exceed
 * it. */
TEST(no_mtu_makes_ixgbe_scatter_a_frame)
{
	for (uint16_t mtu = 68; mtu <= 9000; mtu++) {
		struct pools pools = {.sizes.largest_mtu = mtu};
		assert_in_range(pools_mtu(&pools), port_setup_device_mtu(mtu), UINT16_MAX);
		assert_int_equal((pools_mtu(&pools) + 18 + 2 * 4) % 1024, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ixgbe_gets_what_its_vector_paths_need),
		cmocka_unit_test(ixgbe_hashes_the_fields_that_it_can_even_for_one_queue),
		cmocka_unit_test(ixgbe_gets_no_receive_queue_that_rss_cannot_reach),
		cmocka_unit_test(
			without_rss_a_nic_gets_one_receive_queue_and_a_virtual_device_all_it_has),
		cmocka_unit_test(fast_free_needs_a_single_pool),
		cmocka_unit_test(no_mtu_makes_ixgbe_scatter_a_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
