#include <rte_cycles.h>
#include <rte_ethdev.h>
#include <rte_mbuf_dyn.h>

#include "forward/bridge/bridge.h"
#include "forward/snoop/choose.h"
#include "forward/snoop/way.h"

_Static_assert((int)BURST <= (int)MATCHER_MOST_FRAMES, "a burst is matched at once");

/* A traced packet's number, above a bit for each trace that has chosen it. */
static uint64_t *mark_of(const struct snoops *snoops, const struct rte_mbuf *packet)
{
	return RTE_MBUF_DYNFIELD(packet, snoops->mark_offset, uint64_t *);
}

static uint64_t number_in(uint64_t mark)
{
	return mark >> MOST_SNOOPS;
}

static bool is_marked_for(uint64_t mark, unsigned slot)
{
	return mark >> slot & 1;
}

/* Adds `header` and the frame's start, without `n_hidden` bytes of tags. False if it is lost. */
static bool copy(struct snoop *snoop, const struct snoop_record *header,
		 const struct rte_mbuf *packet, size_t n_hidden)
{
	struct snoop_lane *lane = &snoop->lanes[header->thread];
	const uint8_t *frame = rte_pktmbuf_mtod(packet, const uint8_t *);
	size_t size = packet->data_len - n_hidden, n_copied = RTE_MIN(size, (size_t)snoop->snaplen);
	size_t n_before = RTE_MIN(n_copied, (size_t)MACS_SIZE);
	struct snoop_record *record = snoop_ring_add(&lane->ring, n_copied);

	if (!record) {
		counter_add(&lane->lost[header->port], 1);
		return false;
	}
	*record = *header;
	record->frame_size = size;
	record->n_copied = n_copied;
	memcpy(record->frame, frame + n_hidden, n_copied);
	if (n_hidden)
		memcpy(record->frame, frame, n_before);
	return true;
}

static bool wants_more(const struct snoop *snoop, unsigned thread)
{
	return snoop->lanes[thread].n_taken < load_whole(&snoop->limit);
}

/* A snoop on a bridge watches whole ports, which may carry other VLANs too. */
static bool misses_bridge(const struct snoop *snoop, uint8_t port, const struct rte_mbuf *packet)
{
	const struct bridge *bridge = load_whole(&snoop->bridge);

	if (likely(!bridge))
		return false;
	inlet word = load_whole(&snoop->inlets[port]);
	inlet_read_tags(snoop->plane->inlets, packet, &word);
	return plane_bridge_of(snoop->plane, inlet_interface(word)) != bridge;
}

/* Returns whether the snoop wants any of the frames. */
static bool capture(struct snoop *snoop, const struct snoop_record *common,
		    struct rte_mbuf *const *packets, const struct frame_list *frames,
		    bool is_on_interface)
{
	struct snoop_record header = *common;
	struct chosen chosen;

	snoop_choose(snoop, frames, is_on_interface, &chosen);
	for (size_t n = 0; n < chosen.count && wants_more(snoop, header.thread); n++) {
		size_t i = header.position = chosen.positions[n];
		if (!is_on_interface && misses_bridge(snoop, header.port, packets[i]))
			continue;
		size_t n_hidden =
			chosen.has_own_tags
				? snoop_own_tags_size(snoop, frames->starts[i], frames->sizes[i])
				: 0;
		snoop->lanes[header.thread].n_taken += copy(snoop, &header, packets[i], n_hidden);
	}
	return chosen.count;
}

/* A filter that has refused a whole burst by its flows need not see it again as it leaves. */
static void capture_arrivals(const struct worker *worker, struct snoop *snoop,
			     const struct snoop_record *header, const struct frame_list *frames)
{
	if (!capture(snoop, header, worker->burst.packets, frames, false) && snoop->matcher &&
	    snoop->matcher->sees_only_flows && !load_whole(&snoop->tags[0]))
		snoop->lanes[worker->index].refused_burst = worker->load.frames;
}

static void begin_traces(struct worker *worker, const struct rx_queue *queue, unsigned slot,
			 struct snoop *snoop, const struct snoop_record *common,
			 const struct frame_list *frames)
{
	struct snoop_record header = *common;
	struct chosen chosen;

	snoop_choose(snoop, frames, false, &chosen);
	header.detail = queue->queue;
	for (size_t n = 0; n < chosen.count && wants_more(snoop, header.thread); n++) {
		struct rte_mbuf *packet = worker->burst.packets[chosen.positions[n]];
		if (misses_bridge(snoop, header.port, packet))
			continue;
		uint64_t *mark = mark_of(&worker->plane->snoops, packet);
		uint64_t fresh = ((header.time * BURST + chosen.positions[n]) * snoop->n_lanes +
				  header.thread)
				 << MOST_SNOOPS;
		/* It may have a mark from a trace that ended while the buffer was last in use. */
		*mark = (number_in(*mark) == number_in(fresh) ? *mark : fresh) | 1u << slot;
		header.packet = number_in(fresh);
		header.way = snoop_find_way(worker, queue, packet, &header.interface);
		snoop->lanes[header.thread].n_taken += copy(snoop, &header, packet, 0);
	}
}

