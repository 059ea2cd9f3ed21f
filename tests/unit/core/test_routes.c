/* Which route wins, among sources and metrics, and what the FIB then answers. */
#include <time.h>

#include "support/effort.h"
#include "support/lookups.h"
#include "support/random.h"

enum { N_PREFIXES = 500, N_METRICS = 3, N_LABELS = 12 };

/* In their order of preference at equal metrics. */
static const char *const sources[] = {"config", "api", "alpha", "Beta", "kernel"};

static struct model {
	struct entry prefixes[N_PREFIXES];
	uint16_t labels[N_PREFIXES][N_METRICS][COUNT_OF(sources)];
	unsigned dead_link; /* or 0, which no label uses */
	uint64_t random;
} model;

static void choose_prefixes(void)
{
	model.prefixes[0] = space_route(0, 0, NO_LABEL);
	for (size_t count = 1; count < N_PREFIXES;) {
		struct entry entry = entry_clustered(&model.random, &space->within);
		bool is_wanted = entry.prefix.len >= 8 || count == 1;
		for (size_t i = 0; i < count; i++)
			is_wanted &=
				ip_prefix_compare(&model.prefixes[i].prefix, &entry.prefix) != 0;
		if (is_wanted)
			model.prefixes[count++] = entry;
	}
}

static size_t expect_model(void)
{
	struct oracle oracle = {0};
	size_t n_routes = 0;

	for (size_t i = 0; i < N_PREFIXES; i++) {
		struct entry best = model.prefixes[i];
		for (size_t metric = 0; metric < N_METRICS; metric++)
			for (size_t source = 0; source < COUNT_OF(sources); source++) {
				unsigned label = model.labels[i][metric][source];
				n_routes += label != NO_LABEL;
				if (!best.label && label_link(label) != model.dead_link)
					best.label = label;
			}
		oracle_set(&oracle, best);
	}
	assert_int_equal(rig.router->rib.n_routes, n_routes);
	expect_lookups(&oracle, model.prefixes, N_PREFIXES);
	oracle_clear(&oracle);
	return n_routes;
}

static void change_at_random(bool replace, unsigned percent_added)
{
	unsigned source = random_below(&model.random, COUNT_OF(sources));
	struct table changes = {0};

	for (size_t i = 0; replace && i < N_PREFIXES; i++)
		for (unsigned metric = 0; metric < N_METRICS; metric++) {
			struct entry kept = model.prefixes[i];
			kept.metric = metric;
			kept.label = model.labels[i][metric][source];
			if (kept.label != NO_LABEL && random_below(&model.random, 2))
				table_add(&changes, kept);
			else
				model.labels[i][metric][source] = NO_LABEL;
		}
	for (unsigned left = random_below(&model.random, 200); left > 0; left--) {
		size_t i = random_below(&model.random, N_PREFIXES);
		struct entry change = model.prefixes[i];
		change.metric = random_below(&model.random, N_METRICS);
		if (random_below(&model.random, 100) < percent_added)
			change.label = 1 + random_below(&model.random, N_LABELS);
		model.labels[i][change.metric][source] = change.label;
		table_add(&changes, change);
	}
	rig_update(sources[source], batch_of(changes.items, changes.count), replace);
	free(changes.items);
}

static void fail_another_link(void)
{
	model.dead_link = random_below(&model.random, RIG_LINKS);
	for (unsigned link = 1; link < RIG_LINKS; link++)
		wire_set_link(link, link != model.dead_link);
	rig_wait(10 * MILLISECOND);
}

TEST(random_changes_down_to_empty)
{
	model = (struct model){.random = 10 + space->fib + space->within.len};
	space_start(N_LABELS);
	struct rib *rib = &rig.router->rib;
	size_t empty_rib = rib->forest.arena.used, empty_fib = space_memory().used;

	choose_prefixes();
	for (unsigned round = 0; expect_model() > 0 || round < 100; round++) {
		if (round % 8 == 7)
			fail_another_link();
		else
			change_at_random(round % 4 == 0 || round > 130, round < 100 ? 60 : 0);
	}
	finish_reclaiming();
	assert_int_equal(rib->forest.arena.used, empty_rib);
	assert_int_equal(space_memory().used, empty_fib);
	assert_int_equal(rib->main->n_selected[space_family()] + rib->main->census.n_long +
				 rib->n_promised,
			 0);
	assert_int_equal(rib->nhops->nexthops.count, 0);
	assert_int_equal(rib->sources.names.count, SOURCES_BUILT_IN);
}

/* Adds the routes one by one and withdraws them in the same order, checking all at each step. */
static void add_and_withdraw_singly(struct entry *routes, size_t count)
{
	struct oracle oracle = {0};

	for (size_t i = 0; i < 2 * count; i++) {
		struct entry *route = &routes[i % count];
		oracle_set(&oracle, *route);
		rig_update("api", batch_of(route, 1), false);
		expect_lookups(&oracle, routes, count);
		route->label = NO_LABEL;
	}
	oracle_clear(&oracle);
}

