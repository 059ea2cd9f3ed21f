#include "api/rest/named_items.h"

#include "api/rest/documents.h"

json_t *named_items_find(const struct named_items *items, const json_t *document, const char *name,
			 size_t *index, struct error *error)
{
	return document_named(json_object_get(document, items->key), items->noun, name, index,
			      error);
}

/* Adds the item, or puts it in the place of its namesake. */
static bool store(const struct named_items *items, json_t *document, json_t *body,
		  struct error *error)
{
	size_t index;

	json_object_del(body, "state");
	json_t *item = config_check_json(body, items->schema, error);
	if (!item)
		return false;
	json_t *list = json_list(document, items->key);
	return (named_items_find(items, document, json_text(item, "name"), &index, error)
			? json_array_set_new(list, index, item)
			: json_array_append_new(list, item)) == 0 ||
	       error_no_memory(error);
}

bool named_items_add(const struct named_items *items, json_t *document, const struct edit *edit,
		     struct error *error)
{
	const char *name = json_text(edit->body, "name");

	if (named_items_find(items, document, name, NULL, error))
		return error_fail(error, ERROR_CONFLICT, "%s %s exists already", items->noun, name);
	return store(items, document, edit->body, error);
}

bool named_items_replace(const struct named_items *items, json_t *document, const struct edit *edit,
			 struct error *error)
{
	return document_agree(edit->body, "name", edit->segments[0], error) &&
	       store(items, document, edit->body, error);
}

bool named_items_patch(const struct named_items *items, json_t *document, const struct edit *edit,
		       struct error *error)
{
	json_t *item = named_items_find(items, document, edit->segments[0], NULL, error);

	return item && document_patch(item, edit->body, error) &&
	       named_items_replace(items, document,
				   &(struct edit){.segments = edit->segments, .body = item}, error);
}
