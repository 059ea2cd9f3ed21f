/* Some programs are in both suites, and do their longest work only in the slow one. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

static inline bool is_slow_suite(void)
{
	return getenv("HOPD_SLOW_SUITE") != NULL;
}
