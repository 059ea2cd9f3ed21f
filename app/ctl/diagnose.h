/* Words a failed request for the operator. Both functions return false. */
#pragma once

#include "client.h"

/* A request that got no whole answer. */
struct breakdown {
	CURLcode result;
	long os_errno;
	const char *message; /* curl's, which may be empty */
};

bool diagnose_breakdown(const struct endpoint *endpoint, const struct request *request,
			const struct breakdown *breakdown, struct error *error);

/* `problem` is the answer's body, or NULL if that was not JSON. */
bool diagnose_refusal(const struct endpoint *endpoint, long status, const json_t *problem,
		      struct error *error);
