/* /v1/filters. Each change is an edit of the running config. */
#include <stdlib.h>

#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "api/rest/named_items.h"
#include "base/text.h"
#include "ctrl/filters.h"

static const struct named_items filter_items = {"filters", "filter", "/$defs/filter"};

/* Those of evasion, the rules and the default. */
struct counts {
	const char *name;
	struct filter_count *items;
	size_t n_rules, n_read;
};

static bool read_counts(struct router *router, void *argument, struct slice *slice)
{
	struct counts *counts = argument;
	const struct filter *filter = filters_find(router, counts->name);

	for (; counts->n_read < counts->n_rules + 2 && slice_step(slice); counts->n_read++)
		counts->items[counts->n_read] = filter_count_of(filter, (int)counts->n_read - 1);
	return !slice->over;
}

static json_t *describe_count(const struct filter_count *count)
{
	return json_pack("{sI sI sI}", "packets", (json_int_t)count->packets, "bytes",
			 (json_int_t)count->bytes, "over_rate", (json_int_t)count->over_rate);
}

/* Under each filter's name, the interfaces that use it in that direction. */
static json_t *list_users(const json_t *document, const char *direction)
{
	json_t *users = json_object(), *interface;
	size_t i;

	json_array_foreach(json_object_get(document, "interfaces"), i, interface) {
		const char *name = json_text(json_object_get(interface, "filter"), direction);
		if (*name)
			json_array_append(json_list(users, name),
					  json_object_get(interface, "name"));
	}
	return users;
}

static json_t *describe(struct control *control, json_t *settings, json_t *in, json_t *out)
{
	struct counts counts = {json_text(settings, "name"),
				.n_rules = json_array_size(json_object_get(settings, "rules"))};

	if (!(counts.items = calloc(counts.n_rules + 2, sizeof(*counts.items))))
		return NULL;
	control_call(control, read_counts, &counts);
	json_t *rules = json_array();
	for (size_t i = 1; i <= counts.n_rules; i++)
		json_collect(&rules, describe_count(&counts.items[i]));
	json_t *filter = json_pack("{ss s[] ss s{sO sO so so so}}", "name", counts.name, "rules",
				   "default", "accept", "state", "in", json_list(in, counts.name),
				   "out", json_list(out, counts.name), "rules", rules, "default",
				   describe_count(&counts.items[counts.n_rules + 1]), "evasion",
				   describe_count(&counts.items[0]));
	json_object_update(filter, settings);
	free(counts.items);
	return filter;
}

static json_t *find(const json_t *document, const char *name, size_t *index, struct error *error)
{
	return named_items_find(&filter_items, document, name, index, error);
}

/* Counts go by position, so the rules must not change while they are read. */
json_t *get_filters(struct request *request)
{
	const json_t *document = running_hold(request->running);
	json_auto_t *in = list_users(document, "in"), *out = list_users(document, "out");
	json_t *filters = json_array(), *settings;
	size_t i;

	json_array_foreach(json_object_get(document, "filters"), i, settings)
		json_collect(&filters, describe(request->control, settings, in, out));
	running_let_go(request->running);
	return json_pack("{so}", "filters", filters);
}

json_t *get_filter(struct request *request)
{
	const json_t *document = running_hold(request->running);
	json_auto_t *in = list_users(document, "in"), *out = list_users(document, "out");
	json_t *settings = find(document, request->segments[0], NULL, &request->error);
	json_t *filter = settings ? describe(request->control, settings, in, out) : NULL;

	running_let_go(request->running);
	return filter;
}

static bool add(json_t *document, const struct edit *edit, struct error *error)
{
	return named_items_add(&filter_items, document, edit, error);
}

static bool replace(json_t *document, const struct edit *edit, struct error *error)
{
	return named_items_replace(&filter_items, document, edit, error);
}

static bool patch(json_t *document, const struct edit *edit, struct error *error)
{
	return named_items_patch(&filter_items, document, edit, error);
}

static bool check_unused(const json_t *document, const char *name, const char *direction,
			 struct error *error)
{
	json_auto_t *users = list_users(document, direction);
	const json_t *first = json_array_get(json_object_get(users, name), 0);

	return !first || error_fail(error, ERROR_CONFLICT,
				    "interface %s still uses filter %s; take it off there first",
				    json_string_value(first), name);
}

static bool remove_filter(json_t *document, const struct edit *edit, struct error *error)
{
	const char *name = edit->segments[0];
	size_t index;

	return find(document, name, &index, error) && check_unused(document, name, "in", error) &&
	       check_unused(document, name, "out", error) &&
	       json_array_remove(json_list(document, "filters"), index) == 0;
}

static bool read_position(const struct edit *edit, const char *text, size_t last, size_t *index,
			  struct error *error)
{
	uint64_t position;

	if (!text_to_number(text, UINT32_MAX, &position) || position == 0)
		return error_invalid(error, "\"%.60s\" is not a rule's number; they count from 1",
				     text);
	*index = position - 1;
	return position <= last || error_fail(error, ERROR_NOT_FOUND, "filter %s has no rule %s",
					      edit->segments[0], text);
}

static bool insert_rule(json_t *document, const struct edit *edit, struct error *error)
{
	json_t *filter = find(document, edit->segments[0], NULL, error);
	size_t index = json_array_size(json_object_get(filter, "rules"));

	if (!filter ||
	    (edit->parameter && !read_position(edit, edit->parameter, index + 1, &index, error)))
		return false;
	json_t *rule = config_check_json(edit->body, "/$defs/filter_rule", error);
	return rule && (json_array_insert_new(json_list(filter, "rules"), index, rule) == 0 ||
			error_no_memory(error));
}

static bool remove_rule(json_t *document, const struct edit *edit, struct error *error)
{
	json_t *filter = find(document, edit->segments[0], NULL, error);
	json_t *rules = json_object_get(filter, "rules");
	size_t index;

	return filter &&
	       read_position(edit, edit->segments[1], json_array_size(rules), &index, error) &&
	       json_array_remove(rules, index) == 0;
}

json_t *post_filter(struct request *request)
{
	return request_edit(request, add, NULL);
}

json_t *put_filter(struct request *request)
{
	const char *text = request->body.items ? request->body.items : "";
	json_t *body = request_says_json(request)
			       ? request_object(request)
			       : config_parse_text(text, request->body.count, "/$defs/filter_text",
						   &request->error);

	return body ? request_edit_with(request, replace, body, NULL) : NULL;
}

json_t *patch_filter(struct request *request)
{
	return request_edit(request, patch, NULL);
}

json_t *delete_filter(struct request *request)
{
	return request_edit(request, remove_filter, NULL);
}

json_t *post_filter_rule(struct request *request)
{
	return request_edit(request, insert_rule, request_query(request, "position"));
}

json_t *delete_filter_rule(struct request *request)
{
	return request_edit(request, remove_rule, NULL);
}
