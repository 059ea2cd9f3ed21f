#include "api/routes/route_json.h"

#include "api/routes/route_draft.h"
#include "api/routes/route_line.h"
#include "api/routes/words.h"
#include "base/text.h"

static const char *const path_keys[] = {
	"via", "dev", "onlink", "weight", "backup", "resolve_via_default", "labels", NULL};
static const char *const route_keys[] = {"prefix", "via", "dev", "onlink", "type", "nexthops",
					 "metric", "expires", "vrf", "resolve_via_default", "label",
					 "labels",
					 /* A listing has these too, and loads as it is. */
					 "source", "selected", "usable", NULL};

/* What other programs call the same things. */
static const struct {
	const char *theirs, *ours;
} synonyms[] = {
	{"dst", "prefix"}, {"destination", "prefix"}, {"network", "prefix"}, {"gateway", "via"},
	{"gw", "via"},	   {"next_hop", "via"},	      {"interface", "dev"},
};

static bool refuse_key(const char *key, const char *const *known, struct error *error)
{
	struct suggestion suggestion = {.typed = key};

	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (word_is(key, synonyms[i].theirs))
			suggestion.typed = synonyms[i].ours;
	for (size_t i = 0; known[i]; i++)
		suggestion_offer(&suggestion, known[i]);
	error_set(error, ERROR_INVALID, "unknown key \"%.60s\"; ", key);
	if (suggestion_is_close(&suggestion))
		error_append(error, "did you mean \"%s\"?", suggestion.best);
	else
		for (size_t i = 0; known[i]; i++)
			error_append(error, "%s%s", i ? ", " : "the keys here are ", known[i]);
	return false;
}

static bool check_keys(const json_t *object, const char *const *known, struct error *error)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)object, key, value) {
		size_t i = 0;
		while (known[i] && strcmp(known[i], key) != 0)
			i++;
		if (!known[i])
			return refuse_key(key, known, error);
	}
	return true;
}

