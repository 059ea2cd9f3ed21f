/* Every reason to drop, the ICMP errors that go with them, and policing. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ctrl/filters.h"
#include "support/blocked.h"
#include "support/control_frame.h"
#include "support/label_frame.h"
#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)
#define NOWHERE IP(203, 0, 113, 1)
#define HOST6 "2001:db8::2"
#define ROUTER6 "2001:db8::1"
#define FAR6 "2001:db8:100::1"

enum { SMALL_MTU = 600, SMALL_MTU6 = 1300 };

static bool is_provoked[DROP_REASON_COUNT];

static void start(void)
{
	rig_start((struct rig_options){0});
	rig.settings.interfaces.items[1].mtu = SMALL_MTU;
	for (unsigned link = 0; link < RIG_LINKS; link++)
		rig_add_neighbor(link, HOST(link));
	rig_reconfigure();
	rig_route("198.51.100.0/24", "10.1.0.2");
	rig_route("20.0.0.0/8", "blackhole");
	rig_route("21.0.0.0/8", "unreachable");
	rig_route("22.0.0.0/8", "prohibit");
}

static struct frame to(uint32_t destination)
{
	return udp_frame(0, HOST(0), destination, 100);
}

static void start6(void)
{
	rig_start((struct rig_options){0});
	rig.settings.interfaces.items[1].mtu = SMALL_MTU6;
	rig_add_neighbor6(0, HOST6);
	rig_add_neighbor6(0, "fe80::2");
	rig_add_neighbor6(1, "2001:db8:1::2");
	rig_add_neighbor6(2, "2001:db8:2::2");
	rig_add_ipv6();
	rig_route("2001:db8:100::/48", "2001:db8:1::2");
}

static struct frame to6(const char *destination)
{
	return udp6_frame(0, HOST6, destination, 100);
}

static struct frame extended(struct frame frame, uint8_t type, uint8_t length, uint8_t third,
			     uint8_t fourth)
{
	return frame_with_extension(frame, type, (uint8_t[8]){0, length, third, fourth}, 8);
}

static struct frame cut(struct frame frame, size_t size)
{
	frame.size = size;
	return frame;
}

static struct frame spoilt(struct frame frame, size_t at)
{
	frame.bytes[at] ^= 0x10;
	return frame;
}

static struct frame too_big(uint16_t flags)
{
	return frame_with(udp_frame(0, HOST(0), FAR, SMALL_MTU + 1), AT_FRAGMENT, 2, flags);
}

static struct frame who_has_the_router(uint32_t sender)
{
	return arp_frame(0, ARP_REQUEST, sender, station_mac(sender), ROUTER(0));
}

/* In each build, the frame is dropped for this reason alone, and causes `n_answers` packets. */
static void provoke(enum drop_reason reason, struct frame frame, size_t n_answers)
{
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		uint64_t before = rig_dropped(reason), all_before = rig_dropped_in_all();
		rig_use_pipeline(pipeline);
		rig_send(frame);
		rig_wait(reason == DROP_NEIGHBOR_SILENT ? 4 * SECOND : 0);
		expect(rig_dropped(reason) == before + 1 && rig_dropped_in_all() == all_before + 1,
		       "%s did not drop it as %s", rig.pipelines[pipeline].name,
		       drop_descriptions[reason].name);
		expect(rig.sent.count == n_answers, "%s caused %zu packets",
		       drop_descriptions[reason].name, rig.sent.count);
		rig_expect_balance();
	}
	is_provoked[reason] = true;
}

static void provoke_error(enum drop_reason reason, struct frame frame, uint8_t type, uint8_t code)
{
	provoke(reason, frame, 1);
	const struct frame *error = rig.sent.items;
	assert_true(frame_is_icmp(error, type, code));
	assert_true(frame_is_to(error, station_mac(HOST(0))));
	assert_in_range(frame_get(error, AT_TOTAL_LENGTH, 2), 28 + 28, 576);
	assert_memory_equal(error->bytes + AT_ICMP_QUOTE, frame.bytes + AT_IP, 28);
}

static void provoke_error6(enum drop_reason reason, struct frame frame, uint8_t type, uint8_t code,
			   uint32_t detail)
{
	provoke(reason, frame, 1);
	const struct frame *error = rig.sent.items;
	size_t size = RTE_MIN(40 + frame_get(&frame, AT6_PAYLOAD_LENGTH, 2), 1280U - 48);
	assert_true(frame_is_icmp6(error, type, code));
	assert_int_equal(error->link, 0);
	assert_int_equal(frame_get(error, AT6_PAYLOAD + 4, 4), detail);
	assert_int_equal(error->size, AT6_ICMP_QUOTE + size);
	assert_memory_equal(error->bytes + AT6_ICMP_QUOTE, frame.bytes + AT_IP, size);
}

static void put_copies(struct frame frame, unsigned count)
{
	while (count-- > 0)
		rig_put(&frame);
}

