#include "api/blocklists/reader.h"

#include <ctype.h>
#include <jansson.h>

#include "api/routes/decompress.h"
#include "api/routes/route_draft.h"
#include "api/routes/unicode.h"
#include "api/routes/words.h"
#include "base/text.h"

enum { LINE_LIMIT = 64 << 10, JSON_LIMIT = 16 << 20 };

static const char blanks[] = " \t\r\n";

/* What the first column of a spreadsheet's heading may say. */
static const char *const headings[] = {"ip",	     "ipv4",   "ipv6",	  "address",
				       "ip_address", "prefix", "network", "cidr",
				       "start",	     "sep=",   NULL};

/* What may stand between the ends of a range. The second is an en dash. */
static const char *const joiners[] = {"-", "\xe2\x80\x93", "to", NULL};

/* Where a hosts file sends the names that it blocks. */
static const char *const sinks[] = {"0.0.0.0", "127.0.0.1", NULL};

static bool add(struct entry_input *input, const struct ip_prefix *prefix, uint64_t seconds,
		struct error *error)
{
	struct entry entry = entry_of(prefix);

	if (entry_sets_count(&input->entries) == BLOCKLIST_MAX_ENTRIES)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d entries",
				  BLOCKLIST_MAX_ENTRIES);
	if (seconds && !input->now)
		return error_invalid(error,
				     "a file's entries cannot expire; load them through the API");
	input->n_masked += (entry.bits & ~ip_bits_mask(entry.len)) != 0;
	entry.bits &= ip_bits_mask(entry.len);
	entry.expires = seconds ? input->now + seconds : 0;
	return entries_push(&input->entries.of[prefix->addr.family], &entry) ||
	       error_no_memory(error);
}

/*
 * A server with one socket for both families logs its IPv4 clients as ::ffff:192.0.2.7. The whole
 * /96 stays IPv6, since lists of bogons have it.
 */
static bool add_written(struct entry_input *input, struct ip_prefix prefix, uint64_t seconds,
			struct error *error)
{
	ip_bits bits = ip_addr_bits(&prefix.addr);

	if (prefix.len > 96 && bits >> 32 == 0xffff)
		prefix = (struct ip_prefix){ip_addr_from_v4(bits), prefix.len - 96};
	return add(input, &prefix, seconds, error);
}

/* As the fewest prefixes. */
static bool add_range(struct entry_input *input, const char *from, const char *to, uint64_t seconds,
		      struct error *error)
{
	struct ip_addr first, last;

	if (!ip_addr_parse(from, &first, error) || !ip_addr_parse(to, &last, error))
		return false;
	unsigned width = ip_family_bits(first.family);
	ip_bits bits = ip_addr_bits(&first), end = ip_addr_bits(&last) | ~ip_bits_mask(width);
	if (first.family != last.family || bits > end)
		return error_invalid(error, "%s-%s is no range: it must ascend within one family",
				     from, to);
	for (;; bits++) {
		struct ip_prefix prefix = {ip_addr_from_bits(first.family, bits), width};
		while (prefix.len && !(bits & ~ip_bits_mask(prefix.len - 1)) &&
		       (bits | ~ip_bits_mask(prefix.len - 1)) <= end)
			prefix.len--;
		if (!add(input, &prefix, seconds, error))
			return false;
		bits |= ~ip_bits_mask(prefix.len);
		if (bits == end)
			return true;
	}
}

static bool refuse_expiry(struct error *error)
{
	return error_invalid(error, "\"expires\" takes a number of seconds from 1 to %d",
			     ROUTE_MAX_EXPIRES);
}

static bool is_prefix(const char *word)
{
	struct ip_prefix prefix;
	struct error ignored;

	return word && strpbrk(word, ".:") && ip_prefix_parse(word, &prefix, &ignored);
}

