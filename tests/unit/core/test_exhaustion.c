/* Tables of a fixed size, filled to the brim: what is turned away, and that room comes back. */
#include <netinet/ip_icmp.h>

#include "ctrl/host/flows.h"
#include "forward/sessions.h"
#include "support/rig.h"

static void start(void)
{
	rig_start((struct rig_options){0});
	for (unsigned link = 0; link < RIG_LINKS; link++)
		rig_add_neighbor(link, HOST(link));
	rig_reconfigure();
}

static struct frame to(uint32_t destination)
{
	return udp_frame(0, HOST(0), destination, 100);
}

TEST(the_room_for_packets_that_await_neighbors)
{
	enum { ROOM = NEIGHBORS_MAX_HELD / 2, EACH = 64 };

	start();
	for (unsigned i = 0; i < ROOM + EACH; i++)
		rig_send(to(IP(10, 1, 1, 0) + i / EACH));
	assert_int_equal(rig_dropped(DROP_HOLD_QUEUE_FULL), EACH);
	rig_wait((NEIGHBOR_ATTEMPTS + 1) * NEIGHBOR_RETRY);
	assert_int_equal(rig_dropped(DROP_NEIGHBOR_SILENT), ROOM);
	rig_add_station(2, IP(10, 2, 0, 9));
	assert_int_equal(rig_exchange(to(IP(10, 2, 0, 9)))->link, 2);
}

TEST(the_room_for_datagrams_that_await_fragments)
{
	start();
	for (unsigned i = 0; i <= REASSEMBLY_MOST_DATAGRAMS; i++)
		rig_send(frame_with(udp_frame(0, IP(20, 0, 0, i), ROUTER(0), 100), AT_FRAGMENT, 2,
				    MORE_FRAGMENTS));
	assert_int_equal(rig_dropped(DROP_REASSEMBLY_FULL), 1);

	struct frame half = frame_with(udp_frame(0, HOST(0), ROUTER(0), 100), AT_PROTOCOL, 1, 253);
	rig_send(frame_with(half, AT_FRAGMENT, 2, MORE_FRAGMENTS));
	assert_true(frame_is_icmp(rig_exchange(frame_with(half, AT_FRAGMENT, 2, 80 / 8)),
				  ICMP_DEST_UNREACH, ICMP_PROT_UNREACH));
}

/* Each prefix has a best route of its own, by way of eth1, and a worse one by way of eth2. */
static void add_pairs(unsigned count)
{
	struct route_batch *batch = batch_create();
	char prefix[32], via[32];

	for (unsigned i = 0; i < count; i++) {
		snprintf(prefix, sizeof(prefix), "20.%u.%u.0/24", i >> 8, i & 255);
		snprintf(via, sizeof(via), "%u>10.1.0.2", 100 + i);
		batch_add_route(batch, (struct route_change){0}, prefix, via);
		batch_add_route(batch, (struct route_change){.metric = 1}, prefix, "10.2.0.2");
	}
	rig_update("api", batch, true);
	rig_wait(SECOND);
}

TEST(prefixes_beyond_the_last_chain_fail_over_too)
{
	start();
	add_pairs(NHOP_CHAIN_LIMIT + 1);
	assert_int_equal(rig.router->plane.nhops->n_chains, NHOP_CHAIN_LIMIT);
	struct frame last = to(IP(20, 0, 0, 1) + (NHOP_CHAIN_LIMIT << 8));
	assert_int_equal(rig_exchange(last)->link, 1);
	wire_set_link(1, false);
	rig_wait(SECOND);
	assert_int_equal(rig_exchange(last)->link, 2);

	add_pairs(0);
	assert_int_equal(rig.router->plane.nhops->n_chains, 0);
	add_pairs(1);
	assert_int_equal(rig.router->plane.nhops->n_chains, 1);
}

TEST(a_flow_of_linux_that_is_in_use_outlasts_a_flood_of_new_ones)
{
	const struct flow_key used = {.protocol = IPPROTO_TCP, .own_port = 1};
	const struct flow_key idle = {.protocol = IPPROTO_TCP, .own_port = 2};
	struct flows flows = {0};
	struct error error;
	uint64_t now = SECOND;

	assert_true(flows_init(&flows, &error));
	flows_note(&flows, &used, 0, now);
	flows_note(&flows, &idle, 0, now);
	for (uint32_t i = 0; i < 8 * FLOWS_LIMIT; i++) {
		struct flow_key key = {.peer = ip_addr_from_v4(i), .protocol = IPPROTO_UDP};
		flows_note(&flows, &key, 0, ++now);
		assert_true(flows_find(&flows, &key, now) && flows_find(&flows, &used, ++now));
	}
	assert_null(flows_find(&flows, &idle, now));
	flows_destroy(&flows);
}

TEST(a_full_table_of_peers_takes_a_new_one)
{
	const struct ip_addr first = ip_addr_from_v4(0);
	struct sessions *sessions = sessions_create();

	for (uint32_t i = 0; i < 16 * SESSION_SETS * SESSION_WAYS; i++) {
		struct ip_addr peer = ip_addr_from_v4(i);
		sessions_set_time(sessions, SECOND + i * MILLISECOND);
		sessions_note_peer(sessions, VRF_MAIN, &peer);
		assert_true(sessions_have_peer(sessions, VRF_MAIN, &peer));
	}
	assert_false(sessions_have_peer(sessions, VRF_MAIN, &first));
	sessions_note_peer(sessions, VRF_MAIN, &first);
	assert_true(sessions_have_peer(sessions, VRF_MAIN, &first));
	free(sessions);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_room_for_packets_that_await_neighbors),
		RIG_TEST(the_room_for_datagrams_that_await_fragments),
		RIG_TEST(prefixes_beyond_the_last_chain_fail_over_too),
		cmocka_unit_test(a_flow_of_linux_that_is_in_use_outlasts_a_flood_of_new_ones),
		cmocka_unit_test(a_full_table_of_peers_takes_a_new_one),
	};

	return rig_run_tests(tests);
}
