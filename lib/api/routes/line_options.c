/* The options that follow a route line's prefix. */
#include "api/routes/line_parser.h"

#include <stdio.h>

#include "base/text.h"

/* An option as it stands in a line. */
struct option {
	struct line_parser *parser;
	const char *name;
	const char *value;
	struct words *words;
};

static bool refuse_repeat(const struct option *option, struct error *error)
{
	return error_invalid(error, "\"%s\" is given twice", option->name);
}

static bool read_number(const struct option *option, const char *word, uint32_t min, uint32_t max,
			uint32_t *number, struct error *error)
{
	uint64_t value;

	if (!text_to_number(word, max, &value) || value < min)
		return error_invalid(error, "\"%s\" needs a number from %u to %u, not \"%.60s\"",
				     option->name, min, max, option->value);
	*number = value;
	return true;
}

static void skip_rest_of_line(struct words *words)
{
	while (!words->continued && words_next(words))
		continue;
}

static struct path *last_path(struct line_parser *parser, struct error *error)
{
	struct nexthop *nexthop = &parser->draft.room.nexthop;

	return nexthop->n_paths ? &nexthop->paths[nexthop->n_paths - 1]
				: route_draft_add_path(&parser->draft, error);
}

static bool read_via(const struct option *option, struct error *error)
{
	struct path *path = last_path(option->parser, error);
	const char *word = option->value;
	enum ip_family family = word_is(word, "inet6")	? IP_V6
				: word_is(word, "inet") ? IP_V4
							: IP_NONE;

	if (!path)
		return false;
	if (path->gateway.family)
		return error_invalid(error, "the route has two gateways; for multipath, write "
					    "\"nexthop via A nexthop via B\"");
	if (family && !(word = words_next(option->words)))
		return error_invalid(error, "\"via %s\" needs an address after it", option->value);
	if (!ip_addr_parse(word, &path->gateway, error))
		return false;
	if (family && family != path->gateway.family)
		return error_invalid(error, "%s is not an %s address", word, option->value);
	/* iproute2 names the gateway's family only where the route's is another. */
	if (family == IP_V6 && !option->parser->draft.family_hint)
		option->parser->draft.family_hint = IP_V4;
	return true;
}

static bool read_dev(const struct option *option, struct error *error)
{
	struct path *path = last_path(option->parser, error);

	if (path && path->interface[0])
		return refuse_repeat(option, error);
	return path && route_draft_set_interface(path, option->value, error);
}

static bool read_onlink(const struct option *option, struct error *error)
{
	struct path *path = last_path(option->parser, error);

	if (path)
		path->onlink = true;
	return path != NULL;
}

static bool read_backup(const struct option *option, struct error *error)
{
	struct path *path = last_path(option->parser, error);

	if (path)
		path->backup = true;
	return path != NULL;
}

static bool read_through_default(const struct option *option, struct error *error)
{
	struct path *path = last_path(option->parser, error);

	if (path)
		path->through_default = true;
	return path != NULL;
}

static bool read_vrf(const struct option *option, struct error *error)
{
	struct route_draft *draft = &option->parser->draft;

	return draft->vrf[0] ? refuse_repeat(option, error)
			     : route_draft_set_vrf(draft, option->value, error);
}

static bool read_weight(const struct option *option, struct error *error)
{
	struct path *path = last_path(option->parser, error);
	uint32_t weight;

	if (option->parser->has_weight)
		return refuse_repeat(option, error);
	if (!path || !read_number(option, option->value, 1, NEXTHOP_MAX_WEIGHT, &weight, error))
		return false;
	path->weight = weight;
	option->parser->has_weight = true;
	return true;
}

static bool read_labels(const struct option *option, const char *word, struct error *error)
{
	struct path *path = last_path(option->parser, error);

	if (option->parser->has_labels)
		return refuse_repeat(option, error);
	if (!word)
		return error_invalid(error, "\"%s %s\" needs labels after it", option->name,
				     option->value);
	option->parser->has_labels = true;
	return path && label_stack_parse(word, &path->labels, error);
}

static bool is_for_label(const struct option *option)
{
	return option->parser->draft.prefix.addr.family == IP_LABEL;
}

static bool read_encap(const struct option *option, struct error *error)
{
	if (!word_is(option->value, "mpls")) {
		option->parser->unsupported = "hopd has no \"encap\" but \"encap mpls\"";
		skip_rest_of_line(option->words);
		return true;
	}
	if (is_for_label(option))
		return error_invalid(error, "a label's route has \"as to\" for \"encap mpls\"");
	return read_labels(option, words_next(option->words), error);
}

