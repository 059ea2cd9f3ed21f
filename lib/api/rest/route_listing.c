/*
 * GET /v1/routes. The control thread copies a slice of the RIB whenever the client has read the
 * last one, and the connection's thread writes it out. So a listing takes little memory, and one
 * that stalls holds up nothing.
 */
#include <stdio.h>
#include <stdlib.h>

#include "api/rest/endpoints.h"
#include "api/rest/listed_route.h"
#include "api/routes/route_json.h"
#include "api/routes/route_line.h"

enum {
	ROUTES_PER_SLICE = 4096,
	DEFAULT_PAGE = 1000,
	WRITE_SIZE = 128 << 10,
	ROOM_FOR_FIELDS = 256
};

struct copied_route {
	struct listed_route route;
	uint32_t nexthop, source, vrf; /* numbers in the listing's sets */
};

struct listing {
	struct control *control;
	char source[SOURCE_NAME_SIZE]; /* empty for all */
	struct ip_prefix within;       /* IP_NONE for all */
	bool is_exact, as_text;
	uint32_t limit; /* 0 for none */
	bool is_of_one_vrf;

	/* The cursor's. A VRF may go between slices, and another take its number. */
	char vrf[INTERFACE_NAME_SIZE];
	uint32_t vrf_number;
	struct trie_cursor cursor;
	size_t n_listed;
	bool is_through, has_failed;
	struct ip_prefix last, next; /* in the cursor's VRF */
	ARRAY(struct copied_route) copied;
	struct keyset nexthops; /* the value is its JSON members, once they are needed */
	struct keyset names;	/* of sources and VRFs */

	ARRAY(char) text;
	size_t n_sent;
	const char *separator;
};

static void copy_node(struct listing *listing, const struct rib *rib, const struct trie_node *node,
		      source_id source, uint32_t now)
{
	rib_foreach_route(route, rib, node) {
		if ((listing->source[0] && route->source != source) ||
		    rib_hop_is_own(rib, route->hop))
			continue;
		if (listing->limit && listing->n_listed >= listing->limit &&
		    ip_prefix_compare(&listing->last, &listing->cursor.position) != 0) {
			listing->next = listing->cursor.position;
			listing->is_through = true;
			return;
		}
		const struct nexthop *nexthop = nhop_describe(rib->nhops, route->hop);
		const char *name = sources_name(&rib->sources, route->source);
		struct copied_route copy = {
			listed_route_of(rib, node, route, now),
			keyset_add(&listing->nexthops, nexthop, nexthop_size(nexthop)),
			keyset_add(&listing->names, name, strlen(name) + 1),
			keyset_add(&listing->names, listing->vrf, strlen(listing->vrf) + 1)};
		listing->has_failed |= copy.nexthop == KEYSET_NONE || copy.source == KEYSET_NONE ||
				       copy.vrf == KEYSET_NONE ||
				       !array_push(&listing->copied, copy);
		listing->last = copy.route.prefix;
		listing->n_listed++;
	}
}

static bool is_wanted(const struct listing *listing, const struct ip_prefix *prefix)
{
	if (listing->is_exact)
		return ip_prefix_compare(&listing->within, prefix) == 0;
	return !listing->within.addr.family || ip_prefix_contains(&listing->within, &prefix->addr);
}

static void enter_vrf(struct listing *listing, const struct vrf *vrf, const struct ip_prefix *from)
{
	memcpy(listing->vrf, vrf->name, sizeof(listing->vrf));
	listing->vrf_number = vrf->number;
	listing->last = (struct ip_prefix){0};
	trie_cursor_init(&listing->cursor,
			 ip_prefix_compare(from, &listing->within) > 0 ? from : &listing->within);
}

static const struct vrf *leave_vrf(struct listing *listing, const struct rib *rib)
{
	const struct vrf *vrf =
		listing->is_of_one_vrf ? NULL : vrf_next(rib, listing->vrf_number + 1);

	if (vrf)
		enter_vrf(listing, vrf, &(struct ip_prefix){.addr.family = IP_V4});
	listing->is_through = !vrf;
	return vrf;
}

static bool copy_slice(struct router *router, void *argument, struct slice *slice)
{
	struct listing *listing = argument;
	const struct rib *rib = &router->rib;
	const struct vrf *vrf = vrf_find(rib, listing->vrf);
	source_id source = sources_find(&rib->sources, listing->source);
	uint32_t now = time(NULL);

	listing->is_through = listing->source[0] && source == SOURCE_NONE;
	while (!listing->is_through && listing->copied.count < ROUTES_PER_SLICE) {
		bool has_any = vrf && (!listing->source[0] || vrf->n_of_source[source]);
		const struct trie_node *node =
			has_any ? trie_next(&vrf->trie, &listing->cursor) : NULL;
		if (node && is_wanted(listing, &listing->cursor.position))
			copy_node(listing, rib, node, source, now);
		else
			vrf = leave_vrf(listing, rib);
		if (!slice_step(slice))
			break;
	}
	return listing->is_through || listing->copied.count > 0;
}

