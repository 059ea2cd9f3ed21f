#include "port/port.h"

#include <stdlib.h>

#include <rte_dev.h>
#include <rte_errno.h>

#include "base/log.h"
#include "port/dpdk_log.h"
#include "port/eal.h"
#include "port/hotplug.h"
#include "port/pci.h"
#include "port/port_link.h"
#include "port/port_rss.h"
#include "port/steering.h"

unsigned port_buffers_needed(unsigned n_workers)
{
	unsigned n_rings = 1 + (n_workers > 1 ? n_workers : 0);

	return n_workers * (PORT_RX_RING_SIZE + PORT_TX_RING_SIZE) + n_rings * PORT_INBOX_SIZE +
	       PORT_URGENT_SIZE + PORT_CONTROL_RING_SIZE;
}

static bool succeeded(int result, const char *step, struct error *error)
{
	return result >= 0 ||
	       error_fail(error, ERROR_SYSTEM, "it failed to %s: %s", step, rte_strerror(-result));
}

static bool probe(struct port *port, struct rte_eth_dev_info *info, struct error *error)
{
	bool existed[RTE_MAX_ETHPORTS];

	if (pci_is_address(port->device) &&
	    !(pci_check(port->device, error) && eal_check_hugepages(error)))
		return false;
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
		existed[id] = rte_eth_dev_is_valid_port(id);
	if (rte_dev_probe(port->device) < 0)
		return error_fail(error, ERROR_SYSTEM,
				  "no DPDK driver took it; check its name and arguments, that the "
				  "driver is installed, and that hopd may open it");
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (!existed[id] && rte_eth_dev_is_valid_port(id)) {
			port->id = id;
			return succeeded(rte_eth_dev_info_get(id, info), "describe itself", error);
		}
	return error_invalid(error, "it is not an Ethernet device");
}

static bool check_mtu(uint16_t mtu, const struct pools *pools, struct error *error)
{
	return mtu <= pools_mtu(pools) ||
	       error_fail(error, ERROR_CONFLICT,
			  "the packet buffers hold an MTU of at most %u; put the larger one in the "
			  "config file and restart hopd",
			  pools_mtu(pools));
}

static bool make_rings(const struct port *port, struct rte_ring **rings, unsigned count,
		       unsigned size, const char *kind, struct error *error)
{
	for (unsigned i = 0; i < count; i++) {
		char name[RTE_RING_NAMESIZE];
		snprintf(name, sizeof(name), "%s_%u_%u", kind, port->id, i);
		rings[i] = rte_ring_create(name, size, SOCKET_ID_ANY, RING_F_SC_DEQ);
		if (!rings[i])
			return error_no_memory(error);
	}
	return true;
}

/* Returns how many frames were in them. */
static unsigned free_rings(struct rte_ring **rings, unsigned count)
{
	unsigned n_frames = 0;
	void *frame;

	for (unsigned i = 0; i < count && rings[i]; i++) {
		for (; rte_ring_dequeue(rings[i], &frame) == 0; n_frames++)
			rte_pktmbuf_free(frame);
		rte_ring_free(rings[i]);
	}
	return n_frames;
}

static bool configure(struct port *port, const struct port_setup *setup, const struct mac_addr *mac,
		      struct error *error)
{
	uint16_t id = port->id, rx_size = setup->rx_ring_size, tx_size = setup->tx_ring_size;
	int result = rte_eth_dev_configure(id, setup->n_rx_queues + setup->has_control_queue,
					   setup->n_tx_queues, &setup->conf);

