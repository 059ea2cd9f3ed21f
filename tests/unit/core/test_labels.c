/* Labels where the control thread has a part, and across paths, members and VRFs. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ctrl/filters.h"
#include "ctrl/stats/interface_stats.h"
#include "ctrl/stats/nexthop_stats.h"
#include "support/control_frame.h"
#include "support/label_frame.h"
#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)
#define STRANGER IP(203, 0, 113, 1)
#define HOST6 "2001:db8::2"
#define FAR6 "2001:db8:100::1"

enum { SMALL_MTU = 1400, QUOTE = 128, FLOWS = 200 };

static void start(void)
{
	rig_start((struct rig_options){0});
	rig_settings("eth0")->mpls = true;
	rig_settings("eth1")->mtu = SMALL_MTU;
	for (unsigned link = 0; link < RIG_LINKS; link++)
		rig_add_neighbor(link, HOST(link));
	rig_add_neighbor6(0, HOST6);
	rig_add_ipv6();
	rig_route("100", "200>10.1.0.2");
	rig_route("101", "10.1.0.2");
	rig_route("102", "%main");
	rig_route("103", "201/202>10.1.0.2");
	rig_route("198.51.100.0/24", "300/301>10.1.0.2");
	rig_route("2001:db8:100::/48", "300/301>10.1.0.2");
}

static struct frame ipv4(size_t size)
{
	return udp_frame(0, HOST(0), FAR, size);
}

static struct frame whole(size_t size)
{
	return frame_with(ipv4(size), AT_FRAGMENT, 2, DONT_FRAGMENT);
}

static struct frame ipv6(size_t size)
{
	return udp6_frame(0, HOST6, FAR6, size);
}

static struct frame under(uint32_t label, uint8_t ttl, struct frame frame)
{
	return frame_under(frame, SHIMS({label, ttl, 0}));
}

/* Returns what is under them. */
static struct frame expect_labels(const struct frame *frame, unsigned link, struct shims due)
{
	struct shims shims;
	struct frame inner = frame_bared(*frame, &shims);

	assert_int_equal(frame->link, link);
	assert_int_equal(shims.count, due.count);
	for (unsigned i = 0; i < due.count; i++) {
		assert_int_equal(shims.items[i].label, due.items[i].label);
		assert_int_equal(shims.items[i].ttl, due.items[i].ttl);
		assert_int_equal(shims.items[i].class, due.items[i].class);
	}
	if (frame_get(&inner, AT_ETHERTYPE, 2) == TYPE_IPV4)
		assert_int_equal(internet_checksum(inner.bytes + AT_IP, 20), 0);
	return inner;
}

static void expect_dropped(struct frame frame, enum drop_reason reason)
{
	uint64_t before = rig_dropped(reason);

	assert_int_equal(rig_send(frame), 0);
	assert_int_equal(rig_dropped(reason), before + 1);
}

/* RFC 4884 and RFC 4950. */
static void expect_extension(const struct frame *error, const struct frame *cause)
{
	bool is_ipv6 = frame_get(error, AT_ETHERTYPE, 2) == TYPE_IPV6;
	size_t quote = is_ipv6 ? AT6_ICMP_QUOTE : AT_ICMP_QUOTE, at = quote + QUOTE;
	struct shims shims;
	struct frame inner = frame_bared(*cause, &shims);
	size_t stack_size = (size_t)4 * shims.count;

	assert_int_equal(error->size, at + 8 + stack_size);
	assert_int_equal(error->bytes[quote - (is_ipv6 ? 4 : 3)], QUOTE / (is_ipv6 ? 8 : 4));
	for (size_t i = 0; i < QUOTE; i++)
		assert_int_equal(error->bytes[quote + i],
				 AT_IP + i < inner.size ? inner.bytes[AT_IP + i] : 0);
	assert_int_equal(frame_get(error, at, 2), 0x2000);
	assert_int_equal(internet_checksum(error->bytes + at, error->size - at), 0);
	assert_int_equal(frame_get(error, at + 4, 4), (4 + stack_size) << 16 | 0x0101);
	assert_memory_equal(error->bytes + at + 8, cause->bytes + AT_IP, stack_size);
}