static void expect_only(enum drop_reason reason, uint64_t least, uint64_t most)
{
	assert_in_range(rig_dropped(reason), least, most);
	assert_int_equal(rig_dropped_in_all(), rig_dropped(reason));
	is_provoked[reason] = true;
}

TEST(pitfall_18_each_wrong_header_has_its_own_name)
{
	struct frame good = to(FAR);

	start();
	provoke(DROP_RUNT, cut(good, AT_IP - 1), 0);
	provoke(DROP_RUNT, cut(good, AT_PAYLOAD - 1), 0);
	provoke(DROP_UNKNOWN_ETHERTYPE, frame_with(good, AT_ETHERTYPE, 2, 0x88b5), 0);
	provoke(DROP_UNKNOWN_VLAN, frame_with(good, AT_ETHERTYPE, 2, 0x8100), 0);
	provoke(DROP_BAD_VERSION, frame_with(good, AT_IP, 1, 0x65), 0);
	provoke(DROP_BAD_HEADER_LENGTH, frame_with(good, AT_IP, 1, 0x44), 0);
	provoke(DROP_BAD_HEADER_LENGTH, cut(frame_with(good, AT_IP, 1, 0x4f), 60), 0);
	provoke(DROP_BAD_TOTAL_LENGTH, frame_with(good, AT_TOTAL_LENGTH, 2, 19), 0);
	provoke(DROP_BAD_TOTAL_LENGTH, frame_with(good, AT_TOTAL_LENGTH, 2, 101), 0);
	provoke(DROP_BAD_TOTAL_LENGTH, too_big(0x1fff), 0);
	provoke(DROP_BAD_CHECKSUM, spoilt(good, AT_CHECKSUM), 0);
	provoke(DROP_SOURCE_ROUTE, frame_with_options(good, 0x83030400), 0);
	provoke_error(DROP_BAD_OPTIONS, frame_with_options(good, 0x01070000), ICMP_PARAMETERPROB,
		      0);
	assert_int_equal(rig.sent.items[0].bytes[AT_PAYLOAD + 4], 21);
	provoke(DROP_BAD_ARP, cut(who_has_the_router(HOST(0)), ARP_SIZE - 1), 0);
	provoke(DROP_BAD_ARP, spoilt(who_has_the_router(HOST(0)), AT_IP), 0);
	provoke(DROP_BAD_ICMP, spoilt(icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO), AT_PAYLOAD + 5),
		0);
}

TEST(pitfall_19_frames_for_others_and_for_all_are_not_routed)
{
	start();
	for (size_t at = 0; at < sizeof(struct mac_addr); at++)
		provoke(DROP_WRONG_MAC, spoilt(to(FAR), at), 0);
	provoke(DROP_WRONG_MAC, frame_to(to(FAR), router_mac(1)), 0);
	provoke(DROP_LINK_BROADCAST, frame_to(to(FAR), broadcast_mac), 0);
	provoke(DROP_LINK_BROADCAST, frame_to(udp_frame(0, 0, UINT32_MAX, 300), broadcast_mac), 0);
}

TEST(martians_and_broadcasts_draw_no_answer)
{
	static const uint32_t martians[] = {
		0,	   IP(0, 255, 0, 1), IP(127, 0, 0, 1), IP(224, 0, 0, 5), IP(240, 0, 0, 1),
		UINT32_MAX};

	start();
	rig_route("0.0.0.0/0", "10.1.0.2");
	for (size_t i = 0; i < COUNT_OF(martians); i++) {
		provoke(DROP_MARTIAN_SOURCE, udp_frame(0, martians[i], FAR, 100), 0);
		provoke(DROP_MARTIAN_DESTINATION, frame_with(to(martians[i]), AT_TTL, 1, 1), 0);
	}
	provoke(DROP_DIRECTED_BROADCAST, frame_with(to(IP(10, 1, 255, 255)), AT_TTL, 1, 1), 0);
}

TEST(undeliverable_packets_draw_their_icmp_errors)
{
	start();
	provoke(DROP_BLACKHOLE, to(IP(20, 0, 0, 1)), 0);
	provoke_error(DROP_UNREACHABLE, to(IP(21, 0, 0, 1)), ICMP_DEST_UNREACH, ICMP_HOST_UNREACH);
	provoke_error(DROP_PROHIBITED, to(IP(22, 0, 0, 1)), ICMP_DEST_UNREACH, ICMP_PKT_FILTERED);
	provoke_error(DROP_NO_ROUTE, to(NOWHERE), ICMP_DEST_UNREACH, ICMP_NET_UNREACH);
	provoke_error(DROP_NEIGHBOR_SILENT, to(HOST(1) + 1), ICMP_DEST_UNREACH, ICMP_HOST_UNREACH);
	provoke_error(DROP_TTL_EXPIRED, frame_with(to(FAR), AT_TTL, 1, 0), ICMP_TIME_EXCEEDED, 0);
	provoke_error(DROP_TTL_EXPIRED, frame_with(to(FAR), AT_TTL, 1, 1), ICMP_TIME_EXCEEDED, 0);
	provoke_error(DROP_TOO_BIG, too_big(DONT_FRAGMENT), ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED);
	assert_int_equal(frame_get(rig.sent.items, AT_PAYLOAD + 6, 2), SMALL_MTU);
	provoke_error(DROP_NO_SERVICE, to(ROUTER(1)), ICMP_DEST_UNREACH, ICMP_PORT_UNREACH);
	provoke(DROP_BAD_UDP, spoilt(to(ROUTER(1)), AT_PAYLOAD + 6), 0);
	provoke_error(DROP_UNKNOWN_PROTOCOL, frame_with(to(ROUTER(1)), AT_PROTOCOL, 1, IPPROTO_TCP),
		      ICMP_DEST_UNREACH, ICMP_PROT_UNREACH);
}

