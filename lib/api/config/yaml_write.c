#include <yaml.h>

#include "api/config/config.h"
#include "api/config/yaml_text.h"
#include "base/spool.h"

enum { LINE_ROOM = 72 }; /* for a mapping or list that is written on one line */

/* libyaml wants an event's memory back whatever happens, and emitting it sees to that. */
#define emit(emitter, kind, ...)                                                                   \
	({                                                                                         \
		yaml_event_t event;                                                                \
		yaml_##kind##_event_initialize(&event, ##__VA_ARGS__) &&                           \
			yaml_emitter_emit(emitter, &event);                                        \
	})

static bool write_value(yaml_emitter_t *emitter, const json_t *value, bool is_item);

/* Readers without the schema take these for something else; YAML 1.1 has base-60 numbers. */
static bool needs_quotes(const char *text)
{
	bool base_60 = strchr(text, ':') && !text[strspn(text, "0123456789:._")] &&
		       strchr(text, '.') == strrchr(text, '.');
	double number;
	bool truth;

	return base_60 || yaml_text_is_null(text) || yaml_text_to_boolean(text, &truth) ||
	       yaml_text_to_number(text, &number);
}

/* YAML's line breaks, which only double quotes keep on one line. */
static bool has_breaks(const char *text)
{
	return strpbrk(text, "\n\r") || strstr(text, "\xc2\x85") || strstr(text, "\u2028") ||
	       strstr(text, "\u2029");
}

static bool write_word(yaml_emitter_t *emitter, const char *text, bool quoted)
{
	yaml_scalar_style_t style =
		quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE;

	return emit(emitter, scalar, NULL, NULL, (const yaml_char_t *)text, -1, true, true,
		    has_breaks(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : style);
}

static bool write_scalar(yaml_emitter_t *emitter, const json_t *value)
{
	const char *text = json_string_value(value);
	char literal[32] = {0};

	if (text)
		return write_word(emitter, text, needs_quotes(text));
	return json_dumpb(value, literal, sizeof(literal) - 1, JSON_ENCODE_ANY) &&
	       write_word(emitter, literal, false);
}

/* What is not a single word takes more than any line has. */
static size_t width_of(const json_t *value)
{
	if (json_is_string(value) && !strchr(json_string_value(value), ' '))
		return json_string_length(value);
	return json_is_number(value) || json_is_boolean(value) ? strlen("false") : LINE_ROOM + 1;
}

static bool fits_on_a_line(const json_t *container)
{
	const char *key;
	json_t *value;
	size_t width = 0, i;

	json_array_foreach(container, i, value)
		width += width_of(value) + strlen(", ");
	json_object_foreach((json_t *)container, key, value)
		width += strlen(key) + width_of(value) + strlen(": , ");
	return width <= LINE_ROOM;
}

static bool write_list(yaml_emitter_t *emitter, const json_t *list)
{
	const json_t *item;
	size_t i;

	if (!emit(emitter, sequence_start, NULL, NULL, true,
		  fits_on_a_line(list) ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE))
		return false;
	json_array_foreach(list, i, item)
		if (!write_value(emitter, item, true))
			return false;
	return emit(emitter, sequence_end);
}

static bool write_mapping(yaml_emitter_t *emitter, const json_t *mapping, bool is_item)
{
	const char *key;
	json_t *value;

	if (!emit(emitter, mapping_start, NULL, NULL, true,
		  is_item && fits_on_a_line(mapping) ? YAML_FLOW_MAPPING_STYLE
						     : YAML_BLOCK_MAPPING_STYLE))
		return false;
	json_object_foreach((json_t *)mapping, key, value)
		if (!write_word(emitter, key, false) || !write_value(emitter, value, false))
			return false;
	return emit(emitter, mapping_end);
}

static bool write_value(yaml_emitter_t *emitter, const json_t *value, bool is_item)
{
	if (json_is_object(value))
		return write_mapping(emitter, value, is_item);
	return json_is_array(value) ? write_list(emitter, value) : write_scalar(emitter, value);
}

static bool write_stream(FILE *file, const json_t *document)
{
	yaml_emitter_t emitter;

	if (!yaml_emitter_initialize(&emitter))
		return false;
	yaml_emitter_set_output_file(&emitter, file);
	yaml_emitter_set_unicode(&emitter, true);
	yaml_emitter_set_width(&emitter, -1);
	bool ok = emit(&emitter, stream_start, YAML_UTF8_ENCODING) &&
		  emit(&emitter, document_start, NULL, NULL, NULL, true) &&
		  write_value(&emitter, document, false) && emit(&emitter, document_end, true) &&
		  emit(&emitter, stream_end);
	yaml_emitter_delete(&emitter);
	return ok;
}

char *config_format_yaml(const json_t *document)
{
	struct spool spool;

	return spool_open(&spool) ? spool_close(&spool, write_stream(spool.out, document)) : NULL;
}