static bool is_time_exceeded(const struct frame *frame)
{
	return frame_is_icmp(frame, ICMP_TIME_EXCEEDED, 0) ||
	       frame_is_icmp6(frame, ICMP6_TIME_EXCEEDED, 0);
}

TEST(an_expired_label_is_reported_with_its_stack)
{
	const struct frame packets[] = {ipv4(50), ipv4(1000), ipv6(60), ipv6(1300)};

	start();
	for (uint32_t label = 100; label <= 103; label++)
		for (size_t i = 0; i < COUNT_OF(packets); i++) {
			struct frame cause =
				frame_under(packets[i], SHIMS({0, 1, 5}, {label, 9, 0}));
			const struct frame *error = rig_exchange(cause);
			assert_true(is_time_exceeded(error));
			assert_int_equal(error->link, 0);
			expect_extension(error, &cause);
		}
}

TEST(an_error_without_a_way_back_follows_the_path)
{
	struct frame packets[] = {udp_frame(0, STRANGER, FAR, 100),
				  udp6_frame(0, "3fff::1", FAR6, 100)};

	start();
	for (size_t i = 0; i < COUNT_OF(packets); i++) {
		struct frame cause = under(100, 1, packets[i]);
		struct frame error = expect_labels(rig_exchange(cause), 1, SHIMS({200, 254, 0}));
		assert_true(is_time_exceeded(&error));
		expect_extension(&error, &cause);
		error = expect_labels(rig_exchange(under(101, 1, packets[i])), 1,
				      (struct shims){0});
		assert_true(is_time_exceeded(&error));
	}
}

TEST(so_does_one_whose_source_may_be_of_a_vpn)
{
	struct frame cause = frame_under(ipv4(100), SHIMS({100, 1, 0}, {777, 1, 0}));

	start();
	struct frame error =
		expect_labels(rig_exchange(cause), 1, SHIMS({200, 254, 0}, {777, 255, 0}));
	assert_int_equal(frame_get(&error, AT_SOURCE, 4), ROUTER(0));
	assert_int_equal(frame_get(&error, AT_DESTINATION, 4), HOST(0));
	expect_extension(&error, &cause);
}

TEST(the_deepest_stacks_have_room)
{
	struct shims shims = {.count = 16};

	start();
	rig_route("20.0.0.0/8", "21/22/23/24/25>10.1.0.2");
	rig_route("30.0.0.0/8", "31/32/33/34/35>20.0.0.1");
	rig_route("110", "41/42>30.0.0.1");
	for (unsigned i = 0; i < shims.count; i++)
		shims.items[i] = (struct shim){110, 1, 0};
	struct frame error = frame_bared(*rig_exchange(frame_under(ipv4(100), shims)), &shims);
	assert_true(is_time_exceeded(&error));
	assert_int_equal(shims.count, 15 + 12);

	rig_route("110", "41/42/43>30.0.0.1");
	rig_route("40.0.0.0/8", "41/42/43>30.0.0.1");
	expect_dropped(under(110, 9, ipv4(100)), DROP_TOO_MANY_LABELS);
	expect_dropped(udp_frame(0, HOST(0), IP(40, 0, 0, 1), 100), DROP_TOO_MANY_LABELS);
}

TEST(no_error_answers_what_must_have_none)
{
	struct frame spoilt = ipv4(100);

	start();
	spoilt.bytes[AT_CHECKSUM] ^= 1;
	expect_dropped(under(100, 1, spoilt), DROP_TTL_EXPIRED);
	expect_dropped(under(100, 1, frame_with(ipv4(100), AT_IP, 1, 0)), DROP_TTL_EXPIRED);
	expect_dropped(under(100, 1, icmp_frame(0, HOST(0), FAR, ICMP_DEST_UNREACH)),
		       DROP_TTL_EXPIRED);
	expect_dropped(under(100, 1, udp_frame(0, IP(127, 0, 0, 1), FAR, 100)), DROP_TTL_EXPIRED);
	expect_dropped(under(100, 9, frame_with(ipv4(SMALL_MTU), AT_IP, 1, 0)), DROP_TOO_BIG);
}

