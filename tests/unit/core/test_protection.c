/* Which class a packet for the router gets, and that sessions last through floods both ways. */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ctrl/slow/output.h"
#include "ctrl/slow/queues.h"
#include "forward/protocols.h"
#include "support/control_frame.h"
#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)
#define HOST6 "2001:db8::2"
#define ROUTER6 "2001:db8::1"

enum { OSPF = 89, VRRP = 112, LLDP = 0x88cc, BGP = 179, BFD = 3784, EPHEMERAL = 40000 };

static const struct mac_addr group_mac = {{0x01, 0x00, 0x5e, 0, 0, 5}};

static void start(void)
{
	rig_start((struct rig_options){0});
	rig_add_neighbor(0, HOST(0));
	rig_add_neighbor(1, HOST(1));
	rig_add_neighbor6(0, HOST6);
	rig_add_ipv6();
	rig_route("198.51.100.0/24", "10.1.0.2");
	rig_show_to_linux(0);
	rig.router->crew.workers[0]->policer.seed = 1;
}

static struct worker *worker(void)
{
	return rig.router->crew.workers[0];
}

static void work(void)
{
	worker()->pipeline(worker(), worker()->plan);
}

/* The frames that the control thread has been given, in order; it does nothing with them. */
static struct {
	uint8_t protocols[16384];
	unsigned count;
} served;

static void note(struct router *router, struct rte_mbuf *packet, enum exception kind __rte_unused)
{
	struct transport transport = transport_of(packet);

	served.protocols[served.count++] = control_protocol_of(packet, &transport);
	output_consume(router, packet);
}

static void drain(void)
{
	served.count = 0;
	while (queues_serve(rig.router, note))
		continue;
}

/* EXCEPTION_NONE if the worker keeps it. */
static enum exception class_of(struct frame frame)
{
	enum exception found = EXCEPTION_NONE;

	rig_put(&frame);
	rig_step();
	for (int kind = EXCEPTION_NONE + 1; kind < EXCEPTIONS; kind++)
		if (rte_ring_count(worker()->exceptions[kind]))
			found = kind;
	drain();
	return found;
}

#define expect_class(frame, kind) assert_int_equal(class_of(frame), EXCEPTION_##kind)

static struct frame to_router(enum ip_family family, size_t payload_size)
{
	return family == IP_V4 ? udp_frame(0, HOST(0), ROUTER(0), 20 + payload_size)
			       : udp6_frame(0, HOST6, ROUTER6, 40 + payload_size);
}

static struct frame to_group(uint32_t group, uint8_t protocol)
{
	struct frame frame = frame_with(udp_frame(0, HOST(0), group, 64), AT_TTL, 1, 1);

	return frame_to(frame_with_protocol(frame, protocol), group_mac);
}

static struct frame without_ip(uint16_t type, uint32_t start)
{
	struct frame frame = frame_to(to_router(IP_V4, 40), group_mac);

	frame_put(&frame, AT_ETHERTYPE, 2, type);
	frame_put(&frame, AT_IP, 4, start);
	return frame;
}

static struct frame shifted(struct frame segment, size_t field, uint32_t distance)
{
	size_t at = frame_payload_at(&segment) + field;

	return frame_with(segment, at, 4, frame_get(&segment, at, 4) + distance);
}

