/* Arrays that grow. A zeroed one is empty; free(array.items) releases it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Makes room for `more` items, which may move those that are there. False if memory ran out. */
#define array_reserve(array, more)                                                                 \
	((array)->count + (more) <= (array)->capacity ||                                           \
	 array_grow(&(array)->items, &(array)->capacity, (array)->count + (more),                  \
		    sizeof(__typeof__(*(array)->items))))

#define array_push(array, ...)                                                                     \
	(array_reserve(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

#define array_foreach(item, array)                                                                 \
	for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count;    \
	     item++)

bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
