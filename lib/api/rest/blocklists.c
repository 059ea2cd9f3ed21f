/* /v1/blocklists, but for their entries. Each change is an edit of the running config. */
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "api/rest/named_items.h"

static const struct named_items blocklists = {"blocklists", "blocklist", "/$defs/blocklist"};

struct figures {
	const char *name;
	struct blocklist_sizes sizes;
	struct blocklist_counters dropped;
};

static bool read_figures(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct figures *figures = argument;
	const struct named_blocklist *list =
		blocklist_directory_find(router->blocklists, figures->name);

	if (list) {
		figures->sizes = list->sizes;
		figures->dropped = blocklists_counters(router, list);
	}
	return true;
}

static json_t *list_users(const json_t *document, const char *name)
{
	json_t *names = json_array(), *interface;
	size_t i;

	json_array_foreach(json_object_get(document, "interfaces"), i, interface)
		if (strcmp(json_text(interface, "blocklist"), name) == 0)
			json_collect(&names, json_incref(json_object_get(interface, "name")));
	return names;
}

static json_t *describe(struct control *control, const json_t *document, const json_t *settings)
{
	struct figures figures = {.name = json_text(settings, "name")};
	const struct blocklist_sizes *sizes = &figures.sizes;

	control_call(control, read_figures, &figures);
	return json_pack("{ss sO* s{so sI sI sI sI sI sI sI}}", "name", figures.name, "file",
			 json_object_get(settings, "file"), "state", "interfaces",
			 list_users(document, figures.name), "entries", (json_int_t)sizes->entries,
			 "from_file", (json_int_t)sizes->from_file, "added",
			 (json_int_t)sizes->added, "removed", (json_int_t)sizes->removed, "bytes",
			 (json_int_t)sizes->bytes, "dropped_by_source",
			 (json_int_t)figures.dropped.by_source, "dropped_by_destination",
			 (json_int_t)figures.dropped.by_destination);
}

json_t *get_blocklists(struct request *request)
{
	json_auto_t *document = running_document(request->running);
	json_t *lists = json_array(), *settings;
	size_t i;

	json_array_foreach(json_object_get(document, blocklists.key), i, settings)
		json_collect(&lists, describe(request->control, document, settings));
	return json_pack("{so}", "blocklists", lists);
}

json_t *get_blocklist(struct request *request)
{
	json_auto_t *document = running_document(request->running);
	const json_t *settings = named_items_find(&blocklists, document, request->segments[0], NULL,
						  &request->error);

	return settings ? describe(request->control, document, settings) : NULL;
}

static bool add(json_t *document, const struct edit *edit, struct error *error)
{
	return named_items_add(&blocklists, document, edit, error);
}

static bool replace(json_t *document, const struct edit *edit, struct error *error)
{
	return named_items_replace(&blocklists, document, edit, error);
}

static bool patch(json_t *document, const struct edit *edit, struct error *error)
{
	return named_items_patch(&blocklists, document, edit, error);
}

static bool remove_list(json_t *document, const struct edit *edit, struct error *error)
{
	json_auto_t *users = list_users(document, edit->segments[0]);
	size_t index;

	if (!named_items_find(&blocklists, document, edit->segments[0], &index, error))
		return false;
	if (json_array_size(users))
		return error_fail(error, ERROR_CONFLICT,
				  "interface %s still uses blocklist %s; take it off there first",
				  json_string_value(json_array_get(users, 0)), edit->segments[0]);
	json_array_remove(json_list(document, blocklists.key), index);
	return true;
}

json_t *post_blocklist(struct request *request)
{
	return request_edit(request, add, NULL);
}

json_t *put_blocklist(struct request *request)
{
	return request_edit(request, replace, NULL);
}

json_t *patch_blocklist(struct request *request)
{
	return request_edit(request, patch, NULL);
}

json_t *delete_blocklist(struct request *request)
{
	return request_edit(request, remove_list, NULL);
}