TEST(each_protocol_is_recognised_and_only_where_linux_listens)
{
	struct frame ospf6 = frame_with_protocol(udp6_frame(0, "fe80::2", "ff02::5", 80), OSPF);
	struct frame discover = frame_with(to_group(UINT32_MAX, IPPROTO_UDP), AT_SOURCE, 4, 0);
	const struct {
		struct frame frame;
		enum control_protocol protocol;
		enum exception with_host, without;
	} cases[] = {
#define CASE(frame, protocol, with, without)                                                       \
	{frame, CONTROL_##protocol, EXCEPTION_##with, EXCEPTION_##without}
		CASE(tcp_frame(to_router(IP_V4, 20), EPHEMERAL, BGP, TCP_SYN), BGP, PEER, LOCAL),
		CASE(tcp_frame(to_router(IP_V6, 20), BGP, EPHEMERAL, TCP_ACK), BGP, PEER, LOCAL),
		CASE(to_group(IP(224, 0, 0, 5), OSPF), OSPF, IGP, NONE),
		CASE(frame_with(to_group(IP(224, 0, 0, 6), OSPF), AT_FRAGMENT, 2, 9), OSPF, IGP,
		     NONE),
		CASE(frame_with_protocol(to_router(IP_V4, 40), OSPF), OSPF, IGP, LOCAL),
		CASE(ospf6, OSPF, IGP, LOCAL),
		CASE(frame_with_extension(ospf6, IPPROTO_AH, (uint8_t[24]){0, 4}, 24), OSPF, IGP,
		     LOCAL),
		CASE(frame_with_extension(ospf6, IPPROTO_FRAGMENT, (uint8_t[8]){0, 0, 1}, 8), OSPF,
		     IGP, LOCAL),
		CASE(without_ip(46, 0xfefe0383), ISIS, IGP, NONE),
		CASE(without_ip(0x8870, 0xfefe0383), ISIS, IGP, NONE),
		CASE(bfd_frame(to_router(IP_V4, 32), BFD, 1, 0), BFD, PEER, LOCAL),
		CASE(bfd_frame(to_router(IP_V6, 32), 4784, 1, 0), BFD, PEER, LOCAL),
		CASE(bfd_frame(to_router(IP_V4, 32), 3785, 1, 0), BFD_ECHO, PEER, LOCAL),
		CASE(to_group(IP(224, 0, 0, 18), VRRP), VRRP, IGP, NONE),
		CASE(without_ip(LLDP, 0), LLDP, LINK, NONE),
		CASE(frame_to(frame_with_ports(discover, 68, 67), broadcast_mac), DHCP, LINK, NONE),
		CASE(frame_with_ports(udp6_frame(0, "fe80::2", "ff02::1:2", 80), 546, 547), DHCP,
		     LINK, LOCAL),
		CASE(frame_with_options(to_group(IP(239, 1, 1, 1), IPPROTO_IGMP), 0x94040000), IGMP,
		     LINK, NONE),
		CASE(frame_with_ports(to_router(IP_V4, 20), BFD, 53), NONE, SERVICE, LOCAL),
		CASE(tcp_frame(to_router(IP_V4, 19), EPHEMERAL, BGP, TCP_SYN), NONE, SERVICE,
		     LOCAL),
		CASE(frame_with_extension(ospf6, IPPROTO_DSTOPTS, (uint8_t[8]){0, 9}, 8), NONE,
		     LINK, LOCAL),
		CASE(without_ip(46, 0x42420300), NONE, NONE, NONE),
		CASE(to_group(IP(224, 0, 1, 5), OSPF), NONE, NONE, NONE),
		CASE(frame_with(to_group(IP(224, 0, 0, 5), OSPF), AT_TOTAL_LENGTH, 2, 999), NONE,
		     NONE, NONE),
		CASE(frame_with(to_group(IP(224, 0, 0, 5), OSPF), AT_SOURCE, 1, 127), NONE, NONE,
		     NONE),
#undef CASE
	};

	start();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		rig_show_to_linux(0);
		expect(class_of(cases[i].frame) == cases[i].with_host, "case %zu", i);
		expect(!served.count || served.protocols[0] == cases[i].protocol, "case %zu", i);
		rig.router->plane.inlets[rig_interface(0)->index].has_host = false;
		expect(class_of(cases[i].frame) == cases[i].without, "case %zu, without host", i);
	}
}

