/*
 * The neighbors on bridges, chained by MAC. A neighbor's adjacency has the outlet and tags of its
 * station's member, and so is published anew when the station comes, moves or goes.
 */
#pragma once

#include "ctrl/router.h"

/* For a neighbor that is about to get an adjacency. False if memory ran out. */
bool residents_add(struct router *router, struct neighbor *neighbor);

/* For any neighbor. */
void residents_remove(struct router *router, struct neighbor *neighbor);

/* Notes that the neighbors with this MAC are out of date, however many they are. */
void residents_displace(struct router *router, uint32_t bridge, struct mac_addr mac);

/* Publishes up to `most` of those. True if more are left. */
bool residents_follow(struct router *router, uint32_t most);