static void continue_traces(const struct snoops *snoops, unsigned slot, struct snoop *snoop,
			    const struct snoop_record *common, struct rte_mbuf *const *packets,
			    size_t count)
{
	struct snoop_record header = *common;

	for (size_t i = 0; i < count; i++) {
		uint64_t *mark = mark_of(snoops, packets[i]);
		if (!is_marked_for(*mark, slot))
			continue;
		header.packet = number_in(*mark);
		header.position = i;
		copy(snoop, &header, packets[i], 0);
		if (header.event >= SNOOP_SENT)
			*mark &= ~(UINT64_C(1) << slot);
	}
}

/* From 1 to twice the rate less one, so that no pattern in the traffic can hide. */
static uint32_t draw_countdown(struct snoop_lane *lane, uint32_t rate)
{
	lane->random += UINT64_C(0x9e3779b97f4a7c15);
	return 1 + ((uint64_t)hash_finish(hash_mix(0, lane->random)) * (2 * rate - 1) >> 32);
}

static void sample(struct worker *worker, const struct rx_queue *queue, struct snoop *snoop)
{
	struct snoop_lane *lane = &snoop->lanes[worker->index];
	struct sampler *sampler = &lane->samplers[queue->port];
	uint32_t rate = load_whole(&snoop->rate), n_left = worker->burst.count, arrival;

	if (unlikely(sampler->countdown == 0 || sampler->countdown >= 2 * rate))
		sampler->countdown = draw_countdown(lane, rate); /* at first, and for a new rate */
	while (sampler->countdown <= n_left) {
		n_left -= sampler->countdown;
		sampler->pool += sampler->countdown;
		sampler->countdown = draw_countdown(lane, rate);
		struct rte_mbuf *packet = worker->burst.packets[worker->burst.count - n_left - 1];
		struct snoop_record header = {
			.packet = sampler->pool,
			.interface = load_whole(&snoop->serials[queue->port]),
			.detail = rate,
			.port = queue->port,
			.thread = worker->index,
			.way = snoop_find_way(worker, queue, packet, &arrival)};
		if (copy(snoop, &header, packet, 0))
			sampler->pool = 0;
		snoop_ring_publish(&lane->ring);
	}
	sampler->countdown -= n_left;
	sampler->pool += n_left;
}

void snoop_receive(struct worker *worker, const struct rx_queue *queue)
{
	const struct snoops *snoops = &worker->plane->snoops;
	const struct burst *burst = &worker->burst;
	struct frame_list frames = {burst->count, burst->frames, burst->frames, burst->frame_sizes,
				    false};
	struct snoop *sampling = observe(&snoops->slots[MOST_SNOOPS]);
	uint64_t now = 0;

	if (sampling && !queue->ring)
		sample(worker, queue, sampling);
	for (unsigned slot = 0; slot < MOST_SNOOPS; slot++) {
		struct snoop *snoop = observe(&snoops->slots[slot]);
		if (!snoop || !snoop->takes_in || !load_whole(&snoop->serials[queue->port]))
			continue;
		now = now ?: rte_rdtsc();
		struct snoop_record header = {.time = now,
					      .interface = load_whole(&snoop->serials[queue->port]),
					      .event = queue->ring ? SNOOP_DEALT : SNOOP_RECEIVED,
					      .port = queue->port,
					      .thread = worker->index};
		if (snoop->kind == SNOOP_TRACE && queue->ring)
			continue_traces(snoops, slot, snoop, &header, burst->packets, burst->count);
		else if (snoop->kind == SNOOP_TRACE)
			begin_traces(worker, queue, slot, snoop, &header, &frames);
		else if (snoop->kind == SNOOP_FRAMES && !queue->ring)
			capture_arrivals(worker, snoop, &header, &frames);
		snoop_ring_publish(&snoop->lanes[worker->index].ring);
	}
}

/* Takes back the unpublished records of frames that the port has refused, and publishes the rest.
 */
static void keep_sent(const struct snoops *snoops, unsigned slot, struct snoop *snoop,
		      unsigned thread, struct rte_mbuf *const *packets, unsigned n_sent)
{
	struct snoop_lane *lane = &snoop->lanes[thread];
	struct snoop_ring *ring = &lane->ring;

	for (uint64_t at = ring->published, end = ring->written; at < end;) {
		const struct snoop_record *record = snoop_ring_at(ring, at);
		if (record->position >= n_sent) {
			ring->written = RTE_MIN(ring->written, at);
			if (snoop->kind == SNOOP_TRACE)
				*mark_of(snoops, packets[record->position]) |= 1u << slot;
			else
				lane->n_taken--;
		}
		at += snoop_record_size(record->n_copied);
	}
	snoop_ring_publish(ring);
}

static void capture_departures(struct snoop *snoop, const struct snoop_record *header,
			       struct rte_mbuf *const *packets, unsigned count)
{
	uint8_t *starts[BURST];
	uint32_t sizes[BURST];

#pragma GCC unroll 4
	for (unsigned i = 0; i < count; i++) {
		starts[i] = rte_pktmbuf_mtod(packets[i], uint8_t *);
		sizes[i] = packets[i]->data_len;
	}
	capture(snoop, header, packets, &(struct frame_list){count, starts, starts, sizes, false},
		false);
}

