#include "nics.h"

#define RX(name) RTE_ETH_RX_OFFLOAD_##name
#define TX(name) RTE_ETH_TX_OFFLOAD_##name
#define RSS(name) RTE_ETH_RSS_##name

#define TX_USUAL (TX(VLAN_INSERT) | TX(UDP_CKSUM) | TX(TCP_CKSUM) | TX(TCP_TSO) | TX(MULTI_SEGS))
#define TX_TUNNELS (TX(VXLAN_TNL_TSO) | TX(GRE_TNL_TSO) | TX(GENEVE_TNL_TSO))
#define RX_USUAL                                                                                   \
	(RX(CHECKSUM) | RX(KEEP_CRC) | RX(VLAN_FILTER) | RX(VLAN_STRIP) | RX(SCATTER) |            \
	 RX(RSS_HASH))

/* The nine types of Microsoft's specification. */
#define RSS_CLASSIC                                                                                \
	(RSS(IPV4) | RSS(NONFRAG_IPV4_TCP) | RSS(NONFRAG_IPV4_UDP) | RSS(IPV6) |                   \
	 RSS(NONFRAG_IPV6_TCP) | RSS(NONFRAG_IPV6_UDP) | RSS(IPV6_EX) | RSS(IPV6_TCP_EX) |         \
	 RSS(IPV6_UDP_EX))
#define RSS_BY_PACKET_TYPE                                                                         \
	(RSS(FRAG_IPV4) | RSS(NONFRAG_IPV4_TCP) | RSS(NONFRAG_IPV4_UDP) | RSS(NONFRAG_IPV4_SCTP) | \
	 RSS(NONFRAG_IPV4_OTHER) | RSS(FRAG_IPV6) | RSS(NONFRAG_IPV6_TCP) |                        \
	 RSS(NONFRAG_IPV6_UDP) | RSS(NONFRAG_IPV6_SCTP) | RSS(NONFRAG_IPV6_OTHER) |                \
	 RSS(L2_PAYLOAD))

#define INTEL(fewest_descriptors, alignment)                                                       \
	.min_rx_bufsize = 1024, .default_rxconf = {.rx_thresh = {8, 8, 0}, .rx_free_thresh = 32},  \
	.default_txconf = {.tx_thresh = {32, 0, 0}, .tx_free_thresh = 32, .tx_rs_thresh = 32},     \
	.rx_desc_lim = {.nb_max = 4096, .nb_min = (fewest_descriptors), .nb_align = (alignment)},  \
	.tx_desc_lim = {.nb_max = 4096, .nb_min = (fewest_descriptors), .nb_align = (alignment)}

#define IXGBE                                                                                      \
	INTEL(32, 8), .driver_name = "net_ixgbe", .max_rx_queues = 128, .max_tx_queues = 64,       \
		      .max_mtu = 15872 - 18, .reta_size = 128, .hash_key_size = 40,                \
		      .flow_type_rss_offloads = RSS_CLASSIC,                                       \
		      .rx_offload_capa = RX_USUAL | RX(VLAN_EXTEND) | RX(TCP_LRO) |                \
					 RX(MACSEC_STRIP) | RX(SECURITY),                          \
		      .tx_offload_capa = TX_USUAL | TX(IPV4_CKSUM) | TX(SCTP_CKSUM) |              \
					 TX(MACSEC_INSERT) | TX(SECURITY)

const struct rte_eth_dev_info nic_82599 = {
	IXGBE,
	.speed_capa = RTE_ETH_LINK_SPEED_1G | RTE_ETH_LINK_SPEED_10G,
};

const struct rte_eth_dev_info nic_x540 = {
	IXGBE,
	.speed_capa = RTE_ETH_LINK_SPEED_100M | RTE_ETH_LINK_SPEED_1G | RTE_ETH_LINK_SPEED_10G,
};

