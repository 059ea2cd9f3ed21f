/* Which path each flow takes. Gateway N is 10.1.0.N for odd N and 10.2.0.N for even N. */
#include "support/rig.h"

#define NETWORK "198.51.100.0/24"
#define FAR IP(198, 51, 100, 1)

enum { N_FLOWS = 20000, FIRST_GATEWAY = 3, LAST_GATEWAY = 6 };

typedef uint8_t flow_paths[N_FLOWS];

static struct station *gateways[LAST_GATEWAY + 1];
static flow_paths before, after;
static bool with_rss;

static void start(const char *via, uint64_t seed, enum flow_hash flow_hash)
{
	rig_start((struct rig_options){.flow_hash = flow_hash});
	rig.router->plane.flow_seed = seed;
	with_rss = false;
	for (unsigned n = FIRST_GATEWAY; n <= LAST_GATEWAY; n++)
		gateways[n] = rig_add_station(2 - n % 2, IP(10, 2 - n % 2, 0, n));
	rig_route(NETWORK, via);
}

/* Flows differ in their source port alone. Their RSS hashes all chose one of 16 queues. */
static struct frame frame_of(unsigned flow)
{
	struct frame frame = udp_frame(0, HOST(0), FAR, 46);

	frame_put(&frame, AT_PAYLOAD, 2, flow);
	frame.rss_hash = with_rss ? flow << 4 | 5 : 0;
	return frame;
}

static unsigned gateway_of(const struct frame *sent)
{
	return sent->bytes[5];
}

static void find_paths(flow_paths paths)
{
	for (unsigned flow = 0; flow < N_FLOWS;) {
		rig_forget();
		for (unsigned end = flow + 200; flow < end; flow++) {
			struct frame frame = frame_of(flow);
			rig_put(&frame);
		}
		rig_step();
		assert_int_equal(rig.sent.count, 200);
		array_foreach(sent, &rig.sent)
			paths[frame_get(sent, AT_PAYLOAD, 2)] = gateway_of(sent);
	}
}

static unsigned count_on(const flow_paths paths, unsigned gateway)
{
	unsigned count = 0;

	for (unsigned flow = 0; flow < N_FLOWS; flow++)
		count += paths[flow] == gateway;
	return count;
}

static void expect_percent(unsigned count, unsigned percent)
{
	assert_in_range(count, N_FLOWS / 100 * (percent - 1), N_FLOWS / 100 * (percent + 1));
}

/* `lost` has a bit for each gateway. */
static void expect_only_these_flows_moved(unsigned lost)
{
	find_paths(after);
	for (unsigned flow = 0; flow < N_FLOWS; flow++)
		expect((before[flow] != after[flow]) == (lost >> before[flow] & 1) &&
			       !(lost >> after[flow] & 1),
		       "flow %u went from gateway %u to %u", flow, before[flow], after[flow]);
}

TEST(shares_follow_the_weights_and_all_builds_choose_alike)
{
	start("10.1.0.3*1 10.2.0.4*2 10.1.0.5*7", 1, FLOW_HASH_L4);
	for (unsigned round = 0; round < 2; round++, with_rss = true) {
		find_paths(before);
		expect_percent(count_on(before, 3), 10);
		expect_percent(count_on(before, 4), 20);
		expect_percent(count_on(before, 5), 70);
		for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
			rig_use_pipeline(pipeline);
			expect_only_these_flows_moved(0);
		}
	}
}

TEST(hashing_by_addresses_ignores_ports_and_rss)
{
	start("10.1.0.3 10.2.0.4", 1, FLOW_HASH_L3);
	with_rss = true;
	find_paths(before);
	assert_int_equal(count_on(before, before[0]), N_FLOWS);
}

TEST(a_packet_with_options_takes_the_path_of_its_flow)
{
	start("10.1.0.3 10.2.0.4", 1, FLOW_HASH_L4);
	for (unsigned flow = 0; flow < 100; flow++) {
		struct frame plain = frame_of(flow), odd = frame_with_options(plain, 0x01010100);
		memcpy(odd.bytes + AT_PAYLOAD + 4, plain.bytes + AT_PAYLOAD, 4);
		unsigned gateway = gateway_of(rig_exchange(plain));
		assert_int_equal(gateway_of(rig_exchange(odd)), gateway);
	}
}

TEST(pitfall_22_all_fragments_of_a_datagram_take_one_path)
{
	static const uint16_t pieces[] = {MORE_FRAGMENTS, MORE_FRAGMENTS | 3, 6};
	unsigned used = 0;

	start("10.1.0.3 10.2.0.4", 1, FLOW_HASH_L4);
	with_rss = true;
	for (unsigned host = 0; host < 100; host++) {
		unsigned taken = 0;
		for (unsigned i = 0; i < COUNT_OF(pieces); i++) {
			struct frame frame =
				frame_with(frame_of(host * 3 + i), AT_FRAGMENT, 2, pieces[i]);
			taken |= 1 << gateway_of(rig_exchange(
					 frame_with(frame, AT_SOURCE, 4, HOST(0) + host)));
		}
		assert_int_equal(__builtin_popcount(taken), 1);
		used |= taken;
	}
	assert_int_equal(used, 1 << 3 | 1 << 4);
}

