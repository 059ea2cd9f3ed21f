/* A file of route lines: line ends, headings, and routes that go on over several lines. */
#include "api/routes/readers.h"

#include "api/routes/line_parser.h"
#include "api/routes/route_line.h"

struct line_file {
	struct reading *reading;
	uint32_t route_line; /* where the route in `parser` began, or 0 if there is none */
	bool continued;	     /* the last line ended with a backslash */
	bool gateway_first;  /* as the last heading has it */
	struct line_parser parser;
};

static const char *const prefix_headings[] = {"prefix", "prefixes",    "network", "net",
					      "subnet", "destination", "dest",	  "dst",
					      "cidr",	NULL};
static const char *const gateway_headings[] = {"via",	   "gateway",  "gw",   "router", "nexthop",
					       "next-hop", "next_hop", "next", "hop",	 NULL};
static const char *const vague_headings[] = {"ip", "ipv4", "ipv6", "route", "address", NULL};

/* What a line's words say if it is taken for a list's heading. */
struct heading {
	bool names_prefix, names_gateway, gateway_first;
	const char *unknown; /* the first word that names neither column */
	char text[256];
};

static void add_to_heading(struct heading *heading, const char *word)
{
	if (word_is_among(word, prefix_headings)) {
		heading->gateway_first |= heading->names_gateway && !heading->names_prefix;
		heading->names_prefix = true;
	} else if (word_is_among(word, gateway_headings)) {
		heading->names_gateway = true;
	} else if (!heading->unknown && !word_is_among(word, vague_headings)) {
		heading->unknown = word;
	}
}

/* Only known words make a heading, so that a mistyped route is never taken for one. */
static bool take_heading(struct line_file *file, const char *first, const struct words *words,
			 bool *taken, struct error *error)
{
	struct heading heading = {0};
	struct words rest = {.rest = heading.text};

	*taken = word_is(first, "sep=") && !*words->rest; /* Excel's hint, less its separator */
	add_to_heading(&heading, first);
	if (*taken || heading.unknown || strchr(words->rest, '/') ||
	    !memccpy(heading.text, words->rest, '\0', sizeof(heading.text)))
		return true;
	for (const char *word; (word = words_next(&rest));)
		add_to_heading(&heading, word);
	if (heading.unknown && heading.names_prefix && heading.names_gateway &&
	    !word_is_among(first, vague_headings))
		return error_invalid(error,
				     "a list has two columns, prefix and gateway; remove \"%.60s\"",
				     heading.unknown);
	*taken = !heading.unknown &&
		 (heading.names_prefix || !word_is_among(first, gateway_headings));
	if (*taken)
		file->gateway_first = heading.gateway_first;
	return true;
}

static bool start_swapped(struct line_parser *parser, char *gateway, struct words *words,
			  struct error *error)
{
	const char *prefix = words_next(words);

	if (!prefix)
		return error_invalid(error, "the heading asks for a gateway and then a prefix");
	return line_parser_start(parser, prefix, words, error) &&
	       line_parser_continue(parser, "via", &(struct words){.rest = gateway}, error);
}

static bool finish_route(struct line_file *file, struct error *error)
{
	uint32_t line = file->route_line;

	file->route_line = 0;
	if (!line || line_parser_finish(&file->parser, file->reading->batch, line, error))
		return true;
	file->reading->line = line;
	return false;
}

static bool read_line(struct line_file *file, struct words *words, struct error *error)
{
	char *word = words_next(words);
	bool is_heading = false;

	if (!word)
		return true;
	bool numeric = word[0] >= '0' && word[0] <= '9';
	if (!numeric && file->route_line &&
	    (file->continued || word_is(word, "nexthop") || word_is(word, "nh_info")))
		return line_parser_continue(&file->parser, word, words, error);
	if (!finish_route(file, error))
		return false;
	if (!numeric && !take_heading(file, word, words, &is_heading, error))
		return false;
	if (is_heading)
		return true;
	file->route_line = file->reading->line;
	if (file->gateway_first)
		return start_swapped(&file->parser, word, words, error);
	return line_parser_start(&file->parser, word, words, error);
}

bool read_lines(struct reading *reading, struct error *error)
{
	struct line_file file = {.reading = reading, .parser.withdraw = reading->input->withdraw};
	struct stream *stream = reading->stream;

	while (stream_need(stream, ROUTE_LINE_LIMIT + strlen("\r\n"), error)) {
		struct words words = {0};
		if (!stream_unread(stream))
			return finish_route(&file, error);
		if (++reading->line == 0)
			return error_fail(error, ERROR_LIMIT, "over the limit of %u lines",
					  UINT32_MAX);
		if (!stream_take_line(stream, ROUTE_LINE_LIMIT, &words.rest, error)) {
			if (error->kind == ERROR_INVALID)
				error_append(error,
					     "; routes are read from UTF-8 text, JSON or MRT");
			return false;
		}
		if (!read_line(&file, &words, error))
			return false;
		file.continued = words.continued;
	}
	return false;
}