TEST(what_is_popped_to_ip_is_checked_like_any_other)
{
	struct frame spoilt = ipv4(100);

	start();
	spoilt.bytes[AT_CHECKSUM] ^= 1;
	expect_dropped(under(102, 9, spoilt), DROP_BAD_CHECKSUM);
	expect_dropped(under(0, 9, udp_frame(0, IP(127, 0, 0, 1), FAR, 100)), DROP_MARTIAN_SOURCE);
	expect_dropped(under(2, 255, solicitation_frame(0, HOST6, NULL, "2001:db8::1", NULL)),
		       DROP_WRONG_MAC);
	expect_dropped(under(2, 255, udp6_frame(0, HOST6, "fe80::1", 100)),
		       DROP_MARTIAN_DESTINATION);
	expect_dropped(under(101, 255, udp6_frame(0, "fe80::2", FAR6, 100)), DROP_BEYOND_SCOPE);
	const struct frame *reply =
		rig_exchange(under(102, 1, icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO)));
	assert_true(frame_is_icmp(reply, ICMP_ECHOREPLY, 0));

	rig_settings("eth0")->screening.reverse_path.mode = REVERSE_PATH_LOOSE;
	rig_reconfigure();
	expect_dropped(under(0, 9, udp_frame(0, STRANGER, FAR, 100)), DROP_REVERSE_PATH);
	/* A route with labels is a way back. */
	assert_int_equal(rig_exchange(under(0, 9, udp_frame(0, FAR, HOST(2), 100)))->link, 2);
}

TEST(a_stack_that_is_cut_short_is_a_runt)
{
	struct frame frame = frame_under(ipv4(100), SHIMS({101, 9, 0}, {100, 9, 0}));

	start();
	for (frame.size = AT_IP; frame.size < AT_IP + 8; frame.size++)
		expect_dropped(frame, DROP_RUNT);
}

static void expect_too_big(struct frame frame, unsigned mtu)
{
	const struct frame *error = rig_exchange(frame);

	if (frame_is_icmp6(error, ICMP6_PACKET_TOO_BIG, 0)) {
		assert_int_equal(frame_get(error, AT6_PAYLOAD + 4, 4), mtu);
		return;
	}
	assert_true(frame_is_icmp(error, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED));
	assert_int_equal(frame_get(error, AT_PAYLOAD + 6, 2), mtu);
}

TEST(the_mtu_that_is_reported_leaves_room_for_the_labels)
{
	struct frame (*const kinds[])(size_t) = {whole, ipv6};

	start();
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		assert_int_equal(rig_exchange(kinds[i](SMALL_MTU - 8))->size, AT_IP + SMALL_MTU);
		expect_too_big(kinds[i](SMALL_MTU - 7), SMALL_MTU - 8);
		expect_too_big(under(100, 9, kinds[i](SMALL_MTU - 3)), SMALL_MTU - 4);
		expect_too_big(under(101, 9, kinds[i](SMALL_MTU + 1)), SMALL_MTU);
		expect_too_big(under(103, 9, kinds[i](SMALL_MTU - 7)), SMALL_MTU - 8);
	}
}

static void expect_fragments(struct frame frame, struct shims due, uint8_t ttl)
{
	struct frame original = ipv4(1450);
	size_t done = 0;

	assert_int_equal(rig_send(frame), 2);
	array_foreach(sent, &rig.sent) {
		struct frame fragment = expect_labels(sent, 1, due);
		size_t size = frame_get(&fragment, AT_TOTAL_LENGTH, 2) - 20;
		assert_in_range(sent->size, 60, AT_IP + SMALL_MTU);
		assert_int_equal(fragment.bytes[AT_TTL], ttl);
		assert_int_equal(frame_get(&fragment, AT_FRAGMENT, 2),
				 done ? done / 8 : MORE_FRAGMENTS);
		assert_memory_equal(fragment.bytes + AT_PAYLOAD, original.bytes + AT_PAYLOAD + done,
				    size);
		done += size;
	}
	assert_int_equal(done, 1450 - 20);
}

