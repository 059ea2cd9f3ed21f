/* /v1/status. */
#include <rte_eal.h>

#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "api/rest/kernel_json.h"
#include "api/rest/route_counts.h"

static json_t *ask(struct request *request, control_fn *describe)
{
	json_t *answer = NULL;

	control_call(request->control, describe, &answer);
	return answer;
}

static bool describe_status(struct router *router, void *answer, struct slice *slice __rte_unused)
{
	json_t *cores = json_array();
	int n_interfaces = 0, n_up = 0;

	for (unsigned i = 0; i < router->layout.n_workers; i++)
		json_collect(&cores, json_integer(router->layout.worker_cores[i]));
	keyset_foreach(index, &router->interfaces.by_name) {
		n_interfaces += interface_exists(interfaces_at(&router->interfaces, index));
		n_up += interfaces_at(&router->interfaces, index)->is_up;
	}
	*(json_t **)answer = json_pack(
		"{ss sI so si si sI si so ss sb}", "version", HOPD_VERSION, "routes",
		NUMBER(router->rib.n_routes - router->rib.n_own), "sources",
		list_sources(&router->rib, router->rib.sources.n_routes, router->rib.n_own),
		"interfaces", n_interfaces, "interfaces_up", n_up, "neighbors",
		NUMBER(router->neighbors.entries.count), "control_core",
		router->layout.control_core, "worker_cores", cores, "simd",
		simd_names[router->crew.simd], "hugepages", rte_eal_has_hugepages());
	return true;
}

json_t *get_status(struct request *request)
{
	json_t *status = ask(request, describe_status);
	json_t *rest =
		json_pack("{so sI so}", "kernel", kernel_status_json(request), "uptime_seconds",
			  NUMBER((clock_now() - request->started) / SECOND), "confirm_seconds_left",
			  running_time_to_confirm(request->running));

	if (json_object_update_new(status, rest) == 0)
		return status;
	json_decref(status);
	return NULL;
}
