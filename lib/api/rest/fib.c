/* /v1/fib: of one VRF, or of all together. */
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "api/rest/kernel_json.h"
#include "api/routes/route_line.h"
#include "ctrl/rib/verify.h"

struct fib_call {
	const char *vrf; /* NULL for all */
	struct error *error;
	json_t *answer;
};

/* The first VRF from `number` on that the call is about, or NULL. */
static const struct vrf *next_vrf(const struct fib_call *call, const struct rib *rib,
				  uint32_t number)
{
	const struct vrf *vrf =
		call->vrf ? vrf_require(rib, call->vrf, call->error) : vrf_next(rib, number);

	return vrf && vrf->number >= number ? vrf : NULL;
}

static json_t *describe_table(const struct fib_call *call, const struct rib *rib,
			      enum ip_family family, const char *kind)
{
	size_t n_prefixes = 0, used = 0, held = 0;

	for (const struct vrf *vrf = next_vrf(call, rib, 0); vrf;
	     vrf = next_vrf(call, rib, vrf->number + 1)) {
		struct fib_memory memory = fib_memory(&vrf->fib, family);
		n_prefixes += vrf->n_selected[family];
		used += memory.used;
		held += memory.held;
	}
	return json_pack("{ss sI sI sI}", "kind", kind, "prefixes", NUMBER(n_prefixes),
			 "bytes_used", NUMBER(used), "bytes_held", NUMBER(held));
}

static bool describe_fib(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct fib_call *call = argument;
	const struct rib *rib = &router->rib;
	const struct vrf *first = next_vrf(call, rib, 0);

	if (!first)
		return true;
	size_t n_routes = call->vrf ? first->n_routes - first->n_own : rib->n_routes - rib->n_own;
	call->answer = json_pack("{so so so s{sI sI sI} sI}", "ipv4",
				 describe_table(call, rib, IP_V4, fib_kind_names[first->fib.kind]),
				 "ipv6", describe_table(call, rib, IP_V6, "trie"), "mpls",
				 describe_table(call, rib, IP_LABEL, "direct"), "rib", "routes",
				 NUMBER(n_routes), "bytes_used", NUMBER(rib->forest.arena.used),
				 "bytes_held", NUMBER(arena_held(&rib->forest.arena)), "nexthops",
				 NUMBER(rib->nhops->nexthops.count));
	return true;
}

json_t *get_fib(struct request *request)
{
	struct fib_call call = {request_query(request, "vrf"), .error = &request->error};

	control_call(request->control, describe_fib, &call);
	return call.answer;
}

struct verify_call {
	struct fib_call of;
	uint32_t vrf; /* the number of the one that is being checked */
	struct rib_verification verification;
	json_t *examples;
};

static json_t *describe_hop(const struct router *router, const struct ip_addr *address, hop_id hop)
{
	struct ip_prefix host = ip_prefix_of_host(address);
	char line[ROUTE_LINE_SIZE];

	if (hop == HOP_NONE)
		return json_string("no route");
	if (nhop_next(router->plane.nhops, hop - 1) != hop)
		return json_string("a next hop that does not exist");
	return json_stringn(line, route_line_format(line, VRF_MAIN_NAME, &host,
						    nhop_describe(router->plane.nhops, hop), 0, 0));
}

static bool verify(struct router *router, void *argument, struct slice *slice)
{
	struct verify_call *call = argument;
	size_t n_described = call->verification.n_wrong;

	if (router_is_sweeping(router) || router->plane.nhops->usability_changed)
		return false;
	const struct vrf *vrf = next_vrf(&call->of, &router->rib, call->vrf);
	if (!vrf)
		return true;
	bool is_through = rib_verify_step(&call->verification, &router->rib, vrf, slice);
	call->vrf = vrf->number + is_through;
	for (; n_described < RTE_MIN(call->verification.n_wrong, (size_t)VERIFY_EXAMPLES);
	     n_described++) {
		const struct rib_mismatch *wrong = &call->verification.examples[n_described];
		struct ip_addr address = wrong->address;
		json_collect(&call->examples,
			     json_pack("{ss ss so so}", "vrf", vrf->name, "address",
				       ip_addr_text(&address).s, "expected",
				       describe_hop(router, &address, wrong->expected), "found",
				       describe_hop(router, &address, wrong->found)));
	}
	return false;
}

json_t *get_fib_verify(struct request *request)
{
	struct verify_call call = {{request_query(request, "vrf"), .error = &request->error},
				   .examples = json_array()};

	control_call(request->control, verify, &call);
	if (!call.verification.n_checked) {
		json_decref(call.examples);
		return NULL;
	}
	return json_pack("{sI sI so so}", "checked", NUMBER(call.verification.n_checked),
			 "mismatches", NUMBER(call.verification.n_wrong), "examples", call.examples,
			 "kernel", kernel_verify_json(request));
}
