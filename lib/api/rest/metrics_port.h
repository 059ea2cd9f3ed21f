/* The port of "metrics.listen", which opens, moves and closes with the running config. */
#pragma once

#include "api/rest/http.h"

bool metrics_port_start(struct http *http, struct error *error);

/* Also after a failed start. No config may change any more. */
void metrics_port_stop(struct http *http);
