/* Where hopd is and how to prove the right to use it, from the options and the environment. */
#pragma once

#include "options.h"

#define DEFAULT_SOCKET "/run/hopd/api.sock"

struct endpoint {
	const char *socket; /* NULL for TCP */
	char url[1024];	    /* what precedes /v1 */
	char token[4098];   /* empty if there is none */
	const char *cacert;
	bool is_local;
};

/* ERROR_INVALID means that the options are wrong. The endpoint points into them. */
bool endpoint_resolve(struct endpoint *endpoint, const struct options *options,
		      struct error *error);
