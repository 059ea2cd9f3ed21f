#include <rte_cycles.h>

#include "base/prefetch.h"
#include "forward/counters.h"
#include "forward/filter/keys.h"

enum { RULE_SHIFT = offsetof(union key, rule) % sizeof(uint64_t) * 8 };

struct verdicts {
	union key keys[FILTER_MAX_BURST];
	uint32_t sizes[FILTER_MAX_BURST];
	struct memo_set *sets[FILTER_MAX_BURST];
	rule_number rules[FILTER_MAX_BURST];
};

static inline bool is_for(const union key *known, const union key *key)
{
	return !((known->words[0] ^ key->words[0]) | (known->words[1] ^ key->words[1])
							     << (64 - RULE_SHIFT));
}

/* 0 if it does not know. A key that is asked for moves to the front. */
static inline rule_number recall(struct memo_set *set, const union key *key)
{
	if (likely(is_for(&set->keys[0], key)))
		return set->keys[0].rule;
	if (!is_for(&set->keys[1], key))
		return 0;
	*set = (struct memo_set){{set->keys[1], set->keys[0]}};
	return set->keys[0].rule;
}

/* False if some rule is still 0. */
static bool consult_memo(const struct filter *filter, struct memo_set *memo, struct verdicts *v,
			 size_t count)
{
	const uint64_t first_seed = filter->memo_seeds[0], second_seed = filter->memo_seeds[1];
	const uint32_t mask = filter->memo_mask;
	uint64_t unknown = 0;

	for (size_t i = 0; i < count; i++) {
		unsigned __int128 product = (unsigned __int128)(v->keys[i].words[0] ^ first_seed) *
					    (v->keys[i].words[1] ^ second_seed);
		uint64_t hash =
			((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9e3779b97f4a7c15;
		v->sets[i] = &memo[hash >> 48 & mask];
		prefetch(v->sets[i]);
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t rule = recall(v->sets[i], &v->keys[i]);
		v->rules[i] = rule;
		unknown |= rule - 1;
	}
	return unknown != UINT64_MAX;
}

static void classify(const struct filter *filter, enum key_kind kind, const union key **keys,
		     size_t count, rule_number *rules)
{
	if (kind != KEY_EVASION)
		tries_classify(&filter->tries[kind], keys, count, rules);
	else
		for (size_t i = 0; i < count; i++)
			rules[i] = filter_evasion_number(filter);
}

static void remember(struct memo_set *set, const union key *key, rule_number rule)
{
	if (recall(set, key))
		return;
	set->keys[1] = set->keys[0];
	set->keys[0].words[0] = key->words[0];
	set->keys[0].words[1] = key->words[1] | (uint64_t)rule << RULE_SHIFT;
}

static void classify_unknown(const struct filter *filter, struct verdicts *v, size_t count)
{
	const union key *unknown[KEY_EVASION + 1][FILTER_MAX_BURST];
	size_t counts[KEY_EVASION + 1] = {0};
	rule_number rules[FILTER_MAX_BURST];

	for (size_t i = 0; i < count; i++)
		if (!v->rules[i])
			unknown[v->keys[i].kind][counts[v->keys[i].kind]++] = &v->keys[i];
	for (enum key_kind kind = 0; kind <= KEY_EVASION; kind++) {
		if (counts[kind])
			classify(filter, kind, unknown[kind], counts[kind], rules);
		for (size_t n = 0; n < counts[kind]; n++) {
			size_t i = unknown[kind][n] - v->keys;
			v->rules[i] = rules[n];
			remember(v->sets[i], &v->keys[i], rules[n]);
		}
	}
}

static void tally(struct rule_tally *tallies, const struct verdicts *v, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct rule_tally *tally = &tallies[v->rules[i]];
		uint64_t packets = tally->packets + 1, bytes = tally->bytes + v->sizes[i];
		store_whole(&tally->packets, packets);
		store_whole(&tally->bytes, bytes);
	}
}

static void ask_meters(const struct filter *filter, unsigned thread, const struct verdicts *v,
		       size_t count, uint8_t *fates)
{
	uint8_t *fate = memchr(fates, DROP_FILTER_RATE, count), *end = fates + count;
	uint64_t now = fate ? rte_rdtsc() : 0;

	for (; fate; fate = memchr(fate + 1, DROP_FILTER_RATE, end - fate - 1))
		if (meter_admit(filter->rules[v->rules[fate - fates]].meter, thread,
				v->sizes[fate - fates], now))
			*fate = DROP_NONE;
}

static void read_either(const struct filter *filter, enum ip_family family, uint8_t *const *frames,
			size_t count, union key *keys, uint32_t *sizes)
{
	if (family == IP_V4)
		read_keys(filter, IP_V4, frames, count, keys, sizes);
	else
		read_keys(filter, IP_V6, frames, count, keys, sizes);
}

void filter_judge(const struct filter *filter, unsigned thread, enum ip_family family,
		  uint8_t *const *frames, size_t count, uint8_t *fates)
{
	const struct filter_thread *own = &filter->threads[thread];
	const uint8_t *fate_of = filter->fates;
	struct verdicts v;

	read_either(filter, family, frames, count, v.keys, v.sizes);
	if (!consult_memo(filter, own->memo, &v, count))
		classify_unknown(filter, &v, count);
	for (size_t i = 0; i < count; i++)
		fates[i] = fate_of[v.rules[i]];
	tally(own->tallies, &v, count);
	ask_meters(filter, thread, &v, count, fates);
}

int filter_match(const struct filter *filter, enum ip_family family, const uint8_t *frame)
{
	union key key;
	uint32_t size;
	rule_number rule;

	read_either(filter, family, &(uint8_t *){(uint8_t *)frame}, 1, &key, &size);
	classify(filter, key.kind, &(const union key *){&key}, 1, &rule);
	return rule == filter_evasion_number(filter) ? FILTER_EVASION : rule - 1;
}
