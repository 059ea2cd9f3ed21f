/*
 * Values are built from libyaml's events, since its document loader has no limits. An alias shares
 * its anchor's children but is charged for all of them, so that whoever walks the result does a
 * bounded amount of work.
 */
#include "api/config/yaml_read.h"

#include <sys/param.h>

#include "api/config/config.h"
#include "api/config/yaml_text.h"

#define MERGE_KEY "<<"
#define STANDARD_TAGS "tag:yaml.org,2002:"

struct extent {
	size_t values, bytes, depth;
};

struct anchor {
	json_t *value;
	struct extent extent;
};

struct reader {
	yaml_parser_t parser;
	const char *text;
	struct config_places *places;
	struct keyset anchors;
	struct extent used;
	size_t line; /* the one to blame */
	struct error *error;
};

static bool read_value(struct reader *r, yaml_event_t *event, size_t depth, json_t **value);

/* Replaces `event`, which is zeroed or an earlier one. */
static bool next_event(struct reader *r, yaml_event_t *event)
{
	yaml_event_delete(event);
	if (!yaml_parser_parse(&r->parser, event)) {
		r->line = yaml_text_explain(&r->parser, r->text, r->error);
		return false;
	}
	r->line = event->start_mark.line + 1;
	if (event->type != YAML_SCALAR_EVENT)
		return true;
	if (memchr(event->data.scalar.value, '\0', event->data.scalar.length))
		return error_invalid(r->error, "a value has a zero byte; remove it");
	yaml_text_restore((char *)event->data.scalar.value);
	return true;
}

static bool charge(struct reader *r, size_t values, size_t bytes, size_t depth)
{
	r->used.values += values;
	r->used.bytes += bytes;
	r->used.depth = MAX(r->used.depth, depth);
	if (depth > CONFIG_MAX_DEPTH)
		return error_fail(r->error, ERROR_LIMIT,
				  "values are nested more than %d deep; look for unclosed brackets",
				  CONFIG_MAX_DEPTH);
	if (r->used.values > CONFIG_MAX_VALUES)
		return error_fail(r->error, ERROR_LIMIT,
				  "over the limit of %d values; move routes to route_files",
				  CONFIG_MAX_VALUES);
	if (r->used.bytes > CONFIG_MAX_BYTES)
		return error_fail(r->error, ERROR_LIMIT,
				  "over the limit of %d MiB with aliases written out; use fewer",
				  CONFIG_MAX_BYTES >> 20);
	return true;
}

static bool is_empty_scalar(const yaml_event_t *event)
{
	return event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
	       yaml_text_is_null((const char *)event->data.scalar.value);
}

static bool read_scalar(struct reader *r, const yaml_event_t *event, json_t **value)
{
	*value = json_string(is_empty_scalar(event) ? "" : (const char *)event->data.scalar.value);
	if (!*value)
		return error_no_memory(r->error);
	return charge(r, 0, json_string_length(*value), 0);
}

static bool read_alias(struct reader *r, const char *name, size_t depth, json_t **value)
{
	uint32_t id = keyset_find(&r->anchors, name, strlen(name));

	if (id == KEYSET_NONE)
		return error_invalid(r->error, "*%.60s names no anchor; define &%.60s above it",
				     name, name);
	const struct anchor *anchor = keyset_value(&r->anchors, id);
	if (!charge(r, anchor->extent.values, anchor->extent.bytes, depth + anchor->extent.depth))
		return false;
	*value = json_copy(anchor->value); /* with a line of its own */
	bool whole = *value && json_array_size(*value) == json_array_size(anchor->value) &&
		     json_object_size(*value) == json_object_size(anchor->value);
	return whole || error_no_memory(r->error);
}

/* Reads an item of a list, or with `key` a member of a mapping. */
static bool read_child(struct reader *r, yaml_event_t *event, size_t depth, json_t *parent,
		       const char *key, size_t line)
{
	json_t *child = NULL;
	bool ok = read_value(r, event, depth + 1, &child);

	if (ok && (!places_remember(r->places, child, line) ||
		   (key ? json_object_set(parent, key, child) : json_array_append(parent, child))))
		ok = error_no_memory(r->error);
	json_decref(child);
	return ok;
}

static bool read_list(struct reader *r, size_t depth, json_t **list)
{
	yaml_event_t event = {0};
	bool ok = (*list = json_array()) || error_no_memory(r->error);

	while (ok && (ok = next_event(r, &event)) && event.type != YAML_SEQUENCE_END_EVENT)
		ok = read_child(r, &event, depth, *list, NULL, r->line);
	yaml_event_delete(&event);
	return ok;
}

static bool read_member(struct reader *r, const yaml_event_t *key_event, size_t depth,
			json_t *mapping)
{
	yaml_event_t event = {0};
	size_t line = r->line;

	if (key_event->type != YAML_SCALAR_EVENT)
		return error_invalid(r->error, "a key must be a word; look for a stray bracket");
	const char *key = (const char *)key_event->data.scalar.value;
	if (json_object_get(mapping, key))
		return error_invalid(r->error, "the key \"%.60s\" is given twice; keep one", key);
	bool ok = charge(r, 0, strlen(key), 0) && next_event(r, &event) &&
		  read_child(r, &event, depth, mapping, key, line);
	yaml_event_delete(&event);
	return ok;
}

