/* Labels in the tables: next hops that have them, and the routes of incoming ones. */
#include "api/routes/route_line.h"
#include "ctrl/rib/verify.h"
#include "support/random.h"
#include "support/rig.h"

static struct route_batch *batch_with(const char *line, bool withdraw)
{
	struct route_batch *batch = batch_create();
	struct error error;

	assert_true(route_line_parse(batch, line, 1, withdraw, &error));
	return batch;
}

static void apply(const char *line, bool withdraw)
{
	rig_update("api", batch_with(line, withdraw), false);
	rig_run();
}

static void start(void)
{
	rig_start((struct rig_options){0});
	rig_add_station(1, IP(10, 1, 0, 3));
	rig_add_station(2, IP(10, 2, 0, 4));
}

static hop_id hop_of_label(uint32_t label)
{
	return fib_lookup_label(plane_fib(&rig.router->plane, VRF_MAIN), label);
}

/* What a worker would find: the labels in the order of their pushing, and the MAC's last byte. */
static const char *way_of(uint32_t label, uint32_t flow_hash)
{
	static char text[512];
	const struct nhop_table *nhops = rig.router->plane.nhops;
	hop_id hop = hop_of_label(label);
	char *end = text;

	for (unsigned depth = 0;; depth++) {
		const struct adjacency *adjacency = nhop_adjacency(nhops, hop);
		if (adjacency->action == ACTION_MULTIPATH)
			adjacency = nhop_pick(nhops, &hop, adjacency, flow_hash);
		if (adjacency->action == ACTION_FORWARD)
			sprintf(end, "to %u", adjacency_destination(adjacency)->bytes[5]);
		if (adjacency->action != ACTION_LABEL)
			return adjacency->action == ACTION_FORWARD ? text : "nowhere";
		assert_in_range(depth, 0, NHOP_MAX_DEPTH - 1);
		for (unsigned i = adjacency->n_labels; i-- > 0;)
			end += sprintf(end, "%u ", be32toh(adjacency->labels[i]) >> LABEL_SHIFT);
		hop = adjacency->via;
	}
}

TEST(labels_stack_through_a_gateway_and_follow_its_failover)
{
	start();
	apply("100 as to 200/201 via 172.16.0.1", false);
	assert_int_equal(hop_of_label(100), HOP_NONE);
	apply("172.16.0.1 nexthop encap mpls 30 via 10.1.0.3 nexthop encap mpls 40 via 10.2.0.4 "
	      "backup",
	      false);
	hop_id hop = hop_of_label(100);
	assert_string_equal(way_of(100, 0), "201 200 30 to 3");
	wire_set_link(1, false);
	rig.now += 10 * MILLISECOND;
	router_poll(rig.router, rig.now); /* and no time for the RIB */
	assert_string_equal(way_of(100, 0), "201 200 40 to 4");
	wire_set_link(1, true);
	rig_wait(2 * SECOND);
	assert_string_equal(way_of(100, 0), "201 200 30 to 3");
	assert_int_equal(hop_of_label(100), hop);
}

TEST(labels_do_not_lessen_how_deep_gateways_may_lie)
{
	char line[64];

	start();
	apply("172.16.0.1 encap mpls 21 via 10.1.0.3", false);
	for (unsigned n = 2; n < NHOP_MAX_DEPTH; n++) {
		sprintf(line, "172.16.0.%u encap mpls %u via 172.16.0.%u", n, 20 + n, n - 1);
		apply(line, false);
	}
	apply("100 as 28 via 172.16.0.7", false);
	assert_string_equal(way_of(100, 0), "28 27 26 25 24 23 22 21 to 3");
	apply("172.16.0.8 encap mpls 28 via 172.16.0.7", false);
	apply("101 as 29 via 172.16.0.8", false);
	assert_string_equal(way_of(101, 0), "nowhere");
}

