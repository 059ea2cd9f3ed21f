#include "api/config/check.h"

#include "api/config/formats.h"
#include "api/config/schema.h"
#include "api/config/yaml_text.h"

json_t *check_made(const struct checker *c, json_t *value)
{
	if (!value)
		error_set(c->error, ERROR_EXHAUSTED, "out of memory");
	return value;
}

const char *check_subject(const struct place *place)
{
	while (place && !place->key)
		place = place->parent;
	return place ? place->key : "the document";
}

static json_int_t bound(const json_t *schema, const char *keyword)
{
	return json_integer_value(json_object_get(schema, keyword));
}

static void describe_value(const struct checker *c, const json_t *value)
{
	if (json_is_string(value) && json_string_length(value) == 0)
		error_append(c->error, "empty");
	else if (json_is_string(value))
		error_append(c->error, "%s\"%.60s\"", c->places ? "" : "the string ",
			     json_string_value(value));
	else if (json_is_number(value))
		error_append(c->error, "the number %.15g", json_number_value(value));
	else if (json_is_boolean(value))
		error_append(c->error, json_is_true(value) ? "true" : "false");
	else if (json_is_array(value))
		error_append(c->error, "a list");
	else
		error_append(c->error, json_is_object(value) ? "a mapping" : "null");
}

static void describe_wanted(const struct checker *c, const json_t *schema)
{
	const json_t *words = json_object_get(schema, "enum"), *word;
	const json_t *example = json_array_get(json_object_get(schema, "examples"), 0);
	const char *type = schema_word(schema, "type");
	size_t i;

	if (words)
		json_array_foreach(words, i, word)
			error_append(c->error, "%s%s", i ? ", " : "one of ",
				     json_string_value(word));
	else if (strcmp(type, "integer") == 0)
		error_append(c->error, "a whole number from %lld to %lld", bound(schema, "minimum"),
			     bound(schema, "maximum"));
	else if (strcmp(type, "boolean") == 0)
		error_append(c->error, "true or false");
	else if (strcmp(type, "array") == 0)
		error_append(c->error,
			     c->places ? "a list, with \"- \" before each item" : "a list");
	else if (strcmp(type, "object") == 0)
		error_append(c->error, "a mapping, with keys such as \"%s\"",
			     json_object_iter_key(
				     json_object_iter(json_object_get(schema, "properties"))));
	else if (example)
		error_append(c->error, "a string such as \"%s\"", json_string_value(example));
	else
		error_append(c->error, "a string");
}

json_t *check_mismatch(const struct checker *c, const json_t *schema, const json_t *value,
		       const struct place *place)
{
	error_set(c->error, ERROR_INVALID, "%s%s cannot be ",
		  place && !place->key ? "an item of " : "", check_subject(place));
	describe_value(c, value);
	error_append(c->error, "; write ");
	describe_wanted(c, schema);
	places_blame(c->places, place, c->error);
	return NULL;
}

/* JSON Schema counts 1500.0 as an integer. A double holds every one within the schema's bounds. */
static json_t *check_integer(const struct checker *c, const json_t *schema, const json_t *value,
			     const struct place *place)
{
	double number = json_number_value(value);
	bool is_number = c->places && json_is_string(value)
				 ? yaml_text_to_number(json_string_value(value), &number)
				 : json_is_number(value);

	if (is_number && number >= (double)bound(schema, "minimum") &&
	    number <= (double)bound(schema, "maximum") && number == (double)(json_int_t)number)
		return check_made(c, json_integer((json_int_t)number));
	return check_mismatch(c, schema, value, place);
}

static json_t *check_boolean(const struct checker *c, const json_t *schema, const json_t *value,
			     const struct place *place)
{
	bool truth = json_is_true(value);

	if (json_is_boolean(value) || (c->places && json_is_string(value) &&
				       yaml_text_to_boolean(json_string_value(value), &truth)))
		return json_boolean(truth);
	return check_mismatch(c, schema, value, place);
}

static json_t *check_enum(const struct checker *c, const json_t *schema, const json_t *value,
			  const struct place *place)
{
	int (*compare)(const char *, const char *) = c->places ? strcasecmp : strcmp;
	const json_t *words = json_object_get(schema, "enum"), *word;
	size_t i;

	json_array_foreach(words, i, word)
		if (compare(json_string_value(word), json_string_value(value)) == 0)
			return check_made(c, json_copy((json_t *)word));
	return check_mismatch(c, schema, value, place);
}

static json_int_t count_characters(const char *text)
{
	json_int_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

/* No string of the schema may be empty. */
static json_t *check_string(const struct checker *c, const json_t *schema, const json_t *value,
			    const struct place *place)
{
	const char *text = json_string_value(value), *format = schema_word(schema, "format");
	json_int_t longest = bound(schema, "maxLength");
	char respelled[FORMAT_TEXT_SIZE];
	json_error_t problem;

	if (!text || !*text)
		return check_mismatch(c, schema, value, place);
	if (strlen(text) != json_string_length(value))
		return check_refuse(c, place, "a value has a zero byte; remove it");
	if (json_object_get(schema, "enum"))
		return check_enum(c, schema, value, place);
	if (*format && !format_respell(format, text, c->folder, respelled, c->error)) {
		places_blame(c->places, place, c->error);
		return NULL;
	}
	const char *result = *format ? respelled : text;
	if (longest && (count_characters(text) > longest || count_characters(result) > longest))
		return check_refuse(c, place, "%s is too long; use at most %lld characters",
				    check_subject(place), longest);
	json_t *string = json_pack_ex(&problem, 0, "s", result);
	if (!string && json_error_code(&problem) == json_error_invalid_utf8)
		return check_refuse(c, place, "%.200s is not UTF-8; rename it", result);
	return check_made(c, string);
}

json_t *check_scalar(const struct checker *c, const json_t *schema, const json_t *value,
		     const struct place *place)
{
	const char *type = schema_word(schema, "type");

	if (strcmp(type, "integer") == 0)
		return check_integer(c, schema, value, place);
	if (strcmp(type, "boolean") == 0)
		return check_boolean(c, schema, value, place);
	return check_string(c, schema, value, place);
}
