#include "commands/change.h"

#include <stdlib.h>

/* The caller frees it. */
static char *value_text(const json_t *value)
{
	char *text = json_is_string(value) ? strdup(json_string_value(value))
					   : json_dumps(value, JSON_ENCODE_ANY);

	need_memory(text);
	return text;
}

static void print_one(const json_t *change)
{
	const json_t *from = json_object_get(change, "from"), *to = json_object_get(change, "to");
	const char *path = text_of(change, "path");
	const json_t *value = to ?: from ?: json_true();
	char *text = value_text(value);

	if (from && to) {
		char *old_text = value_text(from);
		output_line("~ %s: %s -> %s", path, old_text, text);
		free(old_text);
	} else if (json_is_true(value) || strncmp(path, "routes/", strlen("routes/")) == 0) {
		output_line("%c %s", to ? '+' : '-', path); /* the path says it all */
	} else {
		output_line("%c %s: %s", to ? '+' : '-', path, text);
	}
	free(text);
}

void change_print_list(const json_t *answer)
{
	const json_t *change;
	size_t i;

	json_array_foreach(json_object_get(answer, "changes"), i, change)
		print_one(change);
}

void change_print_notices(const json_t *answer)
{
	long long seconds = number_of(answer, "confirm_seconds_left");
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(answer, "overridden"), i, item)
		output_warning("%s", json_string_value(item) ?: "-");
	json_array_foreach(json_object_get(answer, "needs_restart"), i, item)
		output_warning("the change of \"%s\" takes effect when hopd is restarted",
			       json_string_value(item) ?: "-");
	if (flag_of(answer, "dry_run"))
		output_line("This was a dry run: nothing has changed.");
	else if (seconds)
		output_line("This is undone in %lld s, unless \"hopctl config confirm\" follows.",
			    seconds);
}

void change_print(const json_t *answer)
{
	change_print_list(answer);
	if (!json_array_size(json_object_get(answer, "changes")))
		output_line("No changes.");
	change_print_notices(answer);
}

void change_add_query(const struct call *call, struct request *request)
{
	request_add(request, "dry_run", call->values[ARG_DRY_RUN]);
	request_add(request, "confirm", call->values[ARG_CONFIRM]);
}

bool change_send(const struct call *call, struct request request, json_t *body, struct error *error)
{
	char *text = NULL;

	if (body) {
		request.body = text = value_text(body);
		request.content_type = "application/json";
		json_decref(body);
	}
	change_add_query(call, &request);
	bool done =
		call_show(call, &request,
			  call->values[ARG_DRY_RUN] ? change_print : change_print_notices, error);
	free(text);
	return done;
}
