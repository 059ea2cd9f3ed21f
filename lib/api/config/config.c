#include "api/config/config.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/config/check.h"
#include "api/config/schema.h"
#include "api/config/settings_read.h"
#include "api/config/yaml_read.h"
#include "api/json_memory.h"

static json_t *check_at(const struct checker *checker, const char *pointer, const json_t *value)
{
	const json_t *schema = schema_find(pointer, checker->error);

	return schema ? check_value(checker, schema, value, NULL) : NULL;
}

/* Takes over `places`. */
static struct config *build(const json_t *value, struct config_places *places, const char *folder,
			    const json_t *checked, struct error *error)
{
	struct config *config = calloc(1, sizeof(*config));

	if (!config) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		places_free(places);
		return NULL;
	}
	config->places = places;
	config->document = check_at(&(struct checker){places, folder, error, checked}, "", value);
	bool is_sound = config->document && settings_read(config, error);
	if (json_memory_check(error) && is_sound)
		return config;
	config_free(config);
	return NULL;
}

static void explain_errno(const char *path, struct error *error)
{
	int cause = errno;

	if (cause == ENOMEM) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return;
	}
	error_set(error, cause == ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM,
		  "%s: cannot read the config: %s; %s", path, strerror(cause),
		  cause == EISDIR ? "name a file in it" : "check the path and its permissions");
}

/* Reads one byte past the limit, so that an endless file is refused like a long one. */
static struct config_places *read_yaml_file(const char *path, struct error *error)
{
	struct config_places *places = NULL;
	char *data = malloc(CONFIG_MAX_BYTES + 1);
	FILE *file = data ? fopen(path, "re") : NULL;
	size_t size = file ? fread(data, 1, CONFIG_MAX_BYTES + 1, file) : 0;

	if (file && !ferror(file))
		places = yaml_read(data, size, path, error);
	else
		explain_errno(path, error);
	if (!places)
		json_memory_check(error);
	if (file)
		fclose(file);
	free(data);
	return places;
}

struct config *config_read_file(const char *path, struct error *error)
{
	struct config_places *places = read_yaml_file(path, error);
	char copy[PATH_MAX], folder[PATH_MAX];

	if (!places)
		return NULL;
	snprintf(copy, sizeof(copy), "%s", path);
	if (realpath(dirname(copy), folder))
		return build(places->written, places, folder, NULL, error);
	explain_errno(path, error);
	places_free(places);
	return NULL;
}

struct config *config_from_document(const json_t *document, const char *folder, struct error *error)
{
	return build(document, NULL, folder, NULL, error);
}

struct config *config_from_edit(const json_t *document, const json_t *checked, const char *folder,
				struct error *error)
{
	return build(document, NULL, folder, checked, error);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	settings_free(&config->settings);
	json_decref(config->document);
	places_free(config->places);
	free(config);
}

json_t *config_parse_text(const char *text, size_t size, const char *pointer, struct error *error)
{
	struct config_places *places = yaml_read(text, size, NULL, error);

	if (!places)
		return NULL;
	json_t *document =
		check_at(&(struct checker){places, .error = error}, pointer, places->written);
	places_free(places);
	return document;
}

json_t *config_check_json(const json_t *value, const char *pointer, struct error *error)
{
	return check_at(&(struct checker){.error = error}, pointer, value);
}
