#include "api/rest/documents.h"

#include "base/text.h"

json_t *document_named(const json_t *list, const char *noun, const char *name, size_t *index,
		       struct error *error)
{
	struct suggestion suggestion = {.typed = name};
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		if (strcmp(json_text(item, "name"), name) == 0) {
			if (index)
				*index = i;
			return item;
		}
		suggestion_offer(&suggestion, json_text(item, "name"));
	}
	error_set(error, ERROR_NOT_FOUND, "there is no %s \"%.60s\"", noun, name);
	if (suggestion_is_close(&suggestion))
		error_append(error, "; did you mean %s?", suggestion.best);
	return NULL;
}

json_t *document_interface(const json_t *document, const char *name, size_t *index,
			   struct error *error)
{
	return document_named(json_object_get(document, "interfaces"), "interface", name, index,
			      error);
}

json_t *document_vrf(const json_t *document, const char *name, size_t *index, struct error *error)
{
	return document_named(json_object_get(document, "vrfs"), "VRF", name, index, error);
}

bool document_agree(json_t *body, const char *key, const char *value, struct error *error)
{
	if (json_object_get(body, key) && strcmp(json_text(body, key), value) != 0)
		return error_invalid(error, "\"%s\" is not the one in the path, %s", key, value);
	return json_object_set_new(body, key, json_string(value)) == 0 ||
	       error_invalid(error, "the path is not valid UTF-8");
}

bool document_patch(json_t *target, const json_t *patch, struct error *error)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)patch, key, value) {
		bool is_nested = json_is_object(value);
		if (json_is_null(value)) {
			json_object_del(target, key);
			continue;
		}
		if (!(is_nested && json_is_object(json_object_get(target, key))) &&
		    json_object_set_new(target, key,
					is_nested ? json_object() : json_incref(value)) != 0)
			return error_no_memory(error);
		if (is_nested && !document_patch(json_object_get(target, key), value, error))
			return false;
	}
	return true;
}
