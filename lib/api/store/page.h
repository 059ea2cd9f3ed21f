/*
 * A run of one source's routes as bytes. Numbers are little-endian.
 *
 *   page     u16 count of next hops, the next hops, then routes to the end
 *   next hop u8 type, u8 count of paths, the paths
 *   path     u8 family, the gateway's 0, 4 or 16 bytes, u8 length of the interface's name, the
 *            name, u8 1 if onlink + 2 if a backup + 4 if it resolves via default + 8 if it
 *            has labels, u16 weight, [u8 count of labels, each as u24]
 *   route    u8 family + 4 if it has a metric + 8 if it expires, u8 length, the prefix's bytes
 *            that the length covers, u16 next hop, [u32 metric], [u32 seconds since 1970]
 *
 * Families are 0 (none), 1 (IPv4), 2 (IPv6) and 3 (a label, as a prefix of 20 bits); types are
 * 0 (unicast), 1 (blackhole), 2 (unreachable) and 3 (prohibit). Of a path's flags, format 1 has
 * only onlink. Labels of either kind need format 3.
 */
#pragma once

#include "ctrl/route_batch.h"

enum { PAGE_MAX_ROUTES = 1024 };

typedef ARRAY(uint8_t) page_bytes;

/* Sorts as bytes the way that a sealed batch is sorted. */
struct page_key {
	struct ip_prefix prefix;
	uint8_t metric[4]; /* big-endian */
};

struct page_key page_key_of(const struct route_change *route);

/* The oldest format that can hold it. */
int page_format_for(const struct nexthop *nexthop);

/* A batch whose next hops page_encode can use. */
struct route_batch *page_create_batch(void);

/* Replaces the content of `bytes`. The routes' next hops are numbers in `batch`. */
bool page_encode(page_bytes *bytes, struct route_batch *batch, const struct route_change *routes,
		 size_t count);

/* Appends the routes that have not expired. A malformed page is ERROR_INVALID. */
bool page_decode(struct route_batch *batch, const uint8_t *bytes, size_t size, struct error *error);