TEST(ipv4_link_local_addresses_reach_the_router_and_no_further)
{
	start();
	rig_route("0.0.0.0/0", "10.1.0.2");
	rig_add_station(2, IP(169, 254, 0, 2));
	provoke(DROP_BEYOND_SCOPE, udp_frame(0, IP(169, 254, 0, 2), FAR, 100), 0);
	provoke(DROP_MARTIAN_DESTINATION, to(IP(169, 254, 255, 1)), 0);
	assert_int_equal(rig_exchange(to(IP(169, 255, 0, 1)))->link, 1);
	assert_int_equal(
		rig_exchange(icmp_frame(2, IP(169, 254, 0, 2), ROUTER(2), ICMP_ECHO))->link, 2);
}

TEST(the_routers_own_addresses_draw_no_answer_as_a_source)
{
	static const uint8_t echo[8] = {ICMP6_ECHO_REQUEST};

	start6();
	struct addr_text link_local = ip_addr_text(interface_link_local(rig_interface(0)));
	provoke(DROP_MARTIAN_SOURCE, icmp_frame(0, ROUTER(1), ROUTER(0), ICMP_ECHO), 0);
	provoke(DROP_MARTIAN_SOURCE, icmp6_frame(0, "2001:db8:1::1", ROUTER6, echo, 8), 0);
	provoke(DROP_MARTIAN_SOURCE, icmp6_frame(0, link_local.s, ROUTER6, echo, 8), 0);
}

TEST(pitfall_21_a_router_without_any_ipv4_address_still_sends_errors)
{
	rig_start((struct rig_options){0});
	for (unsigned link = 0; link < RIG_LINKS; link++)
		rig.settings.interfaces.items[link].addresses.count = 0;
	rig_add_neighbor6(0, HOST6);
	rig_add_ipv6();
	rig_route("10.0.0.0/8", HOST6);
	provoke(DROP_NO_ROUTE, to(NOWHERE), 1);
	assert_true(frame_is_icmp(rig.sent.items, ICMP_DEST_UNREACH, ICMP_NET_UNREACH));
	assert_true(frame_has_address(rig.sent.items, AT_SOURCE, "192.0.0.8"));
}

TEST(pitfall_18_each_wrong_ipv6_header_has_its_own_name)
{
	struct frame good = to6(FAR6), local = to6(ROUTER6);

	start6();
	provoke(DROP_RUNT, cut(good, AT6_PAYLOAD - 1), 0);
	provoke(DROP_BAD_VERSION, frame_with(good, AT_IP, 1, 0x40), 0);
	provoke(DROP_BAD_TOTAL_LENGTH, frame_with(good, AT6_PAYLOAD_LENGTH, 2, 61), 0);
	provoke(DROP_BAD_OPTIONS, extended(good, IPPROTO_HOPOPTS, 0, 0x1e, 5), 0);
	provoke(DROP_BAD_EXTENSION, extended(good, IPPROTO_HOPOPTS, 9, 1, 4), 0);
	provoke(DROP_BAD_EXTENSION, extended(local, IPPROTO_DSTOPTS, 9, 1, 4), 0);
	provoke_error6(DROP_BAD_EXTENSION, frame_with(good, AT6_PAYLOAD_LENGTH, 3, 0),
		       ICMP6_PARAM_PROB, 0, 4);
	provoke_error6(DROP_UNKNOWN_OPTION, extended(good, IPPROTO_HOPOPTS, 0, 0x9e, 4),
		       ICMP6_PARAM_PROB, 2, 42);
	provoke_error6(DROP_SOURCE_ROUTE, extended(local, IPPROTO_ROUTING, 0, 0, 1),
		       ICMP6_PARAM_PROB, 0, 42);
	provoke_error6(DROP_BAD_FRAGMENT, extended(local, IPPROTO_FRAGMENT, 0, 0, 1),
		       ICMP6_PARAM_PROB, 0, 4);
	provoke_error6(DROP_SPLIT_HEADERS,
		       extended(udp6_frame(0, HOST6, ROUTER6, 40), IPPROTO_FRAGMENT, 0, 0, 1),
		       ICMP6_PARAM_PROB, 3, 0);
	provoke(DROP_BAD_UDP, spoilt(local, AT6_PAYLOAD), 0);
}