TEST(each_fragment_has_the_labels)
{
	start();
	expect_fragments(ipv4(1450), SHIMS({300, 63, 0}, {301, 63, 0}), 63);
	expect_fragments(frame_under(ipv4(1450), SHIMS({103, 9, 2}, {777, 20, 6})),
			 SHIMS({201, 8, 2}, {202, 8, 2}, {777, 20, 6}), 64);
	expect_fragments(under(101, 9, ipv4(1450)), (struct shims){0}, 8);
}

TEST(labels_that_leave_no_room_for_a_fragment_make_a_packet_too_big)
{
	start();
	rig_settings("eth2")->mtu = MIN_MTU;
	rig_settings("eth2")->ipv6 = false;
	rig_settings("eth2")->addresses.count = 1;
	rig_reconfigure();
	rig_route("198.51.100.0/24", "300/301>10.2.0.2");
	expect_too_big(ipv4(100), MIN_MTU - 8);
}

TEST(packets_wait_for_their_neighbor_with_their_labels)
{
	start();
	struct station *station = rig_add_station(1, IP(10, 1, 0, 9));
	station->is_silent = true;
	rig_route("100", "200>10.1.0.9");
	rig_route("101", "10.1.0.9");
	rig_route("198.51.100.0/24", "300/301>10.1.0.9");
	const struct frame frames[] = {under(100, 9, ipv4(100)), under(101, 9, ipv4(100)),
				       ipv4(100)};
	for (size_t i = 0; i < COUNT_OF(frames); i++)
		assert_int_equal(rig_send(frames[i]), 0);
	station->is_silent = false;
	rig_wait(2 * SECOND);
	assert_int_equal(rig.sent.count, 3);
	assert_int_equal(expect_labels(&rig.sent.items[0], 1, SHIMS({200, 8, 0})).bytes[AT_TTL],
			 64);
	assert_int_equal(expect_labels(&rig.sent.items[1], 1, (struct shims){0}).bytes[AT_TTL], 8);
	expect_labels(&rig.sent.items[2], 1, SHIMS({300, 63, 0}, {301, 63, 0}));

	rig_route("100", "200>10.1.0.10");
	rig_send(frames[0]);
	rig_wait(4 * SECOND);
	assert_int_equal(rig.sent.count, 0);
	assert_int_equal(rig_dropped(DROP_NEIGHBOR_SILENT), 1);
}

TEST(a_pop_onto_a_link_finds_the_destination_there)
{
	struct frame frame = under(104, 9, udp_frame(0, HOST(0), IP(10, 2, 0, 9), 100));

	start();
	rig_add_station(2, IP(10, 2, 0, 9));
	rig_route("104", "%eth2");
	for (int i = 0; i < 2; i++) { /* by the control thread, and then by a worker */
		rig_send(frame);
		rig_wait(100 * MILLISECOND);
		assert_int_equal(rig.sent.count, 1);
		assert_true(frame_is_to(rig.sent.items, station_mac(IP(10, 2, 0, 9))));
		assert_int_equal(expect_labels(rig.sent.items, 2, (struct shims){0}).bytes[AT_TTL],
				 8);
	}
	frame = udp_frame(0, HOST(0), IP(10, 2, 0, 10), 100);
	expect_dropped(frame_under(frame, SHIMS({104, 9, 0}, {777, 9, 0})), DROP_BAD_LABEL_PAYLOAD);
	/* No host would pass on an error that has no way back. */
	expect_dropped(under(104, 1, udp_frame(0, STRANGER, IP(10, 2, 0, 9), 100)), DROP_NO_ROUTE);
}

static void filter_all_to(const char *interface, enum filter_action action)
{
	struct filter_rule rule = {.action = action, .identity = action};
	struct filter_settings filter = {"edge", {&rule, 1, 1}, FILTER_ACCEPT};
	struct error error;

	assert_true(
		filters_stage(rig.router, &(struct settings){.filters = {&filter, 1, 1}}, &error));
	strcpy(rig_settings(interface)->screening.filter_out, filter.name);
	rig_reconfigure();
	filters_unstage(rig.router);
}

