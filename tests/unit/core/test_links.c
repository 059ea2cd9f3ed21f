/* Interfaces that come, change and go while packets wait, and the workers' shares of the queues. */
#include <netinet/ip_icmp.h>

#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)

static void start(struct rig_options options)
{
	rig_start(options);
	for (unsigned link = 0; link < WIRES; link++)
		rig_add_station(link, HOST(link));
	rig_route("198.51.100.0/24", "10.1.0.2");
}

static struct interface_settings *settings_of(unsigned position)
{
	return &rig.settings.interfaces.items[position];
}

static unsigned link_taken_to(uint32_t destination)
{
	const struct frame *sent = rig_exchange(udp_frame(0, HOST(0), destination, 100));

	assert_int_equal(frame_get(sent, AT_DESTINATION, 4), destination);
	return sent->link;
}

static void expect_no_route(uint32_t destination)
{
	assert_true(frame_is_icmp(rig_exchange(udp_frame(0, HOST(0), destination, 100)),
				  ICMP_DEST_UNREACH, ICMP_NET_UNREACH));
}

static void put(struct frame frame)
{
	rig_put(&frame);
}

/*
 * Leaves packets from and for link 1 wherever they can wait: held for a neighbor on either side,
 * in the port's inbox, and in the ring to the control thread.
 */
static void leave_packets_waiting(void)
{
	rig_exchange(icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO));
	put(udp_frame(0, HOST(0), HOST(1) + 1, 100));
	put(udp_frame(1, HOST(1), HOST(2) + 1, 100));
	put(icmp_frame(1, HOST(1), ROUTER(1), ICMP_ECHO));
	rig_step();
	struct worker *worker = rig.router->crew.workers[0];
	put(icmp_frame(1, HOST(1), ROUTER(0), ICMP_ECHO));
	put(arp_frame(1, ARP_REQUEST, HOST(1) + 2, station_mac(HOST(1) + 2), ROUTER(1)));
	put(frame_with_options(udp_frame(0, HOST(0), FAR, 100), 0x01010100));
	/* The worker leaves its inboxes alone in this round, as if they had filled just after. */
	router_poll(rig.router, rig.now);
	struct worker_plan receiving = *worker->plan;
	receiving.n_tx = 0;
	worker->pipeline(worker, &receiving);
	assert_int_equal(rig.router->neighbors.n_held, 2);
	assert_int_equal(rte_ring_count(worker->exceptions[EXCEPTION_LOCAL]), 1);
	assert_int_equal(rte_ring_count(worker->exceptions[EXCEPTION_ARP]), 1);
	assert_int_equal(rte_ring_count(worker->exceptions[EXCEPTION_OPTIONS]), 1);
	rig_forget();
}

TEST(pitfall_27_an_interface_is_deleted_while_its_packets_wait)
{
	start((struct rig_options){0});
	leave_packets_waiting();
	rig_remove_interface(1);
	rig_reconfigure();
	assert_false(wire_is_open(1));
	/* One held; a request and an echo reply in the inbox; two in the ring. */
	assert_int_equal(rig_dropped(DROP_INTERFACE_DOWN), 5);
	rig_wait(5 * SECOND);
	array_foreach(sent, &rig.sent)
		assert_int_equal(sent->link, 0);
	assert_int_equal(rig.router->neighbors.n_held, 0);
	expect_no_route(FAR);
	expect_no_route(ROUTER(1));

	rig_add_interface(1);
	rig_add_address(2, "10.1.0.1/16");
	rig_reconfigure();
	assert_int_equal(link_taken_to(FAR), 1);
}

TEST(pitfall_27_an_interface_moves_to_another_device_while_its_packets_wait)
{
	start((struct rig_options){0});
	leave_packets_waiting();
	settings_of(1)->device = "wire3";
	rig_add_station(3, HOST(1));
	rig_reconfigure();
	rig_wait(5 * SECOND);
	assert_false(wire_is_open(1));
	assert_int_equal(link_taken_to(FAR), 3);
}

TEST(pitfall_27_two_interfaces_swap_devices_while_packets_wait)
{
	start((struct rig_options){0});
	leave_packets_waiting();
	settings_of(1)->device = "wire2";
	settings_of(2)->device = "wire1";
	rig_add_station(2, HOST(1));
	rig_add_station(1, HOST(2));
	rig_reconfigure();
	rig_wait(5 * SECOND);
	assert_int_equal(link_taken_to(FAR), 2);
	assert_int_equal(link_taken_to(HOST(2)), 1);
}

