/* hopctl counters */
#include "commands/call.h"

static void add_numbers(struct table *table, const json_t *object, const char *const *keys)
{
	for (; *keys; keys++)
		table_cell(table, "%lld", number_of(object, *keys));
}

static void print_totals(const json_t *counters)
{
	struct table table = table_with_headings(">RECEIVED,>MADE,>SENT,>DELIVERED,>DROPPED");

	add_numbers(&table, counters,
		    (const char *[]){"received", "made", "sent", "delivered", "dropped", NULL});
	table_print(&table);
}

static void print_interfaces(const json_t *interfaces)
{
	struct table table = table_with_headings("INTERFACE,>RECEIVED,>SENT");
	const json_t *interface;
	size_t i;

	json_array_foreach(interfaces, i, interface) {
		table_cell(&table, "%s", text_of(interface, "name"));
		add_numbers(&table, interface, (const char *[]){"received", "sent", NULL});
	}
	table_print(&table);
}

static void print_workers(const json_t *workers)
{
	struct table table = table_with_headings("WORKER,>RECEIVED,>SENT,>DROPPED,>TO CONTROL");
	const json_t *worker;
	size_t i;

	json_array_foreach(workers, i, worker) {
		table_cell(&table, "core %lld", number_of(worker, "core"));
		add_numbers(&table, worker,
			    (const char *[]){"received", "sent", "dropped", "to_control", NULL});
	}
	table_print(&table);
}

static void print_drops(json_t *drops)
{
	struct table table = table_with_headings("DROP REASON,>PACKETS");
	const char *reason;
	const json_t *count;

	json_object_foreach(drops, reason, count) {
		if (!json_integer_value(count))
			continue;
		table_cell(&table, "%s", reason);
		table_cell(&table, "%lld", json_integer_value(count));
	}
	if (table.n_cells)
		output_blank_line();
	table_print(&table);
}

static void print_counters(const json_t *counters)
{
	print_totals(counters);
	output_blank_line();
	print_interfaces(json_object_get(counters, "interfaces"));
	output_blank_line();
	print_workers(json_object_get(counters, "workers"));
	print_drops(json_object_get(counters, "drops"));
}

bool counters_show(const struct call *call, struct error *error)
{
	return call_show(call, &(struct request){.path = "/counters"}, print_counters, error);
}