	if (!succeeded(result, "take its settings", error))
		return false;
	port->mtu = setup->conf.rxmode.mtu;
	if (setup->sets_mtu_apart &&
	    !succeeded(rte_eth_dev_set_mtu(id, port->mtu), "take that MTU", error))
		return false;
	/* Not sooner: configuring may reset a virtio device, and its address with it. */
	rte_eth_macaddr_get(id, (struct rte_ether_addr *)&port->mac);
	port_set_mac(port, mac);
	port->n_buckets = setup->n_buckets;
	port->has_interrupts = setup->conf.intr_conf.rxq;
	port->n_rx_queues = setup->n_rx_queues;
	port->n_tx_queues = setup->n_tx_queues;
	port->has_control_queue = setup->has_control_queue;
	result = rte_eth_dev_adjust_nb_rx_tx_desc(id, &rx_size, &tx_size);
	for (uint16_t queue = 0; result >= 0 && queue < port->n_rx_queues; queue++)
		result = rte_eth_rx_queue_setup(id, queue, rx_size, port->pool->socket_id,
						&setup->rx, port->pool);
	if (result >= 0 && port->has_control_queue)
		result = rte_eth_rx_queue_setup(id, port->n_rx_queues, PORT_CONTROL_RING_SIZE,
						port->pool->socket_id, &setup->rx, port->pool);
	for (uint16_t queue = 0; result >= 0 && queue < port->n_tx_queues; queue++)
		result = rte_eth_tx_queue_setup(id, queue, tx_size, port->pool->socket_id,
						&setup->tx);
	return succeeded(result, "set up its queues", error);
}

/*
 * net_tap gives its MAC to Linux's end too. The two would then make the same IPv6 link-local
 * address, and a bridge would keep the router's frames. Linux may have made its address already, so
 * the router gives way, unless the MAC was asked for. With "remote" the tap stands in for a NIC.
 */
static void separate_tap_ends(struct port *port)
{
	struct mac_addr other = port->own_mac;

	port->mac_is_far_ends =
		strcmp(port->driver, "net_tap") == 0 && !strstr(port->device, ",remote=");
	if (!port->mac_is_far_ends)
		return;
	other.bytes[0] = (other.bytes[0] | RTE_ETHER_LOCAL_ADMIN_ADDR) ^ 0x80;
	if (strstr(port->device, ",mac="))
		rte_eth_dev_default_mac_addr_set(port->id, (struct rte_ether_addr *)&other);
	else
		port->own_mac = other;
}

/* Only trying tells whether a device, and the way that it is bound, can do all that is wished. */
static bool configure_and_start(struct port *port, struct port_setup setup,
				const struct mac_addr *mac, struct error *error)
{
	struct rte_eth_rss_conf *rss = &setup.conf.rx_adv_conf.rss_conf;

	while (!configure(port, &setup, mac, error) ||
	       !succeeded(rte_eth_dev_start(port->id), "start", error)) {
		if (setup.conf.intr_conf.rxq)
			setup.conf.intr_conf.rxq = false;
		else if (rss->rss_key && port->is_pci)
			*rss = (struct rte_eth_rss_conf){.rss_hf = rss->rss_hf};
		else if (setup.has_control_queue)
			setup.has_control_queue = false;
		else
			return false;
	}
	return true;
}

static bool start(struct port *port, const struct mac_addr *mac, const struct port_tuning *tuning,
		  const struct port_wishes *wishes, struct pools *pools, struct error *error)
{
	struct rte_eth_dev_info info;

	if (!probe(port, &info, error))
		return false;
	hotplug_watch(port->id, wishes->is_pci);
	port->is_pci = wishes->is_pci;
	port->speed = tuning->speed;
	port->speed_flags = info.speed_capa;
	port->key_size = info.hash_key_size;
	port->handle = info.device;
	port->driver = info.driver_name;
	port->node = wishes->is_pci ? pci_node(port->device) : SOCKET_ID_ANY;
	port->kernel_backed = !wishes->is_pci && info.if_index != 0;
	struct port_setup setup = port_setup_choose(&info, wishes);
	if (!setup.n_tx_queues)
		return error_invalid(error, "it has no transmit queue");
	if (!check_mtu(setup.conf.rxmode.mtu, pools, error))
		return false;
	port->counts_tags = setup.counts_tags;
	port->pool = pools_get(pools, port->node, error);
	if (!port->pool || !port_check_speed(port, tuning->speed, &setup.conf.link_speeds, error) ||
	    !make_rings(port, port->inboxes, setup.n_tx_queues, PORT_INBOX_SIZE, "inbox", error) ||
	    !make_rings(port, &port->urgent, 1, PORT_URGENT_SIZE, "urgent", error) ||
	    !make_rings(port, port->shares, wishes->n_workers > 1 ? wishes->n_workers : 0,
			PORT_INBOX_SIZE, "share", error))
		return false;
	rte_eth_macaddr_get(port->id, (struct rte_ether_addr *)&port->own_mac);
	separate_tap_ends(port);
	if (!configure_and_start(port, setup, mac, error))
		return false;
	/* Neighbor discovery is multicast. af_packet and af_xdp can only let everything in. */
	if (rte_eth_allmulticast_enable(port->id) != 0)
		port_stop_filtering(port);
	/* Until then RSS has been filling the control queue too, and if it fails, goes on to. */
	port->uses_control_queue = !port_set_buckets(port, tuning) && port->has_control_queue;
	return port_set_pause(port, tuning->pause, error);
}

