/*
 * Hashes the innermost IP flow of a frame, for software distribution. It looks through VLAN tags,
 * PPPoE, MPLS, GRE and IP in IP, which NICs take for one flow. Any frame is safe to give it.
 */
#pragma once

#include "forward/plane.h"

uint32_t spread_hash(const struct plane *plane, const uint8_t *frame, size_t size);

/* From the high bits, and another seed than multipath's: a worker's flows still use every path. */
static inline unsigned spread_choose(uint32_t hash, unsigned n_workers)
{
	return (uint64_t)hash * n_workers >> 32;
}
