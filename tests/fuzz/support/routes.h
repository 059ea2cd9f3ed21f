/* What must hold for routes, whichever reader they come from. */
#pragma once

#include "api/routes/route_input.h"
#include "fuzz.h"

void require_sound_prefix(const struct ip_prefix *prefix);

/* Of a sealed batch: it is in order, and each route reads back as itself from a line and JSON. */
void require_sound_routes(const struct route_batch *batch);

/* Reads the input, which must give such a batch or a sound error. */
void try_route_input(const uint8_t *data, size_t size, struct route_input input);