TEST(a_vlan_is_shown_by_itself_and_a_member_that_stands_by_passes_lldp)
{
	struct frame hello = to_group(IP(224, 0, 0, 5), OSPF), tagged = hello;

	rig_start((struct rig_options){0});
	rig_add_vlan("eth0.10", "eth0", tagged.tags[0] = DOT1Q(10));
	rig_add_aggregate("bond", 1 << 1, LACP_PASSIVE);
	rig_reconfigure();
	struct inlet_entry *inlets = rig.router->plane.inlets;
	inlets[interfaces_find(&rig.router->interfaces, "eth0.10")->index].has_host = true;
	expect_class(tagged, IGP);
	expect_class(hello, NONE);
	struct frame lldp = without_ip(LLDP, 0);
	lldp.link = hello.link = 1;
	expect_class(lldp, NONE);
	inlets[interfaces_find(&rig.router->interfaces, "bond")->index].has_host = true;
	expect_class(lldp, LINK);
	expect_class(hello, NONE);
}

TEST(a_session_is_known_by_what_a_forger_cannot_know)
{
	start();
	for (enum ip_family family = IP_V4; family <= IP_V6; family++) {
		struct frame update = tcp_frame(to_router(family, 100), EPHEMERAL, BGP, TCP_ACK);
		struct frame bfd = bfd_frame(to_router(family, 32), BFD, 7, 0xabcdef);
		rig_send_as_linux(frame_answer(update));
		rig_send_as_linux(frame_answer(bfd));
		expect_class(update, BGP);
		expect_class(
			shifted(shifted(update, AT_SEQUENCE, 1 << 23), AT_ACKNOWLEDGED, 1 << 23),
			BGP);
		expect_class(shifted(update, AT_SEQUENCE, 1 << 25), PEER);
		expect_class(shifted(update, AT_ACKNOWLEDGED, -(1 << 25)), PEER);
		expect_class(frame_with_ports(update, EPHEMERAL + 1, BGP), PEER);
		expect_class(tcp_frame(update, EPHEMERAL, BGP, TCP_SYN), PEER);
		expect_class(bfd, BFD);
		expect_class(bfd_frame(bfd, BFD, 7, 0xabcdee), PEER);

		struct frame ack = tcp_frame(to_router(family, 20), EPHEMERAL, BGP, TCP_ACK);
		rig_send_as_linux(frame_answer(shifted(ack, AT_SEQUENCE, 1 << 25)));
		expect_class(shifted(update, AT_SEQUENCE, 1 << 25), BGP);
		rig_send_as_linux(frame_answer(tcp_frame(ack, EPHEMERAL, BGP, TCP_ACK | TCP_FIN)));
		rig_wait(61 * SECOND);
		expect_class(update, PEER);
		expect_class(bfd, PEER);
	}
}

TEST(what_a_forger_can_draw_from_linux_makes_no_session_and_no_peer)
{
	static const uint8_t drawn[] = {TCP_SYN | TCP_ACK, TCP_RST, TCP_RST | TCP_ACK, TCP_ACK};
	struct frame forged = udp_frame(0, FAR, ROUTER(0), 40);

	start();
	for (size_t i = 0; i < COUNT_OF(drawn); i++) {
		rig_send_as_linux(frame_answer(tcp_frame(forged, EPHEMERAL, BGP, drawn[i])));
		expect_class(tcp_frame(forged, EPHEMERAL, BGP, TCP_ACK), STRANGER);
	}
	expect_class(frame_with(tcp_frame(forged, EPHEMERAL, BGP, TCP_SYN), AT_SOURCE, 4, HOST(0)),
		     STRANGER);

	struct frame reply = tcp_frame(forged, BGP, EPHEMERAL, TCP_SYN | TCP_ACK);
	rig_send_as_linux(frame_answer(tcp_frame(forged, BGP, EPHEMERAL, TCP_SYN)));
	expect_class(shifted(shifted(reply, AT_ACKNOWLEDGED, 1), AT_SEQUENCE, 1 << 30), BGP);
	expect_class(shifted(reply, AT_ACKNOWLEDGED, 2), PEER);
}