TEST(what_leaves_bare_meets_the_filter_there)
{
	start();
	rig_add_vlan("core", "eth0", DOT1Q(10))->mpls = true;
	rig_add_vlan("edge", "eth2", DOT1Q(20));
	rig_add_address(rig_position("edge"), "10.9.0.1/16");
	rig_add_neighbor_on("edge", ip_addr_from_v4(HOST(9)), station_mac(HOST(9)));
	filter_all_to("eth1", FILTER_REJECT);
	filter_all_to("edge", FILTER_REJECT);
	rig_route("104", "10.1.0.9");
	rig_route("105", "10.9.0.2");
	const struct frame refused[] = {
		under(101, 9, ipv4(100)),
		under(101, 9, ipv6(100)),
		under(105, 9, ipv4(100)),
		frame_under(ipv4(100), SHIMS({0, 9, 0}, {105, 9, 0})),
		under(104, 9, ipv4(100)), /* whose neighbor is not known */
		under(101, 9, ipv4(SMALL_MTU + 1)),
		under(101, 9, whole(SMALL_MTU + 1)),
	};
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		rig_use_pipeline(pipeline);
		for (size_t i = 0; i < 2 * COUNT_OF(refused); i++) {
			struct frame frame = refused[i / 2];
			frame.tags[0] = i % 2 ? DOT1Q(10) : 0;
			expect_dropped(frame, DROP_FILTER_REJECTED);
		}
		expect_labels(rig_exchange(under(100, 9, ipv4(100))), 1, SHIMS({200, 8, 0}));
		expect_labels(rig_exchange(frame_under(ipv4(100), SHIMS({101, 9, 0}, {7, 9, 0}))),
			      1, SHIMS({7, 8, 0}));
	}
	filter_all_to("eth1", FILTER_ACCEPT);
	assert_int_equal(rig_exchange(refused[0])->link, 1);
	assert_int_equal(rig_send(refused[5]), 2);
}

TEST(what_the_router_says_and_options_get_labels_too)
{
	start();
	struct frame reply = expect_labels(rig_exchange(icmp_frame(0, FAR, ROUTER(0), ICMP_ECHO)),
					   1, SHIMS({300, 64, 0}, {301, 64, 0}));
	assert_true(frame_is_icmp(&reply, ICMP_ECHOREPLY, 0));
	struct shims shims;
	struct frame optioned =
		frame_bared(*rig_exchange(frame_with_options(ipv4(100), 0x01010100)), &shims);
	assert_int_equal(shims.count, 2);
	assert_int_equal(shims.items[0].ttl, 63);
	assert_int_equal(optioned.bytes[AT_TTL], 63);
}

TEST(a_label_leads_into_a_vrf)
{
	start();
	rig_add_vrf("blue");
	rig_set_vrf(2, "blue");
	rig_reconfigure();
	rig_route("104", "%blue");
	rig_route_in("blue", "198.51.100.0/24", "10.2.0.2");
	rig_route_in("blue", "10.0.0.0/16", "400>10.1.0.2%eth1");

	struct frame sent =
		expect_labels(rig_exchange(under(104, 9, ipv4(100))), 2, (struct shims){0});
	assert_int_equal(sent.bytes[AT_TTL], 8);
	const struct frame causes[] = {under(104, 1, ipv4(100)),
				       under(104, 9, udp_frame(0, HOST(0), HOST(1), 100)),
				       under(104, 9, icmp_frame(0, HOST(0), ROUTER(2), ICMP_ECHO))};
	const struct shim shims[] = {{400, 64, 6}, {400, 64, 6}, {400, 64, 0}};
	const uint8_t types[] = {ICMP_TIME_EXCEEDED, ICMP_DEST_UNREACH, ICMP_ECHOREPLY};
	for (size_t i = 0; i < COUNT_OF(causes); i++) {
		struct frame answer = expect_labels(rig_exchange(causes[i]), 1, SHIMS(shims[i]));
		assert_true(frame_is_icmp(&answer, types[i], 0));
		assert_int_equal(frame_get(&answer, AT_SOURCE, 4), ROUTER(2));
	}
}

