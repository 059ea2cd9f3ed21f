/* Chooses a device's queues, rings and offloads from what it offers. Touches no device. */
#pragma once

#include <rte_ethdev.h>

enum { PORT_RING_SIZE = 1024 }; /* descriptors; ixgbe's vector path needs a power of two */

struct port_wishes {
	unsigned n_workers;
	uint16_t mtu;
	bool is_pci;
	bool hash_ports;  /* RSS covers TCP, UDP and SCTP ports too */
	bool single_pool; /* every buffer that it will send is from one pool */
};

struct port_setup {
	uint16_t n_rx_queues, n_tx_queues;
	struct rte_eth_conf conf;
	struct rte_eth_rxconf rx;
	struct rte_eth_txconf tx;
};

struct port_setup port_setup_choose(const struct rte_eth_dev_info *info,
				    const struct port_wishes *wishes);

/* A link with a small MTU still receives frames of the usual size, as in Linux. */
static inline uint16_t port_setup_device_mtu(uint16_t mtu)
{
	return RTE_MAX(mtu, RTE_ETHER_MTU);
}
