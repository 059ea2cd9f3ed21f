/*
 * Recursive gateways, backups and second routes. Gateway N is 10.1.0.N for odd N and 10.2.0.N for
 * even N; those in 172.16/16 are on no link.
 */
#include "support/random.h"
#include "support/rig.h"

#define NETWORK "198.51.100.0/24"
#define FAR IP(198, 51, 100, 1)

enum { FIRST_GATEWAY = 3, LAST_GATEWAY = 6, N_FLOWS = 4000, NONE = 0 };

static struct station *gateways[LAST_GATEWAY + 1];

static void start(void)
{
	rig_start((struct rig_options){0});
	for (unsigned n = FIRST_GATEWAY; n <= LAST_GATEWAY; n++)
		gateways[n] = rig_add_station(2 - n % 2, IP(10, 2 - n % 2, 0, n));
}

static void route_at(const char *prefix, uint32_t metric, const char *via)
{
	struct route_batch *batch = batch_create();

	batch_add_route(batch, (struct route_change){.metric = metric}, prefix, via);
	rig_update("api", batch, false);
	rig_run();
}

/* Only the workers run, so this shows what they have been given so far. */
static unsigned gateway_for(uint32_t destination, unsigned flow)
{
	struct frame frame = udp_frame(0, HOST(0), destination, 46);

	frame.rss_hash = flow + 1;
	rig_forget();
	rig_put(&frame);
	rig_step();
	return rig.sent.count ? rig.sent.items[0].bytes[5] : NONE;
}

static hop_id hop_in_fib(uint32_t address)
{
	struct ip_addr addr = ip_addr_from_v4(address);

	return fib_lookup(plane_fib(&rig.router->plane, VRF_MAIN), &addr);
}

/* One look at the links, and no time for the RIB. */
static void set_link_and_notice(unsigned link, bool is_up)
{
	wire_set_link(link, is_up);
	rig.now += 10 * MILLISECOND;
	router_poll(rig.router, rig.now);
}

static void expect_failover_and_return(void)
{
	hop_id hop = hop_in_fib(FAR);

	assert_int_equal(gateway_for(FAR, 0), 3);
	set_link_and_notice(1, false);
	assert_int_equal(gateway_for(FAR, 0), 4);
	rig_run();
	assert_int_equal(hop_in_fib(FAR), hop);
	set_link_and_notice(1, true);
	rig_wait(2 * SECOND);
	assert_int_equal(gateway_for(FAR, 0), 3);
	assert_int_equal(hop_in_fib(FAR), hop);
}

TEST(a_second_route_takes_over_and_no_prefix_is_rewritten)
{
	start();
	route_at(NETWORK, 20, "10.2.0.4");
	route_at(NETWORK, 10, "10.1.0.3");
	expect_failover_and_return();
}

TEST(a_backup_takes_over_and_no_prefix_is_rewritten)
{
	start();
	rig_route(NETWORK, "10.1.0.3 ?10.2.0.4");
	expect_failover_and_return();
}

TEST(a_recursive_gateway_follows_a_failed_link_and_no_prefix_is_rewritten)
{
	start();
	rig_route(NETWORK, "172.16.0.1");
	rig_route("172.16.0.1/32", "10.1.0.3");
	rig_route("172.16.0.0/16", "10.2.0.4");
	expect_failover_and_return();
}

TEST(a_recursive_backup_takes_over_from_a_recursive_gateway)
{
	start();
	rig_route("172.16.0.1/32", "10.1.0.3");
	rig_route("172.16.0.2/32", "10.2.0.4");
	rig_route(NETWORK, "172.16.0.1 ?172.16.0.2");
	expect_failover_and_return();
}

TEST(routes_beyond_the_longest_chain_take_over_too)
{
	start();
	for (unsigned metric = 0; metric < 2 * NHOP_MAX_CHAIN + 1; metric++)
		route_at(NETWORK, metric, metric % 2 ? "10.1.0.5" : "10.1.0.3");
	route_at(NETWORK, 100, "10.2.0.4");
	assert_int_equal(gateway_for(FAR, 0), 3);
	set_link_and_notice(1, false);
	rig_run();
	assert_int_equal(gateway_for(FAR, 0), 4);
}