const struct rte_eth_dev_info nic_x710 = {
	INTEL(64, 32),
	.driver_name = "net_i40e",
	.max_rx_queues = 192, /* all but 64 are VMDq's */
	.max_tx_queues = 192,
	.max_mtu = 9728 - 26,
	.reta_size = 512,
	.hash_key_size = 52,
	.flow_type_rss_offloads = RSS_BY_PACKET_TYPE,
	.rx_offload_capa = RX_USUAL | RX(QINQ_STRIP) | RX(OUTER_IPV4_CKSUM) | RX(VLAN_EXTEND),
	.tx_offload_capa = TX_USUAL | TX_TUNNELS | TX(IPIP_TNL_TSO) | TX(IPV4_CKSUM) |
			   TX(SCTP_CKSUM) | TX(QINQ_INSERT) | TX(OUTER_IPV4_CKSUM) |
			   TX(OUTER_UDP_CKSUM) | TX(MBUF_FAST_FREE),
};

const struct rte_eth_dev_info nic_e810 = {
	INTEL(64, 32),
	.driver_name = "net_ice",
	.max_rx_queues = 256,
	.max_tx_queues = 256,
	.max_mtu = 9728 - 26,
	.reta_size = 512,
	.hash_key_size = 52,
	.flow_type_rss_offloads = RSS_BY_PACKET_TYPE | RSS(IPV4) | RSS(IPV6),
	.rx_offload_capa = RX_USUAL | RX(QINQ_STRIP) | RX(OUTER_IPV4_CKSUM) | RX(VLAN_EXTEND) |
			   RX(TIMESTAMP) | RX(BUFFER_SPLIT),
	.tx_offload_capa = TX_USUAL | TX(IPV4_CKSUM) | TX(SCTP_CKSUM) | TX(QINQ_INSERT) |
			   TX(OUTER_IPV4_CKSUM) | TX(OUTER_UDP_CKSUM) | TX(MBUF_FAST_FREE),
};

/* Its firmware gives the number of queues. The limits of rings and MTU are ethdev's defaults. */
const struct rte_eth_dev_info nic_connectx5 = {
	.driver_name = "mlx5_pci",
	.max_rx_queues = 1024,
	.max_tx_queues = 1024,
	.max_mtu = UINT16_MAX,
	.reta_size = 512,
	.hash_key_size = 40,
	.flow_type_rss_offloads = RSS(IP) | RSS(UDP) | RSS(TCP) | RSS(ESP) | RSS(L3_SRC_ONLY) |
				  RSS(L3_DST_ONLY) | RSS(L4_SRC_ONLY) | RSS(L4_DST_ONLY),
	.rx_offload_capa = RX_USUAL | RX(TIMESTAMP) | RX(BUFFER_SPLIT) | RX(TCP_LRO),
	.tx_offload_capa =
		TX_USUAL | TX_TUNNELS | TX(IPV4_CKSUM) | TX(OUTER_IPV4_CKSUM) | TX(MBUF_FAST_FREE),
	.rx_desc_lim = {.nb_max = UINT16_MAX, .nb_align = 1},
	.tx_desc_lim = {.nb_max = UINT16_MAX, .nb_align = 1},
};

/* With split rings and eight pairs of queues. */
#define VIRTIO                                                                                     \
	.driver_name = "net_virtio", .max_rx_queues = 8, .max_tx_queues = 8, .max_mtu = 9728 - 30, \
	.rx_offload_capa = RX(VLAN_STRIP) | RX(VLAN_FILTER) | RX(SCATTER) | RX(TCP_CKSUM) |        \
			   RX(UDP_CKSUM) | RX(TCP_LRO),                                            \
	.tx_offload_capa = TX_USUAL,                                                               \
	.rx_desc_lim = {.nb_max = 32768, .nb_min = 32, .nb_align = 1},                             \
	.tx_desc_lim = {.nb_max = 32768, .nb_min = 32, .nb_align = 1}

const struct rte_eth_dev_info nic_virtio = {VIRTIO};

const struct rte_eth_dev_info nic_virtio_with_rss = {
	VIRTIO,
	.reta_size = 128,
	.hash_key_size = 40,
	.flow_type_rss_offloads = RSS_CLASSIC,
};
