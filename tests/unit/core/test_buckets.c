/* How a group's buckets are shared out. */
#include "base/array.h"
#include "nhop/buckets.h"
#include "nhop/nexthop.h"
#include "support/random.h"
#include "support/testing.h"

struct group {
	struct bucket_member members[NEXTHOP_MAX_PATHS];
	unsigned n_members, n_buckets;
	hop_id buckets[16384];
};

/* No member is a whole bucket away from its exact share. */
static void share(struct group *group)
{
	unsigned counts[HOP_FIRST + NEXTHOP_MAX_PATHS] = {0}, total = 0, n_owned = 0;

	buckets_share(group->buckets, NULL, group->n_buckets, group->members, group->n_members);
	for (unsigned i = 0; i < group->n_buckets; i++)
		counts[group->buckets[i]]++;
	for (unsigned i = 0; i < group->n_members; i++)
		total += group->members[i].weight;
	for (unsigned i = 0; i < group->n_members; i++) {
		unsigned count = counts[group->members[i].hop];
		double exact = (double)group->n_buckets * group->members[i].weight / total;
		expect(count > 0 && count > exact - 1 && count < exact + 1, "%u buckets for %f",
		       count, exact);
		n_owned += count;
	}
	assert_int_equal(n_owned, group->n_buckets);
}

static void make_group(struct group *group, uint64_t *random)
{
	unsigned heaviest = 1u << random_below(random, 9);

	*group = (struct group){.n_members =
					2 + random_below(random, random_below(random, 4) ? 7 : 63)};
	for (unsigned i = 0; i < group->n_members; i++)
		group->members[i] =
			(struct bucket_member){HOP_FIRST + i, 1 + random_below(random, heaviest)};
	group->n_buckets = buckets_needed(group->members, group->n_members);
	assert_int_equal(__builtin_popcount(group->n_buckets), 1);
	assert_in_range(group->n_buckets, 1, COUNT_OF(group->buckets));
	share(group);
}

TEST(pitfall_23_a_member_that_leaves_or_returns_moves_only_its_own_buckets)
{
	static struct group group, before;
	uint64_t random = 22; /* among its groups is one in which rounding matters */

	for (unsigned round = 0; round < 500; round++) {
		make_group(&group, &random);
		hop_id last = group.members[group.n_members - 1].hop;
		for (int change = -1; change <= 1; change += 2) {
			before = group;
			group.n_members += change;
			share(&group);
			for (unsigned i = 0; i < group.n_buckets; i++)
				expect(group.buckets[i] == before.buckets[i] ||
					       group.buckets[i] == last ||
					       before.buckets[i] == last,
				       "round %u: a bucket of %u moved as %u members became %u",
				       round, group.n_buckets, before.n_members, group.n_members);
		}
	}
}

TEST(pitfall_23_the_lightest_member_beside_all_the_heaviest_has_a_bucket)
{
	static struct group group = {.n_members = NEXTHOP_MAX_PATHS};

	for (unsigned i = 0; i < group.n_members; i++)
		group.members[i] =
			(struct bucket_member){HOP_FIRST + i, i ? NEXTHOP_MAX_WEIGHT : 1};
	group.n_buckets = buckets_needed(group.members, group.n_members);
	share(&group);
}

TEST(buckets_return_home_in_whatever_order_members_come_back)
{
	static struct group whole, live;
	uint64_t random = 5;

	for (int round = 0; round < 100; round++) {
		make_group(&whole, &random);
		share(&whole);
		live = whole;
		for (unsigned i = whole.n_members; i > 1; i--) {
			unsigned other = random_below(&random, i);
			struct bucket_member last = live.members[i - 1];
			live.members[i - 1] = live.members[other];
			live.members[other] = last;
		}
		for (unsigned n_alive = 1; n_alive <= whole.n_members; n_alive++)
			buckets_share(live.buckets, whole.buckets, live.n_buckets, live.members,
				      n_alive);
		assert_memory_equal(live.buckets, whole.buckets, whole.n_buckets * sizeof(hop_id));

		hop_id failed = live.members[whole.n_members - 1].hop;
		buckets_share(live.buckets, whole.buckets, live.n_buckets, live.members,
			      whole.n_members - 1);
		for (unsigned i = 0; i < whole.n_buckets; i++)
			assert_true(whole.buckets[i] == failed
					    ? live.buckets[i] != failed
					    : live.buckets[i] == whole.buckets[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			pitfall_23_a_member_that_leaves_or_returns_moves_only_its_own_buckets),
		cmocka_unit_test(
			pitfall_23_the_lightest_member_beside_all_the_heaviest_has_a_bucket),
		cmocka_unit_test(buckets_return_home_in_whatever_order_members_come_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
