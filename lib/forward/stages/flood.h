/* Sends frames to all members of their bridges. Each gets a copy, and the last the frame itself. */
#pragma once

#include "forward/bridge/bridge.h"
#include "forward/snoop/snoop.h"
#include "forward/stages/tally.h"
#include "forward/stages/transmit.h"

enum { FLOOD_BATCH = 64 };

struct flood {
	struct worker *worker;
	const struct worker_plan *plan;
	size_t count;
	struct rte_mbuf *packets[FLOOD_BATCH];
	uint8_t ports[FLOOD_BATCH];
};

struct flooded_frame {
	struct rte_mbuf *packet; /* with its true size, and without its arrival's tags */
	const struct bridge *bridge;
	uint16_t arrival; /* the member that is left out */
	uint8_t priority;
	bool is_kept; /* by the caller, so that all get copies */
};

static inline void flood_begin(struct flood *flood, struct worker *worker,
			       const struct worker_plan *plan)
{
	flood->worker = worker;
	flood->plan = plan;
	flood->count = 0;
}

static __rte_noinline void flood_flush(struct flood *flood)
{
	const struct worker_plan *plan = flood->plan;
	struct rte_mbuf *leaving[FLOOD_BATCH];

	for (const struct tx_queue *queue = plan->tx; queue < plan->tx + plan->n_tx; queue++) {
		unsigned count = 0;
		for (size_t i = 0; i < flood->count; i++)
			if (flood->ports[i] == queue->port)
				leaving[count++] = flood->packets[i];
		if (count)
			send_packets(flood->worker, queue, leaving, count, false);
	}
	flood->count = 0;
}

/* Sharing one buffer would take atomic operations, and the members' tags differ. */
static inline struct rte_mbuf *flood_copy(struct worker *worker, const struct rte_mbuf *packet)
{
	struct rte_mbuf *copy = rte_pktmbuf_alloc(packet->pool);

	counter_add(&worker->counters.made, 1);
	if (!copy) {
		counter_add(&worker->counters.dropped[DROP_NO_BUFFER], 1);
		return NULL;
	}
	memcpy(rte_pktmbuf_mtod(copy, void *), rte_pktmbuf_mtod(packet, void *), packet->data_len);
	copy->pkt_len = copy->data_len = packet->data_len;
	return copy;
}

static inline void flood_member(struct flood *flood, const struct flooded_frame *frame,
				uint16_t index, member_way way, bool takes_original)
{
	struct worker *worker = flood->worker;
	const struct plane *plane = worker->plane;
	struct rte_mbuf *packet =
		takes_original ? frame->packet : flood_copy(worker, frame->packet);
	uint8_t port = member_way_outlet(way);

	if (!packet)
		return;
	if (!bridge_fits(way, packet)) {
		worker_drop(worker, &packet, 1, DROP_MEMBER_MTU, SNOOP_NO_PORT);
		return;
	}
	uint8_t *bytes = rte_pktmbuf_mtod(packet, uint8_t *);
	if (port >= RTE_MAX_ETHPORTS)
		port = plane_port_of_bucket(
			plane, plane_bucket(port, bridge_flow_hash(plane, frame->packet, bytes,
								   packet->data_len)));
	tally_add(&worker->tallies[TALLY_SENT][index], 0, (traffic_pair){1, packet->data_len});
	rte_pktmbuf_prepend(packet,
			    bridge_add_tags(bytes, &plane->bridge_members[index], frame->priority));
	flood->packets[flood->count] = packet;
	flood->ports[flood->count++] = port;
	if (flood->count == FLOOD_BATCH)
		flood_flush(flood);
}

/* False if no other member is up. Then the frame is still the caller's. */
static __rte_noinline bool flood_frame(struct flood *flood, const struct flooded_frame *frame)
{
	struct worker *worker = flood->worker;
	const struct plane *plane = worker->plane;
	const struct member_list *members = observe(&frame->bridge->members);
	member_way last_way = 0;
	uint16_t last = 0, n_members = 0;

	array_foreach(index, members) {
		member_way way = observe(&plane->bridge_members[*index].way);
		if (!way || *index == frame->arrival)
			continue;
		if (n_members++)
			flood_member(flood, frame, last, last_way, false);
		last = *index;
		last_way = way;
	}
	if (!n_members)
		return false;
	if (unlikely(load_whole(&plane->snoops.follows_fates)))
		snoop_note_step(&plane->snoops, worker->index, frame->packet, SNOOP_FLOODED,
				n_members);
	tally_add(
		&worker->tallies[TALLY_FLOODED][inlet_interface(load_whole(&frame->bridge->inlet))],
		0, (traffic_pair){1, frame->packet->data_len});
	flood_member(flood, frame, last, last_way, !frame->is_kept);
	return true;
}

/* For the routed frames whose neighbor is on a bridge that does not know where. */
static __rte_noinline void flood_routed(struct worker *worker, const struct worker_plan *plan)
{
	const struct burst *burst = &worker->burst;
	uint8_t positions[BURST + 8];
	size_t count = find_positions(positions, burst->ports, burst->count, FLOOD_OUTLET);
	struct flood flood;

	if (likely(count == 0))
		return;
	flood_begin(&flood, worker, plan);
	for (const uint8_t *position = positions; position < positions + count; position++) {
		uint16_t own = burst->exits[*position];
		struct flooded_frame frame = {burst->packets[*position],
					      plane_bridge_of(worker->plane, own), .arrival = own};
		if (!frame.bridge || !flood_frame(&flood, &frame))
			worker_drop(worker, &frame.packet, 1, DROP_INTERFACE_DOWN, SNOOP_NO_PORT);
	}
	flood_flush(&flood);
}
