#pragma once

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#define HUGEPAGE ((size_t)2 << 20)

/* Like malloc, but a large block lies on transparent hugepages. */
static inline void *huge_alloc(size_t size)
{
	if (size < HUGEPAGE / 2)
		return malloc(size);
	void *memory = aligned_alloc(HUGEPAGE, roundup(size, HUGEPAGE));
	if (memory)
		madvise(memory, roundup(size, HUGEPAGE), MADV_HUGEPAGE);
	return memory;
}
