/* Routes as JSON, in the form of the schema's "route". Any thread. */
#pragma once

#include <jansson.h>

#include "ctrl/route_batch.h"

/*
 * Adds `route`, an object or a route line in a string, as item `line` of the batch's origin. The
 * error names no place.
 */
bool route_json_parse(struct route_batch *batch, const json_t *route, uint32_t line, bool withdraw,
		      struct error *error);

/* A list of numbers, or NULL for no labels. */
json_t *route_json_labels(const struct label_stack *stack);

/* An object that parses back to the same route, or NULL if memory ran out. */
json_t *route_json_format(const char *vrf, const struct ip_prefix *prefix,
			  const struct nexthop *nexthop, uint32_t metric, uint32_t seconds_left);
