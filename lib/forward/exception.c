#include "forward/exception.h"

#include <rte_cycles.h>

#include "forward/classify.h"
#include "forward/flow.h"
#include "forward/screen.h"
#include "forward/stages/emit.h"
#include "forward/switching.h"

/* Does for an odd packet what the stages could not. It may turn out to be fine. */
static struct verdict examine(struct worker *worker, const struct rx_queue *queue,
			      struct screener screener, size_t position, inlet *arrival)
{
	struct burst *burst = &worker->burst;
	struct rte_mbuf *packet = burst->packets[position];
	enum drop_reason refusal = burst->refusals[position];

	if (refusal) {
		burst->refusals[position] = DROP_NONE;
		return screen_verdict(refusal);
	}
	struct verdict verdict = screen_admit(screener, packet, &queue->mac, arrival);
	if (switching_accepts(worker->plane, verdict, *arrival)) {
		struct switching switching;
		verdict = switching_admit(&switching, screener, packet, arrival);
		/* Its route has come since the stage looked. */
		if (!verdict.drop && !switching.is_routed)
			return verdict_of_action(ACTION_UNRESOLVED);
		burst->frame_sizes[position] = packet->data_len;
	}
	if (verdict.drop != DROP_NONE)
		return verdict;
	struct ip_addr destination = packet_destination(packet);
	burst->hops[position] =
		fib_lookup(plane_fib(worker->plane, inlet_vrf(*arrival)), &destination);
	burst->frames[position] = rte_pktmbuf_mtod(packet, uint8_t *);
	return verdict;
}

static struct verdict route_one(struct worker *worker, struct screener screener, size_t position)
{
	const struct plane *plane = worker->plane;
	struct burst *burst = &worker->burst;
	struct rte_mbuf *packet = burst->packets[position];
	hop_id hop = burst->hops[position];
	struct way way = verdict_find_way(plane, packet, hop);
	const struct adjacency *adjacency = way.adjacency;
	struct verdict verdict = verdict_route(packet, adjacency, way.labels.count);

	if (verdict.drop == DROP_NONE)
		verdict = screen_verdict(screen_output_of(screener, packet, adjacency->interface));
	if (verdict.drop != DROP_NONE)
		return verdict;
	if (nhop_adjacency(plane->nhops, hop)->action == ACTION_MULTIPATH)
		worker_expect_groups(worker);
	burst->hashes[position] = flow_hash(plane, packet);
	burst->taken[position] = way.hop;
	packet_decrement_ttl(packet);
	if (way.labels.count) {
		packet_label_ip(packet, &way.labels);
		burst->frames[position] = rte_pktmbuf_mtod(packet, uint8_t *);
		burst->frame_sizes[position] = packet->data_len;
		burst->has_new_types = true;
	}
	worker_note_use(worker, adjacency);
	emit(burst, position, adjacency, true);
	burst_resize_buffer(burst, position);
	return verdict;
}

/* To the control thread a packet is of its interface's VRF, though a label may lead to another. */
static inlet enter_vrf(const struct plane *plane, struct rte_mbuf *packet, uint16_t vrf)
{
	*packet_arrival(packet) = load_whole(&plane->vrf_entrances[vrf]);
	return inlet_of(*packet_arrival(packet) % INTERFACE_LIMIT, vrf, 0);
}

/* Returns why the control thread does not get the packet, if it does not. */
static enum drop_reason hand_over(struct worker *worker, struct rte_mbuf *packet, inlet arrival,
				  struct verdict verdict, uint64_t now)
{
	struct classification class = classify(worker->plane, packet, arrival, verdict);
	if (!policer_admit(&worker->policer, class.verdict.exception, class.sender, now))
		return class.verdict.drop;
	if (rte_ring_sp_enqueue(worker->exceptions[class.verdict.exception], packet) != 0)
		return DROP_CONTROL_QUEUE_FULL;
	counter_add(&worker->counters.to_control, 1);
	return DROP_NONE;
}

static inline void note_arrival(const struct worker *worker, const struct rx_queue *queue,
				struct rte_mbuf *packet, inlet arrival)
{
	packet->port = queue->port; /* not every driver sets it */
	*packet_arrival(packet) =
		load_whole(&worker->plane->inlets[inlet_interface(arrival)].serial);
}

void exception_dispose(struct worker *worker, const struct rx_queue *queue, struct rte_mbuf *packet,
		       inlet arrival, struct verdict verdict)
{
	note_arrival(worker, queue, packet, arrival);
	if (verdict.exception)
		verdict.drop = hand_over(worker, packet, arrival, verdict, rte_rdtsc());
	if (verdict.drop)
		worker_drop(worker, &packet, 1, verdict.drop, AT_ARRIVAL);
}

void exceptions_handle(struct worker *worker, const struct rx_queue *queue,
		       const struct screens *screens, const struct selection *selected)
{
	struct screener screener = {worker->plane, screens, worker->index, NULL};
	struct rte_mbuf *dropped[BURST];
	unsigned n_dropped = 0;
	uint64_t now = rte_rdtsc();

	for (size_t i = 0; i < selected->count; i++) {
		size_t position = selected->positions[i];
		struct rte_mbuf *packet = worker->burst.packets[position];
		struct verdict verdict = {0};
		inlet arrival = worker->burst.vlans ? worker->burst.inlets[position] : queue->inlet;
		uint16_t vrf = inlet_vrf(arrival);
		burst_resize_buffer(&worker->burst, position);
		if (worker->burst.sizes[position] == SIZE_ODD)
			verdict = examine(worker, queue, screener, position, &arrival);
		if (verdict.drop == DROP_NONE)
			verdict = route_one(worker, screener, position);
		if (!verdict.drop)
			continue;
		note_arrival(worker, queue, packet, arrival);
		if (verdict.exception && inlet_vrf(arrival) != vrf)
			arrival = enter_vrf(worker->plane, packet, inlet_vrf(arrival));
		if (verdict.exception)
			verdict.drop = hand_over(worker, packet, arrival, verdict, now);
		if (verdict.drop) {
			counter_add(&worker->counters.dropped[verdict.drop], 1);
			snoop_drops(&worker->plane->snoops, worker->index, &packet, 1, verdict.drop,
				    AT_ARRIVAL);
			dropped[n_dropped++] = packet;
		}
	}
	rte_pktmbuf_free_bulk(dropped, n_dropped);
}
