/* A DPDK device, probed, configured and started. For the control thread; workers own the queues. */
#pragma once

#include <rte_ring.h>

#include "base/addr.h"
#include "port/pools.h"
#include "port/port_setup.h"

enum { PORT_INBOX_SIZE = 1024 };

struct port {
	uint16_t id; /* DPDK's */
	char *device;
	const char *driver;
	int node;
	bool kernel_backed; /* frames come through Linux, which queues many while a worker naps */
	struct mac_addr own_mac, mac;
	uint16_t mtu; /* as the device is set */
	uint16_t n_rx_queues, n_tx_queues;
	unsigned first_worker; /* it has queue 0, the next worker queue 1, and so on around */
	uint64_t received_before, sent_before; /* counted under this id for earlier ports */
	struct rte_mempool *pool;
	struct rte_device *handle;
	/* For each TX queue, frames from the threads that do not own it. */
	struct rte_ring *inboxes[];
};

/* The most buffers that a port can tie up. */
unsigned port_buffers_needed(unsigned n_workers);

/* A zero `mac` means the device's own. The error does not name the device. */
struct port *port_open(const char *device, const struct mac_addr *mac, struct port_wishes wishes,
		       struct pools *pools, struct error *error);

/* No worker may use it any more. Returns how many frames were still waiting in its inboxes. */
unsigned port_close(struct port *port);

bool port_set_mtu(struct port *port, uint16_t mtu, const struct pools *pools, struct error *error);
void port_set_mac(struct port *port, const struct mac_addr *mac);

bool port_link_is_up(const struct port *port);
