/*
 * The new and moved stations that one worker tells the control thread of. Each time that thread has
 * taken them all, a new round begins. Within a round a station is posted once, and a member may
 * post only while it has less in the ring than is still free: so a flood leaves room for the rest.
 */
#pragma once

#include "forward/bridge/stations.h"

enum { SIGHTINGS = 4096 };

struct sightings;

/* NULL if memory ran out. */
struct sightings *sightings_create(void);
void sightings_destroy(struct sightings *sightings);

/* For the worker. What is not posted is seen again with the station's next frame. */
void sightings_post(struct sightings *sightings, station seen, bool has_moved);

/* For the control thread. Returns how many. */
size_t sightings_take(struct sightings *sightings, station taken[SIGHTINGS]);

/* For that thread, once it has acted on them. */
void sightings_end_round(struct sightings *sightings);