static struct frame discovery(uint8_t type, uint8_t hop_limit, size_t size)
{
	uint8_t message[32] = {type, [8] = 0x20, 1, 0xd, 0xb8, [23] = 1, ND_OPT_SOURCE_LINKADDR};

	return frame_with(icmp6_frame(0, HOST6, ROUTER6, message, size), AT6_HOP_LIMIT, 1,
			  hop_limit);
}

TEST(pitfall_18_each_wrong_discovery_message_has_its_own_name)
{
	start6();
	provoke(DROP_BAD_ND, discovery(ND_NEIGHBOR_SOLICIT, 255, 16), 0);
	provoke(DROP_ND_OFF_LINK, discovery(ND_NEIGHBOR_SOLICIT, 254, 24), 0);
	provoke(DROP_ND_ZERO_OPTION, discovery(ND_NEIGHBOR_SOLICIT, 255, 32), 0);
	provoke(DROP_BAD_MLD, discovery(MLD_LISTENER_QUERY, 255, 24), 0);
}

TEST(no_redirect_is_sent_or_believed)
{
	struct frame back = udp_frame(1, HOST(1), FAR, 100);
	struct frame redirect =
		frame_with(udp_frame(1, HOST(1), ROUTER(1), 56), AT_PROTOCOL, 1, IPPROTO_ICMP);
	uint8_t redirect6[40] = {ND_REDIRECT};

	frame_put(&redirect, AT_PAYLOAD, 4, ICMP_REDIRECT << 24 | ICMP_REDIR_HOST << 16);
	frame_put(&redirect, AT_PAYLOAD + 4, 4, HOST(1) + 1);
	memcpy(redirect.bytes + AT_ICMP_QUOTE, udp_frame(1, ROUTER(1), FAR, 28).bytes + AT_IP, 28);
	frame_put(&redirect, AT_PAYLOAD + 2, 2, internet_checksum(redirect.bytes + AT_PAYLOAD, 36));
	start();
	assert_int_equal(rig_send(redirect), 0);
	assert_true(frame_is_to(rig_exchange(back), station_mac(HOST(1))));
	assert_int_equal(rig_dropped_in_all(), 0);
	rig_stop(NULL);

	start6();
	rig_route("::/0", HOST6);
	memcpy(redirect6 + 8, address_of("fe80::3").bytes, 16);
	memcpy(redirect6 + 24, address_of("2001:db8:900::1").bytes, 16);
	rig_send(frame_with(icmp6_frame(0, "fe80::2", ROUTER6, redirect6, sizeof(redirect6)),
			    AT6_HOP_LIMIT, 1, 255));
	assert_true(frame_is_to(rig_exchange(to6("2001:db8:900::1")), station6_mac(HOST6)));
	assert_int_equal(rig.nds.count, 0);
}

TEST(pitfall_19_ipv6_martians_and_frames_for_others_are_not_routed)
{
	static const char *const martians[] = {"::",	  "::1",     "::ffff:10.0.0.2",
					       "ff00::1", "ff01::1", "ff0e::1"};

	start6();
	rig_route("::/0", "2001:db8:1::2");
	provoke(DROP_WRONG_MAC, frame_to(to6(FAR6), router_mac(1)), 0);
	provoke(DROP_LINK_BROADCAST, frame_to(to6(FAR6), broadcast_mac), 0);
	for (size_t i = 0; i < COUNT_OF(martians); i++) {
		provoke(DROP_MARTIAN_SOURCE, udp6_frame(0, martians[i], FAR6, 100), 0);
		provoke(DROP_MARTIAN_DESTINATION, to6(martians[i]), 0);
	}
	provoke(DROP_MARTIAN_DESTINATION, to6("ff02::fb"), 0);
	rig.settings.interfaces.items[0].ipv6 = false;
	rig.settings.interfaces.items[0].addresses.count = 1;
	rig.settings.neighbors.count = 0;
	rig_reconfigure();
	provoke(DROP_IPV6_OFF, to6(FAR6), 0);
}

TEST(undeliverable_ipv6_packets_draw_their_icmp_errors)
{
	start6();
	provoke_error6(DROP_NO_ROUTE, to6("2001:db8:900::1"), ICMP6_DST_UNREACH, 0, 0);
	provoke_error6(DROP_BEYOND_SCOPE, udp6_frame(0, "fe80::2", FAR6, 100), ICMP6_DST_UNREACH, 2,
		       0);
	provoke_error6(DROP_NEIGHBOR_SILENT, to6("2001:db8:1::3"), ICMP6_DST_UNREACH, 3, 0);
	provoke_error6(DROP_NO_SERVICE, to6(ROUTER6), ICMP6_DST_UNREACH, 4, 0);
	provoke_error6(DROP_TOO_BIG, udp6_frame(0, HOST6, FAR6, SMALL_MTU6 + 1),
		       ICMP6_PACKET_TOO_BIG, 0, SMALL_MTU6);
	provoke_error6(DROP_TTL_EXPIRED, frame_with(to6(FAR6), AT6_HOP_LIMIT, 1, 1),
		       ICMP6_TIME_EXCEEDED, 0, 0);
	provoke_error6(DROP_UNKNOWN_PROTOCOL, frame_with(to6(ROUTER6), AT6_NEXT_HEADER, 1, 253),
		       ICMP6_PARAM_PROB, 1, 6);
}

