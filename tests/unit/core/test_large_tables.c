/* Tables that take long to load. */
#include "support/lookups.h"
#include "support/random.h"

/* Scattered prefixes, from `shortest` bits to the family's longest. */
static void load_scattered(size_t n_routes, unsigned shortest, size_t n_checked)
{
	unsigned n_lengths = ip_family_bits(space_family()) - shortest + 1;
	struct table table = {0};
	struct oracle oracle = {0};
	uint64_t random = 6;

	while (oracle.n_routes < n_routes) {
		unsigned len = shortest + random_below(&random, n_lengths);
		struct ip_addr address = random_address_in(&random, &space->within);
		struct entry entry = {prefix_at(address.family, ip_addr_bits(&address), len),
				      .label = 1 + random_below(&random, 1000)};
		oracle_set(&oracle, entry);
		table_add(&table, entry);
	}
	space_start(1000);
	load_table(&table);
	assert_int_equal(rig.router->rib.main->n_selected[space_family()], n_routes);
	expect_lookups(&oracle, table.items, n_checked);
	oracle_clear(&oracle);
	free(table.items);
}

TEST(ten_million_routes_load_with_no_setting_changed)
{
	load_scattered(10000000, 20, space_family() == IP_V4 ? 1000000 : 100000);
}

TEST(pitfall_5_too_many_ipv6_routes)
{
	struct entry standing = space_route(0, 0, 1);
	struct table table = {0};
	struct error error;

	for (uint32_t i = 0; i < TRIE6_MAX_ROUTES; i++)
		table_add(&table, space_route(i, 32, 2));
	space_start(2);
	rig_update("api", batch_of(&standing, 1), false);
	assert_false(rig_try_update("api", batch_of(table.items, table.count), false, &error));
	free(table.items);
	assert_int_equal(error.kind, ERROR_LIMIT);
	expect_text(error.text, "limit of 12000000 IPv6 routes");
	assert_int_equal(rig.router->rib.n_routes, 1);
	assert_int_equal(label_at(space_address(0)), 1);
}

TEST(ten_times_the_real_table_loads_under_one_prefix)
{
	load_scattered(2500000, space->within.len, 100000);
}

TEST(pitfall_4_lpm_with_every_second_level_group_in_use)
{
	struct table table = {0};
	struct oracle oracle = {0};

	for (uint32_t i = 0; i < LPM_MAX_LONG_ROUTES; i++)
		table_add(&table,
			  space_route(IP(20, 0, 0, 0) + (i << 8) + i % 64 * 4, 30, 1 + i % 61));
	space_start(61);
	load_table(&table);
	/* The groups that withdrawals free must serve again. */
	for (struct entry *moved = table.items; moved < table.items + 100; moved++) {
		rig_update("api", batch_of(&(struct entry){.prefix = moved->prefix}, 1), false);
		moved->prefix.addr.bytes[0] += 10;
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
		IN_EACH_FAMILY(ten_million_routes_load_with_no_setting_changed),
		IN_SPACE(ipv6_under_32, pitfall_5_too_many_ipv6_routes),
		IN_CROWDED_SPACES(ten_times_the_real_table_loads_under_one_prefix),
		IN_SPACE(lpm, pitfall_4_lpm_with_every_second_level_group_in_use),
	};

	return rig_run_tests(tests);
}
