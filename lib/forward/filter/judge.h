/* Judges a burst as filter.h describes it. This is compiled with the stages, and so in vectors. */
#pragma once

#include <rte_cycles.h>

#include "base/prefetch.h"
#include "forward/counters.h"
#include "forward/filter/keys.h"
#include "forward/filter/memo.h"

static inline quad load_newer_key(const uint8_t *set)
{
	return quad_load(&((const struct memo_set *)set)->keys[0]);
}

static inline quad load_older_key(const uint8_t *set)
{
	return quad_load(&((const struct memo_set *)set)->keys[1]);
}

/* The rules of those that are the same as the keys from `first` on, and otherwise 0. */
static inline lanes rules_of_same(const lanes known[KEY_WORDS], const struct keys *keys,
				  size_t first)
{
	lanes differences = (known[KEY_KIND] & 0xffff) ^ lanes_load(&keys->words[KEY_KIND][first]);

	for (size_t word = 0; word < KEY_KIND; word++)
		differences |= known[word] ^ lanes_load(&keys->words[word][first]);
	return known[KEY_KIND] >> 16 & (lanes)(differences == 0);
}

static inline void consult_memo(const struct memo *memo, const struct keys *keys, size_t count,
				column rules)
{
	const uint8_t *sets[FILTER_MAX_BURST + LANES];
	const column *words = keys->words;
	const struct memo_hash hash = memo->hash;

	for (size_t i = 0; i < count; i++)
		sets[i] = (const uint8_t *)&memo->sets[memo_place(
			hash, words[KEY_ADDRESSES][i], words[KEY_PORTS][i], words[KEY_BYTES][i])];
	for (size_t i = 0; i < LANES; i++)
		sets[count + i] = (const uint8_t *)memo->sets;
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		prefetch(sets[i]);
	for (size_t i = 0; i < count; i += LANES) {
		lanes newer[KEY_WORDS], older[KEY_WORDS];
		lanes_gather(newer, load_newer_key, &sets[i]);
		lanes_gather(older, load_older_key, &sets[i]);
		lanes_store(&rules[i],
			    rules_of_same(newer, keys, i) | rules_of_same(older, keys, i));
	}
}

static inline void learn_unknown(const struct filter *filter, struct memo *memo,
				 const struct keys *keys, size_t count, column rules)
{
	uint8_t are_unknown[FILTER_MAX_BURST] = {0}, unknown[FILTER_MAX_BURST + 8];
	union key asked[FILTER_MAX_BURST];

	for (size_t i = 0; i < count; i++)
		are_unknown[i] = !rules[i];
	size_t n_unknown = find_positions(unknown, are_unknown, count, true);
	for (size_t n = 0; n < n_unknown; n++)
		asked[n] = keys_at(keys, unknown[n]);
	memo->n_judged += count;
	if (n_unknown)
		memo_learn(memo, filter, asked, n_unknown);
	for (size_t n = 0; n < n_unknown; n++)
		rules[unknown[n]] = asked[n].rule;
}

static inline void count_rules(const struct filter *filter, struct rule_tally *tallies,
			       const column rules, const column sizes, size_t count,
			       uint8_t *restrict fates)
{
	typedef uint64_t pair __attribute__((vector_size(sizeof(struct rule_tally))));
	const uint8_t *fate_of = filter->fates;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		fates[i] = load_whole(&fate_of[rules[i]]);
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		*(pair *)&tallies[rules[i]] += (pair){1, sizes[i]};
}

static inline void ask_meters(const struct filter *filter, unsigned thread, const column rules,
			      const column sizes, size_t count, uint8_t *fates)
{
	uint8_t *fate = memchr(fates, DROP_FILTER_RATE, count), *end = fates + count;
	uint64_t now = fate ? rte_rdtsc() : 0;

	for (; fate; fate = memchr(fate + 1, DROP_FILTER_RATE, end - fate - 1))
		if (meter_admit(filter->rules[rules[fate - fates]].meter, thread,
				sizes[fate - fates], now))
			*fate = DROP_NONE;
}

static inline void read_keys(const struct filter *filter, enum ip_family family,
			     uint8_t *const *frames, size_t count, struct fields *fields,
			     struct keys *keys)
{
	if (family == IP_V4) {
		read_fields(filter, fields, IP_V4, frames, count);
		make_keys(filter, fields, IP_V4, frames, count, keys);
	} else {
		read_fields(filter, fields, IP_V6, frames, count);
		make_keys(filter, fields, IP_V6, frames, count, keys);
	}
}

/* As filter_judge, but `frames` must go on to a whole vector. */
static __rte_noinline void judge_burst(const struct filter *filter, unsigned thread,
				       enum ip_family family, uint8_t *const *frames, size_t count,
				       uint8_t *fates)
{
	const struct filter_thread *own = &filter->threads[thread];
	struct fields fields;
	struct keys keys;
	column rules;

	read_keys(filter, family, frames, count, &fields, &keys);
	consult_memo(own->memo, &keys, count, rules);
	learn_unknown(filter, own->memo, &keys, count, rules);
	count_rules(filter, own->tallies, rules, fields.sizes, count, fates);
	ask_meters(filter, thread, rules, fields.sizes, count, fates);
}
