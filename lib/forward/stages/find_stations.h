/*
 * Looks up both MACs of each frame in its bridge's table, but only in their own buckets. A burst
 * `is_uniform` if its port has no VLANs, so that all frames are of one member.
 */
#pragma once

#include "forward/bridge/bridge.h"
#include "forward/stages/check.h"

/* All of a burst's buckets would not fit into the nearest cache at once. */
enum { BUCKETS_AHEAD = 12, BUCKET_VECTORS = BUCKET_SLOTS * sizeof(station) / sizeof(lanes) };

typedef station slot_lanes __attribute__((vector_size(sizeof(lanes))));

/* The stages run past the burst's end, to a whole vector. */
struct lookups {
	const struct bridge *bridges[BURST]; /* only the first of these two, in a uniform burst */
	const struct station_table *tables[BURST];
	const station *slots[BURST]; /* of those tables, in any other */
	station sources[BURST];	     /* with the member that each has come in on */
	station destinations[BURST]; /* as keys */
	/* At first a hash, then the bucket's first slot. */
	uint32_t source_buckets[BURST + BUCKETS_AHEAD], destination_buckets[BURST + BUCKETS_AHEAD];
	/* A bit for the source's slot if it is in place, above the destination's member. */
	uint32_t found[BURST];
};

static inline uint16_t arrival_at(const struct burst *burst, size_t position, bool is_uniform)
{
	return inlet_interface(is_uniform ? burst->inlet : burst->inlets[position]);
}

/* False if no frame is of a member. */
static inline bool find_bridges(const struct worker *worker, struct lookups *lookups, size_t count,
				bool is_uniform)
{
	bool has_any = false;

	for (size_t i = 0; i < count; i++) {
		const struct bridge *bridge =
			plane_bridge_of(worker->plane, arrival_at(&worker->burst, i, is_uniform));
		lookups->bridges[i] = bridge;
		lookups->tables[i] = bridge ? observe(&bridge->table) : NULL;
		has_any |= bridge != NULL;
	}
	return has_any;
}

STAGE void read_macs(const struct worker *worker, struct lookups *restrict lookups, size_t end,
		     bool is_uniform)
{
	const struct burst *burst = &worker->burst;
	uint64_t seed = plane_station_seed(worker->plane);
	uint32_t starts[BURST], middles[BURST], ends[BURST], only = arrival_at(burst, 0, true);

	for (size_t i = 0; i < end; i += LANES) {
		lanes words[4];
		prefetch_frames_ahead(burst, i);
		lanes_gather(words, quad_load, &burst->frames[i]);
		lanes_store(&starts[i], words[0]);
		lanes_store(&middles[i], words[1]);
		lanes_store(&ends[i], words[2]);
	}
	for (size_t i = 0; i < end; i++) {
		uint32_t arrival = is_uniform ? only : inlet_interface(burst->inlets[i]);
		uint32_t destination_end = starts[i] >> 16 | middles[i] << 16;
		lookups->sources[i] =
			(station)ends[i] << 32 | ((middles[i] & 0xffff0000) | arrival);
		lookups->destinations[i] = (station)destination_end << 32 | starts[i] << 16;
		lookups->source_buckets[i] = station_hash_parts(seed, middles[i] >> 16, ends[i]);
		lookups->destination_buckets[i] =
			station_hash_parts(seed, starts[i] & 0xffff, destination_end);
	}
}

static inline void choose_buckets(struct lookups *lookups, size_t position, unsigned shift)
{
	lookups->source_buckets[position] =
		(lookups->source_buckets[position] >> shift) * BUCKET_SLOTS;
	lookups->destination_buckets[position] =
		(lookups->destination_buckets[position] >> shift) * BUCKET_SLOTS;
}

static inline void find_buckets_of_one_table(struct lookups *lookups, size_t end)
{
	unsigned shift = lookups->tables[0]->shift - 32;

	for (size_t i = 0; i < end; i++)
		choose_buckets(lookups, i, shift);
	for (size_t i = end; i < end + BUCKETS_AHEAD; i++)
		lookups->source_buckets[i] = lookups->destination_buckets[i] = 0;
}

static inline void find_buckets_of_each(struct lookups *lookups, size_t count, size_t end)
{
	static const _Alignas(RTE_CACHE_LINE_SIZE) station no_bucket[BUCKET_SLOTS];

	for (size_t i = 0; i < end; i++) {
		if (i >= count || !lookups->tables[i]) {
			lookups->slots[i] = no_bucket;
			lookups->source_buckets[i] = lookups->destination_buckets[i] = 0;
			continue;
		}
		lookups->slots[i] = lookups->tables[i]->slots;
		choose_buckets(lookups, i, lookups->tables[i]->shift - 32);
		prefetch(&lookups->slots[i][lookups->source_buckets[i]]);
		prefetch(&lookups->slots[i][lookups->destination_buckets[i]]);
	}
}

/* What `found` is to hold lies in the first and third words, ORed, with the member inverted. */
STAGE quad search_buckets(const struct lookups *lookups, size_t position, const station *only)
{
	static const _Alignas(RTE_CACHE_LINE_SIZE) station slot_bits[BUCKET_SLOTS] = {
		1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22, 1 << 23};
	const station *all = only ? only : lookups->slots[position];
	const slot_lanes *from = (const slot_lanes *)&all[lookups->source_buckets[position]];
	const slot_lanes *to = (const slot_lanes *)&all[lookups->destination_buckets[position]];
	station source = lookups->sources[position], destination = lookups->destinations[position];
	slot_lanes matches = {0};
	quad parts[LANES / 4], folded = {0};

	if (only) {
		prefetch(&only[lookups->source_buckets[position + BUCKETS_AHEAD]]);
		prefetch(&only[lookups->destination_buckets[position + BUCKETS_AHEAD]]);
	}
#pragma GCC unroll 4
	for (size_t n = 0; n < BUCKET_VECTORS; n++) {
		slot_lanes slots = to[n], keys = slots & ~(station)UINT16_MAX;
		matches |= (slot_lanes)(from[n] == source) & ((const slot_lanes *)slot_bits)[n];
		matches |= (slot_lanes)(keys == destination) & (~slots & UINT16_MAX);
	}
	memcpy(parts, &matches, sizeof(parts));
#pragma GCC unroll 4
	for (size_t n = 0; n < COUNT_OF(parts); n++)
		folded |= parts[n];
	return folded;
}

STAGE quad even_words(quad first, quad second)
{
	return __builtin_shufflevector(first, second, 0, 2, 4, 6);
}

/* After find_bridges. An unknown destination gets the member of an empty slot. */
STAGE void find_stations(const struct worker *worker, struct lookups *lookups, bool is_uniform)
{
	size_t count = worker->burst.count, end = RTE_ALIGN_CEIL(count, LANES);
	const station *only = is_uniform ? lookups->tables[0]->slots : NULL;

	read_macs(worker, lookups, end, is_uniform);
	if (is_uniform)
		find_buckets_of_one_table(lookups, end);
	else
		find_buckets_of_each(lookups, count, end);
	for (size_t i = 0; i < count; i += 4) {
		quad first = even_words(search_buckets(lookups, i, only),
					search_buckets(lookups, i + 1, only));
		quad second = even_words(search_buckets(lookups, i + 2, only),
					 search_buckets(lookups, i + 3, only));
		quad found = (even_words(first, second) |
			      __builtin_shufflevector(first, second, 1, 3, 5, 7)) ^
			     UINT16_MAX;
		memcpy(&lookups->found[i], &found, sizeof(found));
	}
	rte_atomic_thread_fence(__ATOMIC_ACQUIRE);
}
