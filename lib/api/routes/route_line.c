#include "api/routes/route_line.h"

#include "api/routes/line_parser.h"

bool route_line_parse(struct route_batch *batch, const char *text, uint32_t line, bool withdraw,
		      struct error *error)
{
	char copy[ROUTE_LINE_LIMIT + 1];
	struct words words = {.rest = copy};
	struct line_parser parser;

	if (!memccpy(copy, text, '\0', sizeof(copy)))
		return error_fail(error, ERROR_LIMIT, "the route is over the limit of %d bytes",
				  ROUTE_LINE_LIMIT);
	const char *word = words_next(&words);
	if (!word)
		return error_invalid(error, "the route is empty");
	parser.withdraw = withdraw;
	return line_parser_start(&parser, word, &words, error) &&
	       line_parser_finish(&parser, batch, line, error);
}

/* Without printf, which would take most of the time of listing a full table. */
static char *put_number(char *out, const char *keyword, uint32_t number)
{
	char digits[sizeof("4294967295")], *first = digits + sizeof(digits) - 1;

	*first = '\0';
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	return stpcpy(stpcpy(out, keyword), first);
}

static char *put_path(char *out, const struct path *path, enum ip_family family)
{
	bool pops_here = family == IP_LABEL && !path->gateway.family &&
			 strcmp(path->interface, VRF_MAIN_NAME) == 0;

	if (path->labels.count) {
		out = stpcpy(out, family == IP_LABEL ? " as to " : " encap mpls ");
		out = stpcpy(out, label_stack_text(&path->labels).s);
	}
	if (path->gateway.family) {
		const char *foreign = path->gateway.family == IP_V6 ? " via inet6 " : " via inet ";
		out = stpcpy(out, path->gateway.family == family ? " via " : foreign);
		out = stpcpy(out, ip_addr_text(&path->gateway).s);
	}
	if (path->interface[0])
		out = stpcpy(stpcpy(out, " dev "), pops_here ? "lo" : path->interface);
	if (path->weight > 1)
		out = put_number(out, " weight ", path->weight);
	if (path->through_default)
		out = stpcpy(out, " resolve-via-default");
	if (path->backup)
		out = stpcpy(out, " backup");
	return path->onlink ? stpcpy(out, " onlink") : out;
}

size_t route_line_format(char out[ROUTE_LINE_SIZE], const char *vrf, const struct ip_prefix *prefix,
			 const struct nexthop *nexthop, uint32_t metric, uint32_t seconds_left)
{
	enum ip_family family = prefix->addr.family;
	char *end = out;

	if (nexthop->type != NEXTHOP_UNICAST)
		end = stpcpy(stpcpy(end, nexthop_type_names[nexthop->type]), " ");
	end = stpcpy(end, family == IP_V4 && !prefix->len ? "default" : ip_prefix_text(prefix).s);
	if (nexthop->n_paths == 1)
		end = put_path(end, nexthop->paths, family);
	if (metric)
		end = put_number(end, " metric ", metric);
	if (seconds_left)
		end = put_number(end, " expires ", seconds_left);
	if (strcmp(vrf, VRF_MAIN_NAME) != 0)
		end = stpcpy(stpcpy(end, " vrf "), vrf);
	/* Last, since iproute2 takes every word after "nexthop" for a path's. */
	for (unsigned i = 0; nexthop->n_paths > 1 && i < nexthop->n_paths; i++)
		end = put_path(stpcpy(end, " nexthop"), &nexthop->paths[i], family);
	return end - out;
}
