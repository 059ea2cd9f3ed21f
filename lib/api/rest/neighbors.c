/* /v1/neighbors: the cache is shown and flushed, and static entries are edits of the config. */
#include <stdlib.h>

#include "api/json_memory.h"
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"

struct copied_neighbor {
	char interface[INTERFACE_NAME_SIZE];
	struct ip_addr address;
	struct mac_addr mac;
	uint8_t state;
	bool has_mac;
};

/* A walk through the cache, in slices. */
struct survey {
	const char *interface;	/* NULL for all */
	struct ip_addr address; /* IP_NONE for all */
	bool forget;		/* the learned ones, instead of copying all */
	uint32_t position;
	size_t n_forgotten;
	bool has_failed;
	ARRAY(struct copied_neighbor) found;
};

static void visit(struct survey *survey, struct router *router, struct neighbor *neighbor)
{
	const char *name = interfaces_at(&router->interfaces, neighbor->interface)->name;
	struct copied_neighbor copy = {.address = neighbor->address,
				       .mac = neighbor->mac,
				       .state = neighbor->state,
				       .has_mac = neighbor_has_mac(neighbor)};

	/* An interface that a change under way is adding has no name yet. */
	if (!name[0] || (survey->interface && strcmp(survey->interface, name) != 0) ||
	    (survey->address.family && !ip_addr_equal(&survey->address, &neighbor->address)))
		return;
	if (!survey->forget) {
		memcpy(copy.interface, name, sizeof(copy.interface));
		survey->has_failed |= !array_push(&survey->found, copy);
	} else if (neighbor->state != NEIGHBOR_STATIC) {
		neighbor_forget(&router->neighbors, neighbor);
		survey->n_forgotten++;
	}
}

static bool walk(struct router *router, void *argument, struct slice *slice)
{
	struct survey *survey = argument;

	do {
		uint32_t id = keyset_next(&router->neighbors.entries, survey->position);
		if (id == KEYSET_NONE)
			return true;
		survey->position = id + 1;
		visit(survey, router, neighbors_at(&router->neighbors, id));
	} while (slice_step(slice));
	return false;
}

static int compare(const void *a, const void *b)
{
	const struct copied_neighbor *x = a, *y = b;
	int order = strcmp(x->interface, y->interface);

	return order ? order : memcmp(&x->address, &y->address, sizeof(x->address));
}

/* Returns the neighbors that were copied, in order. */
static json_t *conduct(struct request *request, struct survey *survey)
{
	json_t *document = running_document(request->running);
	bool is_known = !survey->interface ||
			document_interface(document, survey->interface, NULL, &request->error);

	json_decref(document);
	if (!is_known)
		return NULL;
	control_call(request->control, walk, survey);
	if (survey->found.count)
		qsort(survey->found.items, survey->found.count, sizeof(*survey->found.items),
		      compare);
	json_t *neighbors = survey->has_failed ? NULL : json_array();
	array_foreach(copy, &survey->found)
		json_collect(&neighbors,
			     json_pack("{ss ss ss? ss}", "address", ip_addr_text(&copy->address).s,
				       "interface", copy->interface, "mac",
				       copy->has_mac ? mac_addr_text(&copy->mac).s : NULL, "state",
				       neighbor_state_names[copy->state]));
	free(survey->found.items);
	return neighbors;
}

json_t *get_neighbors(struct request *request)
{
	json_t *neighbors = conduct(
		request, &(struct survey){.interface = request_query(request, "interface")});

	return neighbors ? json_pack("{so}", "neighbors", neighbors) : NULL;
}

json_t *flush_neighbors(struct request *request)
{
	struct survey survey = {.interface = request_query(request, "interface"), .forget = true};
	json_t *none = conduct(request, &survey);

	if (!none)
		return NULL;
	json_decref(none);
	return json_pack("{sI}", "removed", (json_int_t)survey.n_forgotten) ?: JSON_DONE;
}

static bool refuse_unknown(const char *interface, const char *address, struct error *error)
{
	return error_fail(error, ERROR_NOT_FOUND, "interface %s has no such neighbor as %s",
			  interface, address);
}

