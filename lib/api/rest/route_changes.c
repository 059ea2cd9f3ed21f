/* POST, PUT and DELETE /v1/routes. The body is read here, away from the control thread. */
#include "api/json_memory.h"
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "api/routes/route_input.h"

static bool check_source(const char *source, struct error *error)
{
	static const char *const owners[][2] = {
		{"connected", "come from the interfaces' addresses; change those"},
		{"config", "come from the config; change its routes or route_files"},
		{"kernel", "come from Linux; change them there"},
	};

	for (size_t i = 0; i < COUNT_OF(owners); i++)
		if (strcmp(source, owners[i][0]) == 0)
			return error_fail(error, ERROR_CONFLICT, "the routes of source %s %s",
					  source, owners[i][1]);
	return source_check_name(source, error);
}

static bool has_interface(const void *document, const char *name)
{
	struct error ignored;

	return document_interface(document, name, NULL, &ignored) != NULL;
}

static bool has_vrf(const void *document, const char *name)
{
	struct error ignored;

	return document_vrf(document, name, NULL, &ignored) != NULL;
}

static bool read_body(struct request *request, struct route_batch *batch, bool withdraw,
		      struct route_input_report *report)
{
	struct route_input input = {
		.format = request_says_json(request) ? ROUTE_FORMAT_JSON : ROUTE_FORMAT_ANY,
		.withdraw = withdraw,
		.dev = request_query(request, "dev"),
	};
	struct error *error = &request->error;

	if (!request->body.count)
		return error_invalid(error,
				     "the body is empty, which is what a failed download looks "
				     "like; to remove all of a source's routes, flush it");
	if (!request_address(request, "peer", &input.peer) ||
	    !request_address(request, "via", &input.via) ||
	    !request_address(request, "via6", &input.via6) ||
	    !route_input_read_memory(batch, request->body.items, request->body.count, &input,
				     report, error))
		return false;
	json_t *document = running_document(request->running);
	bool is_sound = route_batch_check(
		batch, (struct route_names){has_interface, has_vrf, document}, error);
	json_decref(document);
	return is_sound && route_batch_seal(batch, REPEATS_MUST_AGREE, error);
}

static bool check_not_empty(const struct route_batch *batch, size_t skipped_ipv6,
			    struct error *error)
{
	array_foreach(change, &batch->changes)
		if (!(change->flags & ROUTE_WITHDRAW))
			return true;
	return error_invalid(error,
			     "the body has no routes%s; to remove all of a source's, flush it",
			     skipped_ipv6 ? " but those without a usable IPv6 next hop" : "");
}

/* Fills the batch, or leaves it empty and sets `replace` to flush the source. */
typedef bool batch_filler(struct request *request, struct route_batch *batch, struct change *change,
			  struct route_input_report *report);

static json_t *change_routes(struct request *request, batch_filler *fill)
{
	const char *source = request_query(request, "source"), *vrf = request_query(request, "vrf");
	struct route_batch *batch = route_batch_create();
	struct change change = {
		.source = source ? source : "api", .batch = batch, .arrival = clock_now()};
	struct route_input_report report = {0};
	bool done = batch && check_source(change.source, &request->error) &&
		    (!vrf || route_batch_confine(batch, vrf, &request->error)) &&
		    fill(request, batch, &change, &report) &&
		    control_change(request->control, &change, &request->error);

	route_batch_free(batch);
	if (!done)
		return NULL;
	return json_pack("{ss sI sI sI sI sI sI sI}", "source", change.source, "added",
			 (json_int_t)change.tally.added, "changed",
			 (json_int_t)change.tally.changed, "removed",
			 (json_int_t)change.tally.removed, "unchanged",
			 (json_int_t)change.tally.unchanged, "unresolved",
			 (json_int_t)change.n_unresolved, "skipped_ipv6",
			 (json_int_t)report.skipped_ipv6, "routes", (json_int_t)change.n_routes)
		       ?: JSON_DONE;
}

static bool fill_additions(struct request *request, struct route_batch *batch,
			   struct change *change, struct route_input_report *report)
{
	return request_flag(request, "exclusive", &change->exclusive) &&
	       read_body(request, batch, false, report);
}

static bool fill_replacement(struct request *request, struct route_batch *batch,
			     struct change *change, struct route_input_report *report)
{
	change->replace = true;
	return request_required(request, "source") && read_body(request, batch, false, report) &&
	       check_not_empty(batch, report->skipped_ipv6, &request->error);
}

static bool fill_removals(struct request *request, struct route_batch *batch, struct change *change,
			  struct route_input_report *report)
{
	bool has_body =
		request->body.count || request_header(request, MHD_HTTP_HEADER_CONTENT_TYPE);
	bool has_prefix = request_query(request, "prefix"),
	     has_metric = request_query(request, "metric");
	struct route_change one = {.flags = ROUTE_WITHDRAW | (has_metric ? 0 : ROUTE_ANY_METRIC),
				   .nexthop = ROUTE_ANY_NEXTHOP,
				   .line = 1};

	change->strict = true;
	if (has_prefix ? request->body.count : has_metric)
		return error_invalid(&request->error,
				     "give either a body, or a prefix with any metric");
	if (has_prefix)
		return request_prefix(request, "prefix", &one.prefix) &&
		       request_number(request, "metric", 0, UINT32_MAX, &one.metric) &&
		       route_batch_set_origin(batch, "route ", &request->error) &&
		       route_batch_add(batch, &one, &request->error);
	if (has_body)
		return read_body(request, batch, true, report);
	change->replace = true;
	return request_query(request, "source") ||
	       error_invalid(&request->error,
			     "give a body or a prefix, or name the source to flush");
}

json_t *post_routes(struct request *request)
{
	return change_routes(request, fill_additions);
}

json_t *put_routes(struct request *request)
{
	return change_routes(request, fill_replacement);
}

json_t *delete_routes(struct request *request)
{
	return change_routes(request, fill_removals);
}