/* Making an object of each of a million routes would take seconds, but few next hops differ. */
static const char *json_members(struct listing *listing, const struct copied_route *copy)
{
	char **members = keyset_value(&listing->nexthops, copy->nexthop);

	if (!*members) {
		json_t *route =
			route_json_format(VRF_MAIN_NAME, &copy->route.prefix,
					  keyset_key(&listing->nexthops, copy->nexthop), 0, 0);
		json_object_del(route, "prefix");
		json_object_del(route, "label");
		*members = route ? json_dumps(route, JSON_COMPACT | JSON_EMBED) : NULL;
		json_decref(route);
	}
	return *members;
}

/* Prefixes and the names of sources and VRFs have no character that JSON escapes. */
static char *write_json(char *out, const struct listed_route *route, const char *members,
			const char *source, const char *vrf)
{
	bool is_label = route->prefix.addr.family == IP_LABEL;

	out = stpcpy(out, is_label ? "{\"label\":" : "{\"prefix\":\"");
	out = stpcpy(out, ip_prefix_text(&route->prefix).s);
	out = stpcpy(stpcpy(out, is_label ? "," : "\","), members);
	if (strcmp(vrf, VRF_MAIN_NAME) != 0)
		out += sprintf(out, ",\"vrf\":\"%s\"", vrf);
	if (route->metric)
		out += sprintf(out, ",\"metric\":%u", route->metric);
	if (route->seconds_left)
		out += sprintf(out, ",\"expires\":%u", route->seconds_left);
	out = stpcpy(stpcpy(out, ",\"source\":\""), source);
	out = stpcpy(out, route->selected ? "\",\"selected\":true" : "\",\"selected\":false");
	return stpcpy(out, route->usable ? ",\"usable\":true}" : ",\"usable\":false}");
}

/* What a route line cannot say goes in a comment, so that it loads back. `source` may be NULL. */
static char *write_line(char *out, const struct listed_route *route, const struct nexthop *nexthop,
			const char *source, const char *vrf)
{
	out += route_line_format(out, vrf, &route->prefix, nexthop, route->metric,
				 route->seconds_left);
	if (source)
		out = stpcpy(stpcpy(out, " # "), source);
	if (!route->usable)
		out = stpcpy(out, source ? ", unresolved" : " # unresolved");
	else if (source && !route->selected)
		out = stpcpy(out, ", backup");
	return stpcpy(out, "\n");
}

static bool write_route(struct listing *listing, const struct copied_route *copy)
{
	const char *members = listing->as_text ? "" : json_members(listing, copy);
	const char *source = keyset_key(&listing->names, copy->source);
	const char *vrf = keyset_key(&listing->names, copy->vrf);

	if (!members ||
	    !array_reserve(&listing->text, ROUTE_LINE_SIZE + strlen(members) + ROOM_FOR_FIELDS))
		return false;
	char *out = listing->text.items + listing->text.count;
	if (listing->as_text)
		out = write_line(out, &copy->route, keyset_key(&listing->nexthops, copy->nexthop),
				 listing->source[0] ? NULL : source, vrf);
	else
		out = write_json(stpcpy(out, listing->separator), &copy->route, members, source,
				 vrf);
	listing->separator = ",\n";
	listing->text.count = out - listing->text.items;
	return true;
}

static bool write_text(struct listing *listing, const char *text)
{
	if (!array_reserve(&listing->text, strlen(text) + 1))
		return false;
	listing->text.count =
		stpcpy(listing->text.items + listing->text.count, text) - listing->text.items;
	return true;
}

static bool write_slice(struct listing *listing)
{
	char end[ROOM_FOR_FIELDS] = "\n],\"next\":null}\n";

	listing->text.count = listing->n_sent = listing->copied.count = 0;
	control_call(listing->control, copy_slice, listing);
	if (listing->has_failed)
		return false;
	array_foreach(copy, &listing->copied)
		if (!write_route(listing, copy))
			return false;
	bool is_main = listing->vrf_number == VRF_MAIN;
	if (listing->next.addr.family)
		snprintf(end, sizeof(end), "\n],\"next\":\"%s%s%s\"}\n",
			 ip_prefix_text(&listing->next).s, is_main ? "" : "@",
			 is_main ? "" : listing->vrf);
	return listing->as_text || !listing->is_through || write_text(listing, end);
}

