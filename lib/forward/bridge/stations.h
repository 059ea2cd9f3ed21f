/*
 * A bridge's stations: which member each MAC is behind. Lookups may run on any RCU reader; all else
 * is for the control thread.
 *
 * A station is one word, so it comes, moves and goes with one store. A bucket is a cache line of
 * them, and the table is at most half full, so that few have to overflow into the next bucket.
 */
#pragma once

#include <rte_common.h>

#include "base/addr.h"
#include "base/publish.h"

/* The MAC's bytes, above the index of the member's interface. Without that it is a key. */
typedef uint64_t station;

/* An empty slot: the broadcast address, behind an index that no interface has. */
#define NO_STATION UINT64_MAX
#define NO_SLOT SIZE_MAX

enum { STATION_MEMBER_BITS = 16, BUCKET_SLOTS = 8, FEWEST_BUCKETS = 8 };

struct station_table {
	uint64_t seed;
	unsigned shift, n_workers;
	size_t n_buckets, used_stride;
	uint32_t *n_passed; /* for each bucket, the stations that it had no room for */
	uint32_t *heard;    /* for each slot, in milliseconds; only for the control thread */
	uint8_t *used;	    /* for each worker and bucket, a bit for each station that has spoken */
	_Alignas(RTE_CACHE_LINE_SIZE) station slots[];
};

/* Empty, for a power of two of buckets, and to be freed by free(). NULL if memory ran out. */
struct station_table *stations_create(size_t n_buckets, unsigned n_workers, uint64_t seed);

/* The same stations in another number of buckets. */
struct station_table *stations_resized(struct station_table *table, size_t n_buckets, uint32_t now);

size_t stations_memory(const struct station_table *table);

/* NO_STATION if it is not there, and then `slot` is NO_SLOT. */
station stations_find(const struct station_table *table, station key, size_t *slot);

/* For a MAC that is not there, in a table that has an empty slot. */
void stations_add(struct station_table *table, station added, uint32_t now);
void stations_remove(struct station_table *table, size_t slot);

/* Turns the workers' bits for a bucket into the time when its stations were heard. */
void stations_collect_use(struct station_table *table, size_t bucket, uint32_t now);

/* The slot of the station whose hash is next from `hash` on. No resizing changes that order. */
size_t stations_next(const struct station_table *table, uint64_t hash);

static inline station station_key(const struct mac_addr *mac)
{
	station word = 0;

	memcpy(&word, mac, sizeof(*mac));
	return word << STATION_MEMBER_BITS;
}

static inline struct mac_addr station_address(station word)
{
	struct mac_addr mac;

	word >>= STATION_MEMBER_BITS;
	memcpy(&mac, &word, sizeof(mac));
	return mac;
}

static inline uint16_t station_member(station word)
{
	return (uint16_t)word;
}

static inline station station_key_of(station word)
{
	return word - station_member(word);
}

/* Of a MAC's first two bytes and its last four. In 32 bits, so that vectors can do it. */
static inline uint32_t station_hash_parts(uint64_t seed, uint32_t start, uint32_t end)
{
	uint32_t hash = (end ^ (uint32_t)seed) * 0x9e3779b1u;

	hash = ((hash ^ hash >> 15 ^ start) + (uint32_t)(seed >> 32)) * 0x85ebca6bu;
	return (hash ^ hash >> 13) * 0xc2b2ae35u;
}

/* No two keys have the same. The high bits choose the bucket. */
static inline uint64_t station_hash(uint64_t seed, station key)
{
	uint16_t start = key >> STATION_MEMBER_BITS;

	return (uint64_t)station_hash_parts(seed, start, key >> 32) << 32 | start;
}

static inline size_t stations_home(const struct station_table *table, station key)
{
	return station_hash(table->seed, key) >> table->shift;
}

static inline uint8_t *stations_used_by(const struct station_table *table, unsigned worker)
{
	return table->used + worker * table->used_stride;
}

/* A bit that the control thread takes meanwhile may be set again, which only delays ageing. */
static inline void stations_note_use(uint8_t *used, size_t bucket, uint8_t slots)
{
	store_whole(&used[bucket], load_whole(&used[bucket]) | slots);
}