TEST(pitfall_27_mac_and_mtu_change_while_packets_wait)
{
	struct mac_addr mac = router_mac(9);

	start((struct rig_options){0});
	leave_packets_waiting();
	settings_of(1)->mac = mac;
	settings_of(1)->mtu = 1000;
	rig_reconfigure();
	assert_int_equal(rig_dropped_in_all(), 0);
	unsigned n_announcements = 0;
	array_foreach(arp, &rig.arps)
		n_announcements += frame_get(arp, AT_ARP_TARGET, 4) == ROUTER(1) &&
				   !memcmp(arp->bytes + AT_ARP_SENDER_MAC, &mac, sizeof(mac));
	assert_int_equal(n_announcements, 1);

	assert_memory_equal(rig_exchange(udp_frame(0, HOST(0), FAR, 1000))->bytes + AT_SOURCE_MAC,
			    &mac, sizeof(mac));
	assert_int_equal(rig_send(udp_frame(0, HOST(0), FAR, 1001)), 2);
	assert_int_equal(rig_send(udp_frame(1, HOST(1), HOST(0), 100)), 0);
	assert_int_equal(rig_send(frame_to(udp_frame(1, HOST(1), HOST(0), 100), mac)), 1);
}

TEST(a_gateway_follows_its_network_to_another_interface)
{
	start((struct rig_options){0});
	settings_of(1)->addresses.count = 0;
	rig_reconfigure();
	expect_no_route(FAR);
	rig_add_address(2, "10.1.0.1/16");
	rig_add_station(2, HOST(1));
	rig_reconfigure();
	assert_int_equal(link_taken_to(FAR), 2);
}

TEST(a_disabled_interface_gives_way_to_a_worse_route_until_it_is_enabled)
{
	struct route_batch *batch = batch_create();

	start((struct rig_options){0});
	batch_add_route(batch, (struct route_change){.metric = 9}, "198.51.100.0/24", "10.2.0.2");
	rig_update("api", batch, false);
	settings_of(1)->enabled = false;
	rig_reconfigure();
	assert_int_equal(link_taken_to(FAR), 2);
	settings_of(1)->enabled = true;
	rig_reconfigure();
	assert_int_equal(link_taken_to(FAR), 1);
}

TEST(a_static_neighbor_replaces_a_learnt_one_and_is_resolved_again_once_removed)
{
	start((struct rig_options){0});
	rig_add_neighbor(1, HOST(1));
	rig.settings.neighbors.items[0].mac = router_mac(9);
	rig_reconfigure();
	assert_true(frame_is_to(rig_exchange(udp_frame(0, HOST(0), FAR, 100)), router_mac(9)));
	rig.settings.neighbors.count = 0;
	rig_reconfigure();
	assert_true(
		frame_is_to(rig_exchange(udp_frame(0, HOST(0), FAR, 100)), station_mac(HOST(1))));
}

static void ask_for_changes(void)
{
	settings_of(1)->mac = router_mac(9);
	rig_add_interface(3);
	rig_add_address(3, "10.3.0.1/16");
	rig_remove_interface(2);
}

static void expect_no_changes(void)
{
	struct mac_addr mac = router_mac(1);

	assert_int_equal(link_taken_to(HOST(2)), 2);
	assert_int_equal(link_taken_to(FAR), 1);
	assert_memory_equal(rig.sent.items[0].bytes + AT_SOURCE_MAC, &mac, sizeof(mac));
	expect_no_route(HOST(3));
}

TEST(traffic_notices_a_change_only_when_it_is_committed)
{
	struct links_change change;
	struct error error;

	start((struct rig_options){0});
	ask_for_changes();
	assert_true(links_prepare(&change, rig.router, &rig.settings, false, &error));
	expect_no_changes();
	links_abort(&change, rig.router);
	assert_false(wire_is_open(3));
	assert_null(interfaces_find(&rig.router->interfaces, "eth3"));
	expect_no_changes();

	assert_true(links_prepare(&change, rig.router, &rig.settings, false, &error));
	expect_no_changes();
	links_commit(&change, rig.router);
	assert_int_equal(link_taken_to(HOST(3)), 3);
	expect_no_route(HOST(2));
}

static void expect_refusal(const char *cause)
{
	struct links_change change;
	struct error error;

	assert_false(links_prepare(&change, rig.router, &rig.settings, false, &error));
	expect_text(error.text, cause);
	assert_false(wire_is_open(3));
	assert_int_equal(rig.router->interfaces.by_name.count, RIG_LINKS);
	expect_no_changes();
}