TEST(fragments_that_wait_in_vain)
{
	struct frame first = frame_with(to(ROUTER(0)), AT_FRAGMENT, 2, MORE_FRAGMENTS);

	start();
	for (unsigned id = 0; id <= REASSEMBLY_MOST_OF_A_SENDER; id++)
		rig_send(frame_with(first, AT_ID, 2, id));
	expect_only(DROP_REASSEMBLY_FULL, 1, 1);
	rig_wait(REASSEMBLY_TIME);
	assert_int_equal(rig_dropped(DROP_REASSEMBLY_EXPIRED), REASSEMBLY_MOST_OF_A_SENDER);
	is_provoked[DROP_REASSEMBLY_EXPIRED] = true;
}

TEST(pitfall_20_no_error_answers_an_error_or_a_later_fragment_or_goes_to_a_broadcast)
{
	static const uint8_t errors[] = {ICMP_DEST_UNREACH, ICMP_SOURCE_QUENCH, ICMP_REDIRECT,
					 ICMP_TIME_EXCEEDED, ICMP_PARAMETERPROB};

	start();
	for (size_t i = 0; i < COUNT_OF(errors); i++)
		provoke(DROP_NO_ROUTE, icmp_frame(0, HOST(0), NOWHERE, errors[i]), 0);
	provoke(DROP_NO_ROUTE, icmp_frame(0, HOST(0), NOWHERE, ICMP_ECHO), 1);
	provoke(DROP_NO_ROUTE, frame_with(to(NOWHERE), AT_FRAGMENT, 2, 1), 0);
	provoke(DROP_NO_ROUTE, frame_with(to(NOWHERE), AT_FRAGMENT, 2, MORE_FRAGMENTS), 1);
	assert_int_equal(rig_send(udp_frame(0, IP(10, 0, 255, 255), NOWHERE, 100)), 0);
	assert_int_equal(rig.arps.count, 0);
	assert_int_equal(rig_send(udp_frame(0, ROUTER(1), NOWHERE, 100)), 0);
}

TEST(pitfall_20_a_traceroute_is_answered_during_floods)
{
	struct frame probe = frame_with(udp_frame(2, HOST(2), FAR, 60), AT_TTL, 1, 1);

	start();
	rig_police();
	rig.router->crew.workers[0]->policer.seed = 1;
	for (unsigned round = 0; round < 30; round++) {
		put_copies(icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO), 500);
		put_copies(frame_with(to(FAR), AT_TTL, 1, 1), 500);
		put_copies(to(NOWHERE), 500);
		rig_run();
		assert_true(frame_is_icmp(rig_exchange(probe), ICMP_TIME_EXCEEDED, 0));
	}
	assert_in_range(router_counters(rig.router).to_control, 30, 1000);
}

TEST(pitfall_20_an_ipv6_flooder_gains_nothing_by_varying_its_address)
{
	struct frame noise =
		frame_with(udp6_frame(0, FAR6, "2001:db8:2::2", 60), AT6_HOP_LIMIT, 1, 1);
	struct frame probe = frame_with(to6(FAR6), AT6_HOP_LIMIT, 1, 1);

	start6();
	rig_police();
	rig.router->crew.workers[0]->policer.seed = 1;
	for (unsigned i = 0; i < 1000; i++)
		put_copies(
			frame_with(frame_with(noise, AT6_SOURCE + 8, 4, i), AT6_SOURCE + 12, 4, i),
			1);
	rig_run();
	assert_int_equal(rig.sent.count, 100);
	memcpy(probe.bytes + AT_SOURCE_MAC, noise.bytes + AT_SOURCE_MAC, sizeof(struct mac_addr));
	assert_true(frame_is_icmp6(rig_exchange(probe), ICMP6_TIME_EXCEEDED, 0));
}

TEST(forged_discovery_from_afar_is_not_policed_as_the_neighbors_own)
{
	static const uint8_t solicitation[24] = {ND_NEIGHBOR_SOLICIT};
	struct frame forged = icmp6_frame(0, FAR6, ROUTER6, solicitation, sizeof(solicitation));

	start6();
	rig_police();
	put_copies(forged, 1000);
	rig_run();
	assert_int_equal(rig_dropped(DROP_POLICED_ND), 0);
	put_copies(frame_with(forged, AT6_HOP_LIMIT, 1, 255), 1000);
	rig_run();
	assert_in_range(rig_dropped(DROP_POLICED_ND), 400, 900);
	is_provoked[DROP_POLICED_ND] = true;
}

