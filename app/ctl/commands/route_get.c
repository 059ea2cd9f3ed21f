/* hopctl route get: what the workers do with an address or a label, and why. */
#include <stdlib.h>

#include "commands/call.h"

static const struct {
	const char *action, *fate;
} fates[] = {
	{"forward", "are forwarded"},
	{"pop", "have it popped, and what lies beneath is looked up"},
	{"reserved_label", "are not switched: the label is reserved"},
	{"local", "are for the router itself"},
	{"broadcast", "are dropped: it is a connected network's broadcast address"},
	{"blackhole", "are dropped silently"},
	{"unreachable", "are dropped, and answered with ICMP \"unreachable\""},
	{"prohibit", "are dropped, and answered with ICMP \"administratively prohibited\""},
	{"no_route", "are dropped: no usable route matches"},
	{"vrf_loop", "are dropped: the routes lead from VRF to VRF in a circle"},
	{"martian", "are dropped: the address is not routable"},
	{"link_local", "are never forwarded: the address has meaning only on its own link"},
};

static const char *fate_of(const char *action)
{
	for (size_t i = 0; i < COUNT_OF(fates); i++)
		if (strcmp(fates[i].action, action) == 0)
			return fates[i].fate;
	return action;
}

static void write_member(FILE *out, const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_string(value))
		fprintf(out, " %s %s", key, json_string_value(value));
	else if (json_integer_value(value))
		fprintf(out, " %s %lld", key, json_integer_value(value));
	else if (json_is_true(value))
		fprintf(out, " %s", key);
}

static void write_path(FILE *out, const json_t *path, const char *before_labels)
{
	if (json_object_get(path, "labels"))
		fprintf(out, " %s %s", before_labels, labels_of(path).s);
	write_member(out, path, "via");
	write_member(out, path, "dev");
	if (number_of(path, "weight") > 1)
		write_member(out, path, "weight");
	write_member(out, path, "onlink");
	if (flag_of(path, "resolve_via_default"))
		fputs(" resolve-via-default", out);
	write_member(out, path, "backup");
}

/* The caller frees it. */
static char *route_line(const json_t *route)
{
	const char *type = json_string_value(json_object_get(route, "type"));
	const char *prefix = text_of(route, "prefix");
	long long label = number_of(route, "label");
	const char *before_labels = label ? "as to" : "encap mpls";
	const json_t *path;
	char *text = NULL;
	size_t size, i;
	FILE *out = open_memstream(&text, &size);

	need_memory(out);
	if (type && strcmp(type, "unicast") != 0)
		fprintf(out, "%s ", type);
	if (label)
		fprintf(out, "%lld", label);
	else
		fputs(strcmp(prefix, "0.0.0.0/0") == 0 ? "default" : prefix, out);
	write_path(out, route, before_labels);
	write_member(out, route, "metric");
	write_member(out, route, "expires");
	write_member(out, route, "vrf");
	json_array_foreach(json_object_get(route, "nexthops"), i, path) {
		fputs(" nexthop", out);
		write_path(out, path, before_labels);
	}
	need_memory(fclose(out) == 0);
	return text;
}

static void print_recursions(const json_t *paths)
{
	const json_t *path;
	size_t i;

	json_array_foreach(paths, i, path) {
		const json_t *through = json_object_get(path, "through");
		if (!through)
			continue;
		const json_t *route = json_object_get(through, "route");
		char *line = route_line(route);
		output_line("%s is reached through \"%s\", from source %s.", text_of(path, "via"),
			    line, text_of(route, "source"));
		free(line);
		print_recursions(json_object_get(through, "paths"));
	}
}

/* The paths to a recursive gateway stand indented below it, and split its `share`. */
static void add_paths(struct table *table, const json_t *paths, int depth, double share)
{
	const json_t *path;
	size_t i;

	json_array_foreach(paths, i, path) {
		double own_share = share * json_number_value(json_object_get(path, "share"));
		const char *direct =
			strcmp(text_of(path, "state"), "vrf") == 0 ? "looked up in" : "on link";
		table_cell(table, "%*s%s%s%s%s", 2 * depth, "",
			   json_string_value(json_object_get(path, "via")) ?: direct,
			   json_object_get(path, "labels") ? " with " : "", labels_of(path).s,
			   flag_of(path, "backup") ? " (backup)" : "");
		table_cell(table, "%s", text_of(path, "dev"));
		table_cell(table, "%s", text_of(path, "mac"));
		table_cell(table, "%s", text_of(path, "state"));
		table_number_cell(table, path, "mtu", "");
		table_cell(table, "%.0f%%", 100 * own_share);
		add_paths(table, json_object_get(json_object_get(path, "through"), "paths"),
			  depth + 1, own_share);
	}
}

static void print_paths(const json_t *paths)
{
	struct table table = table_with_headings("NEXT HOP,INTERFACE,MAC,STATE,>MTU,>FLOWS");

	print_recursions(paths);
	add_paths(&table, paths, 0, 1);
	if (table.n_cells)
		output_blank_line();
	table_print(&table);
}

/* In the order in which hopd decides. */
static const char *why_it_lost(const json_t *loser, const json_t *winner)
{
	if (!flag_of(loser, "usable"))
		return "unresolved";
	if (!json_is_object(winner))
		return "the address is not routable";
	if (strcmp(text_of(loser, "prefix"), text_of(winner, "prefix")) != 0)
		return "shorter prefix";
	if (strcmp(text_of(winner, "source"), "connected") == 0)
		return "connected comes first";
	if (number_of(loser, "metric") > number_of(winner, "metric"))
		return "higher metric";
	return "its source ranks lower";
}

static void print_losers(const json_t *losers, const json_t *winner)
{
	struct table table = table_with_headings("PASSED OVER,SOURCE,WHY");
	const json_t *loser;
	size_t i;

	json_array_foreach(losers, i, loser) {
		char *line = route_line(loser);
		table_cell(&table, "%s", line);
		table_cell(&table, "%s", text_of(loser, "source"));
		table_cell(&table, "%s", why_it_lost(loser, winner));
		free(line);
	}
	if (table.n_cells)
		output_blank_line();
	table_print(&table);
}

static void explain_match(const json_t *answer)
{
	const json_t *route = json_object_get(answer, "route"),
		     *then = json_object_get(answer, "then");

	if (json_is_object(route)) {
		char *line = route_line(route);
		output_line("The best match is \"%s\", from source %s.", line,
			    text_of(route, "source"));
		free(line);
	}
	if (!then)
		print_paths(json_object_get(answer, "paths"));
	print_losers(json_object_get(answer, "beat"), route);
	if (!then)
		return;
	output_blank_line();
	output_line("The lookup goes on in VRF %s.", text_of(then, "vrf"));
	explain_match(then);
}

static void explain(const json_t *answer)
{
	const char *fate = fate_of(text_of(answer, "action"));

	if (json_object_get(answer, "label"))
		output_line("Packets with label %lld %s.", number_of(answer, "label"), fate);
	else
		output_line("Packets to %s %s.", text_of(answer, "address"), fate);
	explain_match(answer);
}

bool route_get(const struct call *call, struct error *error)
{
	struct request request = {.path = "/lookup",
				  .query = {{"address", call->values[ARG_DESTINATION]},
					    {"vrf", call->values[ARG_VRF]}}};

	return call_show(call, &request, explain, error);
}
