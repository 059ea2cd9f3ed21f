/* Tables that take long to load. */
#include "support/lookups.h"
#include "support/random.h"

TEST(ten_million_routes_load_with_no_setting_changed)
{
	struct table table = {0};
	struct oracle oracle = {0};
	uint64_t random = 6;

	while (oracle.n_taken < 10000000) {
		unsigned len = 20 + random_below(&random, 13);
		struct entry entry = {random_next(&random) & mask_of(len), len,
				      .label = 1 + random_below(&random, 1000)};
		oracle_set(&oracle, entry);
		table_add(&table, entry);
	}
	rig_start((struct rig_options){.n_labels = 1000});
	load_table(&table);
	assert_int_equal(rig.router->rib.n_selected, 10000000);
	expect_lookups(&oracle, table.items, table.count / 10);
	oracle_clear(&oracle);
	free(table.items);
}

TEST(pitfall_4_lpm_with_every_second_level_group_in_use)
{
	struct table table = {0};
	struct oracle oracle = {0};

	for (uint32_t i = 0; i < LPM_MAX_LONG_ROUTES; i++)
		table_add(&table, (struct entry){IP(20, 0, 0, 0) + (i << 8) + i % 64 * 4, 30,
						 .label = 1 + i % 61});
	rig_start((struct rig_options){.fib = FIB_LPM, .n_labels = 61});
	load_table(&table);
	/* The groups that withdrawals free must serve again. */
	for (struct entry *moved = table.items; moved < table.items + 100; moved++) {
		rig_update("api", batch_of(&(struct entry){moved->address, .len = 30}, 1), false);
		moved->address += IP(10, 0, 0, 0);
		rig_update("api", batch_of(moved, 1), false);
	}
	oracle_set_all(&oracle, &table);
	expect_lookups(&oracle, table.items, table.count);
	oracle_clear(&oracle);
	free(table.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(ten_million_routes_load_with_no_setting_changed),
		RIG_TEST(pitfall_4_lpm_with_every_second_level_group_in_use),
	};

	return rig_run_tests(tests);
}
