/* Memory for what workers look into at random. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <rte_common.h>

enum { FILTER_HUGEPAGE = 2 << 20, FILTER_WORTH_HUGEPAGE = 256 << 10 };

/*
 * Zeroed now, so that no worker has to wait for a page. It shares no cache line, and if it is
 * large, it takes one TLB entry. free() releases it.
 */
static inline void *filter_allocate(size_t size)
{
	size_t unit = size < FILTER_WORTH_HUGEPAGE ? RTE_CACHE_LINE_SIZE : FILTER_HUGEPAGE;
	void *memory = aligned_alloc(unit, roundup(size, unit));

	if (memory && unit == FILTER_HUGEPAGE)
		madvise(memory, roundup(size, unit), MADV_HUGEPAGE);
	if (memory)
		explicit_bzero(memory, size);
	return memory;
}