unsigned snoop_transmit(struct worker *worker, const struct tx_queue *queue,
			struct rte_mbuf **packets, unsigned count, bool are_of_burst)
{
	const struct snoops *snoops = &worker->plane->snoops;
	struct snoop_record header = {.detail = queue->queue,
				      .event = SNOOP_SENT,
				      .port = queue->port,
				      .thread = worker->index,
				      .is_outbound = true};
	struct snoop *present[MOST_SNOOPS] = {0};

	/* Copies come first, since a frame that the port has taken may be gone. */
	for (unsigned slot = 0; count && slot < MOST_SNOOPS; slot++) {
		struct snoop *snoop = observe(&snoops->slots[slot]);
		if (!snoop || (are_of_burst &&
			       snoop->lanes[worker->index].refused_burst == worker->load.frames))
			continue;
		present[slot] = snoop;
		header.time = header.time ?: rte_rdtsc();
		header.interface = load_whole(&snoop->serials[queue->port]);
		if (snoop->kind == SNOOP_TRACE)
			continue_traces(snoops, slot, snoop, &header, packets, count);
		else if (snoop->kind == SNOOP_FRAMES && snoop->takes_out && header.interface)
			capture_departures(snoop, &header, packets, count);
	}
	unsigned n_sent = rte_eth_tx_burst(queue->port, queue->queue, packets, count);
	for (unsigned slot = 0; slot < MOST_SNOOPS; slot++)
		if (present[slot])
			keep_sent(snoops, slot, present[slot], worker->index, packets, n_sent);
	return n_sent;
}

static void capture_drop(struct snoop *snoop, const struct snoop_record *common,
			 struct rte_mbuf *packet, uint16_t port)
{
	struct snoop_record header = *common;
	uint8_t *frame = rte_pktmbuf_mtod(packet, uint8_t *);
	uint32_t sizes[MATCHER_LANES] = {packet->data_len};
	bool has_arrived = port == AT_ARRIVAL && packet->port < RTE_MAX_ETHPORTS;

	header.port = has_arrived ? packet->port : RTE_MIN(port, (uint16_t)SNOOP_NO_PORT);
	header.is_outbound =
		port == AT_ARRIVAL ? !has_arrived : header.detail == DROP_TX_QUEUE_FULL;
	if (header.port != SNOOP_NO_PORT)
		header.interface = load_whole(&snoop->serials[header.port]);
	if ((!header.interface && snoop->interface[0]) ||
	    !(header.is_outbound ? snoop->takes_out : snoop->takes_in))
		return;
	bool is_on_interface = has_arrived && *packet_arrival(packet) % INTERFACE_LIMIT ==
						      header.interface % INTERFACE_LIMIT;
	const struct bridge *bridge = load_whole(&snoop->bridge);
	if (has_arrived && bridge) {
		if (plane_bridge_of(snoop->plane, *packet_arrival(packet) % INTERFACE_LIMIT) !=
		    bridge)
			return;
		is_on_interface = true;
	}
	if (has_arrived)
		header.interface = *packet_arrival(packet);
	capture(snoop, &header, &packet, &(struct frame_list){1, &frame, &frame, sizes, false},
		is_on_interface);
}

void snoop_note_drops(const struct snoops *snoops, unsigned thread, struct rte_mbuf *const *packets,
		      unsigned count, enum drop_reason reason, uint16_t port)
{
	struct snoop_record header = {.time = rte_rdtsc(),
				      .detail = reason,
				      .event = SNOOP_DROPPED,
				      .port = SNOOP_NO_PORT,
				      .thread = thread};

	for (unsigned slot = 0; slot < MOST_SNOOPS; slot++) {
		struct snoop *snoop = observe(&snoops->slots[slot]);
		if (!snoop)
			continue;
		if (snoop->kind == SNOOP_TRACE)
			continue_traces(snoops, slot, snoop, &header, packets, count);
		for (unsigned i = 0; snoop->kind == SNOOP_DROPS && i < count; i++)
			capture_drop(snoop, &header, packets[i], port);
		snoop_ring_publish(&snoop->lanes[thread].ring);
	}
}

void snoop_note_step(const struct snoops *snoops, unsigned thread, const struct rte_mbuf *packet,
		     enum snoop_event event, uint32_t detail)
{
	struct snoop_record header = {.time = rte_rdtsc(),
				      .detail = detail,
				      .event = event,
				      .port = SNOOP_NO_PORT,
				      .thread = thread};

	for (unsigned slot = 0; slot < MOST_SNOOPS; slot++) {
		struct snoop *snoop = observe(&snoops->slots[slot]);
		if (!snoop || snoop->kind != SNOOP_TRACE)
			continue;
		continue_traces(snoops, slot, snoop, &header, (struct rte_mbuf **)&packet, 1);
		snoop_ring_publish(&snoop->lanes[thread].ring);
	}
}
