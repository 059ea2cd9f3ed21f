/* Who gave each route. A chosen name exists while it has routes or an update is using it. */
#pragma once

#include "base/error.h"
#include "base/keyset.h"

typedef uint16_t source_id;

enum { SOURCE_CONNECTED, SOURCE_CONFIG, SOURCE_API, SOURCE_KERNEL, SOURCES_BUILT_IN };
enum { SOURCE_NONE = UINT16_MAX, SOURCE_LIMIT = 1024, SOURCE_NAME_SIZE = 33 };

struct sources {
	struct keyset names;
	uint32_t n_routes[SOURCE_LIMIT];
	uint32_t n_holders[SOURCE_LIMIT];
};

bool sources_init(struct sources *sources);
void sources_destroy(struct sources *sources);

/* Any thread. */
bool source_check_name(const char *name, struct error *error);

source_id sources_find(const struct sources *sources, const char *name);
bool sources_hold(struct sources *sources, const char *name, source_id *id, struct error *error);
void sources_release(struct sources *sources, source_id id);

/* Forgets a chosen name that is no longer needed. */
void sources_tidy(struct sources *sources, source_id id);

/* At equal metrics: connected, config, api, chosen names alphabetically, kernel. */
int sources_compare(const struct sources *sources, source_id a, source_id b);

static inline const char *sources_name(const struct sources *sources, source_id id)
{
	return keyset_key(&sources->names, id);
}
