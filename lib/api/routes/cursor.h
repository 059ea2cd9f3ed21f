/*
 * Reads big-endian fields. Reading past the end gives zeros and sets `overrun`, so that a run of
 * fields needs one check. Any thread.
 */
#pragma once

#include "base/addr.h"

struct cursor {
	const uint8_t *next;
	size_t left;
	bool overrun;
};

/* Steps over `size` bytes and returns a cursor on them. */
static inline struct cursor cursor_take(struct cursor *cursor, size_t size)
{
	if (size > cursor->left || cursor->overrun) {
		*cursor = (struct cursor){cursor->next, 0, true};
		return *cursor;
	}
	cursor->next += size;
	cursor->left -= size;
	return (struct cursor){cursor->next - size, size, false};
}

/* A number of 1 to 4 bytes. */
static inline uint32_t cursor_number(struct cursor *cursor, size_t size)
{
	struct cursor field = cursor_take(cursor, size);
	uint32_t number = 0;

	for (size_t i = 0; i < field.left; i++)
		number = number << 8 | field.next[i];
	return number;
}

/* Bytes that follow their count, which is `count_size` bytes long. */
static inline struct cursor cursor_take_counted(struct cursor *cursor, size_t count_size)
{
	return cursor_take(cursor, cursor_number(cursor, count_size));
}

static inline struct ip_addr cursor_address(struct cursor *cursor, enum ip_family family)
{
	struct cursor field = cursor_take(cursor, ip_family_bits(family) / 8);
	struct ip_addr addr = {.family = family};

	memcpy(addr.bytes, field.next, field.left);
	return addr;
}
