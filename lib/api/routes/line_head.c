/* The head of a route line: [ip [FAMILY]] [route] [add|replace|del] [to] [TYPE] PREFIX [GATEWAY] */
#include "api/routes/line_parser.h"

#include <strings.h>

#include "base/text.h"

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool looks_like_address(const char *word)
{
	return is_digit(word[0]) || strchr(word, ':');
}

/* As in iproute2, where "ip r a" is "ip route add". */
static bool abbreviates(const char *word, const char *keyword)
{
	return word && strncasecmp(word, keyword, strlen(word)) == 0;
}

/* Leaves `*word` at the first word after "-4", "-f mpls" or the like, if there is that. */
static void skip_family(struct route_draft *draft, const char **word, struct words *words)
{
	static const char *const names[ROUTE_FAMILIES][3] = {
		[IP_V4] = {"-4", "inet"}, [IP_V6] = {"-6", "inet6"}, [IP_LABEL] = {"-m", "mpls"}};

	if (abbreviates(*word, "-family"))
		*word = words_next(words);
	for (int family = IP_V4; *word && family < ROUTE_FAMILIES; family++)
		if (word_is_among(*word, names[family])) {
			draft->family = family;
			*word = words_next(words);
			return;
		}
}

/* Leaves `*word` at the first word after the command, if there is one. */
static bool skip_command(struct line_parser *parser, const char **word, struct words *words,
			 struct error *error)
{
	bool has_ip = word_is(*word, "ip");

	if (has_ip) {
		*word = words_next(words);
		skip_family(&parser->draft, word, words);
	}
	if (!abbreviates(*word, "route"))
		return !has_ip || error_invalid(error, "of ip's commands, only \"ip route add\" "
						       "and \"ip route replace\" give a route");
	*word = words_next(words);
	bool deletes = abbreviates(*word, "delete");
	if (deletes && !parser->withdraw)
		return error_invalid(error, "\"route del\" cannot stand among routes to be added; "
					    "withdraw routes separately");
	if (deletes || abbreviates(*word, "add") || abbreviates(*word, "replace"))
		*word = words_next(words);
	return true;
}

static bool read_type(struct line_parser *parser, const char *word)
{
	static const char *const linux_types[] = {"local", "broadcast", "anycast", "multicast",
						  "throw", "nat",	NULL};

	if (!word_is_among(word, linux_types))
		return route_draft_set_type(&parser->draft, word);
	parser->unsupported = "a route's type must be unicast, blackhole, unreachable or prohibit";
	return true;
}

static bool refuse_first_word(const char *word, struct error *error)
{
	struct suggestion suggestion = {.typed = word};

	suggestion_offer(&suggestion, "default");
	for (unsigned type = NEXTHOP_UNICAST; type <= NEXTHOP_PROHIBIT; type++)
		suggestion_offer(&suggestion, nexthop_type_names[type]);
	error_set(error, ERROR_INVALID, "\"%.60s\" is not a prefix; ", word);
	if (suggestion_is_close(&suggestion))
		error_append(error, "did you mean \"%s\"?", suggestion.best);
	else
		error_append(error, "a route reads like \"198.51.100.0/24 via 192.0.2.7\", and a "
				    "comment starts with #");
	return false;
}

static bool read_destination(struct line_parser *parser, const char *word, struct words *words,
			     struct error *error)
{
	if (!looks_like_address(word)) {
		if (!skip_command(parser, &word, words, error))
			return false;
		if (word && word_is(word, "to"))
			word = words_next(words);
		if (word && read_type(parser, word))
			word = words_next(words);
		if (!word)
			return error_invalid(error, "the route has no prefix");
		if (!looks_like_address(word) && !word_is(word, "default"))
			return refuse_first_word(word, error);
	}
	if (label_is_meant(word))
		return label_prefix_parse(word, &parser->draft.prefix, error);
	return route_draft_set_prefix(&parser->draft, word, error);
}

bool line_parser_start(struct line_parser *parser, const char *first, struct words *words,
		       struct error *error)
{
	parser->skipped = parser->multipath = parser->has_weight = parser->has_labels = false;
	parser->has_pref = parser->is_advertised = parser->has_mtu = false;
	parser->unsupported = NULL;
	route_draft_start(&parser->draft);
	if (!read_destination(parser, first, words, error))
		return false;
	const char *word = words_next(words);
	if (word && !word_is(word, "via") && looks_like_address(word)) {
		/* In a list, a bare number is more likely a row's than a label. */
		if (parser->draft.prefix.addr.family == IP_LABEL)
			return error_invalid(error,
					     "\"%s\" is not an IP address; a label's route reads "
					     "like \"100 as to 200 via 192.0.2.7\"",
					     ip_prefix_text(&parser->draft.prefix).s);
		struct path *path = route_draft_add_path(&parser->draft, error);
		if (!path || !ip_addr_parse(word, &path->gateway, error))
			return false;
		word = words_next(words);
	}
	return line_parser_continue(parser, word, words, error);
}

bool line_parser_finish(struct line_parser *parser, struct route_batch *batch, uint32_t line,
			struct error *error)
{
	const struct route_draft *draft = &parser->draft;

	/* Linux needs such routes for its own packets, whoever adds them. */
	if (parser->skipped || (parser->has_pref && draft->room.nexthop.type == NEXTHOP_UNICAST &&
				route_prefix_is_unroutable(&draft->prefix)))
		return true;
	/* A router advertisement's MTU is the link's (RFC 4861, section 4.6.4). */
	if (parser->has_mtu && !parser->is_advertised)
		return error_invalid(error, "hopd has an \"mtu\" per interface, not per route");
	if (parser->unsupported)
		return error_invalid(error, "%s", parser->unsupported);
	return route_draft_finish(&parser->draft, batch, line, parser->withdraw, error);
}