TEST(tangled_labelled_routes_make_no_loop_and_leave_nothing_behind)
{
	uint64_t random = 5;
	unsigned n_usable = 0;
	char line[160];

	start();
	const struct nhop_table *nhops = rig.router->plane.nhops;
	size_t n_before = nhops->nexthops.count;
	for (unsigned n = 0; n < 8; n++) {
		sprintf(line, "%u as 16 via 172.16.0.%u", 100 + n, n);
		apply(line, false);
	}
	for (unsigned round = 0; round < 1500; round++) {
		unsigned kind = random_below(&random, 5), a = random_below(&random, 8);
		unsigned label = random_below(&random, 3) ? 16 + a : LABEL_IMPLICIT_NULL;
		char *end = line + sprintf(line, "172.16.0.%u metric %u",
					   (unsigned)random_below(&random, 8), round % 2);
		if (kind == 0)
			sprintf(end, " encap mpls %u via 10.1.0.3", label);
		else if (kind <= 2)
			end += sprintf(end, " nexthop encap mpls %u via 172.16.0.%u", label, a);
		if (kind == 2)
			sprintf(end, " nexthop encap mpls 50 via 172.16.0.%u", (a + 3) % 8);
		apply(line, kind > 2);
		for (unsigned n = 100; n < 108; n++) {
			bool leads_out = strcmp(way_of(n, round), "nowhere") != 0;
			assert_int_equal(leads_out, hop_of_label(n) != HOP_NONE);
			n_usable += leads_out;
		}
	}
	assert_in_range(n_usable, 1500, 7 * 1500);
	rig_update("api", batch_create(), true);
	for (unsigned i = 0; i < 16 * NHOP_MAX_DEPTH; i++)
		rig_run();
	assert_int_equal(nhops->nexthops.count, n_before);
}

/* A new metric is a withdrawal and an addition, and a slice may end between them. */
TEST(a_label_goes_straight_from_its_old_route_to_its_new_one)
{
	struct label_table table;

	assert_true(label_table_init(&table));
	label_table_update(&table, 100, 7);
	label_table_flush(&table, FIB_EVERYTHING.of[IP_LABEL]);
	label_table_update(&table, 100, HOP_NONE);
	struct ip_prefix next = label_prefix(100);
	label_table_flush(&table, fib_span_before(FIB_EVERYTHING, &next.addr).of[IP_LABEL]);
	label_table_update(&table, 100, 8);
	assert_int_equal(label_table_lookup(table.hops, 100), 7);
	label_table_update(&table, LABEL_COUNT - 1, 9);
	assert_int_equal(label_table_lookup(table.hops, 100), 8);
	label_table_flush(&table, FIB_EVERYTHING.of[IP_LABEL]);
	assert_int_equal(label_table_lookup(table.hops, LABEL_COUNT - 1), 9);
	assert_int_equal(label_table_memory(&table).held, 2 * LABEL_TABLE_PAGE);
	label_table_destroy(&table);
}

TEST(verification_finds_a_wrong_label_and_a_stray_one)
{
	struct rib_verification verification = {0};

	start();
	apply("100 via 10.1.0.3", false);
	const struct rib *rib = &rig.router->rib;
	hop_id *hops = rib->main->fib.labels.hops;
	hops[LABEL_COUNT - 1] = hops[100];
	hops[100] = HOP_NONE;
	assert_true(rib_verify_step(&verification, rib, rib->main, WHOLE));
	assert_int_equal(verification.n_wrong, 2);
	assert_string_equal(ip_addr_text(&verification.examples[1].address).s, "1048575");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(labels_stack_through_a_gateway_and_follow_its_failover),
		RIG_TEST(labels_do_not_lessen_how_deep_gateways_may_lie),
		RIG_TEST(tangled_labelled_routes_make_no_loop_and_leave_nothing_behind),
		cmocka_unit_test(a_label_goes_straight_from_its_old_route_to_its_new_one),
		RIG_TEST(verification_finds_a_wrong_label_and_a_stray_one),
	};

	return rig_run_tests(tests);
}
