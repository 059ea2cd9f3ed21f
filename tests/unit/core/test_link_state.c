/* Links that fail, and devices that vanish or must be started again. */
#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)

/* The route to FAR is over link 1, and a worse one over link 2. Nobody answers ARP. */
static void start(void)
{
	struct route_batch *batch = batch_create();

	rig_start((struct rig_options){0});
	rig_add_neighbor(1, HOST(1));
	rig_add_neighbor(2, HOST(2));
	rig_reconfigure();
	batch_add_route(batch, (struct route_change){0}, "198.51.100.0/24", "10.1.0.2");
	batch_add_route(batch, (struct route_change){.metric = 9}, "198.51.100.0/24", "10.2.0.2");
	rig_update("api", batch, false);
}

static unsigned link_taken(size_t size)
{
	const struct frame *sent = rig_exchange(udp_frame(0, HOST(0), FAR, size));

	assert_true(frame_is_to(sent, station_mac(HOST(sent->link))));
	return sent->link;
}

static void wait_milliseconds(unsigned count)
{
	while (count-- > 0)
		rig_wait(MILLISECOND);
}

TEST(a_lost_link_is_routed_around_within_10_ms_whenever_it_fails)
{
	start();
	for (unsigned phase = 0; phase < 20; phase++) {
		wait_milliseconds(phase);
		assert_int_equal(link_taken(100), 1);
		wire_set_link(1, false);
		wait_milliseconds(10);
		assert_int_equal(link_taken(100), 2);
		wire_set_link(1, true);
		rig_wait(SECOND);
	}
}

TEST(a_vanished_device_is_closed_and_comes_back_with_its_static_neighbors)
{
	start();
	wire_set_present(1, false);
	wait_milliseconds(10);
	assert_false(wire_is_open(1));
	assert_int_equal(link_taken(100), 2);
	rig_wait(10 * SECOND);
	rig_reconfigure(); /* its absence is no reason to refuse a change */
	assert_false(wire_is_open(1));
	assert_int_equal(link_taken(100), 2);

	wire_set_present(1, true);
	/* A slow attempt puts the next one off, so the wait has no bound to rely on. */
	for (unsigned seconds = 0; seconds < 3600 && !wire_is_open(1); seconds++)
		rig_wait(SECOND);
	wait_milliseconds(10);
	assert_int_equal(link_taken(100), 1);
	assert_int_equal(rig_neighbor(1, HOST(1))->state, NEIGHBOR_STATIC);
}

TEST(a_device_that_takes_no_mtu_while_it_runs_is_started_again)
{
	start();
	rig.settings.interfaces.items[1].mtu = 1520;
	rig_reconfigure();
	wait_milliseconds(10);
	uint16_t mtu, port = interfaces_find(&rig.router->interfaces, "eth1")->port->id;
	assert_int_equal(rte_eth_dev_get_mtu(port, &mtu), 0);
	assert_int_equal(mtu, 1520);
	assert_int_equal(link_taken(1520), 1);
}

static void commit_without_a_poll(void)
{
	struct links_change change;
	struct error error;

	expect(links_prepare(&change, rig.router, &rig.settings, false, &error), "%s", error.text);
	links_commit(&change, rig.router);
}

TEST(a_waiting_packet_is_not_credited_to_the_next_port_with_its_id)
{
	struct frame stale = arp_frame(1, ARP_REQUEST, HOST(3), station_mac(HOST(3)), ROUTER(3));
	struct frame fresh = arp_frame(0, ARP_REQUEST, HOST(0), station_mac(HOST(0)), ROUTER(0));

	start();
	uint16_t id = interfaces_find(&rig.router->interfaces, "eth1")->port->id;
	rig_put(&stale);
	rig_put(&fresh);
	rig_step();
	rig.settings.neighbors.count = 0;
	rig_remove_interface(1);
	commit_without_a_poll();
	rig_add_interface(3);
	rig_add_address(2, "10.3.0.1/16");
	commit_without_a_poll();
	assert_int_equal(interfaces_find(&rig.router->interfaces, "eth3")->port->id, id);
	rig_run();
	assert_null(rig_neighbor(3, HOST(3)));
	assert_non_null(rig_neighbor(0, HOST(0)));
	assert_int_equal(rig_dropped(DROP_INTERFACE_DOWN), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_lost_link_is_routed_around_within_10_ms_whenever_it_fails),
		RIG_TEST(a_vanished_device_is_closed_and_comes_back_with_its_static_neighbors),
		RIG_TEST(a_device_that_takes_no_mtu_while_it_runs_is_started_again),
		RIG_TEST(a_waiting_packet_is_not_credited_to_the_next_port_with_its_id),
	};

	return rig_run_tests(tests);
}