/* DShield's form: a network's first address, its last, and its length. */
static bool is_spelled_network(const char *first, const char *last, const char *length)
{
	struct ip_addr from, to;
	struct error ignored;
	uint64_t len;

	return length && text_to_number(length, 32, &len) &&
	       ip_addr_parse(first, &from, &ignored) && ip_addr_parse(last, &to, &ignored) &&
	       ip_addr_v4(&to) - ip_addr_v4(&from) == UINT64_C(0xffffffff) >> len;
}

/* A semicolon begins a comment, but right after the first column it is a spreadsheet's comma. */
static void cut_comment(char *line)
{
	char *semicolon = strchr(line, ';');
	size_t length = semicolon ? semicolon - line : 0;

	if (semicolon && (strcspn(line, ".:") > length || isblank((uint8_t)semicolon[-1])))
		*semicolon = '\0';
}

/* To skip "IPv4,192.0.2.7" as a heading would lose the whole list. */
static bool check_heading(const char *first, struct words *words, struct error *error)
{
	for (const char *word; (word = words_next(words));)
		if (is_prefix(word))
			return error_invalid(error, "%s must begin its line, without \"%s\"", word,
					     first);
	return true;
}

/* Refuses a second column without which the first would mean something else. */
static bool check_remark(const char *first, const char *next, struct error *error)
{
	uint64_t len;

	if (next[0] == '/' && text_to_number(next + 1, 128, &len))
		return error_invalid(error, "write %.60s%.9s as one word", first, next);
	if (word_is_among(first, sinks) && isalpha((uint8_t)next[0]) && strchr(next, '.'))
		return error_invalid(error,
				     "this is a hosts file, which blocks names such as %.60s; "
				     "a list has addresses",
				     next);
	return true;
}

/* An entry, and then columns that say why it is listed. */
static bool read_line(struct entry_input *input, char *line, bool *has_heading, struct error *error)
{
	cut_comment(line);
	struct words words = {.rest = line};
	char *first = words_next(&words), *last = NULL;
	if (!first)
		return true;
	if (first[0] > '9' && word_is_among(first, headings)) {
		*has_heading = true;
		return check_heading(first, &words, error);
	}
	char *next = words_next(&words), *dash = strchr(first, '-');
	uint64_t seconds = input->seconds;
	if (dash && dash > first) {
		*dash = '\0';
		last = dash + 1;
	} else if (next && next[0] == '-' && is_prefix(next + 1)) {
		last = next + 1;
		next = words_next(&words);
	} else if (next && word_is_among(next, joiners)) {
		next = words_next(&words);
		last = is_prefix(next) ? next : NULL;
		next = last ? words_next(&words) : NULL;
	} else if (is_prefix(next)) {
		if (!is_spelled_network(first, next, words_next(&words)))
			return error_invalid(error,
					     "%s follows \"%.60s\"; give each entry a line, a "
					     "mask after a slash, and a range as FIRST-LAST",
					     next, first);
		last = next;
	} else if (next && !check_remark(first, next, error)) {
		return false;
	}
	if (next && word_is(next, "expires") &&
	    !(text_to_number(words_next(&words) ?: "", ROUTE_MAX_EXPIRES, &seconds) && seconds))
		return refuse_expiry(error);
	struct ip_prefix prefix;
	return last ? add_range(input, first, last, seconds, error)
		    : ip_prefix_parse(first, &prefix, error) &&
			       add_written(input, prefix, seconds, error);
}

static bool refuse_empty(const char *how, struct error *error)
{
	return error_invalid(error,
			     "it %s, which is what a failed download looks like; "
			     "a list that is meant to be empty has a comment",
			     how);
}

static bool read_lines(struct entry_input *input, struct stream *stream, uint32_t *line,
		       struct error *error)
{
	bool has_heading = false;