static bool read_as(const struct option *option, struct error *error)
{
	if (!is_for_label(option))
		return error_invalid(error, "a prefix's route has \"encap mpls\" for \"as to\"");
	return read_labels(option,
			   word_is(option->value, "to") ? words_next(option->words) : option->value,
			   error);
}

#define TTL_IS_COPIED "hopd always carries the TTL into labels and out of them; leave out "

/* 0 asks for the packet's own. */
static bool read_ttl(const struct option *option, struct error *error)
{
	(void)error;
	if (!word_is(option->value, "0"))
		option->parser->unsupported = TTL_IS_COPIED "\"ttl\"";
	return true;
}

static bool read_propagation(const struct option *option, struct error *error)
{
	(void)error;
	if (!word_is(option->value, "enabled"))
		option->parser->unsupported = TTL_IS_COPIED "\"ttl-propagate\"";
	return true;
}

static bool read_nexthop(const struct option *option, struct error *error)
{
	struct line_parser *parser = option->parser;

	if (!parser->multipath && parser->draft.room.nexthop.n_paths)
		return error_invalid(error, "put \"nexthop\" before the route's first path too");
	parser->multipath = true;
	parser->has_weight = parser->has_labels = false;
	return route_draft_add_path(&parser->draft, error) != NULL;
}

static bool read_metric(const struct option *option, struct error *error)
{
	struct route_draft *draft = &option->parser->draft;

	if (draft->has_metric)
		return refuse_repeat(option, error);
	draft->has_metric = true;
	return read_number(option, option->value, 0, UINT32_MAX, &draft->metric, error);
}

/* Linux lists "59sec", and "0sec" or "-3sec" until it has swept an expired route away. */
static bool read_expires(const struct option *option, struct error *error)
{
	struct route_draft *draft = &option->parser->draft;
	const char *value = option->value;
	int length = (int)strspn(value, "-0123456789");
	char number[24];
	uint64_t overdue;

	if (draft->seconds_left)
		return refuse_repeat(option, error);
	if (length < (int)sizeof(number) && word_is(value + length, "sec")) {
		snprintf(number, sizeof(number), "%.*s", length, value);
		value = number;
		if (text_to_number(number + (*number == '-'), *number == '-' ? UINT32_MAX : 0,
				   &overdue)) {
			option->parser->skipped = true;
			return true;
		}
	}
	return read_number(option, value, 1, ROUTE_MAX_EXPIRES, &draft->seconds_left, error);
}

static bool read_proto(const struct option *option, struct error *error)
{
	(void)error;
	if (word_is(option->value, "kernel") || word_is(option->value, "2"))
		option->parser->skipped = true;
	if (word_is(option->value, "ra") || word_is(option->value, "9"))
		option->parser->is_advertised = true;
	return true;
}

static bool read_mtu(const struct option *option, struct error *error)
{
	(void)error;
	option->parser->has_mtu = true;
	return true;
}

static bool read_table(const struct option *option, struct error *error)
{
	(void)error;
	if (!word_is(option->value, "main") && !word_is(option->value, "254"))
		option->parser->unsupported =
			"hopd has only \"table main\"; for another, write \"vrf NAME\"";
	return true;
}

static bool read_src(const struct option *option, struct error *error)
{
	struct ip_addr source;

	if (!ip_addr_parse(option->value, &source, error))
		return false;
	option->parser->draft.family_hint = source.family;
	return true;
}

/* RFC 4191's preference, which `ip -6 route` prints on every route. */
static bool read_pref(const struct option *option, struct error *error)
{
	static const char *const preferences[] = {"low", "medium", "high", NULL};

	if (!word_is_among(option->value, preferences))
		return error_invalid(error, "\"pref\" is low, medium or high; to rank routes, use "
					    "\"metric\"");
	option->parser->draft.family_hint = IP_V6;
	option->parser->has_pref = true;
	return true;
}

enum argument {
	NO_VALUE,
	VALUE,
	LOCKABLE_VALUE, /* "lock" may precede it */
	REST_OF_LINE,
};