/* Exports of tables write null for an empty cell. */
static const json_t *member(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

/* NULL for anything but a string that is whole as a C string. */
static const char *text_of(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static bool get_text(const json_t *object, const char *key, const char **text, struct error *error)
{
	const json_t *value = member(object, key);

	*text = text_of(value);
	return !value || *text || error_invalid(error, "\"%s\" must be a string", key);
}

/* As in JSON Schema, 20.0 is an integer. */
static bool is_whole(const json_t *value, uint32_t min, uint32_t max)
{
	double real = json_number_value(value);

	return json_is_number(value) && real >= min && real <= max && real == (uint32_t)real;
}

/* Leaves `number` alone if the key is absent. */
static bool get_number(const json_t *object, const char *key, uint32_t min, uint32_t max,
		       uint32_t *number, struct error *error)
{
	const json_t *value = member(object, key);

	if (!value)
		return true;
	if (!is_whole(value, min, max))
		return error_invalid(error, "\"%s\" must be a whole number from %u to %u%s", key,
				     min, max, json_is_string(value) ? ", without quotes" : "");
	*number = (uint32_t)json_number_value(value);
	return true;
}

static bool get_flag(const json_t *object, const char *key, bool *flag, struct error *error)
{
	const json_t *value = member(object, key);

	*flag = json_is_true(value);
	return !value || json_is_boolean(value) ||
	       error_invalid(error, "\"%s\" must be true or false", key);
}

static bool is_set(const json_t *object, const char *key)
{
	return member(object, key) && !json_is_false(member(object, key));
}

static bool get_labels(const json_t *object, struct label_stack *stack, struct error *error)
{
	const json_t *labels = member(object, "labels"), *item;
	bool is_list = !labels || json_is_array(labels);
	size_t i;

	json_array_foreach(labels, i, item) {
		is_list = is_whole(item, 0, LABEL_COUNT - 1);
		if (!is_list)
			break;
		if (!label_stack_add(stack, (uint32_t)json_number_value(item), error))
			return false;
	}
	return is_list ||
	       error_invalid(error,
			     "\"labels\" must be a list of numbers up to %d, such as [100, 200]",
			     LABEL_COUNT - 1);
}

static bool read_path(struct route_draft *draft, const json_t *object, struct error *error)
{
	struct path *path = route_draft_add_path(draft, error);
	const char *via, *dev;
	uint32_t weight = 1;

	if (!path || !get_text(object, "via", &via, error) ||
	    !get_text(object, "dev", &dev, error) ||
	    !get_number(object, "weight", 1, NEXTHOP_MAX_WEIGHT, &weight, error) ||
	    !get_labels(object, &path->labels, error) ||
	    !get_flag(object, "onlink", &path->onlink, error) ||
	    !get_flag(object, "backup", &path->backup, error) ||
	    !get_flag(object, "resolve_via_default", &path->through_default, error))
		return false;
	path->weight = weight;
	return (!via || ip_addr_parse(via, &path->gateway, error)) &&
	       (!dev || route_draft_set_interface(path, dev, error));
}

static bool read_paths(struct route_draft *draft, const json_t *route, struct error *error)
{
	const json_t *paths = member(route, "nexthops"), *path;
	bool single = member(route, "via") || member(route, "dev") || is_set(route, "onlink") ||
		      is_set(route, "resolve_via_default") || member(route, "labels");
	size_t i;

	if (!paths)
		return !single || read_path(draft, route, error);
	if (single)
		return error_invalid(
			error,
			"beside \"nexthops\", a route takes no \"via\", "
			"\"dev\", \"labels\", \"onlink\" or \"resolve_via_default\" of its own");
	if (!json_array_size(paths))
		return error_invalid(error, "\"nexthops\" must be a list of one or more objects");
	json_array_foreach(paths, i, path) {
		if (!json_is_object(path))
			return error_invalid(error,
					     "each of \"nexthops\" must be an object such as "
					     "{\"via\": \"192.0.2.7\"}");
		if (!check_keys(path, path_keys, error) || !read_path(draft, path, error))
			return false;
	}
	return true;
}

static bool read_destination(struct route_draft *draft, const json_t *route, struct error *error)
{
	const char *prefix;
	uint32_t label = 0;

	if (!get_text(route, "prefix", &prefix, error))
		return false;
	if (!member(route, "label"))
		return prefix ? route_draft_set_prefix(draft, prefix, error)
			      : error_invalid(error, "the route has no \"prefix\"");
	if (prefix)
		return error_invalid(error, "a route is for a \"prefix\" or a \"label\"; those "
					    "that it pushes are \"labels\"");
	if (!get_number(route, "label", LABEL_FIRST, LABEL_COUNT - 1, &label, error))
		return false;
	draft->prefix = label_prefix(label);
	return true;
}

static bool read_route(struct route_draft *draft, const json_t *route, struct error *error)
{
	const char *type, *vrf;

	if (!check_keys(route, route_keys, error) || !read_destination(draft, route, error) ||
	    !get_text(route, "type", &type, error) || !get_text(route, "vrf", &vrf, error) ||
	    (vrf && !route_draft_set_vrf(draft, vrf, error)))
		return false;
	if (type && !route_draft_set_type(draft, type))
		return error_invalid(
			error,
			"\"type\" must be unicast, blackhole, unreachable or prohibit, "
			"not \"%.60s\"",
			type);
	draft->has_metric = member(route, "metric") != NULL;
	return read_paths(draft, route, error) &&
	       get_number(route, "metric", 0, UINT32_MAX, &draft->metric, error) &&
	       get_number(route, "expires", 1, ROUTE_MAX_EXPIRES, &draft->seconds_left, error);
}

bool route_json_parse(struct route_batch *batch, const json_t *route, uint32_t line, bool withdraw,
		      struct error *error)
{
	struct route_draft draft;

	if (text_of(route))
		return route_line_parse(batch, text_of(route), line, withdraw, error);
	if (!json_is_object(route))
		return error_invalid(error, "a route must be an object with a \"prefix\", or a "
					    "route line in a string");
	route_draft_start(&draft);
	return read_route(&draft, route, error) &&
	       route_draft_finish(&draft, batch, line, withdraw, error);
}

/* Takes `value`, and fails if either is NULL. */
static bool put(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new_nocheck(object, key, value) == 0;
}

json_t *route_json_labels(const struct label_stack *stack)
{
	json_t *labels = stack->count ? json_array() : NULL;

	for (unsigned i = 0; i < stack->count; i++)
		if (json_array_append_new(labels, json_integer(label_stack_at(stack, i))) != 0) {
			json_decref(labels);
			return NULL;
		}
	return labels;
}

static bool put_destination(json_t *route, const struct ip_prefix *prefix)
{
	if (prefix->addr.family == IP_LABEL)
		return put(route, "label",
			   json_integer(label_of_bits(ip_addr_bits(&prefix->addr))));
	return put(route, "prefix", json_string(ip_prefix_text(prefix).s));
}

static bool put_path(json_t *object, const struct path *path)
{
	return (!path->labels.count || put(object, "labels", route_json_labels(&path->labels))) &&
	       (!path->gateway.family ||
		put(object, "via", json_string(ip_addr_text(&path->gateway).s))) &&
	       (!path->interface[0] || put(object, "dev", json_string(path->interface))) &&
	       (!path->onlink || put(object, "onlink", json_true())) &&
	       (!path->backup || put(object, "backup", json_true())) &&
	       (!path->through_default || put(object, "resolve_via_default", json_true()));
}

static bool put_nexthop(json_t *route, const struct nexthop *nexthop)
{
	if (nexthop->type != NEXTHOP_UNICAST)
		return put(route, "type", json_string(nexthop_type_names[nexthop->type]));
	if (nexthop->n_paths == 1)
		return put_path(route, nexthop->paths);
	json_t *paths = json_array();
	if (!put(route, "nexthops", paths))
		return false;
	for (unsigned i = 0; i < nexthop->n_paths; i++) {
		json_t *path = json_object();
		if (json_array_append_new(paths, path) != 0 ||
		    !put_path(path, &nexthop->paths[i]) ||
		    !put(path, "weight", json_integer(nexthop->paths[i].weight)))
			return false;
	}
	return true;
}

json_t *route_json_format(const char *vrf, const struct ip_prefix *prefix,
			  const struct nexthop *nexthop, uint32_t metric, uint32_t seconds_left)
{
	json_t *route = json_object();

	if (put_destination(route, prefix) && put_nexthop(route, nexthop) &&
	    (strcmp(vrf, VRF_MAIN_NAME) == 0 || put(route, "vrf", json_string(vrf))) &&
	    (!metric || put(route, "metric", json_integer(metric))) &&
	    (!seconds_left || put(route, "expires", json_integer(seconds_left))))
		return route;
	json_decref(route);
	return NULL;
}