/* In main the source's address is another host's. */
TEST(an_error_about_a_packet_for_a_neighbor_in_a_vrf_is_routed_there)
{
	start();
	rig_add_vrf("blue");
	rig_set_vrf(1, "blue");
	rig_reconfigure();
	rig_route("104", "10.1.0.2%eth1");
	rig_route_in("blue", "10.0.0.0/16", "400>10.2.0.2%eth2");

	const struct frame causes[] = {under(104, 1, ipv4(100)),
				       under(104, 9, whole(SMALL_MTU + 1))};
	for (size_t i = 0; i < COUNT_OF(causes); i++) {
		struct frame error = expect_labels(rig_exchange(causes[i]), 2, SHIMS({400, 64, 6}));
		assert_int_equal(frame_get(&error, AT_SOURCE, 4), ROUTER(1));
	}
}

/* The NIC's hash of a labelled frame tells nothing. */
static struct frame flow(unsigned number, struct shims shims, size_t size)
{
	struct frame frame = frame_under(frame_with_ports(ipv4(size), 1000 + number, 53), shims);

	frame.rss_hash = shims.count ? 7 : 0;
	return frame;
}

/* A flow stays on its link whichever code sends it: below `also`, the one for unusual frames. */
static void expect_spread(struct shims shims, struct shims also)
{
	unsigned on_first = 0;

	for (unsigned number = 0; number < FLOWS; number++) {
		rig_use_pipeline(number % rig.n_pipelines);
		unsigned link = rig_exchange(flow(number, shims, 100))->link;
		assert_int_equal(rig_exchange(flow(number, also, 200))->link, link);
		on_first += link == 1;
	}
	assert_in_range(on_first, FLOWS / 4, 3 * FLOWS / 4);
}

static void expect_all_spread(void)
{
	unsigned on_first = 0;

	expect_spread(SHIMS({100, 9, 0}), SHIMS({0, 9, 0}, {100, 9, 0}));
	expect_spread(SHIMS({101, 9, 0}), SHIMS({0, 9, 0}, {101, 9, 0}));
	expect_spread(SHIMS({102, 9, 0}), (struct shims){0});
	for (uint32_t label = 1000; label < 1000 + FLOWS; label++) {
		struct shims shims = SHIMS({100, 9, 0}, {label, 9, 0});
		struct frame opaque = frame_with(ipv4(100), AT_IP, 1, 0);
		unsigned link = rig_exchange(frame_under(opaque, shims))->link;
		shims.items[1].ttl++;
		opaque.bytes[AT_PAYLOAD]++;
		assert_int_equal(rig_exchange(frame_under(opaque, shims))->link, link);
		on_first += link == 1;
	}
	assert_in_range(on_first, FLOWS / 4, 3 * FLOWS / 4);
}

TEST(paths_are_chosen_by_the_flow_within_or_else_by_the_labels)
{
	start();
	rig_route("100", "200>10.1.0.2 201>10.2.0.2");
	rig_route("101", "10.1.0.2 10.2.0.2");
	rig_route("198.51.100.0/24", "300>10.1.0.2 301>10.2.0.2");
	expect_all_spread();
}

TEST(and_so_are_paths_to_a_recursive_gateway)
{
	start();
	rig_route("20.0.0.0/8", "500>10.1.0.2 501>10.2.0.2");
	rig_route("100", "200>20.0.0.1");
	rig_route("101", "20.0.0.1");
	rig_route("198.51.100.0/24", "300>20.0.0.1");
	expect_all_spread();
	unsigned link = rig_exchange(ipv4(100))->link;
	expect_labels(rig.sent.items, link, SHIMS({499 + link, 63, 0}, {300, 63, 0}));
}

TEST(and_members)
{
	rig_start((struct rig_options){0});
	rig_settings("eth0")->mpls = true;
	rig_add_aggregate("bond0", 6, LACP_OFF)->mac = router_mac(1);
	rig_add_vlan("core", "bond0", DOT1Q(10))->mpls = true;
	rig_add_address(rig_position("core"), "10.1.0.1/16");
	rig_add_neighbor_on("core", ip_addr_from_v4(HOST(1)), station_mac(HOST(1)));
	rig_reconfigure();
	rig_route("100", "200>10.1.0.2");
	rig_route("101", "10.1.0.2");
	rig_route("102", "%main");
	rig_route("198.51.100.0/24", "300>10.1.0.2");
	expect_all_spread();

	struct frame frame = frame_to(under(100, 9, ipv4(100)), router_mac(1));
	frame.tags[0] = DOT1Q(10);
	for (frame.link = 1; frame.link <= 2; frame.link++)
		assert_int_equal(rig_exchange(frame)->tags[0], DOT1Q(10));
}

