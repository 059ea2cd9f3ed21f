/* Edits of a list in the config whose items have names, for POST, PUT and PATCH. */
#pragma once

#include "api/rest/request.h"

struct named_items {
	const char *key, *noun;
	const char *schema; /* of an item, such as "/$defs/vrf" */
};

/* NULL, with the error set, if there is none. `index` may be NULL. */
json_t *named_items_find(const struct named_items *items, const json_t *document, const char *name,
			 size_t *index, struct error *error);

/* What GET adds to an item is left out. */
bool named_items_add(const struct named_items *items, json_t *document, const struct edit *edit,
		     struct error *error);
bool named_items_replace(const struct named_items *items, json_t *document, const struct edit *edit,
			 struct error *error);
bool named_items_patch(const struct named_items *items, json_t *document, const struct edit *edit,
		       struct error *error);