/* An option with neither `read` nor `unsupported` matters only to Linux. Common ones come first. */
static const struct keyword {
	const char *name;
	enum argument argument;
	bool (*read)(const struct option *option, struct error *error);
	const char *unsupported;
} keywords[] = {
	{"via", VALUE, .read = read_via},
	{"dev", VALUE, .read = read_dev},
	{"proto", VALUE, .read = read_proto},
	{"metric", VALUE, .read = read_metric},
	{"nexthop", NO_VALUE, .read = read_nexthop},
	{"weight", VALUE, .read = read_weight},
	{"onlink", NO_VALUE, .read = read_onlink},
	{"expires", VALUE, .read = read_expires},
	{"vrf", VALUE, .read = read_vrf},
	{"backup", NO_VALUE, .read = read_backup},
	{"resolve-via-default", NO_VALUE, .read = read_through_default},
	{"pref", VALUE, .read = read_pref},
	{"src", VALUE, .read = read_src},
	{"table", VALUE, .read = read_table},
	{"mtu", LOCKABLE_VALUE, .read = read_mtu},
	{"protocol", VALUE, .read = read_proto},
	{"preference", VALUE, .read = read_metric},
	{"priority", VALUE, .read = read_metric},
	{"encap", VALUE, .read = read_encap},
	{"as", VALUE, .read = read_as},
	{"ttl", VALUE, .read = read_ttl},
	{"ttl-propagate", VALUE, .read = read_propagation},
	{"ttl-propogate", VALUE, .read = read_propagation}, /* as iproute2 prints it */

	{"scope", .argument = VALUE},
	{"nhid", .argument = VALUE},
	{"nh_info", .argument = REST_OF_LINE},
	{"realm", .argument = VALUE},
	{"realms", .argument = VALUE},
	{"error", .argument = VALUE},
	{"linkdown", .argument = NO_VALUE},
	{"dead", .argument = NO_VALUE},
	{"pervasive", .argument = NO_VALUE},
	{"notify", .argument = NO_VALUE},
	{"offload", .argument = NO_VALUE},
	{"trap", .argument = NO_VALUE},
	{"rt_offload", .argument = NO_VALUE},
	{"rt_offload_failed", .argument = NO_VALUE},
	{"rt_trap", .argument = NO_VALUE},

	/* These tune the host's own connections, not forwarding. */
	{"advmss", .argument = LOCKABLE_VALUE},
	{"congctl", .argument = LOCKABLE_VALUE},
	{"cwnd", .argument = LOCKABLE_VALUE},
	{"fastopen_no_cookie", .argument = LOCKABLE_VALUE},
	{"features", .argument = LOCKABLE_VALUE},
	{"hoplimit", .argument = LOCKABLE_VALUE},
	{"initcwnd", .argument = LOCKABLE_VALUE},
	{"initrwnd", .argument = LOCKABLE_VALUE},
	{"quickack", .argument = LOCKABLE_VALUE},
	{"reordering", .argument = LOCKABLE_VALUE},
	{"rto_min", .argument = LOCKABLE_VALUE},
	{"rtt", .argument = LOCKABLE_VALUE},
	{"rttvar", .argument = LOCKABLE_VALUE},
	{"ssthresh", .argument = LOCKABLE_VALUE},
	{"window", .argument = LOCKABLE_VALUE},

	{"tos", VALUE, .unsupported = "hopd does not route by \"tos\""},
	{"dsfield", VALUE, .unsupported = "hopd does not route by \"dsfield\""},
	{"from", VALUE, .unsupported = "hopd does not route by source address (\"from\")"},
};

static bool refuse_word(const char *word, struct error *error)
{
	struct suggestion suggestion = {.typed = word};
	struct route_draft draft;

	if (route_draft_set_type(&draft, word))
		return error_invalid(error, "put \"%s\" before the prefix", word);
	for (size_t i = 0; i < COUNT_OF(keywords); i++)
		suggestion_offer(&suggestion, keywords[i].name);
	error_set(error, ERROR_INVALID, "unknown word \"%.60s\"; ", word);
	if (word_is(word, "gw") || word_is(word, "gateway"))
		error_append(error, "did you mean \"via\"?");
	else if (suggestion_is_close(&suggestion))
		error_append(error, "did you mean \"%s\"?", suggestion.best);
	else
		error_append(error, "after the prefix and gateway, a value needs a keyword such as "
				    "\"dev\" or \"metric\", and a comment starts with #");
	return false;
}

static bool read_option(struct line_parser *parser, const char *word, struct words *words,
			struct error *error)
{
	const struct keyword *keyword = keywords;

	while (!word_is(word, keyword->name))
		if (++keyword == keywords + COUNT_OF(keywords))
			return refuse_word(word, error);
	struct option option = {parser, keyword->name, "", words};
	if (keyword->argument != NO_VALUE)
		option.value = words_next(words);
	if (keyword->argument == LOCKABLE_VALUE && option.value && word_is(option.value, "lock"))
		option.value = words_next(words);
	if (!option.value)
		return error_invalid(error, "\"%s\" needs a value after it", keyword->name);
	if (keyword->argument == REST_OF_LINE)
		skip_rest_of_line(words);
	if (keyword->unsupported)
		parser->unsupported = keyword->unsupported;
	return !keyword->read || keyword->read(&option, error);
}

bool line_parser_continue(struct line_parser *parser, const char *first, struct words *words,
			  struct error *error)
{
	for (const char *word = first; word; word = words_next(words))
		if (!read_option(parser, word, words, error))
			return false;
	return true;
}
