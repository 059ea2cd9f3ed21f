/*
 * Jansson overlooks some allocations that fail: a copy then lacks members, and the parser reads
 * past a token. So after one failure a thread gets no more memory for JSON, until its task ends.
 * Nothing incomplete can then be written out, and whoever ends the task learns the true cause.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* For the answer to a change that has been made, if there is no memory to describe it. */
#define JSON_DONE json_true()

/* Before any JSON is made. */
void json_memory_init(void);

/* False, with the error set, if this thread has run out. */
bool json_memory_check(struct error *error);

/* Ends the thread's task, and returns whether it had run out. */
bool json_memory_reset(void);

/* Another thread has run out while it worked for this one. */
void json_memory_fail(void);
