/*
 * Keeps DPDK's chatter out of the log. Its errors are logged as warnings, except during an
 * attempt, when they are kept to explain a failure.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* With `verbose`, everything that DPDK's own log levels let through is logged too. */
FILE *dpdk_log_open(bool verbose);

void dpdk_log_begin_attempt(void);

/* Appends what DPDK complained of to `error`, if that is not NULL. */
void dpdk_log_end_attempt(struct error *error);
