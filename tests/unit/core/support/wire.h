/*
 * The devices "wire0" to "wire3": DPDK ring ports whose far ends the test holds. The linker sends
 * the router's calls of rte_dev_probe here, so it opens them like any other device. Like
 * i40e and ice, they take an MTU only as they start.
 */
#pragma once

#include <rte_mbuf.h>

#include "frame.h"

enum { WIRES = 4, WIRE_QUEUES = 4, WIRE_RING_SIZE = 2048 };

/* Once DPDK has started, and before it stops. */
void wires_create(void);
void wires_destroy(void);

/* For the devices that are opened from now on. */
void wires_limit_tx_queues(unsigned count);

bool wire_is_open(unsigned link);
void wire_set_link(unsigned link, bool is_up);

/* An absent device reports that it has been removed, and cannot be opened. */
void wire_set_present(unsigned link, bool is_present);

struct rte_mbuf *packet_of(const struct frame *frame, struct rte_mempool *pool);

/* Into the receive queue that the frame names. */
void wire_put(const struct frame *frame, struct rte_mempool *pool);

/* The next frame that the router has sent on any wire. */
bool wire_take(struct frame *frame);

/* Frees the frames that wait to be received, and returns how many there were. */
unsigned wires_discard_input(void);
