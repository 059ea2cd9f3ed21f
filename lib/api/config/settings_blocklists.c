#include <stdio.h>

#include "api/config/settings_read.h"
#include "base/text.h"

static bool read_list(struct config *config, const json_t *object, const struct place *place,
		      struct error *error)
{
	const char *name = json_string_value(json_object_get(object, "name"));
	const char *file = json_string_value(json_object_get(object, "file"));
	struct settings *settings = &config->settings;

	if (settings_blocklist(settings, name))
		return places_refuse(config->places, PLACE_KEY(place, "name"), error,
				     "there is already a blocklist \"%s\"; rename one", name);
	if (!array_push(&settings->blocklists, (struct blocklist_settings){0}))
		return error_no_memory(error);
	struct blocklist_settings *list =
		&settings->blocklists.items[settings->blocklists.count - 1];
	snprintf(list->name, sizeof(list->name), "%s", name);
	return !file || (list->file = strdup(file)) || error_no_memory(error);
}

static bool check_named(const struct config *config, const char *name, const struct place *place,
			struct error *error)
{
	struct suggestion suggestion = {.typed = name};

	if (!*name || settings_blocklist(&config->settings, name))
		return true;
	array_foreach(list, &config->settings.blocklists)
		suggestion_offer(&suggestion, list->name);
	if (suggestion_is_close(&suggestion))
		return places_refuse(config->places, place, error,
				     "there is no blocklist \"%s\"; did you mean \"%s\"?", name,
				     suggestion.best);
	return places_refuse(config->places, place, error,
			     "there is no blocklist \"%s\"; add it to the blocklists first", name);
}

bool settings_read_blocklists(struct config *config, struct error *error)
{
	const json_t *object;
	size_t i;

	json_array_foreach(json_object_get(config->document, "blocklists"), i, object)
		if (!read_list(config, object, PLACE_ITEM(PLACE_KEY(NULL, "blocklists"), i), error))
			return false;
	for (i = 0; i < config->settings.interfaces.count; i++)
		if (!check_named(
			    config, config->settings.interfaces.items[i].screening.blocklist,
			    PLACE_KEY(PLACE_ITEM(PLACE_KEY(NULL, "interfaces"), i), "blocklist"),
			    error))
			return false;
	return true;
}