struct port *port_open(const char *device, const struct mac_addr *mac,
		       const struct port_tuning *tuning, struct port_wishes wishes,
		       struct pools *pools, struct error *error)
{
	struct port *port = calloc(1, sizeof(*port));

	if (!port || !(port->device = strdup(device))) {
		free(port);
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	wishes.is_pci = pci_is_address(device);
	wishes.single_pool = pools->single;
	dpdk_log_begin_attempt();
	bool started = start(port, mac, tuning, &wishes, pools, error);
	dpdk_log_end_attempt(started ? NULL : error);
	if (started)
		return port;
	pci_explain_failure(port->driver, error);
	port_close(port);
	return NULL;
}

unsigned port_close(struct port *port)
{
	dpdk_log_begin_attempt();
	if (port->handle) {
		steering_expire(port, UINT64_MAX);
		rte_eth_dev_stop(port->id);
		rte_eth_dev_close(port->id);
		rte_dev_remove(port->handle);
	}
	dpdk_log_end_attempt(NULL);
	unsigned n_unsent = free_rings(port->inboxes, RTE_MAX_LCORE) +
			    free_rings(port->shares, RTE_MAX_LCORE) + free_rings(&port->urgent, 1);
	keyset_clear(&port->steering_rules);
	keyset_clear(&port->extra_macs);
	free(port->device);
	free(port);
	return n_unsent;
}

bool port_set_mtu(struct port *port, uint16_t mtu, const struct pools *pools, struct error *error)
{
	if (mtu == port->mtu)
		return true;
	if (!check_mtu(mtu, pools, error))
		return false;
	dpdk_log_begin_attempt();
	int result = rte_eth_dev_set_mtu(port->id, mtu);
	bool done = result == -EBUSY || succeeded(result, "take that MTU", error);
	dpdk_log_end_attempt(done ? NULL : error);
	if (result == 0)
		port->mtu = mtu;
	return done;
}

void port_set_mac(struct port *port, const struct mac_addr *mac)
{
	struct mac_addr wanted = mac_addr_is_unicast(mac) ? *mac : port->own_mac;

	if (mac_addr_equal(&wanted, &port->mac))
		return;
	port->mac = wanted;
	if (!port->mac_is_far_ends &&
	    rte_eth_dev_default_mac_addr_set(port->id, (struct rte_ether_addr *)&wanted) != 0)
		port_stop_filtering(port);
}

void port_stop_filtering(struct port *port)
{
	port->stays_promiscuous = true;
	rte_eth_promiscuous_enable(port->id);
}

void port_set_bridged(struct port *port, bool is_bridged)
{
	if (is_bridged == port->is_bridged)
		return;
	port->is_bridged = is_bridged;
	if (!is_bridged) {
		if (!port->stays_promiscuous)
			rte_eth_promiscuous_disable(port->id);
		return;
	}
	port->stays_promiscuous |= rte_eth_promiscuous_get(port->id) == 1;
	int result = rte_eth_promiscuous_enable(port->id);
	if (result != 0)
		log_warning("device %s cannot be made promiscuous (%s), so its bridge may not get "
			    "the frames for other stations",
			    port->device, rte_strerror(-result));
}
