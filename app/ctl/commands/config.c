/* hopctl config */
#include "commands/change.h"

static bool has_suffix(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       strcasecmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool config_show(const struct call *call, struct error *error)
{
	struct request request = {.path = "/config",
				  .query = {{"format", call->json ? "json" : "yaml"}}};

	return call->json ? call_show(call, &request, output_json, error)
			  : client_print(call->client, &request, error);
}

bool config_diff(const struct call *call, struct error *error)
{
	return call_show(call, &(struct request){.path = "/config/diff"}, change_print_list, error);
}

bool config_apply(const struct call *call, struct error *error)
{
	bool is_json = has_suffix(call->values[ARG_FILE], ".json");
	struct request request = {.method = "PUT",
				  .path = "/config",
				  .content_type =
					  is_json ? "application/json" : "application/yaml"};

	change_add_query(call, &request);
	json_auto_t *answer = call_upload(call, request, error);
	return call_print(call, answer, change_print);
}

bool config_reload(const struct call *call, struct error *error)
{
	struct request request = {"POST", "/config/reload",
				  .query = {{"exact", call->values[ARG_EXACT]}}};

	change_add_query(call, &request);
	return call_show(call, &request, change_print, error);
}

bool config_confirm(const struct call *call, struct error *error)
{
	struct request request = {.method = "POST", .path = "/config/confirm"};

	return call_show(call, &request, change_print_notices, error);
}
