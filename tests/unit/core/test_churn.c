/* Updates while another thread looks up. Under ASan, freeing anything too early fails these too. */
#include "support/effort.h"
#include "support/lookups.h"
#include "support/random.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { EVENTS_IN_A_BATCH = 50, PROBES_OF_AN_EVENT = 2, COMMON_LABELS = 64 };

static struct reader reader;

/* Works out every round's answers beforehand, so that the writer does nothing but update. */
static struct probe *foresee(struct oracle *oracle, const struct table *events)
{
	struct probe *probes = calloc(events->count * PROBES_OF_AN_EVENT, sizeof(*probes));

	expect(probes, "out of memory");
	for (size_t first = 0; first < events->count; first += EVENTS_IN_A_BATCH) {
		size_t end = RTE_MIN(first + EVENTS_IN_A_BATCH, events->count);
		for (size_t i = first * PROBES_OF_AN_EVENT; i < end * PROBES_OF_AN_EVENT; i++) {
			probes[i].address = entry_edge(&events->items[i / PROBES_OF_AN_EVENT],
						       i % 2 ? EDGE_LAST : EDGE_FIRST);
			probes[i].old = oracle_lookup(oracle, probes[i].address);
		}
		for (size_t i = first; i < end; i++)
			oracle_set(oracle, events->items[i]);
		for (size_t i = first * PROBES_OF_AN_EVENT; i < end * PROBES_OF_AN_EVENT; i++)
			probes[i].new = oracle_lookup(oracle, probes[i].address);
	}
	return probes;
}

static void apply_while_reading(struct oracle *oracle, const struct table *events)
{
	size_t n_rounds = (events->count + EVENTS_IN_A_BATCH - 1) / EVENTS_IN_A_BATCH;
	struct probe_round *rounds = calloc(n_rounds, sizeof(*rounds));
	struct probe *probes = foresee(oracle, events);

	expect(rounds, "out of memory");
	for (size_t i = 0; i < n_rounds; i++) {
		size_t first = i * EVENTS_IN_A_BATCH;
		size_t count = RTE_MIN(events->count - first, (size_t)EVENTS_IN_A_BATCH);
		rounds[i] = (struct probe_round){probes + first * PROBES_OF_AN_EVENT,
						 count * PROBES_OF_AN_EVENT};
		if (i == 0)
			reader_start(&reader, rounds);
		reader_set_round(&reader, &rounds[i]);
		if (i % 256 == 0) /* on a busy machine it might otherwise miss them all */
			reader_await(&reader);
		rig_update("api", batch_of(events->items + first, count), false);
	}
	reader_finish(&reader);
	free(rounds);
	free(probes);
}

struct footprint {
	size_t n_routes, n_nexthops, rib, fib;
};

static struct footprint footprint(void)
{
	finish_reclaiming();
	return (struct footprint){rig.router->rib.n_routes, rig.router->plane.nhops->nexthops.count,
				  rig.router->rib.forest.arena.used, space_memory().used};
}

static void expect_label(const struct oracle *oracle, struct ip_addr address)
{
	expect(label_at(address) == oracle_lookup(oracle, address), "%s gives %u, not %u",
	       ip_addr_text(&address).s, label_at(address), oracle_lookup(oracle, address));
}

static void expect_as_if_fresh(const struct oracle *oracle)
{
	struct table routes = oracle_routes(oracle);
	struct footprint churned = footprint();

	array_foreach(route, &routes) {
		expect_label(oracle, entry_edge(route, EDGE_FIRST));
		expect_label(oracle, entry_edge(route, EDGE_AFTER));
	}
	rig_stop(NULL);
	space_start(MOST_LABELS);
	load_table(&routes);
	free(routes.items);
	struct footprint fresh = footprint();
	assert_int_equal(churned.n_routes, fresh.n_routes);
	assert_int_equal(churned.n_nexthops, fresh.n_nexthops);
	assert_int_equal(churned.rib, fresh.rib);
	assert_int_equal(churned.fib, fresh.fib);
}

TEST(real_updates_show_only_old_or_new_routes_and_end_as_a_fresh_build)
{
	struct table table = table_of_2026(COMMON_LABELS);
	struct table events = updates_of_2026(COMMON_LABELS);
	struct oracle oracle = {0};
	uint64_t random = 3;

	if (!is_slow_suite())
		events.count /= 8;
	/* Rare next hops come and go, so that their numbers are used again meanwhile. */
	array_foreach(event, &events)
		if (event->label != NO_LABEL && random_below(&random, 100) == 0)
			event->label = 1 + random_below(&random, MOST_LABELS);
	space_start(MOST_LABELS);
	oracle_set_all(&oracle, &table);
	load_table(&table);
	apply_while_reading(&oracle, &events);
	array_foreach(event, &events)
		expect_label(&oracle, event->prefix.addr);
	expect_as_if_fresh(&oracle);
	oracle_clear(&oracle);
	free(table.items);
	free(events.items);
}

