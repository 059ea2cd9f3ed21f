/* Puts an adjacency's header on a frame and marks it for its outlet. */
#pragma once

#include "forward/worker.h"

/*
 * With `is_layered` it writes the room for one tag whether or not there is one, so that no store's
 * address has to wait for the adjacency.
 */
static inline void emit_frame(struct burst *burst, size_t position, uint8_t *frame,
			      const struct adjacency *adjacency, bool is_layered)
{
	const size_t usual = MACS_SIZE + (is_layered ? VLAN_TAG_SIZE : 0);
	uint8_t *type = frame + MACS_SIZE;
	uint8_t outlet = adjacency->outlet, tags_size = adjacency->tags_size;

	memcpy(type - usual, &adjacency->header[HEADER_ROOM - usual], usual);
	burst->ports[position] = outlet;
	if (!is_layered)
		return;
	burst->exits[position] = adjacency->interface;
	burst->growth[position] = (int8_t)(burst->growth[position] + tags_size);
	if (unlikely(tags_size > VLAN_TAG_SIZE))
		memcpy(type - HEADER_ROOM, adjacency->header, HEADER_ROOM - usual);
}

static inline void emit(struct burst *burst, size_t position, const struct adjacency *adjacency,
			bool is_layered)
{
	emit_frame(burst, position, burst->frames[position], adjacency, is_layered);
}
