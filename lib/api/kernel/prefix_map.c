#include "api/kernel/prefix_map.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"

enum { FEWEST_SLOTS = 16 };

static size_t address_size(const struct prefix_map *map)
{
	return map->family == IP_V6 ? 16 : 4;
}

static size_t slot_size(const struct prefix_map *map)
{
	return sizeof(struct prefix_entry) + address_size(map);
}

static struct prefix_entry *slot_at(const struct prefix_map *map, size_t index)
{
	return (struct prefix_entry *)(map->slots + (index & (map->n_slots - 1)) * slot_size(map));
}

static size_t index_of(const struct prefix_map *map, const struct prefix_entry *entry)
{
	return ((const uint8_t *)entry - map->slots) / slot_size(map);
}

/* Tables come in order. The /24s of a /21 lie side by side, which spares most a cache miss. */
static size_t home_of(const struct prefix_map *map, const uint8_t *address, unsigned len)
{
	uint64_t halves[2] = {0};

	if (map->family != IP_V6)
		memcpy(halves, address, 4);
	else
		memcpy(halves, address, sizeof(halves));
	uint64_t high = be64toh(halves[0]) >> (len && len < 64 ? 64 - len : 0);
	uint64_t state = hash_mix(hash_mix(map->seed + len, high >> 3), halves[1]);
	return hash_finish(state) + (high & 7);
}

/* Its slot, or the empty one where it would go. */
static struct prefix_entry *probe(const struct prefix_map *map, const uint8_t *address,
				  unsigned len)
{
	for (size_t index = home_of(map, address, len);; index++) {
		struct prefix_entry *entry = slot_at(map, index);
		if (!entry->is_used ||
		    (entry->len == len && memcmp(entry->address, address, 4) == 0 &&
		     (map->family != IP_V6 || memcmp(entry->address, address, 16) == 0)))
			return entry;
	}
}

static bool resize(struct prefix_map *map, size_t n_slots)
{
	struct prefix_map next = *map;

	next.n_slots = n_slots;
	if (!(next.slots = calloc(n_slots, slot_size(map))))
		return false;
	if (!map->slots) /* prefixes come from the network, which must not choose their slots */
		arc4random_buf(&next.seed, sizeof(next.seed));
	prefix_map_foreach(entry, map)
		memcpy(probe(&next, entry->address, entry->len), entry, slot_size(map));
	free(map->slots);
	*map = next;
	return true;
}

void prefix_map_clear(struct prefix_map *map)
{
	free(map->slots);
	*map = (struct prefix_map){.family = map->family};
}

struct prefix_entry *prefix_map_find(const struct prefix_map *map, const struct ip_prefix *prefix)
{
	struct prefix_entry *entry =
		map->count ? probe(map, prefix->addr.bytes, prefix->len) : NULL;

	return entry && entry->is_used ? entry : NULL;
}

struct prefix_entry *prefix_map_add(struct prefix_map *map, const struct ip_prefix *prefix)
{
	if (map->count >= map->n_slots / 3 * 2 && !resize(map, MAX(2 * map->n_slots, FEWEST_SLOTS)))
		return NULL;
	struct prefix_entry *entry = probe(map, prefix->addr.bytes, prefix->len);
	if (!entry->is_used) {
		*entry = (struct prefix_entry){.len = prefix->len, .is_used = true};
		memcpy(entry->address, prefix->addr.bytes, address_size(map));
		map->count++;
	}
	return entry;
}

/* Later entries that would be out of reach behind the hole move into it. */
void prefix_map_remove(struct prefix_map *map, struct prefix_entry *entry)
{
	size_t hole = index_of(map, entry), mask = map->n_slots - 1;

	for (size_t index = hole + 1; (entry = slot_at(map, index))->is_used; index++)
		if (((index - home_of(map, entry->address, entry->len)) & mask) >= index - hole) {
			memcpy(slot_at(map, hole), entry, slot_size(map));
			hole = index;
		}
	slot_at(map, hole)->is_used = false;
	map->count--;
}

void prefix_map_tidy(struct prefix_map *map)
{
	size_t n_slots = map->n_slots;

	for (size_t index = 0; index < map->n_slots; index++)
		while (slot_at(map, index)->is_used && !slot_at(map, index)->value)
			prefix_map_remove(map, slot_at(map, index));
	while (n_slots > FEWEST_SLOTS && map->count < n_slots / 8)
		n_slots /= 2;
	if (n_slots < map->n_slots)
		resize(map, n_slots);
}

struct prefix_entry *prefix_map_next(const struct prefix_map *map, const struct prefix_entry *entry)
{
	size_t step = slot_size(map);

	for (size_t offset = entry ? (const uint8_t *)entry - map->slots + step : 0;
	     offset < map->n_slots * step; offset += step)
		if (((struct prefix_entry *)(map->slots + offset))->is_used)
			return (struct prefix_entry *)(map->slots + offset);
	return NULL;
}

struct ip_prefix prefix_map_key(const struct prefix_map *map, const struct prefix_entry *entry)
{
	struct ip_prefix prefix = {{.family = map->family}, entry->len};

	memcpy(prefix.addr.bytes, entry->address, address_size(map));
	return prefix;
}
