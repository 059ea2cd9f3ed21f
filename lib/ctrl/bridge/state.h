/* What the files of this folder share, and what is shown of a bridge. Control thread only. */
#pragma once

#include "ctrl/router.h"
#include "forward/bridge/bridge.h"

struct bridge_counts {
	uint64_t learned, moved, aged, refused;
};

struct bridge_state {
	struct bridge bridge;						 /* what workers read */
	_Alignas(RTE_CACHE_LINE_SIZE) const struct interface *interface; /* NULL until a commit */
	LIST_ENTRY(bridge_state) link;
	uint32_t n_stations, n_own_macs;
	size_t next_bucket;    /* to be aged */
	size_t n_before_round; /* entries when that last came to the first */
	struct bridge_counts counts;
	uint64_t flooded_before; /* by whatever had the interface's index */
};

struct bridges {
	LIST_HEAD(, bridge_state) all;
	uint64_t last_aged;
	struct bridge limbo; /* of those that leave one: as closed members, they route nothing */
	unsigned next_worker;
	struct keyset residents;	      /* see residents.h */
	struct chain displaced;		      /* the neighbors whose adjacencies are out of date */
	uint32_t n_stations[INTERFACE_LIMIT]; /* behind each member */
};

/* As the tables keep it. It wraps, after far longer than any station may be silent. */
static inline uint32_t bridges_time(const struct router *router)
{
	return router->now / MILLISECOND;
}

static inline bool station_is_own(const struct bridge_state *state, station word)
{
	return station_member(word) == state->interface->index;
}

static inline uint64_t bridge_flooded(const struct router *router, const struct bridge_state *state)
{
	return crew_traffic(&router->crew, TALLY_FLOODED, state->interface->index).packets -
	       state->flooded_before;
}
