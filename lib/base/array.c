#include "base/array.h"

#include <stdlib.h>
#include <sys/param.h>

bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t larger = MAX(needed, *capacity * 2 + 4);
	void *moved = reallocarray(*(void **)items, larger, item_size);

	if (!moved)
		return false;
	*(void **)items = moved;
	*capacity = larger;
	return true;
}
