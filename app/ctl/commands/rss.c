/* hopctl rss */
#include <stdlib.h>

#include "buckets.h"
#include "commands/change.h"

enum { HTTP_CONFLICT = 409 };

static struct path_text rss_path(const struct call *call, const char *rest)
{
	return path_under("rss", call->values[ARG_INTERFACE], rest);
}

static bool add_rss(const struct call *call, const char *name, json_t *list, struct error *error)
{
	struct path_text path = path_under("rss", name, "");
	json_t *rss = client_ask(call->client, &(struct request){.path = path.s}, error);

	if (rss)
		need_memory(json_array_append_new(list, rss) == 0);
	return rss != NULL;
}

/* Leaves out the interfaces whose devices are not running. */
static bool add_rss_of_all(const struct call *call, json_t *list, struct error *error)
{
	json_auto_t *answer =
		client_ask(call->client, &(struct request){.path = "/interfaces"}, error);
	const json_t *interface;
	size_t i;

	json_array_foreach(json_object_get(answer, "interfaces"), i, interface)
		if (!add_rss(call, text_of(interface, "name"), list, error) &&
		    call->client->refusal_status != HTTP_CONFLICT)
			return false;
	return answer != NULL;
}

static void add_buckets_cell(struct table *table, const json_t *rss, long long queue)
{
	struct buckets buckets = {0};
	const json_t *owner;
	size_t bucket;

	json_array_foreach(json_object_get(rss, "buckets"), bucket, owner)
		if (bucket < MAX_BUCKETS)
			buckets.has[bucket] = json_integer_value(owner) == queue;
	char *text = buckets_text(&buckets);
	table_cell(table, "%s", text);
	free(text);
}

static void print_queues(const json_t *rss)
{
	struct table table = table_with_headings(">QUEUE,>CORE,>COUNT,BUCKETS");
	const json_t *queue;
	size_t i;

	json_array_foreach(json_object_get(rss, "queues"), i, queue) {
		table_number_cell(&table, queue, "queue", "");
		table_number_cell(&table, queue, "core", "");
		table_number_cell(&table, queue, "buckets", "");
		add_buckets_cell(&table, rss, number_of(queue, "queue"));
	}
	table_print(&table);
}

static void print_settings(const json_t *rss)
{
	struct table table = table_of_pairs();

	table_cell(&table, "interface");
	table_cell(&table, "%s", text_of(rss, "interface"));
	table_cell(&table, "key");
	table_cell(&table, "%s", text_of(rss, "key"));
	table_cell(&table, "fields");
	table_list_cell(&table, json_object_get(rss, "fields"));
	table_cell(&table, "distribute");
	table_cell(&table, "%s", flag_of(rss, "distribute") ? "on" : "off");
	table_print(&table);
}

static void print_rss(const json_t *answer)
{
	const json_t *rss;
	size_t i;

	json_array_foreach(json_object_get(answer, "interfaces"), i, rss) {
		if (i)
			output_blank_line();
		print_settings(rss);
		print_queues(rss);
	}
}

bool rss_show(const struct call *call, struct error *error)
{
	const char *name = call->values[ARG_INTERFACE];
	json_auto_t *answer = json_pack("{s:[]}", "interfaces");
	json_t *list = json_object_get(answer, "interfaces");

	need_memory(answer);
	return (name ? add_rss(call, name, list, error) : add_rss_of_all(call, list, error)) &&
	       call_print(call, answer, print_rss);
}

static void print_flow(const json_t *answer)
{
	struct table table = table_with_headings("HASH,>BUCKET,>QUEUE,>CORE");

	if (json_is_integer(json_object_get(answer, "hash")))
		table_cell(&table, "0x%08llx", number_of(answer, "hash"));
	else
		table_cell(&table, "-");
	table_number_cell(&table, answer, "bucket", "");
	table_number_cell(&table, answer, "queue", "");
	table_number_cell(&table, answer, "core", "");
	table_print(&table);
	if (!json_is_integer(json_object_get(answer, "queue")))
		output_line("The device does not tell how it chooses a queue.");
}

bool rss_flow(const struct call *call, struct error *error)
{
	const char *const *values = call->values;
	struct path_text path = rss_path(call, "/flow");
	struct request request = {.path = path.s,
				  .query = {{"source", values[ARG_FROM]},
					    {"destination", values[ARG_TO]},
					    {"protocol", values[ARG_PROTOCOL]},
					    {"source_port", values[ARG_SOURCE_PORT]},
					    {"destination_port", values[ARG_DESTINATION_PORT]},
					    {"fragment", values[ARG_FRAGMENT]}}};

	return call_show(call, &request, print_flow, error);
}

bool rss_move(const struct call *call, struct error *error)
{
	struct path_text path = rss_path(call, "/buckets");
	struct buckets buckets = {0};

	if (!buckets_parse(call->values[ARG_BUCKETS], &buckets, error))
		return false;
	json_t *body = json_pack("{s:[], s:o}", "buckets", "queue",
				 value_as_json(call->values[ARG_QUEUE]));
	json_t *list = json_object_get(body, "buckets");
	for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
		if (buckets.has[bucket])
			need_memory(json_array_append_new(list, json_integer(bucket)) == 0);
	return change_send(call, (struct request){"POST", .path = path.s}, body, error);
}

bool rss_rebalance(const struct call *call, struct error *error)
{
	struct path_text path = rss_path(call, "/rebalance");
	struct request request = {"POST", path.s,
				  .query = {{"seconds", call->values[ARG_SECONDS]}}};

	return change_send(call, request, NULL, error);
}

bool rss_reset(const struct call *call, struct error *error)
{
	struct path_text path = path_under("interfaces", call->values[ARG_INTERFACE], "");
	json_t *body = json_pack("{s:n}", "rss_buckets");

	need_memory(body);
	return change_send(call, (struct request){"PATCH", .path = path.s}, body, error);
}
