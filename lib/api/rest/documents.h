/* Small tools for the JSON that the handlers build and edit. */
#pragma once

#include <string.h>

#include "api/running/flat.h"
#include "base/error.h"

/* For "I" in json_pack. */
#define NUMBER(n) ((json_int_t)(n))

/* Appends `item`, which may be NULL. On failure the array is freed and becomes NULL. */
static inline void json_collect(json_t **array, json_t *item)
{
	if (json_array_append_new(*array, item) != 0) {
		json_decref(*array);
		*array = NULL;
	}
}

static inline json_t *json_count_or_null(bool is_known, json_int_t count)
{
	return is_known ? json_integer(count) : json_null();
}

/* The array under `key`, made if it is not there. */
static inline json_t *json_list(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_array());
	return json_object_get(object, key);
}

/* The list's item of this name, or NULL with the error set. `index` may be NULL. */
json_t *document_named(const json_t *list, const char *noun, const char *name, size_t *index,
		       struct error *error);

/* A config's interface, or NULL with the error set. `index` may be NULL. */
json_t *document_interface(const json_t *document, const char *name, size_t *index,
			   struct error *error);

/* Likewise a VRF other than the main one. */
json_t *document_vrf(const json_t *document, const char *name, size_t *index, struct error *error);

/* Makes a body say what the path does, or refuses one that says otherwise. */
bool document_agree(json_t *body, const char *key, const char *value, struct error *error);

/* RFC 7396. */
bool document_patch(json_t *target, const json_t *patch, struct error *error);
