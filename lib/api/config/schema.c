#include "api/config/schema.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t root_lock = PTHREAD_MUTEX_INITIALIZER;
static json_t *root; /* never changes once it is set */

static const json_t *follow(const char *pointer)
{
	const json_t *part = root;

	while (part && *pointer == '/') {
		size_t length = strcspn(++pointer, "/");
		part = json_object_getn(part, pointer, length);
		pointer += length;
	}
	return *pointer ? NULL : part;
}

const json_t *schema_find(const char *pointer, struct error *error)
{
	pthread_mutex_lock(&root_lock);
	if (!root)
		root = json_loads(hopd_schema_json, 0, NULL);
	bool loaded = root != NULL;
	pthread_mutex_unlock(&root_lock);
	if (!loaded) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	const json_t *schema = follow(pointer + (*pointer == '#'));
	if (!schema)
		error_set(error, ERROR_NOT_FOUND, "the schema has no part \"%s\"", pointer);
	return schema;
}

const json_t *schema_resolve(const json_t *schema)
{
	const char *reference;

	while (*(reference = schema_word(schema, "$ref")) == '#')
		schema = follow(reference + 1);
	return schema;
}

const json_t *schema_property(const json_t *schema, const char *key)
{
	return json_object_get(json_object_get(schema_resolve(schema), "properties"), key);
}

const json_t *schema_member(const json_t *schema, const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);

	return member ? member : json_object_get(schema_property(schema, key), "default");
}

const char *schema_word(const json_t *schema, const char *keyword)
{
	const char *word = json_string_value(json_object_get(schema, keyword));

	return word ? word : "";
}
