/* Finds the bytes of an array that have one value, without a branch for each. */
#pragma once

#include "forward/stages/lanes.h"

/* For each pattern of eight bits, the numbers of those that are set: a byte each, lowest first. */
#define BIT_NUMBER(bits, n)                                                                        \
	((uint64_t)((bits) >> (n)&1) * (n) << 8 * __builtin_popcount((bits) & ((1 << (n)) - 1)))
#define BIT_NUMBERS_1(bits)                                                                        \
	(BIT_NUMBER(bits, 1) | BIT_NUMBER(bits, 2) | BIT_NUMBER(bits, 3) | BIT_NUMBER(bits, 4) |   \
	 BIT_NUMBER(bits, 5) | BIT_NUMBER(bits, 6) | BIT_NUMBER(bits, 7))
#define BIT_NUMBERS_4(first)                                                                       \
	BIT_NUMBERS_1(first), BIT_NUMBERS_1((first) + 1), BIT_NUMBERS_1((first) + 2),              \
		BIT_NUMBERS_1((first) + 3)
#define BIT_NUMBERS_16(first)                                                                      \
	BIT_NUMBERS_4(first), BIT_NUMBERS_4((first) + 4), BIT_NUMBERS_4((first) + 8),              \
		BIT_NUMBERS_4((first) + 12)
#define BIT_NUMBERS_64(first)                                                                      \
	BIT_NUMBERS_16(first), BIT_NUMBERS_16((first) + 16), BIT_NUMBERS_16((first) + 32),         \
		BIT_NUMBERS_16((first) + 48)

static const uint64_t bit_numbers[256] = {BIT_NUMBERS_64(0), BIT_NUMBERS_64(64),
					  BIT_NUMBERS_64(128), BIT_NUMBERS_64(192)};

/*
 * Looks at up to 256 bytes, 64 at a time. Writes the positions of those that equal `value`, then
 * eight zeros, and returns how many it found.
 */
static inline size_t find_positions(uint8_t *positions, const uint8_t *bytes, size_t size,
				    uint8_t value)
{
	const uint64_t in_each_byte = 0x0101010101010101;
	size_t count = 0;

	for (size_t first = 0; first < size; first += 64) {
		uint64_t matches = bytes_equal(bytes + first, value);
		if (!matches)
			continue;
#pragma GCC unroll 8
		for (size_t i = 0; i < 64; i += 8) {
			uint8_t bits = matches >> i;
			uint64_t found = bit_numbers[bits] + (first + i) * in_each_byte;
			memcpy(positions + count, &found, sizeof(found));
			count += __builtin_popcount(bits);
		}
	}
	memset(positions + count, 0, sizeof(uint64_t));
	return count;
}
