#include "api/rest/kernel_json.h"

#include "api/kernel/kernel.h"
#include "api/rest/documents.h"

json_t *kernel_status_json(struct request *request)
{
	struct kernel_status status = kernel_status(request->running->kernel);
	json_t *left_out = json_object();

	for (int reason = 0; reason < LEFT_OUT_REASONS; reason++)
		json_object_set_new(left_out, left_out_names[reason],
				    json_integer(NUMBER(status.left_out[reason])));
	return json_pack("{ss sI so sI sI sI sI sI sI sI ss?}", "state",
			 kernel_state_names[status.state], "routes", NUMBER(status.routes),
			 "left_out", left_out, "given", NUMBER(status.given), "changes",
			 NUMBER(status.changes), "resyncs", NUMBER(status.resyncs), "overruns",
			 NUMBER(status.overruns), "checks", NUMBER(status.checks), "mended",
			 NUMBER(status.mended), "lag_ns", NUMBER(status.lag_ns), "last_refusal",
			 status.last_refusal[0] ? status.last_refusal : NULL);
}

json_t *kernel_verify_json(struct request *request)
{
	struct kernel_verdict verdict;

	if (!kernel_verify(request->running->kernel, &verdict, &request->error))
		return NULL;
	struct kernel_status status = kernel_status(request->running->kernel);
	if (status.state == KERNEL_OFF)
		return json_null();
	json_t *examples = json_array();
	for (size_t i = 0; i < verdict.n_examples; i++) {
		const struct kernel_difference *example = &verdict.examples[i];
		json_collect(&examples, json_pack("{ss ss ss ss}", "vrf", example->vrf, "prefix",
						  ip_prefix_text(&example->prefix).s, "expected",
						  example->expected, "found", example->found));
	}
	return json_pack("{sI sI sI so}", "checked", NUMBER(status.routes), "differences",
			 NUMBER(verdict.n_differences), "refused",
			 NUMBER(status.left_out[LEFT_OUT_REFUSED]), "examples", examples);
}
