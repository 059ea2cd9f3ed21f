/* For handlers that ask about the device of the interface in their path. */
#pragma once

#include "api/rest/request.h"

/* On the control thread. NULL, with the request's error set, unless its device is running. */
struct interface *port_of_request(struct router *router, struct request *request);
