/* The reverse-path check, for plain packets in every build and for odd ones. */
#include <netinet/ip_icmp.h>

#include "support/random.h"
#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)
#define TARGET HOST(2)
#define FAR6 "2001:db8:100::1"

enum { NO_OPTIONS = 0x01010100 };

static void start(void)
{
	rig_start((struct rig_options){0});
	for (unsigned link = 0; link < RIG_LINKS; link++)
		rig_add_neighbor(link, HOST(link));
}

static void check(const char *interface, unsigned mode, bool takes_default)
{
	rig_settings(interface)->screening.reverse_path =
		(struct reverse_path_check){mode, takes_default};
	rig_reconfigure();
}

static void expect_fate(struct frame frame, bool passes)
{
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		uint64_t before = rig_dropped(DROP_REVERSE_PATH);
		rig_use_pipeline(pipeline);
		assert_int_equal(rig_send(frame), passes);
		assert_int_equal(rig_dropped(DROP_REVERSE_PATH) - before, !passes);
	}
}

static void expect_from(unsigned link, uint32_t source, bool passes)
{
	struct frame frame = udp_frame(link, source, TARGET, 100);

	expect_fate(frame, passes);
	expect_fate(frame_with_options(frame, NO_OPTIONS), passes);
}

TEST(each_kind_of_route_back)
{
	static const struct {
		const char *via;
		bool is_loose, is_strict;
	} cases[] = {
		{"10.0.0.2", true, true},
		{"10.1.0.2", true, false},
		{"10.0.0.99", true, true}, /* a gateway that does not answer */
		{"10.1.0.99", true, false},
		{"%eth0", true, true},
		{"%eth1", true, false},
		{"10.1.0.2*256 10.0.0.2*1", true, true},
		{"10.1.0.2 10.2.0.2", true, false},
		{"10.1.0.2 10.2.0.2 ?10.0.0.2", true, false},
		{"20.0.0.1", true, true}, /* which lies behind a group */
		{"10.2.0.2 20.0.0.1", true, true},
		{"100>10.0.0.2", true, true},
		{"100>10.1.0.2", true, false},
		{"100>10.1.0.2 101/102>10.0.0.2", true, true},
		{"100>10.1.0.2 ?101>10.0.0.2", true, false},
		{"100>21.0.0.1", true, true}, /* which lies behind a group with labels */
		{"100>22.0.0.1", false, false},
		{"blackhole", false, false},
		{"unreachable", false, false},
		{"prohibit", false, false},
		{NULL, false, false},
	};

	start();
	rig_reconfigure();
	rig_route("20.0.0.0/8", "10.0.0.2 10.1.0.2");
	rig_route("21.0.0.0/8", "200>10.1.0.2 201>10.0.0.2");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		rig_route("198.51.100.0/24", cases[i].via);
		check("eth0", REVERSE_PATH_LOOSE, false);
		expect_from(0, FAR, cases[i].is_loose);
		check("eth0", REVERSE_PATH_STRICT, false);
		expect_from(0, FAR, cases[i].is_strict);
		expect_from(1, FAR, true);
	}
	check("eth0", REVERSE_PATH_OFF, false);
	expect_from(0, FAR, true);
}

TEST(a_default_route_counts_only_if_asked)
{
	start();
	check("eth0", REVERSE_PATH_LOOSE, false);
	rig_route("0.0.0.0/0", "10.1.0.2");
	expect_from(0, FAR, false);
	expect_from(0, HOST(1), true); /* though it has the default's gateway */
	check("eth0", REVERSE_PATH_LOOSE, true);
	expect_from(0, FAR, true);
	check("eth0", REVERSE_PATH_STRICT, true);
	expect_from(0, FAR, false);
	rig_route("0.0.0.0/0", "10.0.0.2");
	expect_from(0, FAR, true);
	rig_route("198.51.100.1/32", "blackhole");
	expect_from(0, FAR, false);
	expect_from(0, FAR + 1, true);
}

TEST(the_routers_own_addresses_are_no_sources)
{
	start();
	check("eth0", REVERSE_PATH_LOOSE, true);
	expect_from(0, ROUTER(0), false);
	expect_from(0, IP(10, 1, 255, 255), false);
}

TEST(packets_for_the_router_are_checked_too)
{
	start();
	check("eth0", REVERSE_PATH_STRICT, false);
	expect_fate(icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO), true);
	expect_fate(icmp_frame(0, HOST(1), ROUTER(0), ICMP_ECHO), false);
	expect_fate(frame_with(udp_frame(0, HOST(1), TARGET, 100), AT_TTL, 1, 1), false);
}

