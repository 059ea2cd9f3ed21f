/*
 * What one thread remembers of rte_acl's answers. It uses few of its sets at first, since those
 * then stay in the cache, and more as keys displace each other.
 */
#pragma once

#include "forward/filter/key.h"

struct filter;

/* The newer key comes first. */
struct memo_set {
	_Alignas(32) union key keys[2];
};

struct memo_hash {
	uint32_t seeds[3];
	uint32_t mask;
};

struct memo {
	struct memo_hash hash;
	uint32_t n_sets;
	uint64_t n_judged, n_displaced; /* since it last thought about growing */
	struct memo_set sets[];
};

/* free() releases it. */
struct memo *memo_create(unsigned n_rules);

/* Gives each key its rule, by rte_acl. */
void filter_classify(const struct filter *filter, union key *keys, size_t count);

/* The same, and remembers them. */
void memo_learn(struct memo *memo, const struct filter *filter, union key *keys, size_t count);

static inline uint32_t memo_place(struct memo_hash hash, uint32_t addresses, uint32_t ports,
				  uint32_t bytes)
{
	uint32_t mixed = addresses * hash.seeds[0] + ports;

	mixed = (mixed ^ mixed >> 16) * hash.seeds[1] + bytes;
	return (mixed ^ mixed >> 16) * hash.seeds[2] >> 16 & hash.mask;
}