static void flood(enum drop_reason reason, struct frame frame)
{
	start();
	rig_police();
	put_copies(frame, 1000);
	rig_run();
	expect_only(reason, 400, 900);
	rig_stop(NULL);
}

TEST(each_class_of_flood_is_policed_under_its_own_name)
{
	flood(DROP_POLICED_ARP, who_has_the_router(HOST(0)));
	flood(DROP_POLICED_LOCAL, icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO));
	flood(DROP_POLICED_UNRESOLVED, to(HOST(1) + 1));
	flood(DROP_POLICED_OPTIONS, frame_with_options(to(FAR), 0x01010100));
	flood(DROP_POLICED_FRAGMENTATION, too_big(0));
}

static void flood_linux(enum drop_reason reason, struct frame frame, bool has_session)
{
	start();
	rig_show_to_linux(0);
	if (has_session)
		rig_send_as_linux(frame_answer(frame));
	rig_police();
	for (unsigned i = 0; i < 6; i++) {
		put_copies(frame, BURST);
		rig_run();
	}
	assert_in_range(rig_dropped(reason), 2 * BURST, 6 * BURST - 32);
	assert_int_equal(rig_dropped(reason) + router_counters(rig.router).to_control, 6 * BURST);
	is_provoked[reason] = true;
	rig_stop(NULL);
}

TEST(each_class_of_flood_at_linux_is_policed_under_its_own_name)
{
	struct frame bgp = tcp_frame(to(ROUTER(0)), 40000, 179, TCP_ACK);
	struct frame ssh = tcp_frame(to(ROUTER(0)), 40000, 22, TCP_ACK);

	flood_linux(DROP_POLICED_BGP, bgp, true);
	flood_linux(DROP_POLICED_PEER, bgp, false);
	flood_linux(DROP_POLICED_STRANGER, frame_with(bgp, AT_SOURCE, 4, FAR), false);
	flood_linux(DROP_POLICED_BFD, bfd_frame(to(ROUTER(0)), 3784, 1, 2), true);
	flood_linux(DROP_POLICED_IGP, frame_with(to(ROUTER(0)), AT_PROTOCOL, 1, 89), false);
	flood_linux(DROP_POLICED_CONNECTION, ssh, true);
	flood_linux(DROP_POLICED_SERVICE, ssh, false);
	flood_linux(DROP_POLICED_LINK, frame_with(to(0), AT_ETHERTYPE, 2, 0x88cc), false);
}

TEST(a_source_without_a_way_back)
{
	start();
	rig_settings("eth0")->screening.reverse_path.mode = REVERSE_PATH_LOOSE;
	rig_reconfigure();
	provoke(DROP_REVERSE_PATH, udp_frame(0, NOWHERE, FAR, 100), 0);
}

TEST(what_a_blocklist_refuses)
{
	start();
	assert_non_null(rig.router->blocklists = blocked_make("bad", "203.0.113.0/24\n"));
	strcpy(rig_settings("eth0")->screening.blocklist, "bad");
	rig_reconfigure();
	provoke(DROP_BLOCKED_SOURCE, udp_frame(0, NOWHERE, FAR, 100), 0);
	provoke(DROP_BLOCKED_DESTINATION, to(NOWHERE), 0);
	rig_settings("eth0")->screening.blocklist[0] = '\0';
	rig_reconfigure();
	blocked_free();
}

static void filter_all(enum filter_action action)
{
	struct filter_rule rule = {
		.action = action, .identity = action, .rate = {.per_second = 1e-6}};
	struct filter_settings filter = {"edge", {&rule, 1, 1}, FILTER_ACCEPT};
	struct error error;

	assert_true(
		filters_stage(rig.router, &(struct settings){.filters = {&filter, 1, 1}}, &error));
	strcpy(rig_settings("eth0")->screening.filter_in, filter.name);
	rig_reconfigure();
	filters_unstage(rig.router);
}

TEST(what_a_filter_refuses)
{
	start();
	filter_all(FILTER_DROP);
	provoke(DROP_FILTERED, to(FAR), 0);
	filter_all(FILTER_REJECT);
	provoke_error(DROP_FILTER_REJECTED, to(FAR), ICMP_DEST_UNREACH, ICMP_PKT_FILTERED);
	provoke(DROP_FILTER_REJECTED, to(IP(10, 1, 255, 255)), 0);
	provoke(DROP_FILTER_REJECTED, udp_frame(0, IP(169, 254, 0, 1), FAR, 100), 0);
	provoke_error(DROP_FILTER_REJECTED, to(ROUTER(1)), ICMP_DEST_UNREACH, ICMP_PKT_FILTERED);
	assert_int_equal(frame_get(rig.sent.items, AT_SOURCE, 4), ROUTER(1));
	filter_all(FILTER_LIMIT);
	provoke(DROP_FILTER_RATE, to(FAR), 0);
	filter_all(FILTER_ACCEPT);
	struct frame tcp = frame_with(to(FAR), AT_PROTOCOL, 1, IPPROTO_TCP);
	provoke(DROP_FILTER_EVASION, frame_with(tcp, AT_FRAGMENT, 2, 1), 0);
}

