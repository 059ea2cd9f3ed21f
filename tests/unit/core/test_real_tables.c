/* Real Internet tables: every answer, and their size. */
#include "support/effort.h"
#include "support/lookups.h"

enum { MEGABYTE = 1000000, LPM_SAMPLE = 40000 };

static void check_table(struct table table)
{
	size_t n_routes = table.count;

	/* rte_lpm loads in quadratic time. Whole stretches keep the table's nesting. */
	if (space->fib == FIB_LPM) {
		for (size_t i = 0; i < LPM_SAMPLE; i++)
			table.items[i] =
				table.items[i / 500 * (n_routes / (LPM_SAMPLE / 500)) + i % 500];
		table.count = LPM_SAMPLE;
	}
	space_start(MOST_LABELS);
	load_and_compare(&table);
	assert_int_equal(rig.router->rib.n_routes, table.count);
	free(table.items);
}

TEST(table_of_2026_agrees_with_the_oracle)
{
	check_table(table_of_2026(MOST_LABELS));
}

TEST(table_of_2015_agrees_with_the_oracle)
{
	struct table table = real_table("pch-2015-v4", MOST_LABELS);

	assert_int_equal(table.count, 577703);
	check_table(table);
}

TEST(full_table_takes_5_mb_of_fib_and_100_mb_in_all)
{
	struct table table = table_of_2026(64);

	space_start(64);
	table_shuffle(&table, 1);
	load_table(&table);
	free(table.items);
	size_t fib = space_memory().held;
	assert_int_equal(rig.router->rib.main->n_selected[space_family()], table.count);
	assert_in_range(fib, MEGABYTE, 5 * MEGABYTE);
	assert_in_range(fib + arena_held(&rig.router->rib.forest.arena), fib, 100 * MEGABYTE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_EACH_FAMILY(table_of_2026_agrees_with_the_oracle),
		IN_SPACE(lpm, table_of_2026_agrees_with_the_oracle),
		IN_EACH_FAMILY(full_table_takes_5_mb_of_fib_and_100_mb_in_all),
	};
	const struct CMUnitTest slow_tests[] = {
		IN_SPACE(dxr, table_of_2015_agrees_with_the_oracle),
		IN_SPACE(lpm, table_of_2015_agrees_with_the_oracle),
	};

	return is_slow_suite() ? rig_run_tests(slow_tests) : rig_run_tests(tests);
}
