/* Combines an edited config file with what was changed through the API. */
#pragma once

#include "api/config/config.h"

/* A config that has passed every check, with its routes. */
struct candidate {
	struct config *config;
	struct route_batch *routes; /* NULL if they stay as they are */
};

void candidate_free(struct candidate *candidate);

/*
 * Adds to `file` each difference between `base`, the file as last applied, and `running`. One
 * that the file has changed too, or that no longer fits it, is left out and described in
 * `overridden`. Takes over `file`, also on failure; only a fault in the file is one.
 */
bool merge_config(struct candidate *merged, struct config *file, const json_t *base,
		  const json_t *running, json_t *overridden, struct error *error);

/* The keys that only a start applies, which always come from the file. */
extern const char *const start_only_keys[];
