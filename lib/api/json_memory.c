#include "api/json_memory.h"

#include <stdlib.h>

static _Thread_local bool has_run_out;

static void *allocate(size_t size)
{
	void *block = has_run_out ? NULL : malloc(size);

	has_run_out = !block;
	return block;
}

void json_memory_init(void)
{
	json_set_alloc_funcs(allocate, free);
}

bool json_memory_check(struct error *error)
{
	return !has_run_out || error_no_memory(error);
}

bool json_memory_reset(void)
{
	bool had_run_out = has_run_out;

	has_run_out = false;
	return had_run_out;
}

void json_memory_fail(void)
{
	has_run_out = true;
}
