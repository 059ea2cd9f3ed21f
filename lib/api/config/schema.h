/* config/hopd.schema.json, as built into the program. Any thread. */
#pragma once

#include <jansson.h>

#include "base/error.h"

extern const char hopd_schema_json[];

/* The part that a JSON pointer names, "" for all. It lasts as long as the process. */
const json_t *schema_find(const char *pointer, struct error *error);

/* Follows "$ref". Beside one there are only annotations, so nothing is lost to a checker. */
const json_t *schema_resolve(const json_t *schema);

/* What the schema of an object says about `key`, or NULL. */
const json_t *schema_property(const json_t *schema, const char *key);

/* The member of `object`, or else its default, or else NULL. `object` may be NULL. */
const json_t *schema_member(const json_t *schema, const json_t *object, const char *key);

/* A keyword's value if that is a string, or else "". */
const char *schema_word(const json_t *schema, const char *keyword);