TEST(pitfall_1_the_default_and_the_ends_of_the_address_space)
{
	unsigned longest = ip_family_bits(space_family());
	ip_bits first = ip_addr_bits(&space->within.addr);
	ip_bits last = first | host_bits_of(space->within.len);
	struct entry routes[] = {{prefix_at(space_family(), first, longest), .label = 1},
				 {prefix_at(space_family(), last, longest), .label = 2},
				 space_route(0, 0, 3),
				 space_route(IP(128, 0, 0, 0), 1, 4),
				 {prefix_at(space_family(), last, longest - 1), .label = 5},
				 space_route(IP(127, 255, 255, 255), 32, 6),
				 space_route(IP(1, 0, 0, 0), 32, 7),
				 space_route(IP(223, 255, 255, 255), 32, 8)};

	space_start(COUNT_OF(routes));
	add_and_withdraw_singly(routes, COUNT_OF(routes));
}

TEST(every_length_around_one_address_comes_and_goes_in_any_order)
{
	uint64_t random = 7;
	struct ip_addr address = random_address_in(&random, &space->within);
	struct table table = {0};

	for (unsigned len = 0; len <= ip_family_bits(address.family); len++)
		table_add(&table,
			  (struct entry){prefix_at(address.family, ip_addr_bits(&address), len),
					 .label = 1 + len % 5});
	table_shuffle(&table, random);
	space_start(5);
	add_and_withdraw_singly(table.items, table.count);
	free(table.items);
}

TEST(generated_prefixes_of_every_length_agree_with_the_oracle)
{
	bool has_length[129] = {false};
	struct table table = {0};
	uint64_t random = 8;

	while (table.count < 10000 ||
	       memchr(has_length, false, ip_family_bits(space_family()) + 1)) {
		struct entry entry = entry_clustered(&random, &space->within);
		if (table.count % 2) { /* scattered instead */
			struct ip_addr address = random_address_in(&random, &space->within);
			entry.prefix =
				prefix_at(address.family, ip_addr_bits(&address), entry.prefix.len);
		}
		entry.label = 1 + random_below(&random, 5);
		has_length[entry.prefix.len] = true;
		table_add(&table, entry);
	}
	space_start(5);
	load_and_compare(&table);
	free(table.items);
}

static unsigned count_steps_of(struct entry change)
{
	struct route_batch *batch = batch_of(&change, 1);
	struct slice slice = {.deadline = NO_DEADLINE};
	struct rib_update update;
	struct error error;

	assert_true(rib_update_begin(&update, &rig.router->rib, "api", batch, false, &error) &&
		    rib_update_plan(&update, WHOLE, &error) == PROGRESS_DONE &&
		    rib_update_apply(&update, &slice));
	rib_update_end(&update);
	route_batch_free(batch);
	return slice.steps;
}

/* A route with the next hop of its cover leaves no trace in the table, until the cover changes. */
TEST(a_new_cover_takes_few_steps_for_each_long_route_below_it)
{
	enum { N_LONG = 200, N_HOPS = 4 };
	struct entry routes[1 + 2 * N_LONG] = {space_route(IP(1, 1, 0, 0), 16, 1)};
	struct oracle oracle = {0};
	uint64_t random = 9;

	for (unsigned i = 0; i < N_LONG; i++) {
		struct entry network = space_route(IP(1, 1, i, 0), 24, NO_LABEL);
		struct ip_addr address = random_address_in(&random, &network.prefix);
		ip_bits bits = ip_addr_bits(&address);
		routes[1 + i] = (struct entry){prefix_at(IP_V6, bits, 128 - i % 16),
					       .label = 1 + i % N_HOPS};
		routes[1 + N_LONG + i] = (struct entry){prefix_at(IP_V6, bits, 60 + i % 50),
							.label = 1 + i / N_HOPS % N_HOPS};
	}
	space_start(N_HOPS);
	for (size_t count = 1 + N_LONG; count <= COUNT_OF(routes); count += N_LONG) {
		rig_update("api", batch_of(routes, count), false);
		for (size_t i = 0; i < count; i++)
			oracle_set(&oracle, routes[i]);
		for (unsigned round = 1; round <= N_HOPS; round++) {
			routes[0].label = 1 + round % N_HOPS;
			assert_in_range(count_steps_of(routes[0]), N_LONG, 5 * N_LONG);
			oracle_set(&oracle, routes[0]);
			expect_lookups(&oracle, routes, COUNT_OF(routes));
		}
	}
	oracle_clear(&oracle);
}

