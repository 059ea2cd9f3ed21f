/*
 * Bridged and labelled frames leave before the rest of their burst is routed. The stage that takes
 * them gives each an outlet as emit does, or sets its packet to NULL if it has disposed of it.
 */
#pragma once

#include "forward/stages/depart.h"
#include "forward/stages/transmit.h"

/* Before such a stage. */
static inline void begin_early(struct burst *burst)
{
	if (burst->vlans)
		note_removed_tags(burst);
}

static inline void keep_only(struct burst *burst, const uint8_t *positions, size_t count)
{
	for (size_t n = 0; n < count; n++) {
		size_t position = positions[n];
		burst->packets[n] = burst->packets[position];
		burst->frames[n] = burst->frames[position];
		burst->frame_sizes[n] = burst->frame_sizes[position];
		burst->inlets[n] = burst->inlets[position];
		burst->nic_hashes[n] = burst->nic_hashes[position];
	}
	for (size_t n = count; count && n < count + LANES; n++)
		burst->frames[n] = burst->frames[0];
	burst->count = count;
	memset(burst->ports, NO_OUTLET, sizeof(burst->ports));
}

/* False if no frame is left. */
static inline bool send_early(struct worker *worker, const struct worker_plan *plan,
			      struct extras extras)
{
	struct burst *burst = &worker->burst;
	uint8_t unsent[BURST + 8];
	size_t n_unsent = find_positions(unsent, burst->ports, burst->count, NO_OUTLET), n_kept = 0;

	for (size_t n = 0; n < n_unsent && unsent[n] < burst->count; n++) {
		burst->growth[unsent[n]] = 0; /* its inlet still tells of a tag */
		if (burst->packets[unsent[n]])
			unsent[n_kept++] = unsent[n];
	}
	if (n_kept == burst->count)
		return true;
	prepare_departures(worker, plan, extras);
	transmit(worker, plan);
	keep_only(burst, unsent, n_kept);
	return n_kept;
}
