/* A blocklist for a router that has no API. There is one at a time. */
#pragma once

#include "ctrl/blocklists.h"

/* For `blocklists` in struct router. `text` is as in a list's file. NULL if it is refused. */
struct blocklist_directory *blocked_make(const char *name, const char *text);
void blocked_free(void);
