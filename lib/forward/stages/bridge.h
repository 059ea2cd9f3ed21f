/*
 * Sends on the frames that have come in on members of bridges, and leaves in the burst those for
 * the router, as if they had come in on the bridge's own interface.
 *
 * The loops serve a frame between two stations that lie in their own buckets, without a branch. All
 * other frames are marked, and ../bridge/bridge.c judges them one by one.
 */
#pragma once

#include "forward/bridge/sightings.h"
#include "forward/exception.h"
#include "forward/stages/early.h"
#include "forward/stages/find_stations.h"
#include "forward/stages/flood.h"
#include "forward/stages/untag.h"

enum { UNDECIDED = UINT8_MAX }; /* in place of an outlet */

/* A station is seldom new to the bits, and a load costs less than a store to such an address. */
static inline void note_source(uint8_t *used, const struct lookups *lookups, size_t position)
{
	size_t bucket = lookups->source_buckets[position] / BUCKET_SLOTS;
	uint32_t slot = lookups->found[position] >> STATION_MEMBER_BITS;

	if (unlikely(slot & ~load_whole(&used[bucket])))
		stations_note_use(used, bucket, slot);
}

/* A bucket that changed while it was read may have named any member, so that is checked. */
STAGE void find_ways(const struct worker *worker, const struct lookups *lookups,
		     member_way ways[restrict BURST], bool is_uniform)
{
	const struct bridge_member *members = worker->plane->bridge_members;
	const struct station_table *table = lookups->tables[0];
	const struct bridge *bridge = lookups->bridges[0];
	uint8_t *used = is_uniform ? stations_used_by(table, worker->index) : NULL;
	const struct burst *burst = &worker->burst;

#pragma GCC unroll 4
	for (size_t i = 0, count = burst->count; i < count; i++) {
		const struct bridge_member *departure = &members[(uint16_t)lookups->found[i]];
		ways[i] = 0;
		if (!is_uniform) {
			bridge = lookups->bridges[i];
			table = lookups->tables[i];
			if (!bridge || is_tag_at(burst->frames[i] + MACS_SIZE))
				continue; /* the tag may be that of a disabled VLAN */
			used = stations_used_by(table, worker->index);
		}
		note_source(used, lookups, i);
		if (likely(load_whole(&departure->bridge) == bridge))
			ways[i] = observe(&departure->way);
	}
}

/* A frame for the router gets NO_OUTLET from the table, like one that is of no member. */
STAGE void find_outlets(struct worker *worker, const struct lookups *restrict lookups,
			bool is_uniform)
{
	struct burst *restrict burst = &worker->burst;
	size_t count = burst->count;
	uint32_t only_arrival = arrival_at(burst, 0, true);
	member_way ways[BURST];

	find_ways(worker, lookups, ways, is_uniform);
	for (size_t i = 0; i < count; i++) {
		uint32_t found = lookups->found[i], departure = found & UINT16_MAX;
		uint32_t arrival = is_uniform ? only_arrival : inlet_interface(burst->inlets[i]);
		uint32_t size = burst->frame_sizes[i];
		bool is_plain = (found != departure) & (departure != arrival) &
				(size >= RTE_ETHER_HDR_LEN) & (size <= (ways[i] & UINT16_MAX));
		burst->exits[i] = departure;
		burst->ports[i] = is_plain ? member_way_outlet(ways[i]) : UNDECIDED;
	}
	for (size_t i = 0; !is_uniform && i < count; i++)
		burst->ports[i] = lookups->bridges[i] ? burst->ports[i] : NO_OUTLET;
}

/* The router's own MACs never move: another VRRP router may speak from one. */
static inline void note_odd_source(struct worker *worker, const struct bridge *bridge,
				   station source, uint16_t arrival)
{
	const struct station_table *table = observe(&bridge->table);
	size_t slot;
	station known = stations_find(table, source, &slot);

	if (station_member(known) == arrival)
		stations_note_use(stations_used_by(table, worker->index), slot / BUCKET_SLOTS,
				  1u << slot % BUCKET_SLOTS);
	else if (station_member(known) != inlet_interface(load_whole(&bridge->inlet)))
		sightings_post(worker->sightings, source | arrival, known != NO_STATION);
}

static inline void bridge_one(struct flood *flood, const struct rx_queue *queue,
			      const struct bridge *bridge, size_t position)
{
	struct worker *worker = flood->worker;
	struct burst *burst = &worker->burst;
	struct rte_mbuf *packet = burst->packets[position];
	uint16_t arrival = arrival_at(burst, position, !burst->vlans);

	burst_resize_buffer(burst, position);
	burst->inlets[position] &= ~INLET_FOR_8021Q;
	struct bridge_verdict verdict = bridge_judge(worker->plane, bridge, arrival, packet);
	if (verdict.teaches)
		note_odd_source(worker, bridge, station_key(&packet_ethernet(packet)->source),
				arrival);
	burst->ports[position] = verdict.action == BRIDGE_TO_MEMBER ? verdict.outlet : NO_OUTLET;
	burst->exits[position] = verdict.member;
	if (verdict.action == BRIDGE_TO_MEMBER || verdict.action == BRIDGE_TO_ROUTER)
		return;
	struct verdict fate = {.drop = verdict.drop};
	if (verdict.action == BRIDGE_TO_LACP) {
		fate = (struct verdict){EXCEPTION_LACP, DROP_POLICED_LACP};
	} else if (verdict.action != BRIDGE_DROP) {
		struct flooded_frame frame = {
			packet, bridge, arrival,
			bridge_priority(&worker->plane->bridge_members[arrival],
					burst->frames[position]),
			verdict.action == BRIDGE_FLOOD_AND_KEEP};
		fate.drop = flood_frame(flood, &frame) ? DROP_NONE : DROP_NO_OTHER_MEMBER;
		if (frame.is_kept)
			return;
	}
	if (fate.drop)
		exception_dispose(worker, queue, packet, inlet_of(arrival, 0, 0), fate);
	burst->packets[position] = NULL;
}

