/* Hashing for tables and flows. Unlike a CRC it is not linear, so two seeds give unrelated results.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_mix(uint64_t seed, uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)(seed ^ value) * 0x9e3779b97f4a7c15;

	return ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0xd6e8feb86659fd93;
}

/* The high bits of hash_mix are its best. */
static inline uint32_t hash_finish(uint64_t state)
{
	return state >> 32;
}

static inline uint32_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		seed = hash_mix(seed, word);
	}
	for (word = size; size > 0; size--)
		word = word << 8 | bytes[size - 1];
	return hash_finish(hash_mix(seed, word));
}