TEST(pitfall_22_two_routers_in_a_row_split_independently)
{
	static const uint64_t seeds[] = {0x243f6a8885a308d3, 0x13198a2e03707344};
	uint8_t *paths[] = {before, after};

	for (unsigned round = 0; round < 2; round++) {
		unsigned n_on_both = 0;
		for (unsigned router = 0; router < 2; router++) {
			start("10.1.0.3 10.2.0.4", seeds[router], FLOW_HASH_L4);
			with_rss = round;
			find_paths(paths[router]);
			rig_stop(NULL);
		}
		for (unsigned flow = 0; flow < N_FLOWS; flow++)
			n_on_both += before[flow] == 3 && after[flow] == 3;
		expect_percent(n_on_both, 25);
	}

	rig_start((struct rig_options){0});
	uint64_t own_seed = rig.router->plane.flow_seed;
	rig_stop(NULL);
	rig_start((struct rig_options){0});
	assert_int_not_equal(rig.router->plane.flow_seed, own_seed);
}

TEST(pitfall_23_weights_of_1_and_256)
{
	start("10.1.0.3*1 10.2.0.4*256", 1, FLOW_HASH_L4);
	find_paths(before);
	assert_in_range(count_on(before, 3), N_FLOWS / 257 * 2 / 3, N_FLOWS / 257 * 4 / 3);
}

TEST(pitfall_23_a_route_replaced_by_one_with_a_member_fewer_moves_only_its_flows)
{
	start("10.1.0.3 10.2.0.4*3 10.1.0.5*40 10.2.0.6*2", 1, FLOW_HASH_L4);
	find_paths(before);
	rig_route(NETWORK, "10.1.0.3 10.2.0.4*3 10.2.0.6*2");
	expect_only_these_flows_moved(1 << 5);
	expect_percent(count_on(after, 4), 50);
}

TEST(a_route_replaced_by_one_with_a_member_more_moves_flows_only_to_that)
{
	start("10.1.0.3 10.2.0.4 10.1.0.5", 1, FLOW_HASH_L4);
	find_paths(before);
	rig_route(NETWORK, "10.1.0.3 10.2.0.4 10.1.0.5 10.2.0.6");
	find_paths(after);
	for (unsigned flow = 0; flow < N_FLOWS; flow++)
		assert_true(after[flow] == before[flow] || after[flow] == 6);
	expect_percent(count_on(after, 6), 25);
}

TEST(pitfall_23_a_failed_link_moves_only_its_flows_and_gets_its_share_back)
{
	start("10.1.0.3 10.2.0.4 10.1.0.5 10.2.0.6", 1, FLOW_HASH_L4);
	find_paths(before);
	wire_set_link(2, false);
	rig_wait(10 * MILLISECOND);
	expect_only_these_flows_moved(1 << 4 | 1 << 6);
	wire_set_link(2, true);
	rig_wait(10 * MILLISECOND);
	find_paths(after);
	for (unsigned gateway = FIRST_GATEWAY; gateway <= LAST_GATEWAY; gateway++)
		expect_percent(count_on(after, gateway), 25);
}

TEST(pitfall_23_a_silent_gateway_is_avoided)
{
	start("10.1.0.3 10.2.0.4 10.1.0.5", 1, FLOW_HASH_L4);
	find_paths(before);
	gateways[5]->is_silent = true;
	rig_wait(NEIGHBOR_REACHABLE_TIME + 4 * SECOND);
	expect_only_these_flows_moved(1 << 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(shares_follow_the_weights_and_all_builds_choose_alike),
		RIG_TEST(hashing_by_addresses_ignores_ports_and_rss),
		RIG_TEST(a_packet_with_options_takes_the_path_of_its_flow),
		RIG_TEST(pitfall_22_all_fragments_of_a_datagram_take_one_path),
		RIG_TEST(pitfall_22_two_routers_in_a_row_split_independently),
		RIG_TEST(pitfall_23_weights_of_1_and_256),
		RIG_TEST(
			pitfall_23_a_route_replaced_by_one_with_a_member_fewer_moves_only_its_flows),
		RIG_TEST(a_route_replaced_by_one_with_a_member_more_moves_flows_only_to_that),
		RIG_TEST(pitfall_23_a_failed_link_moves_only_its_flows_and_gets_its_share_back),
		RIG_TEST(pitfall_23_a_silent_gateway_is_avoided),
	};

	return rig_run_tests(tests);
}