TEST(pitfall_4_more_than_32768_second_level_groups)
{
	struct table table = {0};

	for (uint32_t i = 0; i < 70000; i++)
		table_add(&table,
			  space_route(IP(20, 0, 0, 0) + (i << 8) + i % 64 * 4, 30, 1 + i % 61));
	/* And a /24 in which each address is a range of its own. */
	for (uint32_t i = 0; i < 256; i++)
		table_add(&table, space_route(IP(30, 0, 0, 0) + i, 32, 1 + i % 61));
	space_start(61);
	load_and_compare(&table);
	free(table.items);
}

TEST(a_chunk_with_every_possible_prefix)
{
	struct table table = {0};

	for (unsigned len = DXR_CHUNK_LEN; len <= 32; len++)
		for (uint32_t i = 0; i < 1u << (len - DXR_CHUNK_LEN); i++)
			table_add(&table, space_route(IP(20, 0, 64, 0) + (i << (32 - len)), len,
						      1 + table.count % 7));
	space_start(7);
	load_and_compare(&table);
	free(table.items);
}

static const struct rib_route *only_route(const char *network)
{
	struct ip_prefix prefix;
	struct error error;

	assert_true(ip_network_parse(network, &prefix, &error));
	const struct trie_node *node = trie_find(&rig.router->rib.main->trie, &prefix);
	expect(node, "%s has no route", network);
	const struct rib_route *route = rib_route_at(&rig.router->rib, node->routes);
	assert_int_equal(route->next, 0);
	return route;
}

TEST(pitfall_7_a_second_route_replaces_the_first_in_either_family)
{
	static const char *const routes[][3] = {
		{"198.51.100.0/24", "10.1.0.2", "10.2.0.2"},
		{"2001:db8:100::/48", "2001:db8:1::2", "2001:db8:2::2"}};

	rig_start((struct rig_options){0});
	for (size_t i = 0; i < COUNT_OF(routes); i++) {
		rig_route(routes[i][0], routes[i][1]);
		rig_route(routes[i][0], routes[i][2]);
		const struct nexthop *nexthop =
			nhop_describe(rig.router->plane.nhops, only_route(routes[i][0])->hop);
		assert_int_equal(nexthop->n_paths, 1);
		assert_string_equal(ip_addr_text(&nexthop->paths[0].gateway).s, routes[i][2]);
	}
}

TEST(a_route_of_one_family_never_serves_the_other)
{
	struct entry routes[] = {{prefix_at(IP_V4, 0, 0), .label = 1},
				 {prefix_at(IP_V6, 0, 0), .label = 1},
				 {prefix_at(IP_V4, (ip_bits)0x20010db8 << 96, 32), .label = 2},
				 {prefix_at(IP_V6, (ip_bits)0x20010db8 << 96, 32), .label = 2}};

	rig_start((struct rig_options){.n_labels = 2});
	const struct fib *fib = &rig.router->rib.main->fib;
	for (size_t i = 0; i < COUNT_OF(routes); i++) {
		rig_update("api", batch_of(&routes[i], 1), true);
		assert_int_not_equal(fib_lookup(fib, &routes[i].prefix.addr), HOP_NONE);
		assert_int_equal(fib_lookup(fib, &routes[i ^ 1].prefix.addr), HOP_NONE);
	}
}

/* As "ip route del P" followed by "ip route add P via G metric 5". */
TEST(a_route_withdrawn_at_any_metric_can_return_in_the_same_batch)
{
	struct route_batch *first = batch_create(), *second = batch_create();

	rig_start((struct rig_options){0});
	batch_add_route(first, (struct route_change){.metric = 5}, "20.0.0.0/8", "10.1.0.2");
	rig_update("api", first, false);
	batch_add_route(second, (struct route_change){.flags = ROUTE_ANY_METRIC}, "20.0.0.0/8",
			NULL);
	batch_add_route(second, (struct route_change){.metric = 5}, "20.0.0.0/8", "10.1.0.2");
	rig_update("api", second, false);
	assert_int_equal(only_route("20.0.0.0/8")->metric, 5);
}

/* Saved state is merged with the difference, and would keep a route that is out of order. */
TEST(a_withdrawal_at_any_metric_leaves_the_difference_sorted)
{
	struct route_batch *first = batch_create(), *second = batch_create();
	struct route_change any = {.flags = ROUTE_WITHDRAW | ROUTE_ANY_METRIC};
	struct rib_update update;
	struct error error;

	rig_start((struct rig_options){0});
	batch_add_route(first, (struct route_change){.metric = 5}, "20.0.0.0/8", "10.1.0.2");
	batch_add_route(first, (struct route_change){.metric = 9}, "20.0.0.0/8", "10.2.0.2");
	rig_update("api", first, false);
	batch_add_route(second, any, "20.0.0.0/8", "10.2.0.2");
	batch_add_route(second, (struct route_change){.metric = 5}, "20.0.0.0/8", NULL);
	assert_true(route_batch_seal(second, REPEATS_MUST_AGREE, &error));
	assert_true(rib_update_begin(&update, &rig.router->rib, "api", second, false, &error));
	assert_int_equal(rib_update_plan(&update, WHOLE, &error), PROGRESS_DONE);
	assert_int_equal(update.difference.count, 2);
	assert_int_equal(update.difference.items[0].metric, 5);
	assert_int_equal(update.difference.items[1].metric, 9);
	rib_update_end(&update);
	route_batch_free(second);
}

