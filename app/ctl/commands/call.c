#include "commands/call.h"

#include <ctype.h>
#include <stdlib.h>

bool call_print(const struct call *call, const json_t *answer, answer_printer *print)
{
	if (answer)
		(call->json ? output_json : print)(answer);
	return answer != NULL;
}

bool call_show(const struct call *call, const struct request *request, answer_printer *print,
	       struct error *error)
{
	json_auto_t *answer = client_ask(call->client, request, error);

	return call_print(call, answer, print);
}

json_t *call_upload(const struct call *call, struct request request, struct error *error)
{
	struct upload upload;

	if (!upload_open(&upload, call->values[ARG_FILE], error))
		return NULL;
	request.upload = &upload;
	json_t *answer = client_ask(call->client, &request, error);
	if (!answer)
		upload_name_place(&upload, error);
	upload_close(&upload);
	return answer;
}

struct path_text path_under(const char *collection, const char *interface, const char *rest)
{
	struct path_text path;

	snprintf(path.s, sizeof(path.s), "/%s/%s%s", collection, interface, rest);
	return path;
}

struct duration_text duration_text(long long seconds)
{
	enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
	struct duration_text text;
	char days[32] = "";

	if (seconds >= DAY)
		snprintf(days, sizeof(days), "%lld day%s, ", seconds / DAY, plural(seconds / DAY));
	snprintf(text.s, sizeof(text.s), "%s%lld:%02lld:%02lld", days, seconds % DAY / HOUR,
		 seconds % HOUR / MINUTE, seconds % MINUTE);
	return text;
}

json_t *value_as_json(const char *value)
{
	if (!value)
		return NULL;
	json_t *json = isdigit((unsigned char)*value) ? json_integer(strtoll(value, NULL, 10))
						      : json_string(value);
	need_memory(json);
	return json;
}

const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "-";
}

long long number_of(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool flag_of(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_true(value);
}

struct addr_text labels_of(const json_t *object)
{
	struct addr_text text = {0};
	const json_t *label;
	size_t i;

	json_array_foreach(json_object_get(object, "labels"), i, label) {
		size_t used = strlen(text.s);
		snprintf(text.s + used, sizeof(text.s) - used, "%s%lld", i ? "/" : "",
			 json_integer_value(label));
	}
	return text;
}

void call_say_started(const struct call *call, const char *activity)
{
	if (call->json)
		fputs("{\"started\": true}\n", stderr);
	else
		fprintf(stderr, "%s on %s.\n", activity,
			call->values[ARG_ON_INTERFACE] ?: "all ports");
}

void table_number_cell(struct table *table, const json_t *object, const char *key, const char *unit)
{
	const json_t *number = json_object_get(object, key);

	if (json_is_number(number))
		table_cell(table, "%.12g%s", json_number_value(number), unit);
	else
		table_cell(table, "-");
}

void table_list_cell(struct table *table, const json_t *array)
{
	char *text = NULL;
	size_t size, i;
	const json_t *item;
	FILE *out = open_memstream(&text, &size);

	need_memory(out);
	json_array_foreach(array, i, item)
		if (json_is_string(item))
			fprintf(out, " %s", json_string_value(item));
		else
			fprintf(out, " %lld", json_integer_value(item));
	need_memory(fclose(out) == 0);
	table_cell(table, "%s", size ? text + 1 : "-");
	free(text);
}
