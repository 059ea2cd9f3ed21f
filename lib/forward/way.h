/* From a next hop, through groups and labels, to the adjacency that takes a packet. Any thread. */
#pragma once

#include <rte_byteorder.h>

#include "nhop/nhop.h"

enum { ENTRY_SIZE = sizeof(rte_be32_t), MOST_LABELS_PUSHED = 12 };

/* They lie at the array's end, the outermost first. */
struct pushed_labels {
	uint32_t count; /* above MOST_LABELS_PUSHED if they are too many, and then none is valid */
	rte_be32_t entries[MOST_LABELS_PUSHED];
};

struct way {
	hop_id hop; /* with one path */
	const struct adjacency *adjacency;
	struct pushed_labels labels;
};

static inline const rte_be32_t *pushed_labels_top(const struct pushed_labels *labels)
{
	return labels->entries + MOST_LABELS_PUSHED - labels->count;
}

/* What is left of an MTU for a packet under these labels. */
static inline unsigned mtu_under_labels(unsigned mtu, unsigned n_labels)
{
	return mtu > n_labels * ENTRY_SIZE ? mtu - n_labels * ENTRY_SIZE : 0;
}

/* A further group splits anew the flows that an earlier one has sent there. */
static inline uint32_t hash_after(unsigned n_steps, uint32_t hash)
{
	return n_steps ? hash_finish(hash_mix(n_steps, hash)) : hash;
}

/* Goes on until it meets a group, or the end. */
static inline void way_gather_labels(const struct nhop_table *nhops, struct way *way)
{
	while (way->adjacency->action == ACTION_LABEL) {
		const struct adjacency *labelled = way->adjacency;
		way->labels.count += labelled->n_labels;
		if (way->labels.count > MOST_LABELS_PUSHED) {
			way->adjacency = &plain_adjacencies[ACTION_BLACKHOLE];
			return;
		}
		rte_be32_t *top = way->labels.entries + MOST_LABELS_PUSHED - way->labels.count;
		for (size_t i = 0; i < labelled->n_labels; i++)
			top[i] = labelled->labels[i];
		way->hop = labelled->via;
		way->adjacency = nhop_adjacency(nhops, way->hop);
	}
}

/* From a group to the end. */
static inline void way_pick(const struct nhop_table *nhops, struct way *way, uint32_t flow_hash)
{
	do {
		way->adjacency = nhop_pick(nhops, &way->hop, way->adjacency,
					   hash_after(way->labels.count * 256, flow_hash));
		way_gather_labels(nhops, way);
	} while (way->adjacency->action == ACTION_MULTIPATH);
}

/* Returns whether it has come to a group, so that way_pick must go on. */
static inline bool way_enter(const struct nhop_table *nhops, struct way *way, hop_id hop)
{
	way->hop = hop;
	way->adjacency = nhop_adjacency(nhops, hop);
	way_gather_labels(nhops, way);
	return way->adjacency->action == ACTION_MULTIPATH;
}
