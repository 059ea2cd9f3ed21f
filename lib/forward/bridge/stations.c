#include "forward/bridge/stations.h"

#include <stdlib.h>
#include <sys/mman.h>

/* From this size on, lookups would miss the TLB more often than the cache. */
enum { HUGEPAGE = 2 << 20, LARGE_TABLE = HUGEPAGE / 8 };

static size_t stride_for(size_t n_buckets)
{
	return RTE_ALIGN_CEIL(n_buckets, RTE_CACHE_LINE_SIZE);
}

static size_t size_for(size_t n_buckets, unsigned n_workers)
{
	size_t size = sizeof(struct station_table) + n_workers * stride_for(n_buckets) +
		      n_buckets * (BUCKET_SLOTS * (sizeof(station) + sizeof(uint32_t)) +
				   sizeof(uint32_t));

	return RTE_ALIGN_CEIL(size, size < LARGE_TABLE ? RTE_CACHE_LINE_SIZE : HUGEPAGE);
}

struct station_table *stations_create(size_t n_buckets, unsigned n_workers, uint64_t seed)
{
	size_t size = size_for(n_buckets, n_workers), n_slots = n_buckets * BUCKET_SLOTS;
	struct station_table *table =
		aligned_alloc(size < HUGEPAGE ? RTE_CACHE_LINE_SIZE : HUGEPAGE, size);

	if (!table)
		return NULL;
	if (size >= HUGEPAGE)
		madvise(table, size, MADV_HUGEPAGE);
	memset(table, 0, size);
	memset(table->slots, 0xff, n_slots * sizeof(station));
	table->seed = seed;
	table->shift = 64 - __builtin_ctzll(n_buckets);
	table->n_workers = n_workers;
	table->n_buckets = n_buckets;
	table->used_stride = stride_for(n_buckets);
	table->used = (uint8_t *)(table->slots + n_slots);
	table->n_passed = (uint32_t *)stations_used_by(table, n_workers);
	table->heard = table->n_passed + n_buckets;
	return table;
}

struct station_table *stations_resized(struct station_table *table, size_t n_buckets, uint32_t now)
{
	struct station_table *resized = stations_create(n_buckets, table->n_workers, table->seed);

	for (size_t slot = 0; resized && slot < table->n_buckets * BUCKET_SLOTS; slot++) {
		if (slot % BUCKET_SLOTS == 0)
			stations_collect_use(table, slot / BUCKET_SLOTS, now);
		if (table->slots[slot] != NO_STATION)
			stations_add(resized, table->slots[slot], table->heard[slot]);
	}
	return resized;
}

size_t stations_memory(const struct station_table *table)
{
	return size_for(table->n_buckets, table->n_workers);
}

static size_t after(const struct station_table *table, size_t bucket)
{
	return (bucket + 1) & (table->n_buckets - 1);
}

station stations_find(const struct station_table *table, station key, size_t *slot)
{
	size_t home = stations_home(table, key), bucket = home;

	do {
		for (size_t at = bucket * BUCKET_SLOTS; at < (bucket + 1) * BUCKET_SLOTS; at++) {
			station word = load_whole(&table->slots[at]);
			if (station_key_of(word) == key && word != NO_STATION) {
				*slot = at;
				return word;
			}
		}
	} while (load_whole(&table->n_passed[bucket]) && (bucket = after(table, bucket)) != home);
	*slot = NO_SLOT;
	return NO_STATION;
}

void stations_add(struct station_table *table, station added, uint32_t now)
{
	for (size_t bucket = stations_home(table, station_key_of(added));;
	     bucket = after(table, bucket)) {
		for (size_t at = bucket * BUCKET_SLOTS; at < (bucket + 1) * BUCKET_SLOTS; at++)
			if (table->slots[at] == NO_STATION) {
				table->heard[at] = now;
				publish(&table->slots[at], added);
				return;
			}
		store_whole(&table->n_passed[bucket], table->n_passed[bucket] + 1);
	}
}

void stations_remove(struct station_table *table, size_t slot)
{
	size_t bucket = stations_home(table, station_key_of(table->slots[slot]));

	store_whole(&table->slots[slot], NO_STATION);
	for (; bucket != slot / BUCKET_SLOTS; bucket = after(table, bucket))
		store_whole(&table->n_passed[bucket], table->n_passed[bucket] - 1);
}

void stations_collect_use(struct station_table *table, size_t bucket, uint32_t now)
{
	unsigned slots = 0;

	for (unsigned worker = 0; worker < table->n_workers; worker++) {
		uint8_t *used = &stations_used_by(table, worker)[bucket];
		if (load_whole(used))
			slots |= __atomic_exchange_n(used, 0, __ATOMIC_RELAXED);
	}
	for (; slots; slots &= slots - 1)
		table->heard[bucket * BUCKET_SLOTS + __builtin_ctz(slots)] = now;
}

/* Among the stations that belong in the bucket of `least`, wherever they lie. */
static size_t next_at_home(const struct station_table *table, uint64_t least)
{
	size_t home = least >> table->shift, bucket = home, best = NO_SLOT;
	uint64_t most = least | (UINT64_MAX >> (64 - table->shift));

	do {
		for (size_t at = bucket * BUCKET_SLOTS; at < (bucket + 1) * BUCKET_SLOTS; at++) {
			uint64_t hash = station_hash(table->seed, station_key_of(table->slots[at]));
			if (table->slots[at] != NO_STATION && hash >= least && hash <= most) {
				best = at;
				most = hash;
			}
		}
	} while (table->n_passed[bucket] && (bucket = after(table, bucket)) != home);
	return best;
}

size_t stations_next(const struct station_table *table, uint64_t hash)
{
	size_t slot = next_at_home(table, hash);

	for (size_t home = (hash >> table->shift) + 1; slot == NO_SLOT && home < table->n_buckets;
	     home++)
		slot = next_at_home(table, (uint64_t)home << table->shift);
	return slot;
}
