#include "forward/filter/memo.h"

#include <stdlib.h>
#include <sys/param.h>

#include <rte_bitops.h>

#include "forward/filter/memory.h"
#include "forward/filter/state.h"

enum {
	SETS_PER_RULE = 32,
	MOST_SETS = 1 << 15,
	FIRST_SETS = 1 << 10,
	/* After this many displacements it grows, unless they were one in so many packets or fewer.
	 */
	DISPLACEMENTS = 1024,
	RARELY = 256,
};

struct memo *memo_create(unsigned n_rules)
{
	uint32_t n_sets = MIN(rte_align32pow2(SETS_PER_RULE * (n_rules + 1)), MOST_SETS);
	struct memo *memo = filter_allocate(sizeof(*memo) + n_sets * sizeof(*memo->sets));

	if (!memo)
		return NULL;
	memo->n_sets = n_sets;
	memo->hash.mask = MIN(n_sets, FIRST_SETS) - 1;
	for (size_t i = 0; i < COUNT_OF(memo->hash.seeds); i++)
		memo->hash.seeds[i] = arc4random() | 1;
	return memo;
}

void filter_classify(const struct filter *filter, union key *keys, size_t count)
{
	const union key *of_kind[KEY_EVASION][FILTER_MAX_BURST];
	size_t counts[KEY_EVASION] = {0};
	rule_number rules[FILTER_MAX_BURST];

	for (union key *key = keys; key < keys + count; key++)
		if (key->kind == KEY_EVASION)
			key->rule = filter_evasion_number(filter);
		else
			of_kind[key->kind][counts[key->kind]++] = key;
	for (enum key_kind kind = 0; kind < KEY_EVASION; kind++) {
		if (counts[kind])
			tries_classify(&filter->tries[kind], of_kind[kind], counts[kind], rules);
		for (size_t n = 0; n < counts[kind]; n++)
			keys[of_kind[kind][n] - keys].rule = rules[n];
	}
}

/* A burst may have one key many times. */
static void remember(struct memo *memo, const union key *key)
{
	struct memo_set *set =
		&memo->sets[memo_place(memo->hash, key->words[0], key->words[1], key->words[2])];

	if (memcmp(&set->keys[0], key, sizeof(*key)) == 0 ||
	    memcmp(&set->keys[1], key, sizeof(*key)) == 0)
		return;
	memo->n_displaced += set->keys[1].rule != 0;
	*set = (struct memo_set){{*key, set->keys[0]}};
}

void memo_learn(struct memo *memo, const struct filter *filter, union key *keys, size_t count)
{
	filter_classify(filter, keys, count);
	for (size_t i = 0; i < count; i++)
		remember(memo, &keys[i]);
	if (memo->n_displaced < DISPLACEMENTS)
		return;
	/* A key that is then in the wrong set is merely learned again. */
	if (memo->n_judged < RARELY * memo->n_displaced)
		memo->hash.mask = (2 * memo->hash.mask + 1) % memo->n_sets;
	memo->n_judged = memo->n_displaced = 0;
}
