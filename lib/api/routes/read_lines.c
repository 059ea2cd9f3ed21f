/* A file of route lines: line ends, headings, and routes that go on over several lines. */
#include "api/routes/readers.h"

#include "api/routes/line_parser.h"
#include "api/routes/route_line.h"

struct line_file {
	struct reading *reading;
	uint32_t route_line; /* where the route in `parser` began, or 0 if there is none */
	bool continued;	     /* the last line ended with a backslash */
	struct line_parser parser;
};

/* Ends the next line with a NUL and steps over it. */
static bool take_line(struct stream *stream, char **line, struct error *error)
{
	size_t length = strcspn(stream->next, "\r\n");
	char *end = stream->next + length;

	if (!*end && end < stream->end)
		return error_invalid(error, "this is not text: it has a NUL byte; routes are read "
					    "from UTF-8 text, JSON or MRT");
	if (length > ROUTE_LINE_LIMIT)
		return error_fail(error, ERROR_LIMIT, "the line is over the limit of %d bytes",
				  ROUTE_LINE_LIMIT);
	*line = stream->next;
	stream->next = end + (end < stream->end) + (end[0] == '\r' && end[1] == '\n');
	*end = '\0';
	return true;
}

/* Only known words make a heading, so that a mistyped route is never taken for one. */
static bool is_heading(const char *first, const struct words *words)
{
	static const char *const first_words[] = {
		"prefix", "prefixes", "network", "net", "subnet", "destination", "dest",
		"dst",	  "cidr",     "route",	 "ip",	"ipv4",	  "ipv6",	 NULL};
	static const char *const later_words[] = {"via",     "gateway",	 "gw",	     "router",
						  "nexthop", "next-hop", "next_hop", "next",
						  "hop",     "address",	 NULL};
	char copy[128];
	struct words rest = {.rest = copy};

	if (word_is(first, "sep=")) /* Excel's hint, whose separator has been split off */
		return !*words->rest;
	if (!word_is_among(first, first_words) || !memccpy(copy, words->rest, '\0', sizeof(copy)))
		return false;
	for (const char *word; (word = words_next(&rest));)
		if (!word_is_among(word, first_words) && !word_is_among(word, later_words))
			return false;
	return true;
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
	const char *word = words_next(words);

	if (!word)
		return true;
	bool numeric = word[0] >= '0' && word[0] <= '9';
	if (!numeric && file->route_line &&
	    (file->continued || word_is(word, "nexthop") || word_is(word, "nh_info")))
		return line_parser_continue(&file->parser, word, words, error);
	if (!finish_route(file, error))
		return false;
	if (!numeric && is_heading(word, words))
		return true;
	file->route_line = file->reading->line;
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
		if (!take_line(stream, &words.rest, error) || !read_line(&file, &words, error))
			return false;
		file.continued = words.continued;
	}
	return false;
}