static inline void bridge_undecided(struct worker *worker, const struct worker_plan *plan,
				    const struct rx_queue *queue, const struct lookups *lookups)
{
	const struct burst *burst = &worker->burst;
	uint8_t positions[BURST + 8];
	size_t count = find_positions(positions, burst->ports, burst->count, UNDECIDED);
	struct flood flood;

	flood_begin(&flood, worker, plan);
	for (size_t n = 0; n < count; n++)
		bridge_one(&flood, queue, lookups->bridges[burst->vlans ? positions[n] : 0],
			   positions[n]);
	if (flood.count)
		flood_flush(&flood);
}

/* Gives the frames that leave their members' tags, and a hash if the member is an aggregate. */
static inline void fit_to_members(struct worker *worker)
{
	const struct plane *plane = worker->plane;
	const struct bridge_member *members = plane->bridge_members;
	struct burst *burst = &worker->burst;

	for (size_t i = 0, count = burst->count; i < count; i++) {
		if (burst->ports[i] == NO_OUTLET)
			continue;
		uint8_t *frame = burst->frames[i];
		if (burst->ports[i] >= RTE_MAX_ETHPORTS)
			burst->hashes[i] = bridge_flow_hash(plane, burst->packets[i], frame,
							    burst->frame_sizes[i]);
		if (!members[burst->exits[i]].tags.size)
			continue;
		uint8_t priority =
			bridge_priority(&members[arrival_at(burst, i, !burst->vlans)], frame);
		burst->growth[i] =
			(int8_t)(burst->growth[i] +
				 bridge_add_tags(frame, &members[burst->exits[i]], priority));
	}
}

/* Readdresses the frames for any of the router's MACs to `mac`, the one that the checks expect. */
STAGE void pass_to_router(struct worker *worker, const struct lookups *lookups,
			  const struct mac_addr *mac, bool is_uniform)
{
	struct burst *burst = &worker->burst;
	station expected = station_key(mac);
	uint16_t owners[BURST];

	for (size_t i = 0, count = burst->count; i < count; i++) {
		const struct bridge *bridge = lookups->bridges[is_uniform ? 0 : i];
		owners[i] = NO_TALLY;
		if (burst->ports[i] != NO_OUTLET || !bridge || !burst->packets[i])
			continue;
		inlet own = load_whole(&bridge->inlet);
		owners[i] = inlet_interface(own);
		if (!is_uniform)
			burst->inlets[i] = own | (burst->inlets[i] & INLET_FOR_8021Q);
		if (lookups->destinations[i] != expected &&
		    !mac_addr_is_group((const struct mac_addr *)burst->frames[i]))
			memcpy(burst->frames[i], mac, sizeof(*mac));
	}
	tally(worker->tallies[TALLY_RECEIVED], burst, owners);
}

static inline bool has_unsent_frames(const struct burst *burst)
{
	return memchr(burst->ports, NO_OUTLET, burst->count) != NULL;
}

STAGE bool bridge_frames(struct worker *worker, const struct worker_plan *plan,
			 struct rx_queue *queue, struct extras extras, bool is_uniform)
{
	struct burst *burst = &worker->burst;
	struct lookups lookups;

	if (!find_bridges(worker, &lookups, is_uniform ? 1 : burst->count, is_uniform))
		return true;
	begin_early(burst);
	find_stations(worker, &lookups, is_uniform);
	find_outlets(worker, &lookups, is_uniform);
	bridge_undecided(worker, plan, queue, &lookups);
	if (!is_uniform || !load_whole(&lookups.bridges[0]->has_only_ports))
		fit_to_members(worker);
	if (is_uniform) {
		queue->mac = station_address(load_whole(&lookups.bridges[0]->mac));
		burst->inlet = queue->inlet = load_whole(&lookups.bridges[0]->inlet);
	}
	if (has_unsent_frames(burst))
		pass_to_router(worker, &lookups, &queue->mac, is_uniform);
	if (!send_early(worker, plan, extras))
		return false;
	if (!is_uniform)
		compare_inlets(burst);
	return true;
}

/*
 * False if no frame is left. `queue` is a copy: where all frames are of one member, it gets the
 * bridge's inlet and MAC.
 */
static __rte_noinline bool bridge_burst(struct worker *worker, const struct worker_plan *plan,
					struct rx_queue *queue, struct extras extras)
{
	return worker->burst.vlans ? bridge_frames(worker, plan, queue, extras, false)
				   : bridge_frames(worker, plan, queue, extras, true);
}
