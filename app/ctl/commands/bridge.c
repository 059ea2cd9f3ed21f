/* hopctl bridge */
#include <stdlib.h>

#include "commands/call.h"

static void print_members(const json_t *answer)
{
	struct table table = table_with_headings("BRIDGE,MEMBER,LINK,>STATIONS");
	const json_t *bridge, *member;
	size_t i, n;

	json_array_foreach(json_object_get(answer, "bridges"), i, bridge)
		json_array_foreach(json_object_get(bridge, "members"), n, member) {
			table_cell(&table, "%s", text_of(bridge, "name"));
			table_cell(&table, "%s", text_of(member, "name"));
			table_cell(&table, "%s", text_of(member, "link"));
			table_cell(&table, "%lld", number_of(member, "stations"));
		}
	if (table.row)
		output_blank_line();
	table_print(&table);
}

static void print_bridges(const json_t *answer)
{
	static const char *const numbers[] = {"ageing", "stations", "max_stations", "learned",
					      "moved",	"aged",	    "refused",	    "flooded"};
	struct table table = table_with_headings(
		"NAME,LINK,>AGEING,>STATIONS,>LIMIT,>LEARNED,>MOVED,>AGED,>REFUSED,>FLOODED");
	const json_t *bridge;
	size_t i;

	json_array_foreach(json_object_get(answer, "bridges"), i, bridge) {
		table_cell(&table, "%s", text_of(bridge, "name"));
		table_cell(&table, "%s", text_of(bridge, "link"));
		for (size_t n = 0; n < COUNT_OF(numbers); n++)
			table_cell(&table, "%lld", number_of(bridge, numbers[n]));
	}
	table_print(&table);
	print_members(answer);
}

/* {"bridges": [...]}, even if the command names one, so that scripts see one shape. */
bool bridge_show(const struct call *call, struct error *error)
{
	const char *name = call->values[ARG_BRIDGE_NAME];

	if (!name)
		return call_show(call, &(struct request){.path = "/bridges"}, print_bridges, error);
	struct path_text path = path_under("bridges", name, "");
	json_t *bridge = client_ask(call->client, &(struct request){.path = path.s}, error);
	json_auto_t *answer = bridge ? json_pack("{s:[o]}", "bridges", bridge) : NULL;
	return call_print(call, answer, print_bridges);
}

static int compare_macs(const void *a, const void *b)
{
	return strcmp(text_of(*(json_t *const *)a, "mac"), text_of(*(json_t *const *)b, "mac"));
}

/* hopd lists them in the order of its table. */
static void print_stations(const json_t *answer)
{
	const json_t *stations = json_object_get(answer, "stations");
	struct table table = table_with_headings("MAC,MEMBER,>AGE");
	size_t count = json_array_size(stations);
	json_t **sorted = calloc(count + 1, sizeof(json_t *));

	need_memory(sorted);
	for (size_t i = 0; i < count; i++)
		sorted[i] = json_array_get(stations, i);
	qsort(sorted, count, sizeof(json_t *), compare_macs);
	for (size_t i = 0; i < count; i++) {
		table_cell(&table, "%s", text_of(sorted[i], "mac"));
		table_cell(&table, "%s", text_of(sorted[i], "member"));
		table_cell(&table, "%lld", number_of(sorted[i], "age"));
	}
	free(sorted);
	table_print(&table);
}

bool bridge_stations(const struct call *call, struct error *error)
{
	struct path_text path = path_under("bridges", call->values[ARG_BRIDGE_NAME], "/stations");
	json_auto_t *all = json_pack("{s:[]}", "stations");
	json_auto_t *next = NULL;

	need_memory(all);
	do {
		struct request request = {.path = path.s,
					  .query = {{"member", call->values[ARG_BRIDGE_MEMBER]},
						    {"mac", call->values[ARG_STATION]},
						    {"limit", "10000"},
						    {"from", json_string_value(next)}}};
		json_auto_t *page = client_ask(call->client, &request, error);
		if (!page)
			return false;
		json_array_extend(json_object_get(all, "stations"),
				  json_object_get(page, "stations"));
		json_decref(next);
		next = json_incref(json_object_get(page, "next"));
	} while (json_is_string(next));
	return call_print(call, all, print_stations);
}

static void print_forgotten(const json_t *answer)
{
	long long count = number_of(answer, "removed");

	output_line("%lld station%s forgotten", count, plural(count));
}

bool bridge_forget(const struct call *call, struct error *error)
{
	struct path_text path = path_under("bridges", call->values[ARG_BRIDGE_NAME], "/stations");
	struct request request = {"DELETE", path.s,
				  .query = {{"member", call->values[ARG_BRIDGE_MEMBER]}}};

	return call_show(call, &request, print_forgotten, error);
}