TEST(a_vlan_counts_frames_with_the_labels_that_they_have_there)
{
	start();
	rig_add_vlan("core", "eth2", DOT1Q(10))->mpls = true;
	rig_add_address(rig_position("core"), "10.9.0.1/16");
	rig_add_neighbor_on("core", ip_addr_from_v4(HOST(9)), station_mac(HOST(9)));
	rig_reconfigure();
	rig_wait(RIG_IPV6_SETTLES);
	rig_route("100", "200/201>10.9.0.2");
	rig_route("198.51.100.0/24", "300>10.9.0.2");
	const struct interface *core = interfaces_find(&rig.router->interfaces, "core");
	struct interface_stats before = interface_stats_read(rig.router, core);
	struct frame frame = frame_to(under(100, 9, ipv4(100)), router_mac(2));
	frame.link = 2;
	frame.tags[0] = DOT1Q(10);
	rig_exchange(frame);
	rig_exchange(ipv4(100));
	struct interface_stats now = interface_stats_read(rig.router, core);
	assert_int_equal(now.received_bytes - before.received_bytes, 118);
	assert_int_equal(now.sent_bytes - before.sent_bytes, 122 + 118);
}

TEST(a_next_hop_counts_what_leaves_by_it_under_any_labels)
{
	start();
	const struct nhop_table *nhops = rig.router->plane.nhops;
	nexthop_stats_request(rig.router);
	for (uint32_t label = 100; label <= 103; label++)
		rig_exchange(under(label, 9, ipv4(100)));
	for (hop_id hop = nhop_next(nhops, HOP_NONE); hop; hop = nhop_next(nhops, hop))
		nexthop_stats_collect(rig.router, hop);
	struct traffic sent =
		nexthop_stats_read(rig.router, fib_lookup_label(&rig.router->rib.main->fib, 101));
	assert_int_equal(sent.packets, 4);
	assert_int_equal(sent.bytes, 118 + 114 + 122 + 122);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_expired_label_is_reported_with_its_stack),
		RIG_TEST(an_error_without_a_way_back_follows_the_path),
		RIG_TEST(so_does_one_whose_source_may_be_of_a_vpn),
		RIG_TEST(the_deepest_stacks_have_room),
		RIG_TEST(no_error_answers_what_must_have_none),
		RIG_TEST(what_is_popped_to_ip_is_checked_like_any_other),
		RIG_TEST(a_stack_that_is_cut_short_is_a_runt),
		RIG_TEST(the_mtu_that_is_reported_leaves_room_for_the_labels),
		RIG_TEST(each_fragment_has_the_labels),
		RIG_TEST(labels_that_leave_no_room_for_a_fragment_make_a_packet_too_big),
		RIG_TEST(packets_wait_for_their_neighbor_with_their_labels),
		RIG_TEST(a_pop_onto_a_link_finds_the_destination_there),
		RIG_TEST(what_leaves_bare_meets_the_filter_there),
		RIG_TEST(what_the_router_says_and_options_get_labels_too),
		RIG_TEST(a_label_leads_into_a_vrf),
		RIG_TEST(an_error_about_a_packet_for_a_neighbor_in_a_vrf_is_routed_there),
		RIG_TEST(paths_are_chosen_by_the_flow_within_or_else_by_the_labels),
		RIG_TEST(and_so_are_paths_to_a_recursive_gateway),
		RIG_TEST(and_members),
		RIG_TEST(a_vlan_counts_frames_with_the_labels_that_they_have_there),
		RIG_TEST(a_next_hop_counts_what_leaves_by_it_under_any_labels),
	};

	return rig_run_tests(tests);
}