TEST(a_full_hold_queue)
{
	start();
	put_copies(to(HOST(1) + 1), NEIGHBOR_MAX_HELD + 1);
	rig_run();
	expect_only(DROP_HOLD_QUEUE_FULL, 1, 1);
}

TEST(a_control_thread_that_is_behind)
{
	struct frame reply = icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHOREPLY);

	start();
	for (unsigned i = 0; i < policer_queue_size(EXCEPTION_LOCAL) / BURST + 1; i++) {
		put_copies(reply, BURST);
		rig_step();
	}
	expect_only(DROP_CONTROL_QUEUE_FULL, BURST, BURST + 1);
	assert_int_equal(rig_exchange(to(FAR))->link, 1);
}

TEST(a_worker_that_is_behind_with_its_share)
{
	rig_start((struct rig_options){.n_workers = 2});
	rig.settings.interfaces.items[0].tuning.distribute = true;
	rig_add_neighbor(1, HOST(1));
	rig_reconfigure();
	struct worker *dealer = rig.router->crew.workers[0];
	struct worker_plan dealing = *dealer->plan;
	assert_non_null(dealing.rx[1].shares);
	dealing.rx[0] = dealing.rx[1]; /* the flow may fall to its own share, so it leaves that */
	dealing.n_rx = 1;
	for (unsigned i = 0; i < PORT_INBOX_SIZE / BURST + 1; i++) {
		put_copies(to(HOST(1)), BURST);
		dealer->pipeline(dealer, &dealing);
	}
	expect_only(DROP_WORKER_QUEUE_FULL, BURST, BURST + 1);
	rig_run();
	assert_int_equal(rig_exchange(to(HOST(1)))->link, 1);
}

TEST(a_port_that_does_not_drain)
{
	start();
	struct worker *worker = rig.router->crew.workers[0];
	for (unsigned i = 0; i < WIRE_RING_SIZE / 100 + 1; i++) {
		put_copies(to(FAR), 100);
		worker->pipeline(worker, worker->plan);
	}
	expect_only(DROP_TX_QUEUE_FULL, 100 - WIRE_RING_SIZE % 100, 100 - WIRE_RING_SIZE % 100);
	rig_run();
	assert_int_equal(rig_exchange(to(FAR))->link, 1);
}

TEST(a_disabled_interface)
{
	start();
	rig.settings.interfaces.items[0].enabled = false;
	rig_reconfigure();
	provoke(DROP_INTERFACE_DOWN, to(FAR), 0);
}

TEST(a_flood_of_lacp)
{
	enum { COUNT = 100, BURST_OF_ONE_PORT = 8 };

	start();
	rig_police();
	put_copies(frame_with(to(FAR), AT_ETHERTYPE, 2, TYPE_SLOW), COUNT);
	rig_step();
	expect_only(DROP_POLICED_LACP, COUNT - BURST_OF_ONE_PORT, COUNT - BURST_OF_ONE_PORT);
}

TEST(a_member_without_a_partner)
{
	rig_start((struct rig_options){0});
	rig_add_aggregate("bond", 1 << 0, LACP_PASSIVE)->mac = router_mac(0);
	rig_reconfigure();
	provoke(DROP_MEMBER_STANDING_BY, to(FAR), 0);
}

TEST(routes_that_lead_from_vrf_to_vrf_in_a_circle)
{
	start();
	rig_add_vrf("blue");
	rig_reconfigure();
	rig_route("203.0.113.0/24", "%blue");
	rig_route_in("blue", "203.0.113.0/24", "%main");
	provoke(DROP_VRF_LOOP, to(NOWHERE), 0);
}

TEST(labels_that_lead_nowhere)
{
	struct shims nulls = {.count = 17};

	start();
	provoke(DROP_MPLS_OFF, frame_under(to(FAR), SHIMS({0, 64, 0})), 0);
	rig_settings("eth0")->mpls = true;
	rig_reconfigure();
	provoke(DROP_UNKNOWN_LABEL, frame_under(to(FAR), SHIMS({16, 64, 0})), 0);
	provoke(DROP_RESERVED_LABEL, frame_under(to(FAR), SHIMS({15, 64, 0})), 0);
	provoke(DROP_BAD_LABEL_PAYLOAD, frame_under(to(FAR), SHIMS({2, 64, 0})), 0);
	provoke(DROP_TOO_MANY_LABELS, frame_under(to(FAR), nulls), 0);
}

