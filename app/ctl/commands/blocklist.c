/* hopctl blocklist */
#include <stdlib.h>

#include "commands/change.h"

static struct path_text path_of(const struct call *call, const char *rest)
{
	return path_under("blocklists", call->values[ARG_LIST], rest);
}

static void print_lists(const json_t *answer)
{
	static const char *const figures[] = {
		"entries", "added", "removed", "dropped_by_source", "dropped_by_destination", NULL};
	struct table table = table_with_headings(
		"NAME,>ENTRIES,>ADDED,>REMOVED,>DROPS-FROM,>DROPS-TO,INTERFACES,FILE");
	const json_t *list;
	size_t i;

	json_array_foreach(json_object_get(answer, "blocklists"), i, list) {
		const json_t *state = json_object_get(list, "state");
		table_cell(&table, "%s", text_of(list, "name"));
		for (const char *const *figure = figures; *figure; figure++)
			table_cell(&table, "%lld", number_of(state, *figure));
		table_list_cell(&table, json_object_get(state, "interfaces"));
		table_cell(&table, "%s", text_of(list, "file"));
	}
	table_print(&table);
}

bool blocklist_show(const struct call *call, struct error *error)
{
	if (!call->values[ARG_LIST])
		return call_show(call, &(struct request){.path = "/blocklists"}, print_lists,
				 error);
	struct path_text path = path_of(call, "");
	json_t *list = client_ask(call->client, &(struct request){.path = path.s}, error);
	json_auto_t *answer = list ? json_pack("{s:[o]}", "blocklists", list) : NULL;
	return call_print(call, answer, print_lists);
}

bool blocklist_entries(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "/entries");
	struct request request = {.path = path.s,
				  .query = {{"format", call->json ? "json" : "text"},
					    {"limit", "0"},
					    {"source", call->values[ARG_LIST_SOURCE]}}};

	return client_print(call->client, &request, error);
}

static void print_matches(const json_t *answer)
{
	const json_t *entries = json_object_get(answer, "entries"), *entry;
	size_t i;

	json_array_foreach(entries, i, entry)
		if (number_of(entry, "expires"))
			output_line("blocked by %s (%s), for another %s", text_of(entry, "prefix"),
				    text_of(entry, "source"),
				    duration_text(number_of(entry, "expires")).s);
		else
			output_line("blocked by %s (%s)", text_of(entry, "prefix"),
				    text_of(entry, "source"));
	if (!json_array_size(entries))
		output_line("not listed");
}

bool blocklist_get(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "/entries");
	struct request request = {.path = path.s,
				  .query = {{"address", call->values[ARG_ADDRESS]}}};

	return call_show(call, &request, print_matches, error);
}

static void warn_if_covered(const json_t *answer)
{
	const json_t *covered = json_array_get(json_object_get(answer, "still_covered"), 0);

	if (covered)
		output_warning("%s is still blocked, by the entry %s", text_of(covered, "prefix"),
			       text_of(covered, "by"));
}

bool blocklist_add(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "/entries");
	struct request request = {"POST",
				  path.s,
				  {{"expires", call->values[ARG_LIST_EXPIRES]}},
				  .content_type = "text/plain",
				  .body = call->values[ARG_LIST_ENTRY]};

	return call_show(call, &request, warn_if_covered, error);
}

bool blocklist_del(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "/entries");
	struct request request = {"DELETE", path.s,
				  .query = {{"prefix", call->values[ARG_LIST_ENTRY]}}};

	return call_show(call, &request, warn_if_covered, error);
}

static void print_tally(const json_t *answer)
{
	long long entries = number_of(answer, "entries"), masked = number_of(answer, "masked");

	output_line(
		"%lld added, %lld changed, %lld removed, %lld unchanged; the list has %lld entr%s",
		number_of(answer, "added"), number_of(answer, "changed"),
		number_of(answer, "removed"), number_of(answer, "unchanged"), entries,
		entries == 1 ? "y" : "ies");
	if (masked)
		output_warning("cleared the host bits of %lld prefix%s", masked,
			       masked == 1 ? "" : "es");
}

bool blocklist_load(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "/entries");
	struct request request = {call->values[ARG_LIST_REPLACE] ? "PUT" : "POST",
				  path.s,
				  {{"expires", call->values[ARG_LIST_EXPIRES]}},
				  .content_type = "application/octet-stream"};
	json_auto_t *answer = call_upload(call, request, error);

	return call_print(call, answer, print_tally);
}

bool blocklist_flush(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "/entries");

	return call_show(call, &(struct request){"DELETE", path.s, .query = {{"all", "true"}}},
			 print_tally, error);
}

static bool send_settings(const struct call *call, const char *method, const char *path,
			  struct error *error)
{
	const char *file = call->values[ARG_LIST_FILE];
	json_t *settings = json_pack("{s:s, s:s*}", "name", call->values[ARG_LIST], "file",
				     file && strcmp(file, "none") != 0 ? file : NULL);

	return settings ? change_send(call, (struct request){method, .path = path}, settings, error)
			: error_invalid(error, "the file's name is not valid UTF-8");
}

bool blocklist_create(const struct call *call, struct error *error)
{
	return send_settings(call, "POST", "/blocklists", error);
}

bool blocklist_set(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "");
	json_auto_t *present = client_ask(call->client, &(struct request){.path = path.s}, error);

	return present && send_settings(call, "PUT", path.s, error);
}

bool blocklist_destroy(const struct call *call, struct error *error)
{
	struct path_text path = path_of(call, "");

	return change_send(call, (struct request){"DELETE", .path = path.s}, NULL, error);
}