TEST(a_connected_network_wins_whatever_the_metric)
{
	rig_start((struct rig_options){0});
	rig_add_station(1, HOST(1));
	rig_route("10.1.0.0/16", "blackhole");
	assert_int_equal(rig_exchange(udp_frame(0, HOST(0), HOST(1), 100))->link, 1);
}

TEST(an_expired_route_gives_way_to_the_next)
{
	struct route_batch *batch = batch_create();
	uint32_t expiry = time(NULL) + 1000;

	rig_start((struct rig_options){0});
	struct rib *rib = &rig.router->rib;
	rig_add_station(1, HOST(1));
	rig_add_station(2, HOST(2));
	batch_add_route(batch, (struct route_change){.expires = expiry}, "20.0.0.0/8", "10.1.0.2");
	batch_add_route(batch, (struct route_change){.metric = 1, .expires = expiry + 1},
			"20.0.0.0/8", "10.2.0.2");
	rig_update("brief", batch, false);
	assert_false(rib_sweep_is_due(rib, expiry - 1));
	for (unsigned link = 1; link <= 2; link++, expiry++) {
		assert_int_equal(rig_exchange(udp_frame(0, HOST(0), IP(20, 0, 0, 1), 99))->link,
				 link);
		assert_true(rib_sweep_is_due(rib, expiry));
		rib_sweep_begin(&rig.router->sweep, rib, expiry);
		assert_true(rib_sweep_step(&rig.router->sweep, rib, WHOLE));
	}
	struct ip_addr address = ip_addr_from_v4(IP(20, 0, 0, 1));
	assert_int_equal(fib_lookup(&rib->main->fib, &address), HOP_NONE);
	assert_int_equal(sources_find(&rib->sources, "brief"), SOURCE_NONE);
}

TEST(changes_get_a_turn_between_two_sweeps_for_expiry)
{
	rig_start((struct rig_options){0});
	struct rib *rib = &rig.router->rib;
	uint32_t began = time(NULL) - 10;

	rib_sweep_begin(&rig.router->sweep, rib, began);
	rib_note_expiry(rib, began + 1);
	assert_true(router_settle(rig.router, WHOLE));
	assert_true(rib_sweep_is_due(rib, time(NULL)));
	assert_true(router_settle(rig.router, WHOLE));
	assert_false(rib_sweep_is_due(rib, time(NULL)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_EACH_FAMILY(random_changes_down_to_empty),
		IN_SPACE(ipv6_under_64, random_changes_down_to_empty),
		IN_SPACE(lpm, random_changes_down_to_empty),
		IN_EACH_SPACE(pitfall_1_the_default_and_the_ends_of_the_address_space),
		IN_EACH_SPACE_BUT_LPM(every_length_around_one_address_comes_and_goes_in_any_order),
		IN_EACH_SPACE_BUT_LPM(generated_prefixes_of_every_length_agree_with_the_oracle),
		IN_EACH_FAMILY(pitfall_4_more_than_32768_second_level_groups),
		IN_CROWDED_SPACES(pitfall_4_more_than_32768_second_level_groups),
		IN_EACH_SPACE_BUT_LPM(a_chunk_with_every_possible_prefix),
		IN_SPACE(ipv6_under_32, a_new_cover_takes_few_steps_for_each_long_route_below_it),
		RIG_TEST(a_route_of_one_family_never_serves_the_other),
		RIG_TEST(pitfall_7_a_second_route_replaces_the_first_in_either_family),
		RIG_TEST(a_route_withdrawn_at_any_metric_can_return_in_the_same_batch),
		RIG_TEST(a_withdrawal_at_any_metric_leaves_the_difference_sorted),
		RIG_TEST(a_connected_network_wins_whatever_the_metric),
		RIG_TEST(an_expired_route_gives_way_to_the_next),
		RIG_TEST(changes_get_a_turn_between_two_sweeps_for_expiry),
	};
	const struct CMUnitTest slow_tests[] = {
		IN_SPACE(ipv6_under_32, random_changes_down_to_empty),
		IN_SPACE(ipv6_under_40, random_changes_down_to_empty),
		IN_SPACE(ipv6_under_96, random_changes_down_to_empty),
	};

	return is_slow_suite() ? rig_run_tests(slow_tests) : rig_run_tests(tests);
}
