/* Starts the router's parts in order, runs them until a signal says stop, and ends them. */
#pragma once

#include "api/config/config.h"

/* Takes over `file`, which was read from `path`. */
bool daemon_run(const char *path, struct config *file, struct error *error);
