/*
 * A file of JSON routes. jansson decodes one route at a time; only the punctuation of the list
 * around them is read here, so that memory does not grow with the list.
 */
#include "api/routes/readers.h"

#include <sys/param.h>

#include "api/routes/route_json.h"

enum { VALUE_LIMIT = 64 << 10 };

enum page_key { PAGE_ROUTES, PAGE_NEXT, PAGE_TOTAL, PAGE_KEYS };

static const char *const page_keys[PAGE_KEYS] = {"routes", "next", "total"};
static const char blanks[] = " \t\r\n";

struct json_file {
	struct reading *reading;
	struct stream *stream;
	uint32_t routes;
};

static void advance(struct json_file *file, size_t size)
{
	const char *text = file->stream->next;

	for (size_t i = 0; i < size; i++)
		file->reading->line += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
	file->stream->next += size;
}

/* Afterwards the window holds the whole next value, if that is within the limit. */
static bool skip_blanks(struct json_file *file, struct error *error)
{
	for (;;) {
		if (!stream_need(file->stream, VALUE_LIMIT + 1, error))
			return false;
		size_t length = strspn(file->stream->next, blanks);
		if (!length)
			return true;
		advance(file, MIN(length, VALUE_LIMIT));
	}
}

static bool take(struct json_file *file, char punctuation)
{
	bool found = *file->stream->next == punctuation;

	file->stream->next += found;
	return found;
}

static bool refuse_cut_off(struct error *error)
{
	return error_invalid(error, "the JSON is cut off, or lacks a closing bracket");
}

static bool refuse_unexpected(const struct json_file *file, const char *wanted, struct error *error)
{
	const char *text = file->stream->next;

	if (!stream_unread(file->stream))
		return refuse_cut_off(error);
	return error_invalid(error, "invalid JSON: %s expected near '%.*s'", wanted,
			     (int)MIN(strcspn(text, "\r\n"), 20), text);
}

static bool refuse_value(struct json_file *file, const json_error_t *cause, struct error *error)
{
	size_t position = MIN((size_t)cause->position, stream_unread(file->stream));

	if (position >= VALUE_LIMIT)
		return error_fail(error, ERROR_LIMIT, "the value is over the limit of %d bytes",
				  VALUE_LIMIT);
	advance(file, position);
	switch (json_error_code(cause)) {
	case json_error_out_of_memory:
		return error_no_memory(error);
	case json_error_stack_overflow:
		return error_fail(error, ERROR_LIMIT,
				  "the JSON is nested over the limit of %d deep",
				  JSON_PARSER_MAX_DEPTH);
	case json_error_premature_end_of_input:
		return refuse_cut_off(error);
	case json_error_null_character:
		return error_invalid(error, "a string has a NUL character");
	default:
		return error_invalid(error, "invalid JSON: %s", cause->text);
	}
}

/* Decodes the next value and gives its size, but stays before it. */
static json_t *peek_value(struct json_file *file, size_t *size, struct error *error)
{
	json_error_t cause = {0};
	json_t *value = json_loadb(
		file->stream->next, MIN(stream_unread(file->stream), VALUE_LIMIT),
		JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &cause);

	if (value)
		*size = cause.position;
	else if (cause.text[0])
		refuse_value(file, &cause, error);
	else /* jansson leaves most failed allocations unexplained */
		error_set(error, ERROR_EXHAUSTED, "out of memory");
	return value;
}

static bool read_route(struct json_file *file, struct error *error)
{
	const struct reading *reading = file->reading;
	size_t size = 0;
	json_t *route = peek_value(file, &size, error);

	file->routes++;
	bool added = route && route_json_parse(reading->batch, route, file->routes,
					       reading->input->withdraw, error);
	json_decref(route);
	if (added)
		advance(file, size);
	else
		error_prepend(error, "route %u: ", file->routes);
	return added;
}

/* Steps over what follows an item or member: a comma, or the bracket, which sets `closed`. */
static bool skip_separator(struct json_file *file, char bracket, bool *closed, struct error *error)
{
	if (!skip_blanks(file, error))
		return false;
	*closed = take(file, bracket);
	if (*closed)
		return true;
	if (!take(file, ','))
		return refuse_unexpected(file, bracket == ']' ? "',' or ']'" : "',' or '}'", error);
	if (!skip_blanks(file, error))
		return false;
	return *file->stream->next != bracket ||
	       error_invalid(error, "invalid JSON: remove the comma before '%c'", bracket);
}

static bool read_list(struct json_file *file, struct error *error)
{
	if (!take(file, '['))
		return refuse_unexpected(file, "a list of routes", error);
	if (!skip_blanks(file, error))
		return false;
	for (bool closed = take(file, ']'); !closed;)
		if (!read_route(file, error) || !skip_separator(file, ']', &closed, error))
			return false;
	return true;
}

/* Which key `text` starts with, in quotes, or PAGE_KEYS. */
static enum page_key page_key_at(const char *text)
{
	enum page_key key = 0;

	for (; key < PAGE_KEYS; key++) {
		size_t length = strlen(page_keys[key]);
		if (text[0] == '"' && strncmp(text + 1, page_keys[key], length) == 0 &&
		    text[length + 1] == '"')
			break;
	}
	return key;
}

static bool read_page_member(struct json_file *file, bool seen[PAGE_KEYS], struct error *error)
{
	enum page_key key = page_key_at(file->stream->next);
	size_t size = 0;

	if (key == PAGE_KEYS)
		return refuse_unexpected(file, "\"routes\", \"next\" or \"total\"", error);
	if (seen[key])
		return error_invalid(error, "invalid JSON: duplicate key \"%s\"", page_keys[key]);
	seen[key] = true;
	advance(file, strlen(page_keys[key]) + 2);
	if (!skip_blanks(file, error))
		return false;
	if (!take(file, ':'))
		return refuse_unexpected(file, "':'", error);
	if (!skip_blanks(file, error))
		return false;
	if (key == PAGE_ROUTES)
		return read_list(file, error);
	json_t *ignored = peek_value(file, &size, error);
	if (!ignored)
		return false;
	json_decref(ignored);
	advance(file, size);
	return true;
}

/* A page of a listing: {"routes": [...], "next": ..., "total": ...}. */
static bool read_page(struct json_file *file, struct error *error)
{
	bool seen[PAGE_KEYS] = {0};

	take(file, '{');
	if (!skip_blanks(file, error))
		return false;
	for (bool closed = false; !closed;)
		if (!read_page_member(file, seen, error) ||
		    !skip_separator(file, '}', &closed, error))
			return false;
	return seen[PAGE_ROUTES] || error_invalid(error, "the object has no \"routes\"");
}

static bool read_document(struct json_file *file, struct error *error)
{
	const char *text = file->stream->next;

	if (*text == '[')
		return read_list(file, error);
	if (*text == '{' && page_key_at(text + 1 + strspn(text + 1, blanks)) != PAGE_KEYS)
		return read_page(file, error);
	return read_route(file, error);
}

bool read_json(struct reading *reading, struct error *error)
{
	struct json_file file = {.reading = reading, .stream = reading->stream};

	reading->line = 1;
	if (!skip_blanks(&file, error))
		return false;
	if (!stream_unread(file.stream))
		return error_invalid(error, "the JSON is empty; for no routes, write []");
	while (stream_unread(file.stream))
		if (!read_document(&file, error) || !skip_blanks(&file, error))
			return false;
	return true;
}