TEST(backups_wait_until_every_other_path_is_silent)
{
	start();
	rig_route(NETWORK, "10.1.0.3 10.1.0.5 ?10.2.0.4");
	gateways[3]->is_silent = true;
	rig_wait(40 * SECOND);
	for (unsigned flow = 0; flow < 100; flow++)
		assert_int_equal(gateway_for(FAR, flow), 5);
	gateways[5]->is_silent = true;
	rig_wait(40 * SECOND);
	assert_int_equal(gateway_for(FAR, 0), 4);
	gateways[3]->is_silent = false;
	rig_wait(5 * SECOND);
	assert_int_equal(gateway_for(FAR, 0), 3);
}

TEST(a_changed_route_to_a_gateway_rewrites_no_prefix)
{
	start();
	rig_route("172.16.0.0/16", "10.1.0.3");
	rig_route(NETWORK, "172.16.0.1");
	hop_id hop = hop_in_fib(FAR);
	rig_route("172.16.0.0/16", "10.1.0.5");
	assert_int_equal(gateway_for(FAR, 0), 5);
	rig_route("172.16.0.0/24", "10.2.0.4");
	assert_int_equal(gateway_for(FAR, 0), 4);
	gateways[4]->mac.bytes[5] = 44;
	rig_wait(40 * SECOND);
	assert_int_equal(gateway_for(FAR, 0), 44);
	rig_route("172.16.0.0/24", NULL);
	assert_int_equal(gateway_for(FAR, 0), 5);
	assert_int_equal(hop_in_fib(FAR), hop);
	rig_route("172.16.0.1/32", "blackhole");
	assert_int_equal(hop_in_fib(FAR), HOP_NONE);
}

TEST(packets_wait_for_the_neighbor_behind_a_recursive_gateway)
{
	start();
	gateways[3]->is_silent = true;
	rig_route("172.16.0.0/16", "10.1.0.3");
	rig_route(NETWORK, "172.16.0.1");
	assert_int_equal(rig_send(udp_frame(0, HOST(0), FAR, 46)), 0);
	gateways[3]->is_silent = false;
	rig_wait(SECOND + 200 * MILLISECOND);
	assert_int_equal(rig.sent.count, 1);
	assert_true(frame_is_to(rig.sent.items, gateways[3]->mac));
}

TEST(a_default_route_leads_to_a_gateway_only_if_asked)
{
	start();
	rig_route("0.0.0.0/0", "10.1.0.3");
	route_at(NETWORK, 1, "172.16.0.1");
	route_at(NETWORK, 2, "10.2.0.4");
	assert_int_equal(gateway_for(FAR, 0), 4);
	route_at(NETWORK, 1, "~172.16.0.1");
	assert_int_equal(gateway_for(FAR, 0), 3);
}

TEST(a_gateway_on_a_failed_or_disabled_link_is_not_sought_elsewhere)
{
	start();
	rig_route("10.0.0.0/8", "10.2.0.6");
	route_at(NETWORK, 1, "10.1.0.3");
	route_at(NETWORK, 2, "10.2.0.4");
	expect_failover_and_return();
	rig.settings.interfaces.items[1].enabled = false;
	rig_reconfigure();
	assert_int_equal(gateway_for(FAR, 0), 4);
}

TEST(gateways_that_lead_to_each_other_are_unusable_until_one_has_a_way_out)
{
	start();
	rig_route(NETWORK, "172.16.0.1");
	rig_route("172.16.0.1/32", "172.16.0.2");
	rig_route("172.16.0.2/32", "172.16.0.1");
	assert_int_equal(hop_in_fib(FAR), HOP_NONE);
	rig_route("172.16.0.2/31", "10.1.0.3");
	assert_int_equal(gateway_for(FAR, 0), 3);
	rig_route("172.16.0.2/31", NULL);
	assert_int_equal(hop_in_fib(FAR), HOP_NONE);
}

TEST(gateways_lie_behind_one_another_up_to_the_limit)
{
	char prefix[32], via[32];

	start();
	for (unsigned depth = NHOP_MAX_DEPTH + 1; depth >= 2; depth--) {
		snprintf(prefix, sizeof(prefix), "20.0.%u.0/24", depth);
		snprintf(via, sizeof(via), "20.0.%u.1", depth - 1);
		rig_route(prefix, via);
	}
	rig_route("20.0.1.0/24", "10.1.0.3");
	assert_int_equal(gateway_for(IP(20, 0, NHOP_MAX_DEPTH, 9), 0), 3);
	assert_int_equal(hop_in_fib(IP(20, 0, NHOP_MAX_DEPTH + 1, 9)), HOP_NONE);
}