TEST(a_change_that_fails_halfway_leaves_nothing_behind)
{
	start((struct rig_options){0});
	ask_for_changes();
	struct interface_settings *last = rig_add_interface(2);
	last->device = "absent";
	expect_refusal("interface eth2: device absent: no DPDK driver took it");
	last->device = "wire2,speed=1";
	expect_refusal("running with other arguments");
	last->device = "wire2";
	last->mtu = MAX_MTU;
	expect_refusal("the packet buffers hold an MTU of at most");
}

static void forward_from_every_queue(unsigned n_workers, unsigned n_tx_queues)
{
	start((struct rig_options){.n_workers = n_workers, .n_tx_queues = n_tx_queues});
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		unsigned n_sent[WIRE_QUEUES] = {0}, queues_used = 0;
		rig_use_pipeline(pipeline);
		rig_forget();
		for (unsigned i = 0; i < 600 * n_workers; i++) {
			struct frame frame =
				frame_with(udp_frame(0, HOST(0), FAR, 100), AT_ID, 2, i);
			frame.queue = i % n_workers;
			rig_put(&frame);
		}
		rig_run();
		assert_int_equal(rig.sent.count, 600 * n_workers);
		array_foreach(sent, &rig.sent) {
			unsigned id = frame_get(sent, AT_ID, 2);
			assert_int_equal(id / n_workers, n_sent[id % n_workers]++);
			queues_used |= 1 << sent->queue;
		}
		assert_int_equal(queues_used, (1 << n_tx_queues) - 1);
	}
}

/* A queue with two owners would be corrupted, but not by workers that take turns. */
static void expect_one_owner_for_each_tx_queue(unsigned n_tx_queues)
{
	unsigned n_owners[RTE_MAX_ETHPORTS][WIRE_QUEUES] = {0}, n_owned = 0;

	for (unsigned i = 0; i < rig.router->crew.count; i++) {
		const struct worker_plan *plan = rig.router->crew.workers[i]->plan;
		for (const struct tx_queue *tx = plan->tx; tx < plan->tx + plan->n_tx; tx++) {
			assert_in_range(n_owners[tx->port][tx->queue] +=
					tx->owner == rig.router->crew.workers[i],
					0, 1);
			n_owned += tx->owner == rig.router->crew.workers[i];
		}
	}
	assert_int_equal(n_owned, RIG_LINKS * n_tx_queues);
}

TEST(workers_share_as_few_tx_queues_as_a_port_has)
{
	for (unsigned n_tx_queues = 1; n_tx_queues <= 3; n_tx_queues++) {
		forward_from_every_queue(3, n_tx_queues);
		expect_one_owner_for_each_tx_queue(n_tx_queues);
		rig_stop(NULL);
	}
}

TEST(a_full_inbox_drops_and_counts)
{
	struct frame frame = udp_frame(0, HOST(0), FAR, 100);

	start((struct rig_options){.n_workers = 2, .n_tx_queues = 1});
	struct worker *guest = rig.router->crew.workers[1];
	frame.queue = 1;
	for (unsigned i = 0; i < PORT_INBOX_SIZE + 100; i++) {
		rig_put(&frame);
		guest->pipeline(guest, guest->plan);
	}
	assert_in_range(rig_dropped(DROP_TX_QUEUE_FULL), 100, 101);
	rig_run();
	assert_int_equal(rig_send(frame), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(pitfall_27_an_interface_is_deleted_while_its_packets_wait),
		RIG_TEST(pitfall_27_an_interface_moves_to_another_device_while_its_packets_wait),
		RIG_TEST(pitfall_27_two_interfaces_swap_devices_while_packets_wait),
		RIG_TEST(pitfall_27_mac_and_mtu_change_while_packets_wait),
		RIG_TEST(a_gateway_follows_its_network_to_another_interface),
		RIG_TEST(a_disabled_interface_gives_way_to_a_worse_route_until_it_is_enabled),
		RIG_TEST(
			a_static_neighbor_replaces_a_learnt_one_and_is_resolved_again_once_removed),
		RIG_TEST(traffic_notices_a_change_only_when_it_is_committed),
		RIG_TEST(a_change_that_fails_halfway_leaves_nothing_behind),
		RIG_TEST(workers_share_as_few_tx_queues_as_a_port_has),
		RIG_TEST(a_full_inbox_drops_and_counts),
	};

	return rig_run_tests(tests);
}
