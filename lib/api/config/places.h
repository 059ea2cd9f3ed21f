/*
 * Where a value stands. Code that walks a document keeps the way to the value on its stack, and
 * only a message turns that into a line of the text or, without a text, into a path.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/keyset.h"

/* The last step of the way to a value. NULL is the whole document. */
struct place {
	const struct place *parent;
	const char *key; /* NULL in a list */
	size_t index;
};

/* These last until the end of the enclosing block. */
#define PLACE_KEY(up, name) (&(const struct place){.parent = (up), .key = (name)})
#define PLACE_ITEM(up, number) (&(const struct place){.parent = (up), .index = (number)})

struct config_places {
	char *origin;	     /* what precedes a line number: "hopd.yaml:" or "line " */
	json_t *written;     /* the text's values. Every scalar is a string; "" is no value */
	struct keyset lines; /* from such a value's address to its line, or its key's */
};

struct place_text {
	char s[1024];
};

/* `file` is NULL for text from elsewhere. */
struct config_places *places_create(const char *file);
void places_free(struct config_places *places);

bool places_remember(struct config_places *places, const json_t *value, uint32_t line);

/* The line of the value, or of the nearest one around it that was written. */
uint32_t places_line(const struct config_places *places, const struct place *place);

/* "hopd.yaml:12", or "interfaces[2].mtu" if `places` is NULL. */
struct place_text places_text(const struct config_places *places, const struct place *place);

/* These put the place before the error's text. */
void places_blame(const struct config_places *places, const struct place *place,
		  struct error *error);
void places_blame_line(const struct config_places *places, size_t line, struct error *error);

/* For `return places_refuse(...)`. */
#define places_refuse(places, place, error, ...)                                                   \
	(error_set(error, ERROR_INVALID, __VA_ARGS__), places_blame(places, place, error), false)
