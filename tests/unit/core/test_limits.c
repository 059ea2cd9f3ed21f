/* The router at its limits, and under changes that take many slices. */
#include "support/effort.h"
#include "support/lookups.h"

enum { N_STANDING = 2 };

static void start_with_standing_routes(void)
{
	struct entry standing[N_STANDING] = {space_route(0, 0, 1),
					     space_route(IP(20, 0, 0, 0), 8, 2)};

	space_start(3);
	rig_update("api", batch_of(standing, N_STANDING), true);
}

/* The batch would replace the standing routes. */
static void expect_refusal(struct route_batch *batch, const char *limit)
{
	const struct rib *rib = &rig.router->rib;
	size_t n_routes = rib->n_routes, n_nexthops = rib->nhops->nexthops.count;
	struct error error;

	assert_false(rig_try_update("api", batch, true, &error));
	assert_int_equal(error.kind, ERROR_LIMIT);
	expect_text(error.text, limit);
	finish_reclaiming();
	assert_int_equal(rib->n_routes, n_routes);
	assert_int_equal(rib->n_promised, 0);
	assert_int_equal(rib->nhops->nexthops.count, n_nexthops);
	assert_int_equal(label_at(space_address(IP(19, 255, 255, 255))), 1);
	assert_int_equal(label_at(space_address(IP(20, 0, 0, 0))), 2);
}

static struct route_batch *many_routes(size_t count, unsigned len, unsigned n_labels)
{
	struct table table = {0};

	for (uint32_t i = 0; i < count; i++)
		table_add(&table, space_route(IP(20, 0, 0, 0) + (i << 8), len, 3 + i % n_labels));
	struct route_batch *batch = batch_of(table.items, table.count);
	free(table.items);
	return batch;
}

TEST(pitfall_5_too_many_next_hops)
{
	size_t room = NEXTHOP_LIMIT - N_STANDING;

	start_with_standing_routes();
	expect_refusal(many_routes(room + 1, 24, room + 1), "limit of 65000 distinct next hops");
	rig_update("api", many_routes(room, 24, room), false);
	assert_int_equal(rig.router->plane.nhops->nexthops.count, NEXTHOP_LIMIT);
}

TEST(pitfall_5_no_room_for_a_group_after_its_members)
{
	struct route_batch *batch = batch_create();

	start_with_standing_routes();
	struct route_batch *filler = many_routes(NEXTHOP_LIMIT - 4, 24, NEXTHOP_LIMIT - 4);
	array_foreach(change, &filler->changes)
		change->prefix.addr.bytes[0] = 30;
	rig_update("filler", filler, false);
	batch_add_route(batch, (struct route_change){0}, "20.0.0.0/8", "10.1.0.2 10.2.0.2");
	expect_refusal(batch, "distinct next hops");
}

TEST(pitfall_5_too_many_routes_for_lpm)
{
	start_with_standing_routes();
	expect_refusal(many_routes(LPM_MAX_LONG_ROUTES + 1, 25, 1), "65536 routes longer than /24");
	expect_refusal(many_routes(LPM_MAX_ROUTES + 1, 24, 1), "4000000 routes; use fib");
}

TEST(pitfall_5_too_many_sources)
{
	struct error error;
	char name[16];

	start_with_standing_routes();
	for (unsigned i = SOURCES_BUILT_IN; i < SOURCE_LIMIT; i++) {
		snprintf(name, sizeof(name), "peer%u", i);
		rig_update(name, many_routes(1, 24, 1), false);
	}
	assert_false(rig_try_update("another", many_routes(2, 24, 1), false, &error));
	expect_text(error.text, "limit of 1024 sources");
	assert_int_equal(label_at(space_address(IP(20, 0, 1, 0))), 2);
	rig_update(name, batch_create(), true);
	rig_update("another", many_routes(2, 24, 1), false);
	assert_int_equal(label_at(space_address(IP(20, 0, 1, 0))), 3);
}

/* Room that is promised to other updates counts, and takes no gigabytes here. */
TEST(too_many_routes)
{
	struct error error;

	start_with_standing_routes();
	struct rib *rib = &rig.router->rib;
	rib->n_promised = ROUTE_LIMIT - rib->n_routes - 2;
	assert_false(rig_try_update("api", many_routes(3, 24, 1), false, &error));
	expect_text(error.text, "limit of 32000000 routes");
	assert_int_equal(label_at(space_address(IP(20, 0, 0, 0))), 2);
	assert_true(rig_try_update("api", many_routes(2, 24, 1), false, &error));
	rib->n_promised = 0;
}

