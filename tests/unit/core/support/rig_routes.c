/* The part of rig.h that gives the router routes. */
#include "rig.h"

static void parse_nexthop(const char *via, struct nexthop *nexthop)
{
	char words[256], *rest;
	struct error error;

	for (int type = 0; type < NEXTHOP_TYPES; type++)
		if (strcmp(via, nexthop_type_names[type]) == 0) {
			nexthop->type = type;
			return;
		}
	snprintf(words, sizeof(words), "%s", via);
	for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		struct path *path = &nexthop->paths[nexthop->n_paths++];
		path->backup = *word == '?';
		path->through_default = *word == '~';
		word += path->backup + path->through_default;
		if (strchr(word, '>'))
			expect(label_stack_parse(strsep(&word, ">"), &path->labels, &error), "%s",
			       error.text);
		char *device = strsep(&word, "*"), *gateway = strsep(&device, "%");
		expect(!*gateway || ip_addr_parse(gateway, &path->gateway, &error), "%s",
		       error.text);
		snprintf(path->interface, sizeof(path->interface), "%s", device ? device : "");
		path->weight = word ? strtol(word, NULL, 10) : 1;
	}
}

struct route_batch *batch_create(void)
{
	return batch_of(NULL, 0);
}

void batch_add_route(struct route_batch *batch, struct route_change change, const char *prefix,
		     const char *via)
{
	union nexthop_room room;
	struct error error;

	memset(&room, 0, sizeof(room));
	expect((label_is_meant(prefix) ? label_prefix_parse
				       : ip_network_parse)(prefix, &change.prefix, &error),
	       "%s", error.text);
	if (via) {
		parse_nexthop(via, &room.nexthop);
		room.nexthop.vrf = change.vrf;
		expect(route_batch_intern(batch, &room.nexthop, &change.nexthop, &error), "%s",
		       error.text);
	} else {
		change.flags |= ROUTE_WITHDRAW;
		change.nexthop = ROUTE_ANY_NEXTHOP;
	}
	expect(route_batch_add(batch, &change, &error), "%s", error.text);
}

bool rig_try_update(const char *source, struct route_batch *batch, bool replace,
		    struct error *error)
{
	bool done = route_batch_seal(batch, REPEATS_LAST_WINS, error) &&
		    router_update_now(rig.router, source, batch, replace, NULL, error);

	route_batch_free(batch);
	router_poll(rig.router, rig.now);
	return done;
}

void rig_update(const char *source, struct route_batch *batch, bool replace)
{
	struct error error;

	expect(rig_try_update(source, batch, replace, &error), "%s", error.text);
}

void rig_route(const char *prefix, const char *via)
{
	rig_route_in(VRF_MAIN_NAME, prefix, via);
}

void rig_route_in(const char *vrf, const char *prefix, const char *via)
{
	struct route_batch *batch = batch_create();
	struct error error;

	expect(route_batch_confine(batch, vrf, &error), "%s", error.text);
	batch_add_route(batch, (struct route_change){0}, prefix, via);
	rig_update("api", batch, false);
	rig_run();
}
