/* Measuring RSS buckets and software distribution, with workers that are stepped by hand. */
#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)

enum { N_WORKERS = 3, N_FLOWS = 600 };

static void distribute(bool is_on)
{
	rig.settings.interfaces.items[0].tuning.distribute = is_on;
	rig_reconfigure();
}

static void start(void)
{
	rig_start((struct rig_options){.n_workers = N_WORKERS});
	router_seed(rig.router, 1);
	rig_add_neighbor(1, HOST(1));
	rig_add_neighbor(2, HOST(2));
	rig_reconfigure();
	rig_route("198.51.100.0/24", "10.1.0.2 10.2.0.2");
	rig_forget();
}

/* A packet of each flow, all into queue 0. A flow's number is its source port. */
static void put_round(unsigned round)
{
	for (unsigned flow = 0; flow < N_FLOWS; flow++) {
		struct frame frame =
			frame_with(udp_frame(0, HOST(0), FAR, 46), AT_PAYLOAD, 2, flow);
		frame = frame_with(frame, AT_ID, 2, round);
		rig_put(&frame);
	}
}

/* Each worker has a transmit queue of its own, which gives it away. */
static void expect_even_and_ordered_shares(unsigned n_rounds)
{
	unsigned n_seen[N_FLOWS] = {0}, worker_of[N_FLOWS] = {0},
		 n_on_path[N_WORKERS][RIG_LINKS] = {0};

	assert_int_equal(rig.sent.count, n_rounds * N_FLOWS);
	array_foreach(sent, &rig.sent) {
		unsigned flow = frame_get(sent, AT_PAYLOAD, 2);
		unsigned worker = crew_worker_of(
			&rig.router->crew,
			interfaces_find(&rig.router->interfaces, sent->link == 1 ? "eth1" : "eth2")
				->port,
			sent->queue);
		if (!n_seen[flow]) {
			worker_of[flow] = worker;
			n_on_path[worker][sent->link]++;
		}
		assert_int_equal(worker, worker_of[flow]);
		assert_int_equal(frame_get(sent, AT_ID, 2), n_seen[flow]++);
	}
	for (unsigned worker = 0; worker < N_WORKERS; worker++)
		for (unsigned link = 1; link <= 2; link++)
			assert_in_range(n_on_path[worker][link], 70, 130);
}

TEST(each_flow_stays_in_order_on_one_worker_and_each_worker_uses_every_path)
{
	start();
	distribute(true);
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		rig_use_pipeline(pipeline);
		rig_forget();
		for (unsigned round = 0; round < 4; round++) {
			put_round(round);
			rig_step();
		}
		rig_run();
		expect_even_and_ordered_shares(4);
	}
}

TEST(turning_distribution_off_loses_nothing_that_was_dealt)
{
	start();
	distribute(true);
	struct worker *dealer = rig.router->crew.workers[0];
	put_round(0);
	dealer->pipeline(dealer, dealer->plan);
	distribute(false);
	assert_int_equal(rig.sent.count, N_FLOWS);
	rig_forget();
	put_round(1);
	rig_run();
	assert_int_equal(rig.sent.count, N_FLOWS);
	array_foreach(sent, &rig.sent)
		assert_int_equal(sent->queue, 0);
}

TEST(a_dealt_packet_for_the_router_is_answered_on_its_interface)
{
	start();
	distribute(true);
	for (uint32_t host = HOST(0); host < HOST(0) + 20; host++) {
		rig_send(arp_frame(0, ARP_REQUEST, host, station_mac(host), ROUTER(0)));
		assert_int_equal(rig.arps.count, 1);
		assert_int_equal(rig.arps.items[0].link, 0);
	}
}

TEST(deleting_an_interface_counts_what_was_dealt_and_not_yet_served)
{
	start();
	distribute(true);
	struct worker *dealer = rig.router->crew.workers[0];
	for (unsigned i = 0; i < 10; i++) {
		struct frame frame = udp_frame(0, HOST(0) + i, FAR, 46);
		rig_put(&frame);
	}
	dealer->pipeline(dealer, dealer->plan);
	rig_remove_interface(0);
	rig_reconfigure();
	assert_int_equal(rig_dropped(DROP_INTERFACE_DOWN), 10);
}

/* Bucket N gets N frames, over all queues. */
static void put_hashed(unsigned link)
{
	struct frame frame = udp_frame(link, HOST(link), FAR, 46);

	for (unsigned bucket = 0; bucket < 16; bucket++)
		for (unsigned i = 0; i < bucket; i++) {
			frame.rss_hash = (i + 1) * 128 + bucket;
			frame.queue = i % N_WORKERS;
			rig_put(&frame);
		}
	frame.rss_hash = 0;
	rig_put(&frame);
	rig_run();
}

static void measure(bool is_on)
{
	struct interface *interface = interfaces_find(&rig.router->interfaces, "eth0");

	interface->port->n_buckets = 128;
	interface->is_measured = is_on;
	crew_deal(&rig.router->crew, &rig.router->interfaces, &rig.router->plane.rcu);
}

TEST(buckets_count_the_hashed_frames_of_one_interface_while_it_is_measured)
{
	uint64_t loads[RSS_MAX_BUCKETS];

	start();
	put_hashed(0);
	measure(true);
	put_hashed(0);
	put_hashed(1);
	measure(false);
	put_hashed(0);
	crew_bucket_loads(&rig.router->crew, loads);
	for (unsigned bucket = 0; bucket < RSS_MAX_BUCKETS; bucket++)
		assert_int_equal(loads[bucket], bucket < 16 ? bucket : 0);
	assert_int_equal(rig.sent.count, 4 * (15 * 16 / 2 + 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(each_flow_stays_in_order_on_one_worker_and_each_worker_uses_every_path),
		RIG_TEST(turning_distribution_off_loses_nothing_that_was_dealt),
		RIG_TEST(a_dealt_packet_for_the_router_is_answered_on_its_interface),
		RIG_TEST(deleting_an_interface_counts_what_was_dealt_and_not_yet_served),
		RIG_TEST(buckets_count_the_hashed_frames_of_one_interface_while_it_is_measured),
	};

	return rig_run_tests(tests);
}
