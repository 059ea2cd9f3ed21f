/* What a FIB and its back ends have in common. IPv4 addresses are in host order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The number of a next hop. */
typedef uint16_t hop_id;

enum {
	HOP_NONE,
	HOP_SPLIT, /* within DXR: this /24 has longer prefixes. No lookup returns it. */
	HOP_FIRST,
	HOP_IDS = UINT16_MAX + 1,
};

struct fib_route {
	uint32_t address;
	hop_id hop;
	uint8_t len;
};

/* The routes that a FIB is built from. */
struct fib_source {
	/*
	 * Writes the routes within address/len, by address and then length, and returns how many.
	 * `cover` gets the hop of the longest shorter route that contains it, /0 aside.
	 */
	size_t (*collect)(const void *context, uint32_t address, unsigned len,
			  struct fib_route *routes, hop_id *cover);
	const void *context;
};

/* The addresses from `first` up to but not including `end`. */
struct fib_span {
	uint64_t first, end;
};

#define FIB_EVERYTHING ((struct fib_span){0, UINT64_C(1) << 32})

static inline struct fib_span fib_route_span(struct fib_route route)
{
	return (struct fib_span){route.address, route.address + (UINT64_C(1) << (32 - route.len))};
}

struct fib_memory {
	size_t used; /* by the table's present content */
	size_t held; /* taken from the system */
};
