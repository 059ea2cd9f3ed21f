/* Turns what interfaces are to refuse into the table that workers read. Control thread only. */
#pragma once

#include "ctrl/router.h"
#include "forward/screen.h"

/* Makes the table that crew_deal, which must come before this again, gives to the workers. */
void screens_compile(struct router *router);

static inline struct screener screens_of_control_thread(const struct router *router)
{
	return (struct screener){&router->plane, router->crew.screens, router->crew.count, NULL};
}
