/* hopctl neighbor */
#include "commands/change.h"

static void print_neighbors(const json_t *answer)
{
	struct table table = table_with_headings("ADDRESS,INTERFACE,MAC,STATE");
	const json_t *neighbor;
	size_t i;

	json_array_foreach(json_object_get(answer, "neighbors"), i, neighbor) {
		table_cell(&table, "%s", text_of(neighbor, "address"));
		table_cell(&table, "%s", text_of(neighbor, "interface"));
		table_cell(&table, "%s", text_of(neighbor, "mac"));
		table_cell(&table, "%s", text_of(neighbor, "state"));
	}
	table_print(&table);
}

static void keep_only(json_t *neighbors, const char *address)
{
	for (size_t i = json_array_size(neighbors); i-- > 0;)
		if (strcmp(text_of(json_array_get(neighbors, i), "address"), address) != 0)
			json_array_remove(neighbors, i);
}

bool neighbor_show(const struct call *call, struct error *error)
{
	struct request request = {.path = "/neighbors",
				  .query = {{"interface", call->values[ARG_DEV]}}};
	json_auto_t *answer = client_ask(call->client, &request, error);

	if (call->values[ARG_ADDRESS])
		keep_only(json_object_get(answer, "neighbors"), call->values[ARG_ADDRESS]);
	return call_print(call, answer, print_neighbors);
}

static json_t *neighbor_of(const struct call *call)
{
	return json_pack("{s:s, s:s, s:s}", "address", call->values[ARG_ADDRESS], "interface",
			 call->values[ARG_DEV], "mac", call->values[ARG_LLADDR]);
}

static bool change_one(const struct call *call, const char *method, json_t *body,
		       struct error *error)
{
	char path[128];

	snprintf(path, sizeof(path), "/neighbors/%s/%s", call->values[ARG_DEV],
		 call->values[ARG_ADDRESS]);
	return change_send(call, (struct request){method, .path = path}, body, error);
}

bool neighbor_add(const struct call *call, struct error *error)
{
	return change_send(call, (struct request){"POST", .path = "/neighbors"}, neighbor_of(call),
			   error);
}

bool neighbor_replace(const struct call *call, struct error *error)
{
	return change_one(call, "PUT", neighbor_of(call), error);
}

bool neighbor_del(const struct call *call, struct error *error)
{
	return change_one(call, "DELETE", NULL, error);
}

static void print_forgotten(const json_t *answer)
{
	long long count = number_of(answer, "removed");

	output_line("%lld neighbor%s forgotten", count, plural(count));
}

bool neighbor_flush(const struct call *call, struct error *error)
{
	struct request request = {"DELETE", "/neighbors",
				  .query = {{"interface", call->values[ARG_DEV]}}};

	return call_show(call, &request, print_forgotten, error);
}
