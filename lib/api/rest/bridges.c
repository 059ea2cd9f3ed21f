/* /v1/bridges: what they have learned. They are made and changed as interfaces. */
#include "ctrl/bridge/bridges.h"

#include <stdlib.h>

#include "api/json_memory.h"
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "ctrl/bridge/state.h"

enum { USUAL_PAGE = 1000, LARGEST_PAGE = 10000 };

static const struct interface *find_bridge(const struct router *router, const char *name,
					   struct error *error)
{
	const struct interface *interface = interfaces_find(&router->interfaces, name);

	if (interface && interface->bridge)
		return interface;
	error_set(error, ERROR_NOT_FOUND, "there is no bridge \"%s\"", name);
	return NULL;
}

static json_t *describe(const struct router *router, const struct interface *bridge)
{
	const struct bridge_state *state = bridge->bridge;
	json_t *members = json_array();

	array_foreach(index, bridge->members) {
		const struct interface *member = interfaces_at(&router->interfaces, *index);
		json_collect(&members, json_pack("{ss ss si}", "name", member->name, "link",
						 interface_link_word(member), "stations",
						 router->bridges->n_stations[*index]));
	}
	return json_pack("{ss ss ss si si si sI sI sI sI sI so}", "name", bridge->name, "link",
			 interface_link_word(bridge), "mac", mac_addr_text(interface_mac(bridge)).s,
			 "ageing", bridge->bridging.ageing, "max_stations",
			 bridge->bridging.max_stations, "stations", state->n_stations, "learned",
			 (json_int_t)state->counts.learned, "moved",
			 (json_int_t)state->counts.moved, "aged", (json_int_t)state->counts.aged,
			 "refused", (json_int_t)state->counts.refused, "flooded",
			 (json_int_t)bridge_flooded(router, state), "members", members);
}

struct view {
	struct request *request;
	uint32_t next_index;
	json_t *answer;
};

static bool describe_all(struct router *router, void *argument, struct slice *slice)
{
	struct view *view = argument;

	do {
		uint32_t index = keyset_next(&router->interfaces.by_name, view->next_index);
		if (index == KEYSET_NONE)
			return true;
		view->next_index = index + 1;
		if (interfaces_at(&router->interfaces, index)->bridge)
			json_collect(&view->answer,
				     describe(router, interfaces_at(&router->interfaces, index)));
	} while (slice_step(slice));
	return false;
}

json_t *get_bridges(struct request *request)
{
	struct view view = {.answer = json_array()};

	control_call(request->control, describe_all, &view);
	return json_pack("{so}", "bridges", view.answer);
}

static bool describe_one(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct view *view = argument;
	const struct interface *bridge =
		find_bridge(router, view->request->segments[0], &view->request->error);

	view->answer = bridge ? describe(router, bridge) : NULL;
	return true;
}

json_t *get_bridge(struct request *request)
{
	struct view view = {.request = request};

	control_call(request->control, describe_one, &view);
	return view.answer;
}

struct copied_station {
	struct mac_addr mac;
	char member[INTERFACE_NAME_SIZE];
	uint32_t age; /* in seconds */
};

/* A walk through a table, in slices. The table may change meanwhile, but its order does not. */
struct survey {
	struct request *request;
	station from, only; /* keys, or zero */
	uint32_t limit;	    /* with one to spare, which begins the next page */
	bool has_failed;
	size_t count;
	struct copied_station *found;
};

/* `member` is NULL if the request names none. */
static bool find_interfaces(const struct router *router, struct request *request,
			    const struct interface **bridge, const struct interface **member)
{
	const char *name = request_query(request, "member");

	*bridge = find_bridge(router, request->segments[0], &request->error);
	*member = name ? interfaces_find(&router->interfaces, name) : NULL;
	return *bridge && (!name || (*member && (*member)->bridged_by == *bridge) ||
			   error_fail(&request->error, ERROR_NOT_FOUND,
				      "bridge %s has no member \"%s\"", (*bridge)->name, name));
}

static void copy(struct survey *survey, const struct router *router, const struct interface *bridge,
		 const struct interface *member, size_t slot)
{
	struct station_table *table = bridge->bridge->bridge.table;
	station word = table->slots[slot];
	const struct interface *behind = interfaces_at(&router->interfaces, station_member(word));

	if (behind == bridge || (member && behind != member))
		return;
	stations_collect_use(table, slot / BUCKET_SLOTS, bridges_time(router));
	struct copied_station *copied = &survey->found[survey->count++];
	copied->mac = station_address(word);
	copied->age = (bridges_time(router) - table->heard[slot]) / (SECOND / MILLISECOND);
	memcpy(copied->member, behind->name, sizeof(copied->member));
}

static bool walk(struct router *router, void *argument, struct slice *slice)
{
	struct survey *survey = argument;
	const struct interface *bridge, *member;
	size_t slot;

	survey->has_failed = !find_interfaces(router, survey->request, &bridge, &member);
	if (survey->has_failed)
		return true;
	const struct station_table *table = bridge->bridge->bridge.table;
	if (survey->only) {
		if (stations_find(table, survey->only, &slot) != NO_STATION)
			copy(survey, router, bridge, member, slot);
		return true;
	}
	uint64_t hash = survey->from ? station_hash(table->seed, survey->from) : 0;
	while (survey->count <= survey->limit && (slot = stations_next(table, hash)) != NO_SLOT) {
		survey->from = station_key_of(table->slots[slot]);
		if (!slice_step(slice))
			return false;
		copy(survey, router, bridge, member, slot);
		hash = station_hash(table->seed, survey->from) + 1;
		if (hash == 0)
			break;
	}
	return true;
}

static bool request_station(struct request *request, const char *name, station *key)
{
	const char *text = request_query(request, name);
	struct mac_addr mac;

	if (!text)
		return true;
	if (!mac_addr_parse(text, &mac, &request->error))
		return false;
	*key = station_key(&mac);
	return mac_addr_is_unicast(&mac) ||
	       error_invalid(&request->error, "%s is no station's address", text);
}

static json_t *describe_page(const struct survey *survey)
{
	json_t *stations = json_array();

	for (size_t i = 0; i < survey->count && i < survey->limit; i++)
		json_collect(&stations,
			     json_pack("{ss ss si}", "mac", mac_addr_text(&survey->found[i].mac).s,
				       "member", survey->found[i].member, "age",
				       survey->found[i].age));
	return json_pack("{so ss?}", "stations", stations, "next",
			 survey->count > survey->limit
				 ? mac_addr_text(&survey->found[survey->limit].mac).s
				 : NULL);
}

json_t *get_stations(struct request *request)
{
	struct survey survey = {request, .limit = USUAL_PAGE};

	if (!request_number(request, "limit", 1, LARGEST_PAGE, &survey.limit) ||
	    !request_station(request, "from", &survey.from) ||
	    !request_station(request, "mac", &survey.only) ||
	    !(survey.found = calloc(survey.limit + 1, sizeof(*survey.found))))
		return NULL;
	control_call(request->control, walk, &survey);
	json_t *page = survey.has_failed ? NULL : describe_page(&survey);
	free(survey.found);
	return page;
}

static bool flush(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct view *view = argument;
	const struct interface *bridge, *member;

	if (find_interfaces(router, view->request, &bridge, &member))
		view->answer = json_pack("{sI}", "removed",
					 (json_int_t)bridge_flush(router, bridge, member))
				       ?: JSON_DONE;
	return true;
}

json_t *flush_stations(struct request *request)
{
	struct view view = {.request = request};

	control_call(request->control, flush, &view);
	return view.answer;
}