static ssize_t read_listing(void *context, uint64_t position __rte_unused, char *out, size_t room)
{
	struct listing *listing = context;

	while (listing->n_sent == listing->text.count) {
		if (listing->is_through)
			return MHD_CONTENT_READER_END_OF_STREAM;
		if (!write_slice(listing))
			return MHD_CONTENT_READER_END_WITH_ERROR;
	}
	size_t size = RTE_MIN(room, listing->text.count - listing->n_sent);
	memcpy(out, listing->text.items + listing->n_sent, size);
	listing->n_sent += size;
	return size;
}

static void free_listing(void *context)
{
	struct listing *listing = context;

	keyset_foreach(id, &listing->nexthops)
		free(*(char **)keyset_value(&listing->nexthops, id));
	keyset_clear(&listing->nexthops);
	keyset_clear(&listing->names);
	free(listing->copied.items);
	free(listing->text.items);
	free(listing);
}

/* A family is all that lies within its default route. */
static bool read_scope(struct listing *listing, struct request *request)
{
	const char *prefix = request_query(request, "prefix");
	const char *name = request_query(request, "family");
	enum ip_family family = IP_V4;

	if (!request_either(request, "match", "within", "exact", &listing->is_exact) ||
	    !request_prefix(request, "prefix", &listing->within))
		return false;
	listing->is_exact &= prefix != NULL;
	if (!name)
		return true;
	while (strcmp(name, route_family_names[family]) != 0)
		if (++family == ROUTE_FAMILIES)
			return error_invalid(&request->error, "family must be ipv4, ipv6 or mpls");
	if (!prefix || strcasecmp(prefix, "default") == 0)
		listing->within.addr.family = family;
	return listing->within.addr.family == family ||
	       error_invalid(&request->error, "%s is not %s", ip_prefix_text(&listing->within).s,
			     family == IP_LABEL ? "a label"
			     : family == IP_V6	? "an IPv6 prefix"
						: "an IPv4 prefix");
}

struct start {
	struct listing *listing;
	const char *vrf;
	struct ip_prefix from;
	struct error *error;
};

static bool find_start(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	const struct start *start = argument;
	const struct vrf *vrf = vrf_require(&router->rib, start->vrf, start->error);

	if (vrf)
		enter_vrf(start->listing, vrf, &start->from);
	return true;
}

/* "from" is PREFIX, or outside the main VRF PREFIX@VRF. */
static bool read_start(struct listing *listing, struct request *request)
{
	const char *only = request_query(request, "vrf"),
		   *from = request_query(request, "from") ?: "default";
	const char *mark = strchrnul(from, '@');
	struct start start = {listing,
			      only
				      ?: *mark ? mark + 1
					       : VRF_MAIN_NAME,
			      {.addr.family = IP_V4},
			      &request->error};
	char prefix[2 * sizeof(struct addr_text)];

	snprintf(prefix, sizeof(prefix), "%.*s", (int)(mark - from), from);
	if (strcasecmp(prefix, "default") != 0 &&
	    !route_prefix_parse(prefix, &start.from, &request->error)) {
		error_prepend(&request->error, "from: ");
		return false;
	}
	if (*mark && strcmp(mark + 1, start.vrf) != 0)
		return error_invalid(&request->error, "\"from\" lies in another VRF than \"vrf\"");
	listing->is_of_one_vrf = only != NULL;
	control_call(request->control, find_start, &start);
	return listing->vrf[0];
}

static bool read_parameters(struct listing *listing, struct request *request)
{
	const char *source = request_query(request, "source");

	if (!request_wants_text(request, &listing->as_text))
		return false;
	listing->limit = listing->as_text ? 0 : DEFAULT_PAGE;
	if ((source && !source_check_name(source, &request->error)) ||
	    !request_number(request, "limit", 0, UINT32_MAX, &listing->limit) ||
	    !read_scope(listing, request) || !read_start(listing, request))
		return false;
	snprintf(listing->source, sizeof(listing->source), "%s", source ? source : "");
	return listing->as_text || write_text(listing, "{\"routes\":[");
}

json_t *get_routes(struct request *request)
{
	struct listing *listing = malloc(sizeof(*listing));
	struct MHD_Response *response = NULL;

	if (!listing)
		return NULL;
	*listing = (struct listing){.control = request->control,
				    .nexthops.value_size = sizeof(char *),
				    .separator = "\n"};
	if (read_parameters(listing, request))
		response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, WRITE_SIZE,
							     read_listing, listing, free_listing);
	if (!response) {
		free_listing(listing);
		return NULL;
	}
	return request_respond_with_listing(request, response, listing->as_text);
}
