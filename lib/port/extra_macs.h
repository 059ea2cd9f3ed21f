/* Unicast MACs that a device lets in beside its own. Control thread only. */
#pragma once

#include "port/port.h"

/* Call the first, which needs memory, for each MAC that is wanted. The second removes the rest. */
bool extra_macs_want(struct port *port, const struct mac_addr *mac);
void extra_macs_sweep(struct port *port);