TEST(a_session_of_one_vrf_is_none_of_another)
{
	struct frame update = tcp_frame(to_router(IP_V4, 100), EPHEMERAL, BGP, TCP_ACK);

	start();
	rig_send_as_linux(frame_answer(update));
	rig_add_vrf("blue");
	rig_set_vrf(0, "blue");
	rig_reconfigure();
	rig_show_to_linux(0);
	expect_class(update, PEER);
}

/* From ever new senders, and from the peer's address. The number is scattered over all 32 bits. */
static void put_flood(uint32_t number)
{
	uint32_t random = number * 0x9e3779b1, stranger = IP(20, 0, 0, 0) + number;
	struct frame local = udp_frame(0, stranger, ROUTER(0), 40);
	struct frame junk = tcp_frame(to_router(IP_V4, 20), EPHEMERAL, BGP, TCP_ACK);
	const struct frame frames[] = {
		frame_with(udp_frame(0, stranger, FAR, 60), AT_TTL, 1, 1),
		icmp_frame(0, stranger, ROUTER(0), ICMP_ECHO),
		arp_frame(0, ARP_REQUEST, stranger, station_mac(stranger), ROUTER(0)),
		udp_frame(0, stranger, IP(10, 2, 1, 0) + number % 4096, 60),
		tcp_frame(local, EPHEMERAL, BGP, TCP_SYN),
		tcp_frame(local, EPHEMERAL, 22, TCP_SYN),
		frame_with_protocol(local, OSPF),
		shifted(shifted(junk, AT_SEQUENCE, random), AT_ACKNOWLEDGED, random * random),
		bfd_frame(to_router(IP_V4, 32), BFD, 7, random),
		frame_with_protocol(to_router(IP_V4, 40), OSPF),
	};

	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		rig_put(&frames[i]);
		work();
	}
}

TEST(floods_of_every_kind_leave_room_for_sessions_old_and_new)
{
	struct frame update = tcp_frame(to_router(IP_V4, 100), EPHEMERAL, BGP, TCP_ACK);
	struct frame shell = tcp_frame(to_router(IP_V4, 100), EPHEMERAL, 22, TCP_ACK);
	struct frame bfd = bfd_frame(to_router(IP_V4, 32), BFD, 7, 0xabcdef);
	uint32_t gateway = HOST(0) + 1;

	start();
	rig_add_station(0, gateway);
	rig_route("203.0.113.0/24", "10.0.0.3");
	rig_run();
	rig_send_as_linux(frame_answer(update));
	rig_send_as_linux(frame_answer(shell));
	rig_send_as_linux(frame_answer(bfd));
	rig_police();
	worker()->policer.seed = 1;
	for (uint32_t number = 1; number <= 2000; number++) {
		put_flood(number);
		if (number % 100 == 0)
			drain();
	}
	expect_class(tcp_frame(udp_frame(0, FAR, ROUTER(0), 40), EPHEMERAL, BGP, TCP_SYN), NONE);
	expect_class(arp_frame(0, ARP_REPLY, HOST(0) + 9, station_mac(HOST(0) + 9), ROUTER(0)),
		     NONE);

	for (unsigned i = 0; i < 1000; i++)
		expect_class(update, BGP);
	expect_class(bfd, BFD);
	expect_class(shell, CONNECTION);
	expect_class(to_group(IP(224, 0, 0, 5), OSPF), IGP);
	expect_class(without_ip(TYPE_SLOW, 0), LACP);
	expect_class(arp_frame(0, ARP_REQUEST, HOST(0), station_mac(HOST(0)), ROUTER(0)),
		     PEER_DISCOVERY);
	expect_class(arp_frame(0, ARP_REPLY, gateway, station_mac(gateway), ROUTER(0)),
		     PEER_DISCOVERY);
	expect_class(tcp_frame(udp_frame(0, gateway, ROUTER(0), 40), EPHEMERAL, BGP, TCP_SYN),
		     PEER);
}

