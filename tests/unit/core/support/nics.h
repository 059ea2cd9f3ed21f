/* Cards that the tests cannot have, as their drivers describe them in DPDK 22.11. */
#pragma once

#include <rte_ethdev.h>

extern const struct rte_eth_dev_info nic_82599, nic_x540, nic_x710, nic_e810, nic_connectx5,
	nic_virtio, nic_virtio_with_rss;
