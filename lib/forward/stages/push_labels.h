/*
 * Sends on the selected packets whose routes have labels. They first get their neighbor's header
 * like any other, since an output filter may yet take them back, and then their labels.
 */
#pragma once

#include "base/prefetch.h"
#include "forward/label_stack.h"
#include "forward/stages/rewrite.h"

struct pushes {
	size_t count;
	struct push {
		const struct adjacency *out;
		const rte_be32_t *labels;
		uint32_t n_labels, position;
	} items[BURST];
	struct way long_ways[BURST]; /* holds the labels of those that have several hops' */
};

/* Through further groups and labels. False if the labels are too many. */
static __rte_noinline bool find_long_way(struct worker *worker, struct push *push, struct way *way,
					 enum ip_family family, bool has_hashes)
{
	const struct plane *plane = worker->plane;
	struct burst *burst = &worker->burst;
	size_t position = push->position;

	way->labels.count = 0;
	if (way_enter(plane->nhops, way, burst->taken[position])) {
		worker_expect_groups(worker);
		way_pick(plane->nhops, way,
			 has_hashes ? burst->hashes[position]
				    : flow_hash_at(plane, burst->packets[position],
						   burst->frames[position], family));
	}
	if (!way->labels.count || way->labels.count > MOST_LABELS_PUSHED)
		return false;
	*push = (struct push){way->adjacency, pushed_labels_top(&way->labels), way->labels.count,
			      position};
	return true;
}

STAGE void route_to_labels(struct worker *worker, enum ip_family family, struct extras extras,
			   struct selection *left, struct pushes *pushes)
{
	const struct nhop_table *nhops = worker->plane->nhops;
	struct burst *burst = &worker->burst;
	const hop_id *taken = burst->taken;
	size_t n_left = 0, n_pushes = 0;

	for (size_t i = 0, count = left->count; i < count; i++) {
		size_t position = left->positions[i];
		const struct adjacency *labelled = nhop_adjacency(nhops, taken[position]);
		uint32_t size = burst->sizes[position];
		struct push *push = &pushes->items[n_pushes];
		if (unlikely(labelled->action != ACTION_LABEL || size == SIZE_ODD)) {
			left->positions[n_left++] = position;
			continue;
		}
		prefetch(burst->frames[position] - 1); /* where the MACs will be */
		*push = (struct push){nhop_adjacency(nhops, labelled->via), labelled->labels,
				      labelled->n_labels, position};
		if ((likely(push->out->mtu) ||
		     find_long_way(worker, push, &pushes->long_ways[n_pushes], family,
				   extras.spreads)) &&
		    likely(size + push->n_labels * ENTRY_SIZE <= push->out->mtu))
			n_pushes +=
				try_rewrite(burst, position, family, push->out, extras.is_layered);
		else
			left->positions[n_left++] = position;
	}
	left->count = n_left;
	pushes->count = n_pushes;
}

STAGE void push_labels_on(struct burst *burst, const struct push *push, size_t n_labels,
			  enum ip_family family)
{
	uint8_t *ip = burst->frames[push->position] + sizeof(struct ethernet);
	size_t growth = n_labels * ENTRY_SIZE;

	labels_write(ip, push->labels, n_labels, entry_for_ip(ip, family));
	memcpy(ip - growth - sizeof(rte_be16_t) - HEADER_ROOM, push->out->header, HEADER_ROOM);
	packet_grow(burst->packets[push->position], (ptrdiff_t)growth);
	burst->frame_sizes[push->position] += growth;
}

STAGE void push_labels(struct burst *burst, enum ip_family family, const struct pushes *pushes)
{
	burst->has_new_types = true;
	for (const struct push *push = pushes->items, *end = push + pushes->count; push < end;
	     push++) {
		if (unlikely(burst->ports[push->position] == NO_OUTLET))
			continue;
		/* With a constant, no store's address has to wait for the count. */
		if (push->n_labels == 1)
			push_labels_on(burst, push, 1, family);
		else if (push->n_labels == 2)
			push_labels_on(burst, push, 2, family);
		else
			push_labels_on(burst, push, push->n_labels, family);
	}
}
