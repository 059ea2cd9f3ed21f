/* /v1/vrfs. Each change is an edit of the running config. */
#include "api/rest/endpoints.h"
#include "api/rest/named_items.h"
#include "api/rest/route_counts.h"

static const struct named_items vrf_items = {"vrfs", "VRF", "/$defs/vrf"};

struct view {
	const char *name; /* NULL for all */
	uint32_t next;
	json_t *by_name;
	struct error *error;
};

static json_t *describe(const struct rib *rib, const struct vrf *vrf)
{
	return json_pack("{ss s{sb s[] sI so}}", "name", vrf->name, "state", "configured",
			 vrf->is_configured, "interfaces", "routes",
			 (json_int_t)(vrf->n_routes - vrf->n_own), "sources",
			 list_sources(rib, vrf->n_of_source, vrf->n_own));
}

static bool describe_all(struct router *router, void *argument, struct slice *slice)
{
	const struct rib *rib = &router->rib;
	struct view *view = argument;
	const struct vrf *vrf;

	if (view->name) {
		if ((vrf = vrf_require(rib, view->name, view->error)))
			json_object_set_new(view->by_name, vrf->name, describe(rib, vrf));
		return true;
	}
	while ((vrf = vrf_next(rib, view->next)) && slice_step(slice)) {
		if (vrf->is_configured || vrf->n_routes)
			json_object_set_new(view->by_name, vrf->name, describe(rib, vrf));
		view->next = vrf->number + 1;
	}
	return !vrf;
}

static void add_settings(json_t *by_name, const json_t *document)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(document, "vrfs"), i, item)
		json_object_update_missing(json_object_get(by_name, json_text(item, "name")), item);
	json_array_foreach(json_object_get(document, "interfaces"), i, item) {
		const char *name = json_string_value(json_object_get(item, "vrf")) ?: VRF_MAIN_NAME;
		const json_t *state = json_object_get(json_object_get(by_name, name), "state");
		json_array_append(json_object_get(state, "interfaces"),
				  json_object_get(item, "name"));
	}
}

static json_t *list(struct request *request, const char *name)
{
	struct view view = {name, VRF_MAIN, json_object(), &request->error};
	json_t *document = running_document(request->running), *vrfs = json_array(), *vrf;

	control_call(request->control, describe_all, &view);
	add_settings(view.by_name, document);
	json_object_foreach(view.by_name, name, vrf)
		json_collect(&vrfs, json_incref(vrf));
	json_decref(view.by_name);
	json_decref(document);
	return vrfs;
}

json_t *get_vrfs(struct request *request)
{
	return json_pack("{so}", "vrfs", list(request, NULL));
}

json_t *get_vrf(struct request *request)
{
	json_t *found = list(request, request->segments[0]);
	json_t *vrf = json_incref(json_array_get(found, 0));

	json_decref(found);
	return vrf;
}

static bool check_not_main(const char *name, struct error *error)
{
	return strcmp(name, VRF_MAIN_NAME) != 0 ||
	       error_fail(error, ERROR_CONFLICT,
			  "the VRF main is always there, and has no settings");
}

static bool add(json_t *document, const struct edit *edit, struct error *error)
{
	return check_not_main(json_text(edit->body, "name"), error) &&
	       named_items_add(&vrf_items, document, edit, error);
}

static bool replace(json_t *document, const struct edit *edit, struct error *error)
{
	return check_not_main(edit->segments[0], error) &&
	       named_items_replace(&vrf_items, document, edit, error);
}

static bool patch(json_t *document, const struct edit *edit, struct error *error)
{
	return check_not_main(edit->segments[0], error) &&
	       named_items_patch(&vrf_items, document, edit, error);
}

/* Letting its interfaces fall into the main VRF would join networks that were meant to be apart. */
static bool remove_vrf(json_t *document, const struct edit *edit, struct error *error)
{
	const json_t *interface;
	size_t index, i;

	if (!check_not_main(edit->segments[0], error) ||
	    !document_vrf(document, edit->segments[0], &index, error))
		return false;
	json_array_foreach(json_object_get(document, "interfaces"), i, interface)
		if (strcmp(json_text(interface, "vrf"), edit->segments[0]) == 0)
			return error_fail(
				error, ERROR_CONFLICT,
				"VRF %s still has interface %s; move or delete that first",
				edit->segments[0], json_text(interface, "name"));
	json_array_remove(json_list(document, "vrfs"), index);
	return true;
}

json_t *post_vrf(struct request *request)
{
	return request_edit(request, add, NULL);
}

json_t *put_vrf(struct request *request)
{
	return request_edit(request, replace, NULL);
}

json_t *patch_vrf(struct request *request)
{
	return request_edit(request, patch, NULL);
}

json_t *delete_vrf(struct request *request)
{
	return request_edit(request, remove_vrf, NULL);
}
