#include "forward/counters.h"

#include <stddef.h>

const struct drop_description drop_descriptions[DROP_REASON_COUNT] = {
#define X(id, name, meaning) [DROP_##id] = {name, meaning},
	DROP_REASONS(X)
#undef X
};

void counters_accumulate(struct counters *sum, const struct counters *counters)
{
	for (size_t i = 0; i < sizeof(*sum) / sizeof(uint64_t); i++)
		((uint64_t *)sum)[i] += load_whole((const uint64_t *)counters + i);
}