TEST(ipv6_is_checked_but_not_its_neighbor_discovery)
{
	struct mac_addr mac = station6_mac(FAR6);

	start();
	rig_add_neighbor6(0, "2001:db8::2");
	rig_add_neighbor6(1, "2001:db8:1::2");
	rig_add_neighbor6(2, "2001:db8:2::2");
	rig_add_ipv6();
	check("eth0", REVERSE_PATH_STRICT, false);
	rig_route("::/0", "2001:db8::2");
	expect_fate(udp6_frame(0, FAR6, "2001:db8:2::2", 100), false);
	rig_send(solicitation_frame(0, FAR6, NULL, "2001:db8::1", &mac));
	rig_put((struct frame[]){solicitation_frame(0, FAR6, "2001:db8::1", "2001:db8::1", &mac)});
	rig_run();
	assert_int_equal(rig_count_nd(0, ND_NEIGHBOR_ADVERT), 2);
	rig_route("2001:db8:100::/48", "2001:db8:1::2");
	expect_fate(udp6_frame(0, FAR6, "2001:db8:2::2", 100), false);
	rig_route("2001:db8:100::/48", "2001:db8:1::2 2001:db8::2");
	expect_fate(udp6_frame(0, FAR6, "2001:db8:2::2", 100), true);
}

TEST(the_way_back_may_lead_through_another_vrf)
{
	start();
	rig_add_vrf("blue");
	rig_set_vrf(0, "blue");
	check("eth0", REVERSE_PATH_LOOSE, false);
	rig_route_in("blue", "10.2.0.0/16", "%main");
	rig_route("198.51.100.0/24", "10.1.0.2");
	expect_from(0, FAR, false);
	rig_route_in("blue", "198.51.0.0/16", "%main");
	expect_from(0, FAR, true);
	expect_from(0, IP(198, 51, 7, 7), false);
	rig_route("198.51.100.0/24", "%blue");
	expect_from(0, FAR, false);
}

/* VLAN n has 10.(100 + n).0.0/16, and the modes take turns. */
/* To try every way would take 32 to the eighth steps. */
TEST(a_search_through_a_tangle_of_vrfs_is_given_up)
{
	enum { COUNT = 32 };
	char names[COUNT][8], all[COUNT * 8] = "";

	start();
	for (unsigned n = 0; n < COUNT; n++) {
		sprintf(names[n], "v%u", n);
		sprintf(strchr(all, '\0'), "%s%%v%u", n ? " " : "", n);
		rig_add_vrf(names[n]);
	}
	check("eth0", REVERSE_PATH_LOOSE, false);
	rig_route("198.51.100.0/24", all);
	for (unsigned n = 0; n < COUNT; n++)
		rig_route_in(names[n], "198.51.100.0/24", all);
	expect_from(0, FAR, false);
	rig_route("198.51.100.0/24", "10.1.0.2");
	expect_from(0, FAR, true);
}

TEST(the_vlans_in_one_burst_each_have_their_own_check)
{
	enum { VLANS = 9, FRAMES = 250 };
	uint64_t random = 7;

	start();
	for (unsigned n = 0; n < VLANS; n++) {
		char name[INTERFACE_NAME_SIZE], address[32];
		snprintf(name, sizeof(name), "v%u", n);
		snprintf(address, sizeof(address), "10.%u.0.1/16", 100 + n);
		rig_add_vlan(name, "eth0", DOT1Q(n + 1))->screening.reverse_path.mode =
			n % REVERSE_PATH_MODES;
		rig_add_address(rig_position(name), address);
	}
	rig_reconfigure();
	for (unsigned round = 0; round < 8 * rig.n_pipelines; round++) {
		ARRAY(uint32_t) due = {0};
		rig_use_pipeline(round % rig.n_pipelines);
		rig_forget();
		for (unsigned serial = 0; serial < FRAMES; serial++) {
			unsigned vlan = random_below(&random, VLANS),
				 mode = vlan % REVERSE_PATH_MODES;
			unsigned home =
				random_below(&random, 2) ? vlan : random_below(&random, 2 * VLANS);
			struct frame frame = frame_with(udp_frame(0, HOST(100 + home), TARGET, 100),
							AT_ID, 2, serial);
			frame.tags[0] = DOT1Q(vlan + 1);
			rig_put(&frame);
			if (!mode || home == vlan || (mode == REVERSE_PATH_LOOSE && home < VLANS))
				assert_true(array_push(&due, serial));
		}
		rig_run();
		assert_int_equal(rig.sent.count, due.count);
		for (size_t i = 0; i < due.count; i++)
			assert_int_equal(frame_get(&rig.sent.items[i], AT_ID, 2), due.items[i]);
		free(due.items);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(each_kind_of_route_back),
		RIG_TEST(a_default_route_counts_only_if_asked),
		RIG_TEST(the_routers_own_addresses_are_no_sources),
		RIG_TEST(packets_for_the_router_are_checked_too),
		RIG_TEST(ipv6_is_checked_but_not_its_neighbor_discovery),
		RIG_TEST(the_way_back_may_lead_through_another_vrf),
		RIG_TEST(a_search_through_a_tangle_of_vrfs_is_given_up),
		RIG_TEST(the_vlans_in_one_burst_each_have_their_own_check),
	};

	return rig_run_tests(tests);
}