	for (char *text; stream_need(stream, LINE_LIMIT + strlen("\r\n"), error);) {
		/* "Network error" would pass for a heading. */
		if (!stream_unread(stream))
			return !has_heading || entry_sets_count(&input->entries) ||
			       refuse_empty("has only a heading", error);
		++*line;
		size_t n_masked = input->n_masked;
		if (!stream_take_line(stream, LINE_LIMIT, &text, error))
			return false;
		bool is_ended = stream->next < stream->end || text + strlen(text) < stream->end;
		if (!read_line(input, text, &has_heading, error))
			return false;
		/* A download that stops within "/24" must not block a quarter of all addresses. */
		if (!is_ended && input->n_masked > n_masked)
			return error_invalid(error,
					     "the last line has host bits set and no newline, "
					     "as if it had been cut off");
	}
	return false;
}

/* Spamhaus publishes an object on each line, with "cidr", and a last one that describes the list.
 */
static bool read_json_entry(struct entry_input *input, json_t *item, struct error *error)
{
	const char *text = json_string_value(json_object_get(item, "cidr") ?: item), *source;
	json_int_t seconds = input->seconds;
	struct ip_prefix prefix;
	json_error_t fault;

	if (json_object_get(item, "records") && json_object_get(item, "type"))
		return true;
	if (!text && json_unpack_ex(item, &fault, JSON_STRICT, "{ss s?I s?s}", "prefix", &text,
				    "expires", &seconds, "source", &source) != 0)
		return error_invalid(
			error, "an entry is a string, or has \"prefix\" and maybe \"expires\": %s",
			fault.text);
	if (json_object_get(item, "expires") && (seconds < 1 || seconds > ROUTE_MAX_EXPIRES))
		return refuse_expiry(error);
	return ip_network_parse(text, &prefix, error) && add_written(input, prefix, seconds, error);
}

static bool read_json(struct entry_input *input, struct stream *stream, struct error *error)
{
	bool done = stream_need(stream, JSON_LIMIT + 1, error) &&
		    (stream_unread(stream) <= JSON_LIMIT ||
		     error_fail(error, ERROR_LIMIT, "JSON is over the limit of %d MiB; send lines",
				JSON_LIMIT >> 20));

	while (done && (stream->next += strspn(stream->next, blanks)) < stream->end) {
		json_error_t fault;
		json_auto_t *value =
			json_loadb(stream->next, stream_unread(stream),
				   JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
		if (!value)
			return error_invalid(error, "invalid JSON: %s", fault.text);
		stream->next += fault.position;
		json_t *list = json_object_get(value, "entries") ?: value;
		done = json_is_array(list) || read_json_entry(input, value, error);
		for (size_t i = 0; done && i < json_array_size(list); i++)
			done = read_json_entry(input, json_array_get(list, i), error);
		if (!done)
			error_prepend(error, "entry %zu: ", entry_sets_count(&input->entries) + 1);
	}
	return done;
}

static bool read_text(struct entry_input *input, struct stream *stream, uint32_t *line,
		      struct error *error)
{
	const char *start = stream->next + strspn(stream->next, blanks);

	if (start == stream->end && stream->ended)
		return refuse_empty("is empty", error);
	if (*start == '<')
		return error_invalid(error, "this is a web page, not a list; check the download");
	return *start == '[' || *start == '{' ? read_json(input, stream, error)
					      : read_lines(input, stream, line, error);
}

/* Closes `stream`, which is NULL if it could not be opened. */
static bool read_stream(struct entry_input *input, struct stream *stream, const char *name,
			struct error *error)
{
	uint32_t line = 0;

	input->entries = ENTRY_SETS_EMPTY;
	bool done = stream && decompress_push(&stream, error) && unicode_push(&stream, error) &&
		    stream_need(stream, LINE_LIMIT, error) &&
		    read_text(input, stream, &line, error);
	if (!done)
		stream_blame(stream, name, line, error);
	stream_close(stream);
	return done && (entry_sets_sort(&input->entries) || error_no_memory(error));
}

bool entry_input_read_file(struct entry_input *input, const char *path, struct error *error)
{
	return read_stream(input, stream_open_file(path, error), path, error);
}

bool entry_input_read_memory(struct entry_input *input, const void *data, size_t size,
			     struct error *error)
{
	return read_stream(input, stream_open_memory(data, size, error), NULL, error);
}
