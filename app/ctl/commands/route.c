/* hopctl route, but for "get". Routes pass through unparsed: hopd alone knows their syntax. */
#include "commands/call.h"

static const char *source_of(const struct call *call)
{
	return call->values[ARG_SOURCE] ?: "api";
}

static const char *family_of(const struct call *call)
{
	if (call->values[ARG_LABEL_ROUTES])
		return "mpls";
	return call->values[ARG_IPV4] ? "ipv4" : call->values[ARG_IPV6] ? "ipv6" : NULL;
}

bool route_show(const struct call *call, struct error *error)
{
	const char *exact = call->values[ARG_EXACT_PREFIX];
	struct request request = {.path = "/routes",
				  .query = {{"format", call->json ? "json" : "text"},
					    {"limit", call->json ? "0" : NULL},
					    {"source", call->values[ARG_SOURCE]},
					    {"vrf", call->values[ARG_VRF]},
					    {"family", family_of(call)},
					    {"prefix", exact ?: call->values[ARG_ROOT_PREFIX]},
					    {"match", exact ? "exact" : NULL}}};

	return client_print(call->client, &request, error);
}

static long long count_of_source(const json_t *status, const char *name)
{
	const json_t *source;
	size_t i;

	json_array_foreach(json_object_get(status, "sources"), i, source)
		if (strcmp(text_of(source, "name"), name) == 0)
			return number_of(source, "routes");
	return 0;
}

bool route_count(const struct call *call, struct error *error)
{
	const char *source = call->values[ARG_SOURCE];
	const char *vrf = call->values[ARG_VRF];
	struct path_text path = path_under("vrfs", vrf ?: "", "");
	json_auto_t *answer = client_ask(
		call->client, &(struct request){.path = vrf ? path.s : "/status"}, error);
	const json_t *status = vrf ? json_object_get(answer, "state") : answer;

	if (status)
		output_line(call->json ? "{\"routes\": %lld}" : "%lld",
			    source ? count_of_source(status, source) : number_of(status, "routes"));
	return status != NULL;
}

static void warn_if_unresolved(const json_t *answer)
{
	if (number_of(answer, "unresolved"))
		output_warning("the route is unresolved: it is kept, but not used until its next "
			       "hop can be reached");
}

static long long routes_taken(const json_t *answer)
{
	return number_of(answer, "added") + number_of(answer, "changed") +
	       number_of(answer, "removed") + number_of(answer, "unchanged");
}

static bool send_route(const struct call *call, const char *method, const char *exclusive,
		       struct error *error)
{
	static const char place[] = "line 1: ";
	struct request request = {method, "/routes",
				  .query = {{"source", source_of(call)}, {"exclusive", exclusive}},
				  .content_type = "text/plain", .body = call->values[ARG_ROUTE]};
	json_auto_t *answer = client_ask(call->client, &request, error);

	if (!answer && strncmp(error->text, place, strlen(place)) == 0)
		memmove(error->text, error->text + strlen(place),
			sizeof(error->text) - strlen(place));
	/* What a file may skip is a failure when it is all that was asked for. */
	if (answer && !routes_taken(answer))
		return error_invalid(error, "the route was skipped: it is a comment, has expired "
					    "or is one of Linux's own, such as \"proto kernel\"");
	return call_print(call, answer, warn_if_unresolved);
}

bool route_add(const struct call *call, struct error *error)
{
	return send_route(call, "POST", "true", error);
}

bool route_replace(const struct call *call, struct error *error)
{
	return send_route(call, "POST", NULL, error);
}

bool route_del(const struct call *call, struct error *error)
{
	return send_route(call, "DELETE", NULL, error);
}

static void print_loaded(const json_t *answer)
{
	long long routes = number_of(answer, "routes");
	char skipped[64] = "";

	if (number_of(answer, "skipped_ipv6"))
		snprintf(skipped, sizeof(skipped), ", %lld skipped (IPv6)",
			 number_of(answer, "skipped_ipv6"));
	output_line("%lld added, %lld changed, %lld removed, %lld unchanged, %lld unresolved%s; "
		    "source %s has %lld route%s",
		    number_of(answer, "added"), number_of(answer, "changed"),
		    number_of(answer, "removed"), number_of(answer, "unchanged"),
		    number_of(answer, "unresolved"), skipped, text_of(answer, "source"), routes,
		    plural(routes));
	if (*skipped)
		output_line(
			"The skipped routes have no usable IPv6 next hop: give \"via6 ADDRESS\", "
			"or \"dev NAME\" for link-local ones.");
}

bool route_load(const struct call *call, struct error *error)
{
	struct request request = {call->values[ARG_REPLACE] ? "PUT" : "POST", "/routes",
				  .query = {{"source", source_of(call)},
					    {"vrf", call->values[ARG_VRF]},
					    {"peer", call->values[ARG_PEER]},
					    {"via", call->values[ARG_VIA]},
					    {"via6", call->values[ARG_VIA6]},
					    {"dev", call->values[ARG_LINK_LOCAL_DEV]}},
				  .content_type = "application/octet-stream"};
	json_auto_t *answer = call_upload(call, request, error);

	return call_print(call, answer, print_loaded);
}

static void print_flushed(const json_t *answer)
{
	long long count = number_of(answer, "removed");

	output_line("%lld route%s removed", count, plural(count));
}

bool route_flush(const struct call *call, struct error *error)
{
	struct request request = {
		"DELETE", "/routes",
		.query = {{"source", source_of(call)}, {"vrf", call->values[ARG_VRF]}}};

	return call_show(call, &request, print_flushed, error);
}
