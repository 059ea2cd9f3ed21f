#include "api/running/flat.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/config/overlap.h"
#include "api/config/schema.h"
#include "base/array.h"

__attribute__((format(printf, 3, 4))) static bool put(json_t *flat, const json_t *value,
						      const char *format, ...)
{
	va_list arguments;
	char *path;

	va_start(arguments, format);
	int length = vasprintf(&path, format, arguments);
	va_end(arguments);
	if (length < 0)
		return false;
	bool done = json_object_set(flat, path, (json_t *)value) == 0;
	free(path);
	return done;
}

/* Writing a default out changes nothing. A VLAN's MTU has none but its parent's. */
static bool is_default(const json_t *interface, const char *key, const json_t *value)
{
	struct error error;
	const json_t *schema = schema_find("/$defs/interface", &error);

	if (strcmp(key, "mtu") == 0 && json_object_get(interface, "parent"))
		return false;
	return schema && json_equal(value, schema_member(schema, NULL, key));
}

static bool put_interface(json_t *flat, const json_t *interface)
{
	const char *name = json_text(interface, "name"), *key;
	bool done = put(flat, json_true(), "interfaces/%s", name);
	const json_t *value;
	size_t i;

	json_object_foreach((json_t *)interface, key, value)
		if (strcmp(key, "name") != 0 && strcmp(key, "addresses") != 0 &&
		    !is_default(interface, key, value))
			done = done && put(flat, value, "interfaces/%s/%s", name, key);
	json_array_foreach(json_object_get(interface, "addresses"), i, value)
		done = done && put(flat, json_true(), "interfaces/%s/addresses/%s", name,
				   json_string_value(value));
	return done;
}

static bool put_item(json_t *flat, const char *list, const json_t *item)
{
	if (strcmp(list, "interfaces") == 0)
		return put_interface(flat, item);
	if (strcmp(list, "vrfs") == 0 || strcmp(list, "filters") == 0 ||
	    strcmp(list, "blocklists") == 0)
		return put(flat, item, "%s/%s", list, json_text(item, "name"));
	if (strcmp(list, "neighbors") == 0)
		return put(flat, json_object_get(item, "mac"), "neighbors/%s/%s",
			   json_text(item, "interface"), json_text(item, "address"));
	if (json_is_string(item))
		return put(flat, item, "%s/%s", list, json_string_value(item));
	char *text = json_dumps(item, JSON_COMPACT | JSON_SORT_KEYS);
	bool done = text && put(flat, item, "%s/%s", list, text);
	free(text);
	return done;
}

json_t *flat_from_document(const json_t *document)
{
	/* Each may refer to those before it. */
	static const char *const lists[] = {"vrfs",	 "filters", "blocklists", "interfaces",
					    "neighbors", "routes",  "route_files"};
	json_t *flat = json_copy((json_t *)document);
	bool done = flat != NULL;
	const json_t *item;
	size_t i;

	for (const char *const *list = lists; done && list < lists + COUNT_OF(lists); list++) {
		json_object_del(flat, *list);
		json_array_foreach(json_object_get(document, *list), i, item)
			done = done && put_item(flat, *list, item);
	}
	if (done)
		return flat;
	json_decref(flat);
	return NULL;
}

/* Takes over `item`. */
static bool append(json_t *object, const char *key, size_t key_length, json_t *item)
{
	if (!json_object_getn(object, key, key_length))
		json_object_setn_new(object, key, key_length, json_array());
	return json_array_append_new(json_object_getn(object, key, key_length), item) == 0;
}

static bool is_under(const char *path, const char *list)
{
	return strncmp(path, list, strlen(list)) == 0;
}

/* `interfaces` has the document's by name. */
static bool restore(json_t *document, const json_t *interfaces, const char *path, json_t *value)
{
	size_t list_length = strcspn(path, "/");

	if (!path[list_length])
		return json_object_set(document, path, value) == 0;
	if (!is_under(path, "interfaces/") && !is_under(path, "neighbors/"))
		return append(document, path, list_length, json_incref(value));
	const char *name = path + list_length + 1, *rest = strchrnul(name, '/');
	json_t *interface = json_object_getn(interfaces, name, rest - name);
	if (!interface)
		return true;
	if (is_under(path, "neighbors/"))
		return append(document, path, list_length,
			      json_pack("{ss sO sO}", "address", rest + 1, "interface",
					json_object_get(interface, "name"), "mac", value));
	if (!*rest)
		return append(document, path, list_length, json_incref(interface));
	if (is_under(rest, "/addresses/"))
		return append(interface, rest + 1, strlen("addresses"),
			      json_string(rest + strlen("/addresses/")));
	return json_object_set(interface, rest + 1, value) == 0;
}

json_t *flat_to_document(const json_t *flat)
{
	json_t *document = json_object(), *interfaces = json_object(), *value;
	bool done = flat && document && interfaces;
	const char *path;

	json_object_foreach((json_t *)flat, path, value) {
		const char *name = is_under(path, "interfaces/") ? strchr(path, '/') + 1 : NULL;
		if (name && !strchr(name, '/'))
			done = done && json_object_set_new(interfaces, name,
							   json_pack("{ss}", "name", name)) == 0;
	}
	json_object_foreach((json_t *)flat, path, value)
		done = done && restore(document, interfaces, path, value);
	json_decref(interfaces);
	if (done)
		return document;
	json_decref(document);
	return NULL;
}

static bool add_change(json_t *changes, const char *path, json_t *from, json_t *to)
{
	return json_same(from, to) ||
	       json_array_append_new(changes, json_pack("{ss sO* sO*}", "path", path, "from", from,
							"to", to)) == 0;
}

json_t *flat_changes(const json_t *from, const json_t *to)
{
	json_t *changes = json_array(), *value;
	bool done = from && to && changes;
	const char *path;

	json_object_foreach((json_t *)from, path, value)
		if (!json_object_get(to, path))
			done = done && add_change(changes, path, value, NULL);
	json_object_foreach((json_t *)to, path, value)
		done = done && add_change(changes, path, json_object_get(from, path), value);
	if (done)
		return changes;
	json_decref(changes);
	return NULL;
}

static json_t *middle_of(const json_t *list, struct overlap same)
{
	json_t *middle = json_array();

	for (size_t i = same.head; i + same.tail < json_array_size(list); i++)
		if (json_array_append(middle, json_array_get(list, i)) != 0) {
			json_decref(middle);
			return NULL;
		}
	return middle;
}

/* Leaves out interfaces and neighbors that `other` has too. No two of them share a path. */
static json_t *flat_of_difference(const json_t *document, const json_t *other)
{
	static const char *const lists[] = {"interfaces", "neighbors"};
	json_auto_t *rest = json_copy((json_t *)document);

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const json_t *list = json_object_get(document, lists[i]);
		struct overlap same = overlap_of(list, json_object_get(other, lists[i]));
		if (json_object_set_new(rest, lists[i], middle_of(list, same)) != 0)
			return NULL;
	}
	return flat_from_document(rest);
}

json_t *flat_document_changes(const json_t *from, const json_t *to)
{
	json_t *flat_from = flat_of_difference(from, to), *flat_to = flat_of_difference(to, from);
	json_t *changes = flat_changes(flat_from, flat_to);

	json_decref(flat_from);
	json_decref(flat_to);
	return changes;
}
