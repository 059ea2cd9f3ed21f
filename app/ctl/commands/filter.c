/* hopctl filter */
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "commands/change.h"

/* A rule's keys are the keywords of these, in the order in which they are shown. */
static const struct {
	enum parameter_id id;
	bool may_be_list;
} rule_words[] = {
	{ARG_RULE_RATE, false},	      {ARG_RULE_BURST, false},
	{ARG_RULE_FAMILY, false},     {ARG_RULE_PROTOCOL, true},
	{ARG_RULE_SOURCE, true},      {ARG_RULE_SOURCE_PORT, true},
	{ARG_RULE_DESTINATION, true}, {ARG_RULE_DESTINATION_PORT, true},
	{ARG_RULE_TCP_FLAGS, true},   {ARG_RULE_ICMP_TYPE, true},
	{ARG_RULE_ICMP_CODE, true},   {ARG_RULE_FRAGMENT, false},
	{ARG_RULE_DSCP, true},	      {ARG_RULE_DESCRIPTION, false},
};

static void write_value(FILE *out, const json_t *value)
{
	const json_t *item;
	size_t i;

	if (json_is_integer(value))
		fprintf(out, "%lld", json_integer_value(value));
	else if (json_is_string(value))
		fprintf(out, strpbrk(json_string_value(value), " !&") ? "'%s'" : "%s",
			json_string_value(value));
	json_array_foreach(value, i, item) {
		fputs(i ? "," : "", out);
		write_value(out, item);
	}
}

static void rule_cell(struct table *table, const json_t *rule)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	need_memory(out);
	fputs(text_of(rule, "action"), out);
	for (size_t i = 0; i < COUNT_OF(rule_words); i++) {
		const char *key = parameters[rule_words[i].id].names[0];
		if (json_object_get(rule, key))
			fprintf(out, " %s ", key);
		write_value(out, json_object_get(rule, key));
	}
	need_memory(fclose(out) == 0);
	table_cell(table, "%s", text);
	free(text);
}

static void count_cells(struct table *table, const json_t *count, bool is_limit)
{
	table_number_cell(table, count, "packets", "");
	table_number_cell(table, count, "bytes", "");
	table_number_cell(table, is_limit ? count : NULL, "over_rate", "");
}

static void print_rules(const json_t *filter)
{
	struct table table = table_with_headings(">RULE,>PACKETS,>BYTES,>OVER RATE,ACTION");
	const json_t *state = json_object_get(filter, "state"), *rule;
	size_t i;

	json_array_foreach(json_object_get(filter, "rules"), i, rule) {
		table_cell(&table, "%zu", i + 1);
		count_cells(&table, json_array_get(json_object_get(state, "rules"), i),
			    json_object_get(rule, "rate"));
		rule_cell(&table, rule);
	}
	table_cell(&table, "default");
	count_cells(&table, json_object_get(state, "default"), false);
	table_cell(&table, "%s", text_of(filter, "default"));
	table_cell(&table, "evasion");
	count_cells(&table, json_object_get(state, "evasion"), false);
	table_cell(&table, "drop");
	table_print(&table);
}

static void print_filters(const json_t *answer)
{
	struct table table = table_with_headings("NAME,>RULES,DEFAULT,IN,OUT");
	const json_t *filter;
	size_t i;

	json_array_foreach(json_object_get(answer, "filters"), i, filter) {
		const json_t *state = json_object_get(filter, "state");
		table_cell(&table, "%s", text_of(filter, "name"));
		table_cell(&table, "%zu", json_array_size(json_object_get(filter, "rules")));
		table_cell(&table, "%s", text_of(filter, "default"));
		table_list_cell(&table, json_object_get(state, "in"));
		table_list_cell(&table, json_object_get(state, "out"));
	}
	table_print(&table);
}

static struct path_text path_of(const struct call *call, const char *rest)
{
	return path_under("filters", call->values[ARG_FILTER_NAME], rest);
}

bool filter_show(const struct call *call, struct error *error)
{
	if (!call->values[ARG_FILTER_NAME])
		return call_show(call, &(struct request){.path = "/filters"}, print_filters, error);
	struct path_text path = path_of(call, "");
	return call_show(call, &(struct request){.path = path.s}, print_rules, error);
}

static json_t *settings_of(const struct call *call)
{
	return json_pack("{s:s, s:s*}", "name", call->values[ARG_FILTER_NAME], "default",
			 call->values[ARG_FILTER_DEFAULT]);
}

bool filter_create(const struct call *call, struct error *error)
{
	return change_send(call, (struct request){"POST", .path = "/filters"}, settings_of(call),
			   error);
}

bool filter_set(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "");

	return change_send(call, (struct request){"PATCH", .path = path.s}, settings_of(call),
			   error);
}

bool filter_destroy(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "");

	return change_send(call, (struct request){"DELETE", .path = path.s}, NULL, error);
}

bool filter_load(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "");
	struct request request = {"PUT", .path = path.s, .content_type = "application/yaml"};

	change_add_query(call, &request);
	json_auto_t *answer = call_upload(call, request, error);
	return call_print(call, answer,
			  call->values[ARG_DRY_RUN] ? change_print : change_print_notices);
}

static json_t *item_as_json(const char *word)
{
	uint64_t number;

	return text_to_number(word, UINT32_MAX, &number) ? json_integer((json_int_t)number)
							 : json_string(word);
}

/* NULL if it is not UTF-8. */
static json_t *list_as_json(const char *text)
{
	if (!strchr(text, ','))
		return item_as_json(text);
	char *copy = strdup(text), *rest = copy;
	json_t *list = json_array();

	need_memory(copy && list);
	while (list && rest)
		if (json_array_append_new(list, item_as_json(strsep(&rest, ","))) != 0) {
			json_decref(list);
			list = NULL;
		}
	free(copy);
	return list;
}

bool filter_add(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "/rules");
	struct request request = {"POST", .path = path.s};
	json_t *rule = json_pack("{ss}", "action", call->values[ARG_RULE_ACTION]);

	for (size_t i = 0; i < COUNT_OF(rule_words); i++) {
		const struct parameter *parameter = &parameters[rule_words[i].id];
		const char *text = call->values[rule_words[i].id];
		bool is_text = !rule_words[i].may_be_list && parameter->kind != VALUE_NUMBER;
		if (text && json_object_set_new(rule, parameter->names[0],
						is_text ? json_string(text) : list_as_json(text))) {
			json_decref(rule);
			return error_invalid(error, "the %s is not UTF-8", parameter->names[0]);
		}
	}
	request_add(&request, "position", call->values[ARG_RULE_POSITION]);
	return change_send(call, request, rule, error);
}

bool filter_del(const struct call *call, struct error *error)
{
	char rest[24];

	snprintf(rest, sizeof(rest), "/rules/%lu",
		 strtoul(call->values[ARG_RULE_NUMBER], NULL, 10));
	struct path_text path = path_of(call, rest);
	return change_send(call, (struct request){"DELETE", .path = path.s}, NULL, error);
}
