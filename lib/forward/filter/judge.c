/* Judging for callers other than the stages. */
#define LANES 4
#include "forward/filter/judge.h"

void filter_judge(const struct filter *filter, unsigned thread, enum ip_family family,
		  uint8_t *const *frames, size_t count, uint8_t *fates)
{
	uint8_t *padded[FILTER_MAX_BURST];

	for (size_t first = 0; first < count; first += LANES)
		for (size_t lane = 0; lane < LANES; lane++)
			padded[first + lane] = frames[MIN(first + lane, count - 1)];
	judge_burst(filter, thread, family, padded, count, fates);
}

int filter_match(const struct filter *filter, enum ip_family family, const uint8_t *frame)
{
	const uint8_t *frames[LANES] = {frame, frame, frame, frame};
	struct fields fields;
	struct keys keys;

	read_keys(filter, family, (uint8_t *const *)frames, 1, &fields, &keys);
	union key key = keys_at(&keys, 0);
	filter_classify(filter, &key, 1);
	return key.rule == filter_evasion_number(filter) ? FILTER_EVASION : key.rule - 1;
}
