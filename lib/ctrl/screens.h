/* Turns what interfaces are to refuse into the table that workers read. Control thread only. */
#pragma once

#include "ctrl/router.h"
#include "forward/screen.h"

/* Makes the table that crew_deal, which must come before this again, gives to the workers. */
void screens_compile(struct router *router);

/* Both steps, once a filter or a list has been replaced. After it no worker has the old one. */
static inline void screens_follow(struct router *router)
{
	screens_compile(router);
	crew_deal(&router->crew, &router->interfaces, &router->plane.rcu);
}

static inline struct screener screens_of_control_thread(const struct router *router)
{
	return (struct screener){&router->plane, router->crew.screens, router->crew.count, NULL};
}
