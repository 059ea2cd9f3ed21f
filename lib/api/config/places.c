#include "api/config/places.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct config_places *places_create(const char *file)
{
	struct config_places *places = calloc(1, sizeof(*places));

	if (!places ||
	    asprintf(&places->origin, "%s%s", file ? file : "line", file ? ":" : " ") < 0) {
		free(places);
		return NULL;
	}
	places->lines.value_size = sizeof(uint32_t);
	return places;
}

void places_free(struct config_places *places)
{
	if (!places)
		return;
	free(places->origin);
	json_decref(places->written);
	keyset_clear(&places->lines);
	free(places);
}

bool places_remember(struct config_places *places, const json_t *value, uint32_t line)
{
	uintptr_t address = (uintptr_t)value;
	uint32_t id = keyset_add(&places->lines, &address, sizeof(address));

	if (id == KEYSET_NONE)
		return false;
	*(uint32_t *)keyset_value(&places->lines, id) = line;
	return true;
}

static const json_t *nearest_written(const json_t *root, const struct place *place)
{
	if (!place)
		return root;
	const json_t *parent = nearest_written(root, place->parent);
	const json_t *value = place->key ? json_object_get(parent, place->key)
					 : json_array_get(parent, place->index);
	return value ? value : parent;
}

uint32_t places_line(const struct config_places *places, const struct place *place)
{
	uintptr_t address = (uintptr_t)nearest_written(places->written, place);
	uint32_t id = keyset_find(&places->lines, &address, sizeof(address));

	return id == KEYSET_NONE ? 1 : *(uint32_t *)keyset_value(&places->lines, id);
}

static void write_path(struct place_text *text, const struct place *place)
{
	if (!place)
		return;
	write_path(text, place->parent);
	size_t used = strlen(text->s), room = sizeof(text->s) - used;
	if (place->key)
		snprintf(text->s + used, room, "%s%.60s", used ? "." : "", place->key);
	else
		snprintf(text->s + used, room, "[%zu]", place->index);
}

struct place_text places_text(const struct config_places *places, const struct place *place)
{
	struct place_text text = {0};

	if (places)
		snprintf(text.s, sizeof(text.s), "%.1000s%u", places->origin,
			 places_line(places, place));
	else
		write_path(&text, place);
	return text;
}

void places_blame(const struct config_places *places, const struct place *place,
		  struct error *error)
{
	if (places || place)
		error_prepend(error, "%s: ", places_text(places, place).s);
}

void places_blame_line(const struct config_places *places, size_t line, struct error *error)
{
	error_prepend(error, "%s%zu: ", places->origin, line);
}
