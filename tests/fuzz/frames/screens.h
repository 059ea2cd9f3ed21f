#pragma once

#include "ctrl/router.h"

/* Makes a blocklist and stages a filter, and returns settings that name them. */
struct screen_settings screens_stage(struct router *router);