enum { MILLION = 1000000 };

/* Its deadline has passed, so it ends as early as a slice can. */
#define SHORTEST_SLICE (&(struct slice){0})

static void start_with_a_million_routes(void)
{
	space_start(3);
	rig_add_address(0, "10.0.0.1/16");
	rig_reconfigure();
	rig_update("api", many_routes(MILLION, 24, 1), true);
}

static void serve_arp_between_slices(size_t *n_slices)
{
	struct frame request = arp_frame(0, ARP_REQUEST, HOST(0), station_mac(HOST(0)), ROUTER(0));

	if (++*n_slices % 100)
		return;
	rig_forget();
	rig_put(&request);
	rig_step();
	router_poll(rig.router, rig.now);
	rig_step();
	assert_int_equal(rig.arps.count, 1);
}

TEST(pitfall_6_withdrawing_a_million_routes_goes_in_slices)
{
	struct route_batch *nothing = batch_create();
	size_t n_planning = 0, n_applying = 0;
	struct rib_update update;
	struct error error;

	start_with_a_million_routes();
	struct rib *rib = &rig.router->rib;
	size_t full = arena_held(&rib->forest.arena);
	assert_true(rib_update_begin(&update, rib, "api", nothing, true, &error));
	while (rib_update_plan(&update, SHORTEST_SLICE, &error) == PROGRESS_MORE)
		serve_arp_between_slices(&n_planning);
	while (!rib_update_apply(&update, SHORTEST_SLICE))
		serve_arp_between_slices(&n_applying);
	assert_int_equal(update.tally.removed, MILLION);
	rib_update_end(&update);
	route_batch_free(nothing);
	assert_in_range(n_planning, MILLION / 100, MILLION);
	assert_in_range(n_applying, MILLION / 100, MILLION);
	assert_int_equal(label_at(space_address(IP(20, 0, 0, 0))), NO_LABEL);
	assert_in_range(arena_held(&rib->forest.arena), 0, full / 10);
}

TEST(pitfall_6_deleting_the_interface_of_a_million_routes_goes_in_slices)
{
	struct entry backup = space_route(IP(20, 0, 0, 0), 8, 2);
	struct ip_addr uncovered = space_address(IP(21, 0, 0, 0));
	struct links_change change;
	struct error error;
	size_t n_slices = 0;

	start_with_a_million_routes();
	rig_update("kernel", batch_of(&backup, 1), true);
	rig_remove_interface(label_link(3));
	rig.settings.neighbors.items[0] = rig.settings.neighbors.items[1];
	rig.settings.neighbors.count = 1;
	assert_true(links_prepare(&change, rig.router, &rig.settings, false, &error));
	links_commit(&change, rig.router);
	while (!router_settle(rig.router, SHORTEST_SLICE))
		serve_arp_between_slices(&n_slices);
	assert_in_range(n_slices, MILLION / 100, MILLION);
	assert_int_equal(label_at(space_address(IP(20, 0, 0, 0))), 2);
	assert_int_equal(fib_lookup(&rig.router->rib.main->fib, &uncovered), HOP_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_EACH_FAMILY(pitfall_5_too_many_next_hops),
		IN_SPACE(dxr, pitfall_5_no_room_for_a_group_after_its_members),
		IN_SPACE(lpm, pitfall_5_too_many_routes_for_lpm),
		IN_EACH_FAMILY(pitfall_5_too_many_sources),
		IN_SPACE(dxr, too_many_routes),
		IN_SPACE(dxr, pitfall_6_withdrawing_a_million_routes_goes_in_slices),
		IN_SPACE(dxr, pitfall_6_deleting_the_interface_of_a_million_routes_goes_in_slices),
	};
	const struct CMUnitTest slow_tests[] = {
		IN_SPACE(ipv6_under_32, pitfall_6_withdrawing_a_million_routes_goes_in_slices),
		IN_SPACE(ipv6_under_32,
			 pitfall_6_deleting_the_interface_of_a_million_routes_goes_in_slices),
	};

	return is_slow_suite() ? rig_run_tests(slow_tests) : rig_run_tests(tests);
}