TEST(groups_within_a_group_split_their_flows_anew)
{
	unsigned counts[LAST_GATEWAY + 1] = {0};

	start();
	rig_route("172.16.0.1/32", "10.1.0.3 10.2.0.4");
	rig_route("172.16.0.2/32", "10.1.0.5 10.2.0.6");
	rig_route(NETWORK, "172.16.0.1 172.16.0.2");
	for (unsigned flow = 0; flow < N_FLOWS; flow++) {
		rig.router->crew.workers[0]->expects_groups = 0;
		unsigned one_by_one = gateway_for(FAR, flow);
		assert_int_equal(gateway_for(FAR, flow), one_by_one);
		counts[one_by_one]++;
	}
	for (unsigned n = FIRST_GATEWAY; n <= LAST_GATEWAY; n++)
		assert_in_range(counts[n], N_FLOWS / 5, N_FLOWS * 3 / 10);
}

static void expect_no_loop(const struct nhop_table *nhops, hop_id hop, unsigned depth)
{
	const struct nexthop *nexthop = nhop_describe(nhops, hop);

	assert_in_range(depth, 0, 2 * NHOP_MAX_DEPTH + 1);
	if (nhops->entries[hop].leader)
		expect_no_loop(nhops, nhops->entries[hop].leader, depth + 1);
	for (unsigned i = 0; nexthop->n_paths > 1 && i < nexthop->n_paths; i++)
		expect_no_loop(nhops, nhop_member(nhops, hop, i), depth + 1);
}

/* Routes to a few gateways go through the same gateways, at random. */
TEST(tangled_routes_make_no_loop_and_leave_nothing_behind)
{
	uint64_t random = 21;
	char prefix[32], via[64];

	start();
	const struct nhop_table *nhops = rig.router->plane.nhops;
	size_t n_before = nhops->nexthops.count;
	for (unsigned round = 0; round < 3000; round++) {
		unsigned len = 30 + random_below(&random, 3), a = random_below(&random, 8);
		unsigned kind = random_below(&random, 6);
		snprintf(prefix, sizeof(prefix), "172.16.0.%u/%u",
			 (unsigned)random_below(&random, 8) >> (32 - len) << (32 - len), len);
		if (kind == 0)
			snprintf(via, sizeof(via), "10.%u.0.%u", 1 + a % 2, 3 + a % 2);
		else if (kind <= 2)
			snprintf(via, sizeof(via), "172.16.0.%u %s172.16.0.%u", a,
				 kind == 1 ? "?" : "", (a + 3) % 8);
		else
			snprintf(via, sizeof(via), "172.16.0.%u", a);
		route_at(prefix, random_below(&random, 2), kind >= 4 ? NULL : via);
		if (round % 16 == 0)
			set_link_and_notice(1, random_below(&random, 2));
		rig_run();
		for (hop_id hop = nhop_next(nhops, HOP_NONE); hop; hop = nhop_next(nhops, hop))
			expect_no_loop(nhops, hop, 0);
		bool has_route = hop_in_fib(IP(172, 16, 0, a)) != HOP_NONE;
		assert_int_equal(gateway_for(IP(172, 16, 0, a), round) != NONE, has_route);
	}
	set_link_and_notice(1, true);
	rig_update("api", batch_create(), true);
	for (unsigned i = 0; i < 8 * NHOP_MAX_DEPTH; i++)
		rig_run();
	assert_int_equal(nhops->nexthops.count, n_before);
	assert_int_equal(nhops->n_chains, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_second_route_takes_over_and_no_prefix_is_rewritten),
		RIG_TEST(a_backup_takes_over_and_no_prefix_is_rewritten),
		RIG_TEST(a_recursive_gateway_follows_a_failed_link_and_no_prefix_is_rewritten),
		RIG_TEST(a_recursive_backup_takes_over_from_a_recursive_gateway),
		RIG_TEST(routes_beyond_the_longest_chain_take_over_too),
		RIG_TEST(backups_wait_until_every_other_path_is_silent),
		RIG_TEST(a_changed_route_to_a_gateway_rewrites_no_prefix),
		RIG_TEST(packets_wait_for_the_neighbor_behind_a_recursive_gateway),
		RIG_TEST(a_default_route_leads_to_a_gateway_only_if_asked),
		RIG_TEST(a_gateway_on_a_failed_or_disabled_link_is_not_sought_elsewhere),
		RIG_TEST(gateways_that_lead_to_each_other_are_unusable_until_one_has_a_way_out),
		RIG_TEST(gateways_lie_behind_one_another_up_to_the_limit),
		RIG_TEST(groups_within_a_group_split_their_flows_anew),
		RIG_TEST(tangled_routes_make_no_loop_and_leave_nothing_behind),
	};

	return rig_run_tests(tests);
}
