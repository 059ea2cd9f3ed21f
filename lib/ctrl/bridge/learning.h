/* Learns, moves, ages and forgets stations. residents_follow then brings neighbors up to date. */
#pragma once

#include "ctrl/bridge/state.h"

/* Acts on what the workers have seen, until it has had `most` or more. */
void learning_take_sightings(struct router *router, size_t most);

/* Looks at the part of each table that is due. */
void learning_age(struct router *router);

typedef bool station_test(const void *context, station word);

/* Forgets the learned stations that pass the test, and returns how many. */
size_t learning_forget(struct router *router, struct bridge_state *state, station_test *test,
		       const void *context);

/* Puts the interface's MAC and virtual MACs into the table, in place of those that it had. */
void learning_follow_own_macs(struct router *router, struct bridge_state *state);
