/* A DPDK device, probed, configured and started. For the control thread; workers own the queues. */
#pragma once

#include <rte_ring.h>

#include "base/addr.h"
#include "base/keyset.h"
#include "port/pools.h"
#include "port/port_setup.h"

enum { PORT_INBOX_SIZE = 1024, PORT_URGENT_SIZE = 1024 };

struct port {
	uint16_t id; /* DPDK's */
	char *device;
	const char *driver;
	int node;
	bool is_pci;
	bool kernel_backed; /* frames come through Linux, which queues many while a worker naps */
	bool has_interrupts, has_distributed, is_shut_down;
	bool is_bridged, stays_promiscuous; /* the latter even without a bridge */
	enum pause pause;
	bool is_pause_set;
	uint32_t speed, speed_flags; /* as it was started, and what it offers */
	uint16_t n_buckets, key_size;
	struct mac_addr own_mac, mac;
	bool mac_is_far_ends;	  /* the device's, which filters nothing and is not told `mac` */
	uint16_t mtu;		  /* as the device is set */
	bool counts_tags;	  /* against that MTU */
	struct keyset extra_macs; /* see extra_macs.h */
	uint16_t n_rx_queues, n_tx_queues;
	/* See steering.h. The queue is not among `n_rx_queues`, and is polled once it is used. */
	bool has_control_queue, uses_control_queue, has_link_rules;
	struct keyset steering_rules;
	unsigned n_steered;    /* of those rules, the ones that the device has taken */
	unsigned first_worker; /* it has queue 0, the next worker queue 1, and so on around */
	struct rte_mempool *pool;
	struct rte_device *handle;
	/* For each TX queue, frames from the threads that do not own it. */
	struct rte_ring *inboxes[RTE_MAX_LCORE];
	struct rte_ring
		*urgent; /* for queue 0: control traffic, which a full queue must not drop */
	/* For each worker, if there are several, its share of what software distribution deals out.
	 */
	struct rte_ring *shares[RTE_MAX_LCORE];
};

/* The most buffers that a port can tie up. */
unsigned port_buffers_needed(unsigned n_workers);

/* A zero `mac` means the device's own. The error does not name the device. */
struct port *port_open(const char *device, const struct mac_addr *mac,
		       const struct port_tuning *tuning, struct port_wishes wishes,
		       struct pools *pools, struct error *error);

/* No worker may use it any more. Returns how many frames were still waiting in its rings. */
unsigned port_close(struct port *port);

/* What to set the device to, for an interface with these MTUs. */
static inline uint16_t port_mtu_for(const struct port *port, uint16_t mtu, uint16_t tagged_mtu)
{
	return port_setup_device_mtu(port->counts_tags ? RTE_MAX(mtu, tagged_mtu) : mtu);
}

/* i40e and ice take an MTU only as they start. They keep `mtu`, and must be opened again. */
bool port_set_mtu(struct port *port, uint16_t mtu, const struct pools *pools, struct error *error);

void port_set_mac(struct port *port, const struct mac_addr *mac);

/* For a device that cannot filter as it should. Workers check the destination anyway. */
void port_stop_filtering(struct port *port);

/* A bridge needs the frames for every MAC. */
void port_set_bridged(struct port *port, bool is_bridged);