/* A mapping's own keys win, then those of the earlier source (yaml.org/type/merge.html). */
static bool merge(struct reader *r, json_t *mapping, json_t *sources)
{
	size_t count = json_is_array(sources) ? json_array_size(sources) : 1;

	for (size_t i = 0; i < count; i++) {
		json_t *source = json_is_array(sources) ? json_array_get(sources, i) : sources;
		const char *key;
		json_t *value;

		if (!json_is_object(source))
			return error_invalid(r->error, "<< merges only mappings; write <<: *NAME");
		json_object_foreach(source, key, value)
			if (!json_object_get(mapping, key) && json_object_set(mapping, key, value))
				return error_no_memory(r->error);
	}
	return true;
}

static bool read_mapping(struct reader *r, size_t depth, json_t **mapping)
{
	yaml_event_t event = {0};
	size_t line = r->line;
	bool ok = (*mapping = json_object()) || error_no_memory(r->error);

	while (ok && (ok = next_event(r, &event)) && event.type != YAML_MAPPING_END_EVENT)
		ok = read_member(r, &event, depth, *mapping);
	yaml_event_delete(&event);

	json_t *sources = json_incref(json_object_get(*mapping, MERGE_KEY));
	if (ok && sources) {
		r->line = line;
		json_object_del(*mapping, MERGE_KEY);
		ok = merge(r, *mapping, sources);
	}
	json_decref(sources);
	return ok;
}

static bool check_tag(struct reader *r, const yaml_char_t *tag)
{
	if (!tag || strncmp((const char *)tag, STANDARD_TAGS, strlen(STANDARD_TAGS)) == 0)
		return true;
	return error_invalid(r->error, "the tag %.60s means nothing to hopd; remove it", tag);
}

static bool define_anchor(struct reader *r, const char *name, json_t *value, struct extent extent)
{
	uint32_t id = keyset_add(&r->anchors, name, strlen(name));

	if (id == KEYSET_NONE)
		return error_no_memory(r->error);
	struct anchor *anchor = keyset_value(&r->anchors, id);
	json_decref(anchor->value);
	*anchor = (struct anchor){json_incref(value), extent};
	return true;
}

/* Reads the value that starts with `event`. The caller releases it, even after a failure. */
static bool read_value(struct reader *r, yaml_event_t *event, size_t depth, json_t **value)
{
	struct extent before = r->used;
	const yaml_char_t *name;
	bool ok;

	if (event->type == YAML_ALIAS_EVENT)
		return read_alias(r, (const char *)event->data.alias.anchor, depth, value);
	r->used.depth = 0;
	if (!charge(r, 1, 0, depth))
		return false;
	if (event->type == YAML_SCALAR_EVENT) {
		name = event->data.scalar.anchor;
		ok = check_tag(r, event->data.scalar.tag) && read_scalar(r, event, value);
	} else if (event->type == YAML_SEQUENCE_START_EVENT) {
		name = event->data.sequence_start.anchor;
		ok = check_tag(r, event->data.sequence_start.tag) && read_list(r, depth, value);
	} else {
		name = event->data.mapping_start.anchor;
		ok = check_tag(r, event->data.mapping_start.tag) && read_mapping(r, depth, value);
	}
	struct extent extent = {r->used.values - before.values, r->used.bytes - before.bytes,
				r->used.depth - depth};
	r->used.depth = MAX(r->used.depth, before.depth);
	return ok && (!name || define_anchor(r, (const char *)name, *value, extent));
}

/* Empty documents, as a stray "---" makes them, do not count. */
static bool read_stream(struct reader *r, yaml_event_t *event)
{
	json_t **root = &r->places->written;
	size_t document_line = 1;

	while (event->type != YAML_STREAM_END_EVENT) {
		bool starts_document = event->type == YAML_DOCUMENT_START_EVENT;
		if (!next_event(r, event))
			return false;
		if (event->type == YAML_DOCUMENT_START_EVENT)
			document_line = r->line;
		if (!starts_document || is_empty_scalar(event))
			continue;
		if (*root) {
			r->line = document_line;
			return error_invalid(r->error, "a second YAML document starts here; remove "
						       "the \"---\" to join them");
		}
		size_t line = r->line;
		if (!read_value(r, event, 1, root))
			return false;
		if (!places_remember(r->places, *root, line))
			return error_no_memory(r->error);
	}
	r->line = 1;
	return *root ||
	       error_invalid(
		       r->error,
		       "this is empty; a config needs \"interfaces\", and a filter \"rules\"");
}

static bool read_text(struct reader *r, const char *data, size_t size)
{
	yaml_event_t event = {0};

	if (size > CONFIG_MAX_BYTES)
		return error_fail(r->error, ERROR_LIMIT,
				  "over the limit of %d MiB; move routes to route_files",
				  CONFIG_MAX_BYTES >> 20);
	char *text = yaml_text_prepare(data, &size, r->error);
	bool ok = text && (yaml_parser_initialize(&r->parser) || error_no_memory(r->error));
	if (ok) {
		r->text = text;
		yaml_parser_set_input_string(&r->parser, (const unsigned char *)text, size);
		ok = read_stream(r, &event);
		yaml_event_delete(&event);
		yaml_parser_delete(&r->parser);
	}
	keyset_foreach(id, &r->anchors)
		json_decref(((struct anchor *)keyset_value(&r->anchors, id))->value);
	keyset_clear(&r->anchors);
	free(text);
	return ok;
}

struct config_places *yaml_read(const char *data, size_t size, const char *file,
				struct error *error)
{
	struct reader r = {
		.places = places_create(file),
		.anchors.value_size = sizeof(struct anchor),
		.line = 1,
		.error = error,
	};

	if (!r.places) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	if (read_text(&r, size ? data : "", size))
		return r.places;
	places_blame_line(r.places, r.line, error);
	places_free(r.places);
	return NULL;
}
