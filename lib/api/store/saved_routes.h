/*
 * A source's routes in the database: pages in a section of the source's name, each under the key
 * of its first route. A change rewrites only the pages that it falls in.
 */
#pragma once

#include "api/store/database.h"

/* `changes` are sorted and exact, and their next hops are numbers in `batch`. */
bool saved_routes_change(struct database *database, const char *source,
			 const struct route_batch *batch, const struct route_change *changes,
			 size_t count, struct error *error);