TEST(pitfall_3_memory_after_churn_of_long_prefixes_is_that_of_a_fresh_table)
{
	struct table events = {0};
	struct oracle oracle = {0};
	uint64_t random = 4;

	while (events.count < 40000) {
		struct entry event = events.count % 4 == 3
					     ? events.items[random_below(&random, events.count)]
					     : entry_clustered(&random, &space->within);
		event.label = random_below(&random, 2) * (1 + random_below(&random, MOST_LABELS));
		if (event.prefix.len >= 12 || space_family() == IP_V6)
			table_add(&events, event);
	}
	space_start(MOST_LABELS);
	apply_while_reading(&oracle, &events);
	expect_as_if_fresh(&oracle);
	oracle_clear(&oracle);
	free(events.items);
}

TEST(pitfall_2_a_28_comes_and_goes_under_a_24)
{
	struct probe probes[] = {{space_address(IP(198, 51, 100, 15)), 1, 1},
				 {space_address(IP(198, 51, 100, 16)), 1, 2},
				 {space_address(IP(198, 51, 100, 31)), 1, 2},
				 {space_address(IP(198, 51, 100, 32)), 1, 1},
				 {space_address(IP(203, 0, 113, 16)), 3, 4}};
	struct probe_round round = {probes, COUNT_OF(probes)};
	struct entry covers[] = {space_route(IP(198, 51, 100, 0), 24, 1),
				 space_route(IP(203, 0, 113, 0), 24, 3)};

	space_start(4);
	rig_update("api", batch_of(covers, 2), false);
	reader_start(&reader, &round);
	/* The two take turns, so that each is given the memory that the other has freed. */
	for (unsigned i = 0; i < (is_slow_suite() ? 20000 : 5000); i++) {
		struct entry turns[] = {space_route(IP(198, 51, 100, 16), 28, i % 2 ? 2 : NO_LABEL),
					space_route(IP(203, 0, 113, 16), 28, i % 2 ? NO_LABEL : 4)};
		rig_update("api", batch_of(turns, 2), false);
	}
	reader_finish(&reader);
	assert_int_equal(label_at(space_address(IP(198, 51, 100, 16))), 2);
	assert_int_equal(label_at(space_address(IP(203, 0, 113, 16))), 3);
}

TEST(default_and_specifics_trade_places_under_a_reader)
{
	struct probe probes[] = {{space_address(IP(20, 0, 0, 1)), 1, 2},
				 {space_address(IP(200, 0, 0, 1)), 1, 2}};
	struct probe_round round = {probes, COUNT_OF(probes)};
	/* The last has a default too, which these addresses must never take. */
	struct entry lone = space_route(0, 0, 1);
	struct entry specifics[] = {space_route(IP(20, 0, 0, 0), 24, 2),
				    space_route(IP(200, 0, 0, 0), 24, 2), space_route(0, 0, 3)};

	space_start(3);
	rig_update("api", batch_of(&lone, 1), true);
	reader_start(&reader, &round);
	for (unsigned i = 0; i < (is_slow_suite() ? 4000 : 1000); i++) {
		rig_update("api", batch_of(specifics, 2 + i % 2), true);
		rig_update("api", batch_of(&lone, 1), true);
	}
	reader_finish(&reader);
}

TEST(a_leaf_and_its_next_hop_outlive_the_burst_that_found_them)
{
	uint32_t address = IP(198, 51, 100, 0);
	struct entry route = space_route(address, 24, 1);

	space_start(8);
	struct plane *plane = &rig.router->plane;
	rig_update("api", batch_of(&route, 1), false);
	rcu_reader_online(&plane->rcu, 0);
	const struct dxr_leaf *leaf = dxr_leaf_of(rig.router->rib.main->fib.dxr_table, address);
	for (route.label = 2; route.label <= 8; route.label++)
		rig_update("api", batch_of(&route, 1), false);
	unsigned label = label_of_hop(dxr_leaf_lookup(leaf, address));
	rcu_reader_offline(&plane->rcu, 0);
	assert_int_equal(label, 1);

	assert_int_equal(footprint().n_nexthops, 1);
#ifdef __SANITIZE_ADDRESS__
	assert_true(__asan_address_is_poisoned(leaf));
#endif
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_EACH_FAMILY(real_updates_show_only_old_or_new_routes_and_end_as_a_fresh_build),
		IN_EACH_FAMILY(
			pitfall_3_memory_after_churn_of_long_prefixes_is_that_of_a_fresh_table),
		IN_CROWDED_SPACES(
			pitfall_3_memory_after_churn_of_long_prefixes_is_that_of_a_fresh_table),
		IN_EACH_SPACE(pitfall_2_a_28_comes_and_goes_under_a_24),
		IN_EACH_SPACE(default_and_specifics_trade_places_under_a_reader),
		IN_SPACE(dxr, a_leaf_and_its_next_hop_outlive_the_burst_that_found_them),
	};

	return rig_run_tests(tests);
}