/* Gives the address in the path the spelling that the config has. */
static bool read_path(struct request *request, struct ip_addr *address)
{
	if (!ip_addr_parse(request->segments[1], address, &request->error))
		return false;
	snprintf(request->segments[1], REQUEST_SEGMENT_SIZE, "%s", ip_addr_text(address).s);
	return true;
}

json_t *get_neighbor(struct request *request)
{
	struct survey survey = {.interface = request->segments[0]};
	json_t *found = read_path(request, &survey.address) ? conduct(request, &survey) : NULL;
	json_t *neighbor = json_incref(json_array_get(found, 0));

	if (found && !neighbor)
		refuse_unknown(request->segments[0], request->segments[1], &request->error);
	json_decref(found);
	return neighbor;
}

static json_t *find_static(const json_t *document, const char *interface, const char *address,
			   size_t *index)
{
	json_t *neighbor;
	size_t i;

	json_array_foreach(json_object_get(document, "neighbors"), i, neighbor)
		if (strcmp(json_text(neighbor, "address"), address) == 0 &&
		    strcmp(json_text(neighbor, "interface"), interface) == 0) {
			*index = i;
			return neighbor;
		}
	return NULL;
}

static bool store(json_t *document, const json_t *body, bool may_exist, struct error *error)
{
	json_t *neighbor = config_check_json(body, "/$defs/neighbor", error);
	const char *interface = json_text(neighbor, "interface"),
		   *address = json_text(neighbor, "address");
	size_t index = 0;
	bool exists = find_static(document, interface, address, &index);
	bool done =
		neighbor && document_interface(document, interface, NULL, error) &&
		(may_exist || !exists ||
		 error_fail(error, ERROR_CONFLICT, "%s on %s is a static neighbor already", address,
			    interface)) &&
		((exists ? json_array_set(json_list(document, "neighbors"), index, neighbor)
			 : json_array_append(json_list(document, "neighbors"), neighbor)) == 0 ||
		 error_no_memory(error));

	json_decref(neighbor);
	return done;
}

static bool add(json_t *document, const struct edit *edit, struct error *error)
{
	return store(document, edit->body, false, error);
}

static bool replace(json_t *document, const struct edit *edit, struct error *error)
{
	json_object_del(edit->body, "state");
	return document_agree(edit->body, "interface", edit->segments[0], error) &&
	       document_agree(edit->body, "address", edit->segments[1], error) &&
	       store(document, edit->body, true, error);
}

static bool patch(json_t *document, const struct edit *edit, struct error *error)
{
	size_t index;
	json_t *old = find_static(document, edit->segments[0], edit->segments[1], &index);

	if (!old)
		return refuse_unknown(edit->segments[0], edit->segments[1], error);
	return (json_object_update_missing(edit->body, old) == 0 || error_no_memory(error)) &&
	       replace(document, edit, error);
}

static bool remove_static(json_t *document, const struct edit *edit, struct error *error)
{
	size_t index;

	if (!find_static(document, edit->segments[0], edit->segments[1], &index))
		return refuse_unknown(edit->segments[0], edit->segments[1], error);
	return json_array_remove(json_list(document, "neighbors"), index) == 0;
}

json_t *post_neighbor(struct request *request)
{
	return request_edit(request, add, NULL);
}

json_t *put_neighbor(struct request *request)
{
	return read_path(request, &(struct ip_addr){0}) ? request_edit(request, replace, NULL)
							: NULL;
}

json_t *patch_neighbor(struct request *request)
{
	return read_path(request, &(struct ip_addr){0}) ? request_edit(request, patch, NULL) : NULL;
}

json_t *delete_neighbor(struct request *request)
{
	struct survey survey = {.interface = request->segments[0], .forget = true};
	struct change_options options;
	json_t *neighbor = request_change_options(request, &options) ? get_neighbor(request) : NULL;
	bool is_static =
		strcmp(json_text(neighbor, "state"), neighbor_state_names[NEIGHBOR_STATIC]) == 0;

	if (!neighbor)
		return NULL;
	json_decref(neighbor);
	if (is_static)
		return request_edit(request, remove_static, NULL);
	if (!options.dry_run && read_path(request, &survey.address))
		json_decref(conduct(request, &survey));
	return running_answer(request->running, NULL, options.dry_run, NULL, NULL);
}
