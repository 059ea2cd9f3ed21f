#include "api/config/settings_read.h"

static void copy_name(char name[SCREEN_NAME_SIZE], const json_t *value)
{
	snprintf(name, SCREEN_NAME_SIZE, "%s", json_string_value(value) ?: "");
}

bool settings_read_screens(struct config *config)
{
	const json_t *object;
	size_t i;

	json_array_foreach(json_object_get(config->document, "interfaces"), i, object) {
		struct screen_settings *screening = &config->settings.interfaces.items[i].screening;
		const json_t *filter = json_object_get(object, "filter");
		const json_t *mode = json_object_get(object, "urpf");
		copy_name(screening->filter_in, json_object_get(filter, "in"));
		copy_name(screening->filter_out, json_object_get(filter, "out"));
		copy_name(screening->blocklist, json_object_get(object, "blocklist"));
		screening->reverse_path = (struct reverse_path_check){
			mode ? settings_index_of(mode, reverse_path_names, REVERSE_PATH_MODES) : 0,
			json_is_true(json_object_get(object, "urpf_allow_default"))};
	}
	return true;
}