TEST(full_queues_neither_hold_up_nor_crowd_out_a_hello)
{
	struct frame bfd = bfd_frame(to_router(IP_V4, 32), BFD, 7, 0xabcdef);

	start();
	rig_send_as_linux(frame_answer(bfd));
	for (uint32_t number = 1; number <= 1100; number++)
		put_flood(number);
	assert_true(rig_dropped(DROP_CONTROL_QUEUE_FULL) > 0);
	rig_put(&bfd);
	work();
	drain();
	assert_int_equal(served.protocols[0], CONTROL_BFD);
	assert_in_range(served.count, 3000, policer_largest_backlog());
}

static void fill_port(unsigned count)
{
	struct frame transit = udp_frame(1, HOST(1), HOST(0), 100);

	for (unsigned i = 0; i < count; i++) {
		rig_put(&transit);
		work();
	}
}

TEST(control_traffic_gets_the_first_room_in_a_full_port_however_many_answers_wait)
{
	struct frame update = tcp_frame(to_router(IP_V4, 100), EPHEMERAL, BGP, TCP_ACK);
	struct frame refusal = tcp_frame(udp_frame(0, FAR, ROUTER(0), 40), EPHEMERAL, BGP, TCP_RST);
	struct frame hellos[] = {frame_answer(bfd_frame(to_router(IP_V4, 32), BFD, 7, 8)),
				 to_group(IP(224, 0, 0, 5), OSPF), without_ip(46, 0xfefe0383)};
	struct frame taken;

	start();
	fill_port(WIRE_RING_SIZE + 1);
	for (unsigned i = 0; i < PORT_URGENT_SIZE; i++)
		rig_send_as_linux(frame_answer(refusal));
	fill_port(1);
	for (unsigned i = 0; i < PORT_URGENT_SIZE; i++)
		rig_send_as_linux(frame_answer(update));
	for (size_t i = 0; i < COUNT_OF(hellos); i++)
		rig_send_as_linux(hellos[i]);
	unsigned n_waiting = rte_ring_count(rig_interface(0)->port->urgent);
	assert_int_equal(n_waiting, PORT_URGENT_SIZE * 3 / 4 + COUNT_OF(hellos));
	for (unsigned i = 0; i < n_waiting; i++, rig.n_taken++) {
		fill_port(1);
		assert_true(wire_take(&taken));
	}
	fill_port(1);
	rig_forget();
	rig_run();
	assert_int_equal(rig.sent.count, WIRE_RING_SIZE);
	const struct frame *last = &rig.sent.items[WIRE_RING_SIZE - COUNT_OF(hellos)];
	for (size_t i = 0; i < COUNT_OF(hellos); i++)
		assert_memory_equal(last[i].bytes, hellos[i].bytes, hellos[i].size);
	for (const struct frame *frame = last + COUNT_OF(hellos) - n_waiting; frame < last; frame++)
		assert_int_equal(frame->bytes[AT_PROTOCOL], IPPROTO_TCP);
	fill_port(1);
	rig_forget();
	rig_run();
	assert_int_equal(rig.sent.count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(each_protocol_is_recognised_and_only_where_linux_listens),
		RIG_TEST(a_vlan_is_shown_by_itself_and_a_member_that_stands_by_passes_lldp),
		RIG_TEST(a_session_is_known_by_what_a_forger_cannot_know),
		RIG_TEST(what_a_forger_can_draw_from_linux_makes_no_session_and_no_peer),
		RIG_TEST(a_session_of_one_vrf_is_none_of_another),
		RIG_TEST(floods_of_every_kind_leave_room_for_sessions_old_and_new),
		RIG_TEST(full_queues_neither_hold_up_nor_crowd_out_a_hello),
		RIG_TEST(
			control_traffic_gets_the_first_room_in_a_full_port_however_many_answers_wait),
	};

	return rig_run_tests(tests);
}