TEST(frames_that_a_bridge_does_not_pass)
{
	static const struct mac_addr lldp = {{0x01, 0x80, 0xc2, 0, 0, 0x0e}};

	rig_start((struct rig_options){0});
	rig_add_bridge("br0");
	rig_join_bridge("eth0", "br0");
	rig_reconfigure();
	provoke(DROP_NO_OTHER_MEMBER, to(FAR), 0);
	provoke(DROP_SAME_MEMBER, frame_to(to(FAR), station_mac(HOST(0))), 0);
	provoke(DROP_BAD_SOURCE_MAC, frame_with(to(FAR), AT_SOURCE_MAC, 1, 1), 0);
	provoke(DROP_LINK_LOCAL_GROUP, frame_to(to(FAR), lldp), 0);
	rig_join_bridge("eth1", "br0");
	rig_settings("eth1")->mtu = rig_settings("br0")->mtu = SMALL_MTU;
	rig_reconfigure();
	provoke(DROP_MEMBER_MTU, udp_frame(0, HOST(0), FAR, SMALL_MTU + 1), 0);
}

TEST(an_empty_pool)
{
	ARRAY(struct rte_mbuf *) hoard = {0};

	start();
	put_copies(too_big(0), 1);
	rig_step();
	for (struct rte_mbuf *packet; (packet = rte_pktmbuf_alloc(rig_pool()));)
		assert_true(array_push(&hoard, packet));
	rig_run();
	expect_only(DROP_NO_BUFFER, 1, 1);
	/* That has freed one buffer: enough for a request, but not for its answer. */
	assert_int_equal(rig_send(icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO)), 0);
	expect_only(DROP_NO_BUFFER, 2, 2);
	rte_pktmbuf_free_bulk(hoard.items, hoard.count);
	free(hoard.items);
	assert_int_equal(rig_send(icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO)), 1);
}

TEST(the_tests_above_have_provoked_every_reason)
{
	unsigned n_missing = 0;

	/* These need a TAP, and tests/system/test_host_traffic.py provokes them. */
	is_provoked[DROP_HOST_REFUSED] = is_provoked[DROP_HOST_FOREIGN_SOURCE] = true;
	for (int reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++) {
		if (!is_provoked[reason])
			print_error("no test provokes %s\n", drop_descriptions[reason].name);
		n_missing += !is_provoked[reason];
	}
	assert_int_equal(n_missing, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(pitfall_18_each_wrong_header_has_its_own_name),
		RIG_TEST(pitfall_19_frames_for_others_and_for_all_are_not_routed),
		RIG_TEST(martians_and_broadcasts_draw_no_answer),
		RIG_TEST(undeliverable_packets_draw_their_icmp_errors),
		RIG_TEST(
			pitfall_20_no_error_answers_an_error_or_a_later_fragment_or_goes_to_a_broadcast),
		RIG_TEST(pitfall_20_a_traceroute_is_answered_during_floods),
		RIG_TEST(ipv4_link_local_addresses_reach_the_router_and_no_further),
		RIG_TEST(the_routers_own_addresses_draw_no_answer_as_a_source),
		RIG_TEST(pitfall_21_a_router_without_any_ipv4_address_still_sends_errors),
		RIG_TEST(pitfall_18_each_wrong_ipv6_header_has_its_own_name),
		RIG_TEST(pitfall_18_each_wrong_discovery_message_has_its_own_name),
		RIG_TEST(no_redirect_is_sent_or_believed),
		RIG_TEST(pitfall_19_ipv6_martians_and_frames_for_others_are_not_routed),
		RIG_TEST(undeliverable_ipv6_packets_draw_their_icmp_errors),
		RIG_TEST(fragments_that_wait_in_vain),
		RIG_TEST(pitfall_20_an_ipv6_flooder_gains_nothing_by_varying_its_address),
		RIG_TEST(forged_discovery_from_afar_is_not_policed_as_the_neighbors_own),
		RIG_TEST(each_class_of_flood_is_policed_under_its_own_name),
		RIG_TEST(each_class_of_flood_at_linux_is_policed_under_its_own_name),
		RIG_TEST(a_source_without_a_way_back),
		RIG_TEST(what_a_blocklist_refuses),
		RIG_TEST(what_a_filter_refuses),
		RIG_TEST(a_full_hold_queue),
		RIG_TEST(a_control_thread_that_is_behind),
		RIG_TEST(a_worker_that_is_behind_with_its_share),
		RIG_TEST(a_port_that_does_not_drain),
		RIG_TEST(a_disabled_interface),
		RIG_TEST(a_flood_of_lacp),
		RIG_TEST(a_member_without_a_partner),
		RIG_TEST(routes_that_lead_from_vrf_to_vrf_in_a_circle),
		RIG_TEST(labels_that_lead_nowhere),
		RIG_TEST(frames_that_a_bridge_does_not_pass),
		RIG_TEST(an_empty_pool),
		RIG_TEST(the_tests_above_have_provoked_every_reason),
	};

	return rig_run_tests(tests);
}
