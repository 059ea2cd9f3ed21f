/* Bridges, with real frames: against a model, as stations come and go, and as the router's link. */
#include <rte_ethdev.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/bridge/state.h"
#include "ctrl/stats/interface_stats.h"
#include "ctrl/virtual.h"
#include "support/label_frame.h"
#include "support/random.h"
#include "support/rig.h"

enum { TYPE_OTHER = 0x88b5, AT_SERIAL = 14, AGEING = 10 };

#define GATEWAY IP(10, 9, 0, 1)
#define INSIDE IP(10, 9, 0, 2)

static const struct mac_addr bridge_mac = {{2, 0xbb, 0, 0, 0, 1}};

/* Where a member's frames come in and go out. */
struct place {
	const char *name;
	unsigned link;
	uint32_t tags[2];
};

static const struct place ports[] = {{"eth0", 0, {0}}, {"eth1", 1, {0}}, {"eth2", 2, {0}}};

static struct interface *named(const char *name)
{
	return interfaces_find(&rig.router->interfaces, name);
}

static struct bridge_state *state_of(const char *bridge)
{
	return named(bridge)->bridge;
}

static void add_bridge(const char *name, const struct place *members, size_t count)
{
	struct interface_settings *bridge = rig_add_bridge(name);

	bridge->mac = bridge_mac;
	bridge->bridging.ageing = AGEING;
	for (size_t i = 0; i < count; i++)
		rig_join_bridge(members[i].name, name);
}

/* br0 joins the first three links, and eth3 is routed. */
static void start_with(struct rig_options options)
{
	rig_start(options);
	rig_add_interface(3);
	rig_add_address(rig_position("eth3"), "10.3.0.1/16");
	rig_add_neighbor(3, HOST(3));
	add_bridge("br0", ports, COUNT_OF(ports));
	rig_add_address(rig_position("br0"), "10.9.0.1/16");
	rig_reconfigure();
	rig_wait(3 * SECOND); /* for the announcements */
	rig_forget();
}

static void start(void)
{
	start_with((struct rig_options){0});
}

static struct mac_addr mac_of(uint32_t number)
{
	return (struct mac_addr){{2, 0xcc, number >> 24, number >> 16, number >> 8, number}};
}

static struct frame sent_by(struct frame frame, struct place place, struct mac_addr source)
{
	frame.link = place.link;
	memcpy(frame.tags, place.tags, sizeof(frame.tags));
	memcpy(frame.bytes + AT_SOURCE_MAC, &source, sizeof(source));
	return frame;
}

static struct frame between(struct place place, struct mac_addr source, struct mac_addr destination)
{
	struct frame frame = {.size = 60};

	frame_put(&frame, AT_ETHERTYPE, 2, TYPE_OTHER);
	return sent_by(frame_to(frame, destination), place, source);
}

static void speak(struct place place, uint32_t number)
{
	rig_send(between(place, mac_of(number), broadcast_mac));
}

/* A bit for each link that has had a frame, other than ARP and ND, since rig_forget. */
static unsigned links_sent_on(void)
{
	unsigned links = 0;

	array_foreach(sent, &rig.sent) {
		assert_false(links >> sent->link & 1);
		links |= 1u << sent->link;
	}
	return links;
}

static unsigned links_reached(struct frame frame)
{
	rig_send(frame);
	return links_sent_on();
}

/* From a station of its own behind eth0. */
static unsigned links_to(uint32_t number)
{
	return links_reached(between(ports[0], mac_of(0xfffff), mac_of(number)));
}

static void expect_drop(struct frame frame, enum drop_reason reason)
{
	uint64_t before = rig_dropped(reason), in_all = rig_dropped_in_all();

	assert_int_equal(rig_send(frame), 0);
	assert_int_equal(rig_dropped(reason), before + 1);
	assert_int_equal(rig_dropped_in_all(), in_all + 1);
}

static const struct place layered[] = {{"eth0", 0, {0}},
				       {"eth1", 1, {0}},
				       {"red", 1, {DOT1Q(10)}},
				       {"blue", 2, {DOT1Q(20)}},
				       {"inner", 2, {DOT1AD(30), DOT1Q(7)}},
				       {"bond", 3, {0}}};

static void start_layered(void)
{
	rig_start((struct rig_options){.n_workers = 2});
	rig_add_interface(3);
	rig_add_aggregate("bond", 1 << 3, LACP_OFF);
	rig_add_vlan("red", "eth1", DOT1Q(10));
	rig_add_vlan("blue", "eth2", DOT1Q(20));
	rig_add_vlan("outer", "eth2", DOT1AD(30));
	rig_add_vlan("inner", "outer", DOT1Q(7));
	add_bridge("br0", layered, COUNT_OF(layered));
	rig_add_address(rig_position("br0"), "10.9.0.1/16");
	rig_add_neighbor(2, HOST(2));
	rig_reconfigure();
	rig_wait(3 * SECOND);
	rig_forget();
}

static bool is_at(const struct frame *frame, struct place place)
{
	return frame->link == place.link && (frame->tags[0] & ~0xf000u) == place.tags[0] &&
	       (frame->tags[1] & ~0xf000u) == place.tags[1];
}

enum { MODEL_STATIONS = 600, MODEL_BURST = 150, NOWHERE = -1 };

struct modelled {
	struct frame frame;
	unsigned members; /* that have yet to get it */
	uint32_t priority;
};

static void expect_modelled(struct modelled *frames, const struct place *places, size_t n_places)
{
	array_foreach(sent, &rig.sent) {
		struct modelled *modelled = &frames[frame_get(sent, AT_SERIAL, 2)];
		size_t member = 0;
		while (member < n_places && !is_at(sent, places[member]))
			member++;
		expect(modelled->members >> member & 1, "member %zu has a frame too many", member);
		modelled->members &= ~(1u << member);
		assert_int_equal(sent->size, modelled->frame.size);
		assert_memory_equal(sent->bytes, modelled->frame.bytes, sent->size);
		for (size_t i = 0; i < 2 && sent->tags[i]; i++)
			assert_int_equal(sent->tags[i] & 0xf000, modelled->priority);
	}
	for (size_t i = 0; i < MODEL_BURST; i++)
		expect(!frames[i].members, "frame %zu missed the members %#x", i,
		       frames[i].members);
}

/* What one round of bursts teaches holds from the next on. A station moves only between rounds. */
static void compare_with_model(const struct place *places, size_t n_places, uint64_t seed)
{
	static struct modelled frames[MODEL_BURST];
	int known[MODEL_STATIONS], homes[MODEL_STATIONS], learned[MODEL_STATIONS];

	for (size_t i = 0; i < MODEL_STATIONS; i++) {
		known[i] = learned[i] = NOWHERE;
		homes[i] = (int)random_below(&seed, n_places);
	}
	for (unsigned round = 0; round < 120; round++) {
		rig_use_pipeline(round % rig.n_pipelines);
		rig_forget();
		for (unsigned n = 0; n < 20; n++)
			homes[random_below(&seed, MODEL_STATIONS)] =
				(int)random_below(&seed, n_places);
		for (size_t i = 0, count = MODEL_BURST; i < count; i++) {
			uint32_t from = random_below(&seed, MODEL_STATIONS - 20);
			uint32_t to = random_below(&seed, MODEL_STATIONS);
			bool is_to_all = random_below(&seed, 16) == 0;
			struct modelled *next = &frames[i];
			next->frame = between(places[homes[from]], mac_of(from),
					      is_to_all ? broadcast_mac : mac_of(to));
			next->frame.size += random_below(&seed, 4) ? 0 : random_below(&seed, 1455);
			next->frame.queue = random_below(&seed, rig.router->crew.count);
			frame_put(&next->frame, AT_SERIAL, 2, i);
			frame_put(&next->frame, next->frame.size - 4, 4, random_next(&seed));
			next->priority = next->frame.tags[0] ? random_below(&seed, 16) << 12 : 0;
			next->frame.tags[next->frame.tags[1] != 0] |= next->priority;
			next->members = is_to_all || known[to] == NOWHERE ? (1u << n_places) - 1
									  : 1u << known[to];
			next->members &= ~(1u << homes[from]);
			learned[from] = homes[from];
			rig_put(&next->frame);
		}
		while (rig_step())
			continue;
		expect_modelled(frames, places, n_places);
		rig_run();
		memcpy(known, learned, sizeof(known));
	}
	assert_int_equal(state_of("br0")->n_stations, MODEL_STATIONS - 20);
	assert_true(state_of("br0")->counts.moved > 500);
}

TEST(ports_agree_with_a_model)
{
	start();
	compare_with_model(ports, COUNT_OF(ports), 1);
}

TEST(vlans_and_aggregates_agree_with_a_model_and_keep_priorities)
{
	start_layered();
	compare_with_model(layered, COUNT_OF(layered), 2);
}

TEST(a_silent_station_ages_and_one_that_speaks_does_not)
{
	start();
	speak(ports[1], 1);
	speak(ports[2], 2);
	for (unsigned second = 1; second <= AGEING + 3; second++) {
		rig_wait(SECOND);
		assert_int_equal(links_reached(between(ports[2], mac_of(2), mac_of(0xfffff))) & 1,
				 1);
		if (second < AGEING) /* being spoken to keeps no station */
			assert_int_equal(links_to(1), 1 << 1);
	}
	assert_int_equal(links_to(1), 1 << 1 | 1 << 2);
	assert_int_equal(links_to(2), 1 << 2);
	assert_int_equal(state_of("br0")->counts.aged, 1);
	assert_int_equal(state_of("br0")->counts.learned, 3);
}

static void put_sources(struct place place, uint32_t first, uint32_t count, struct mac_addr to)
{
	for (uint32_t i = 0; i < count; i++) {
		struct frame frame = between(place, mac_of(first + i), to);
		rig_put(&frame);
		if (i % BURST == BURST - 1 || i == count - 1) {
			rig_step();
			rig_forget();
		}
	}
}

TEST(a_table_grows_and_shrinks_and_loses_no_station)
{
	enum { COUNT = 30000 };

	start();
	speak(ports[1], COUNT);
	for (uint32_t first = 0; first < COUNT; first += 1000) {
		put_sources(ports[1], first, 1000, mac_of(COUNT));
		rig_run();
	}
	assert_int_equal(state_of("br0")->n_stations, COUNT + 1);
	const struct station_table *table = state_of("br0")->bridge.table;
	size_t n_listed = 0;
	for (size_t slot = stations_next(table, 0); slot != NO_SLOT; n_listed++)
		slot = stations_next(
			table, station_hash(table->seed, station_key_of(table->slots[slot])) + 1);
	assert_int_equal(n_listed, COUNT + 2); /* with the router */

	/* Some of those that stay have overflowed from buckets that now empty. */
	for (unsigned second = 0; second < AGEING + 3; second++) {
		rig_wait(SECOND);
		put_sources(ports[1], 0, COUNT / 3, mac_of(0));
	}
	assert_int_equal(state_of("br0")->n_stations, COUNT / 3);
	assert_int_equal(state_of("br0")->counts.learned, COUNT + 1);
	for (uint32_t number = 0; number < COUNT / 3; number++)
		assert_int_equal(links_to(number), 1 << 1);
	rig_wait((AGEING + 2) * SECOND + SECOND / 10);
	assert_int_equal(state_of("br0")->n_stations, 0);
	rig_wait(2 * SECOND);
	assert_true(state_of("br0")->bridge.table->n_buckets <= FEWEST_BUCKETS);
}

TEST(a_flood_of_sources_evicts_none_and_leaves_room_for_other_members)
{
	enum { LIMIT = 960, ACTIVE = 100, SHARE = LIMIT / 8 / 3 };

	start();
	rig_settings("br0")->bridging.max_stations = LIMIT;
	rig_reconfigure();
	put_sources(ports[1], 0, ACTIVE, broadcast_mac);
	links_to(0);
	for (uint32_t second = 0; second < 2 * AGEING; second++) {
		put_sources(ports[0], 1000000 + second * 5000, 5000, mac_of(0));
		put_sources(ports[1], 0, ACTIVE, mac_of(0xfffff));
		rig_wait(SECOND);
		for (uint32_t number = 0; number < ACTIVE; number++)
			assert_int_equal(links_to(number), 1 << 1);
		assert_in_range(state_of("br0")->n_stations, ACTIVE, LIMIT - LIMIT / 8);
	}
	assert_true(state_of("br0")->counts.refused > 10000);

	/* The control thread gets no turn until the flood has had time to fill the ring. */
	put_sources(ports[0], 2000000, 20000, mac_of(0));
	put_sources(ports[2], 500, SHARE + 1, mac_of(0));
	put_sources(ports[0], 7, 1, mac_of(0));
	rig_run();
	for (uint32_t number = 500; number < 500 + SHARE; number++)
		assert_int_equal(links_to(number), 1 << 2);
	assert_int_equal(links_to(500 + SHARE), 1 << 1 | 1 << 2);
	assert_int_equal(links_reached(between(ports[1], mac_of(0), mac_of(7))), 1 << 0);
}

TEST(a_station_is_posted_once_however_many_frames_it_sends)
{
	start();
	rig_settings("br0")->bridging.max_stations = 1;
	rig_reconfigure();
	speak(ports[1], 1);
	for (unsigned i = 0; i < 500; i++)
		put_sources(ports[0], 2, 1, mac_of(1));
	rig_run();
	assert_int_equal(state_of("br0")->counts.refused, 1);
}

TEST(a_member_that_loses_its_link_loses_its_stations)
{
	start();
	speak(ports[1], 1);
	speak(ports[2], 2);
	wire_set_link(1, false);
	rig_wait(100 * MILLISECOND);
	assert_int_equal(links_to(1), 1 << 2);
	assert_int_equal(rig.router->bridges->n_stations[named("eth1")->index], 0);
	assert_int_equal(rig.router->bridges->n_stations[named("eth2")->index], 1);

	wire_set_link(2, false);
	rig_wait(100 * MILLISECOND);
	expect_drop(between(ports[0], mac_of(3), mac_of(2)), DROP_NO_OTHER_MEMBER);
	assert_true(named("br0")->is_up);
	wire_set_link(0, false);
	rig_wait(100 * MILLISECOND);
	assert_false(named("br0")->is_up);

	for (unsigned link = 0; link < 3; link++)
		wire_set_link(link, true);
	rig_wait(100 * MILLISECOND);
	assert_int_equal(links_to(1), 1 << 1 | 1 << 2);
}

TEST(spanning_tree_passes_and_the_other_groups_of_a_link_do_not)
{
	const struct mac_addr pvst = {{0x01, 0x00, 0x0c, 0xcc, 0xcc, 0xcd}};

	start();
	for (uint8_t last = 0; last <= 0x21; last++) {
		struct frame frame = between(ports[0], mac_of(1),
					     (struct mac_addr){{1, 0x80, 0xc2, 0, 0, last}});
		if (last == 0 || last > 0x0f)
			assert_int_equal(links_reached(frame), 1 << 1 | 1 << 2);
		else
			expect_drop(frame, DROP_LINK_LOCAL_GROUP);
	}
	assert_int_equal(links_reached(between(ports[0], mac_of(1), pvst)), 1 << 1 | 1 << 2);
	assert_int_equal(rig_dropped_in_all(), 0x0f);
}

TEST(frames_that_no_bridge_passes_are_dropped_by_name)
{
	start();
	rig_settings("eth2")->mtu = rig_settings("br0")->mtu = 1000;
	rig_reconfigure();
	speak(ports[0], 1);
	speak(ports[0], 2);
	speak(ports[2], 3);
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		rig_use_pipeline(pipeline);
		expect_drop(between(ports[0], broadcast_mac, mac_of(3)), DROP_BAD_SOURCE_MAC);
		expect_drop(between(ports[0], (struct mac_addr){{1}}, mac_of(3)),
			    DROP_BAD_SOURCE_MAC);
		expect_drop(between(ports[0], (struct mac_addr){0}, mac_of(3)),
			    DROP_BAD_SOURCE_MAC);
		expect_drop(between(ports[0], mac_of(1), mac_of(2)), DROP_SAME_MEMBER);
		struct frame frame = between(ports[0], mac_of(1), mac_of(3));
		frame.size = 13;
		expect_drop(frame, DROP_RUNT);
		for (unsigned n_tags = 0; n_tags < 2; n_tags++) {
			frame.tags[0] = n_tags ? DOT1Q(5) : 0;
			frame.size = 1014;
			assert_int_equal(links_reached(frame), 1 << 2);
			frame.size++;
			expect_drop(frame, DROP_MEMBER_MTU);
		}
		assert_int_equal(links_reached(frame_to(frame, broadcast_mac)), 1 << 1);
	}
	assert_int_equal(state_of("br0")->n_stations, 3);
}

TEST(a_vlan_takes_its_own_frames_and_the_rest_keep_their_tags)
{
	const struct place other = {"", 0, {DOT1Q(0xa000 | 11)}}, taken = {"", 0, {DOT1Q(10)}};

	start();
	rig_add_vlan("red", "eth0", DOT1Q(10))->ipv6 = false;
	rig_add_address(rig_position("red"), "10.10.0.1/16");
	rig_reconfigure();
	speak(ports[1], 1);
	for (unsigned n = 0; n < 2; n++) /* from a new station, then from a known one */
		assert_int_equal(rig_exchange(between(other, mac_of(2), mac_of(1)))->tags[0],
				 other.tags[0]);
	expect_drop(between(taken, mac_of(2), mac_of(1)), DROP_WRONG_MAC);
	struct frame routed =
		sent_by(udp_frame(0, IP(10, 10, 0, 2), HOST(3), 100), taken, mac_of(2));
	assert_int_equal(links_reached(routed), 1 << 3);

	rig_settings("red")->enabled = false;
	rig_reconfigure();
	expect_drop(between(taken, mac_of(2), mac_of(1)), DROP_UNKNOWN_VLAN);
	rig_remove_interface(rig_position("red"));
	rig_reconfigure();
	assert_int_equal(rig_exchange(between(taken, mac_of(2), mac_of(1)))->tags[0],
			 taken.tags[0]);
}

static struct frame to_router(struct place place, uint32_t destination)
{
	struct frame frame = frame_to(udp_frame(0, INSIDE, destination, 100), bridge_mac);

	return sent_by(frame, place, station_mac(INSIDE));
}

static void expect_routed_to(struct place place, unsigned from_link)
{
	uint64_t to_control = router_counters(rig.router).to_control;
	const struct frame *sent = rig_exchange(udp_frame(from_link, HOST(from_link), INSIDE, 100));

	assert_true(is_at(sent, place));
	assert_true(frame_is_to(sent, station_mac(INSIDE)));
	assert_memory_equal(sent->bytes + AT_SOURCE_MAC, &bridge_mac, sizeof(bridge_mac));
	assert_int_equal(router_counters(rig.router).to_control, to_control);
}

TEST(the_router_answers_arp_and_the_other_members_hear_it_asked)
{
	start();
	rig_send(arp_frame(1, ARP_REQUEST, INSIDE, station_mac(INSIDE), GATEWAY));
	assert_int_equal(rig.arps.count, 3);
	array_foreach(sent, &rig.arps) {
		assert_int_equal(frame_get(sent, AT_ARP_OPERATION, 2),
				 sent->link == 1 ? ARP_REPLY : ARP_REQUEST);
		if (sent->link == 1)
			assert_memory_equal(sent->bytes + AT_ARP_SENDER_MAC, &bridge_mac, 6);
	}
	expect_routed_to(ports[1], 3);
}

TEST(the_router_floods_its_requests_and_finds_the_host)
{
	start();
	rig_add_station(2, INSIDE);
	assert_int_equal(links_reached(udp_frame(3, HOST(3), INSIDE, 100)), 1 << 2);
	assert_int_equal(rig.arps.count, 3);
}

TEST(requests_for_many_gateways_reach_every_vlan_of_a_port)
{
	enum { N_VLANS = 16, N_GATEWAYS = 100 };

	start();
	for (unsigned id = 1; id <= N_VLANS; id++) {
		char name[INTERFACE_NAME_SIZE];
		snprintf(name, sizeof(name), "v%u", id);
		rig_add_vlan(name, "eth3", DOT1Q(id));
		rig_join_bridge(name, "br0");
	}
	rig_reconfigure();
	rig_wait(3 * SECOND);
	rig_forget();
	for (unsigned n = 0; n < N_GATEWAYS; n++) {
		struct ip_addr gateway = ip_addr_from_v4(INSIDE + n);
		assert_non_null(
			neighbors_resolve(&rig.router->neighbors, named("br0")->index, &gateway));
	}
	rig_wait(SECOND / 2);
	assert_int_equal(rig_dropped(DROP_TX_QUEUE_FULL), 0);
	assert_int_equal(rig.arps.count, N_GATEWAYS * (N_VLANS + COUNT_OF(ports)));
}

TEST(the_workers_route_from_and_to_every_member_and_follow_moves)
{
	start_layered();
	rig_add_neighbor_on("br0", ip_addr_from_v4(INSIDE), station_mac(INSIDE));
	rig_reconfigure();
	rig_route("198.51.100.0/24", "10.9.0.2");
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		rig_use_pipeline(pipeline);
		bridge_flush(rig.router, named("br0"), NULL);
		rig_run();
		assert_int_equal(rig_send(udp_frame(2, HOST(2), INSIDE, 100)), COUNT_OF(layered));
		for (size_t i = 0; i < COUNT_OF(layered); i++) {
			for (unsigned n = 0; n < 2; n++) {
				const struct frame *sent =
					rig_exchange(to_router(layered[i], HOST(2)));
				assert_true(is_at(sent, (struct place){"", 2, {0}}));
				assert_int_equal(sent->size, AT_IP + 100);
				assert_int_equal(sent->bytes[AT_TTL], 63);
			}
			expect_routed_to(layered[i], 2);
			assert_true(
				is_at(rig_exchange(udp_frame(2, HOST(2), IP(198, 51, 100, 1), 100)),
				      layered[i]));
		}
	}
	assert_int_equal(router_counters(rig.router).to_control, 0);
	struct interface_stats stats = interface_stats_read(rig.router, named("br0"));
	assert_int_equal(stats.received, 2 * COUNT_OF(layered) * rig.n_pipelines);
}

TEST(one_burst_is_bridged_routed_and_flooded_in_part)
{
	enum { COUNT = 200 };

	start_layered();
	speak(layered[0], 1);
	for (size_t from = 1; from < COUNT_OF(layered); from++) {
		rig_use_pipeline(from % rig.n_pipelines);
		rig_forget();
		for (unsigned i = 0; i < COUNT; i++) {
			struct frame frame =
				i % 2 ? to_router(layered[from], HOST(2))
				      : between(layered[from], mac_of(2), mac_of(i % 4 ? 1 : 99));
			frame_put(&frame, frame.size - 1, 1, i);
			rig_put(&frame);
		}
		rig_run();
		unsigned n_routed = 0;
		array_foreach(sent, &rig.sent)
			if (frame_is_to(sent, station_mac(HOST(2))))
				assert_int_equal(sent->bytes[sent->size - 1], 2 * n_routed++ + 1);
		assert_int_equal(n_routed, COUNT / 2);
		assert_int_equal(rig.sent.count,
				 COUNT / 2 + COUNT / 4 + COUNT / 4 * (COUNT_OF(layered) - 1));
	}
}

TEST(routed_frames_get_the_bridges_vrf_and_screen)
{
	start_layered();
	rig_settings("br0")->screening.reverse_path.mode = REVERSE_PATH_STRICT;
	rig_reconfigure();
	for (size_t i = 0; i < COUNT_OF(layered); i++) {
		assert_int_equal(rig_send(to_router(layered[i], HOST(2))), 1);
		expect_drop(frame_with(to_router(layered[i], HOST(2)), AT_SOURCE, 4, HOST(2) + 1),
			    DROP_REVERSE_PATH);
	}
	rig_add_vrf("green");
	rig_set_vrf(rig_position("br0"), "green");
	rig_reconfigure();
	rig_route_in("green", "10.2.0.0/16", "blackhole");
	for (size_t i = 0; i < COUNT_OF(layered); i++)
		expect_drop(to_router(layered[i], HOST(2)), DROP_BLACKHOLE);
}

TEST(labels_are_switched_from_and_to_every_member)
{
	start_layered();
	rig_settings("br0")->mpls = rig_settings("eth2")->mpls = true;
	rig_add_neighbor_on("br0", ip_addr_from_v4(INSIDE), station_mac(INSIDE));
	rig_reconfigure();
	rig_route("100", "200>10.2.0.2");
	rig_route("101", "201>10.9.0.2");
	struct frame inward = frame_under(udp_frame(2, HOST(2), INSIDE, 100), SHIMS({101, 9, 0}));
	assert_int_equal(rig_send(inward), COUNT_OF(layered));
	for (size_t i = 0; i < COUNT_OF(layered); i++) {
		struct frame outward =
			frame_under(to_router(layered[i], HOST(2)), SHIMS({100, 9, 0}));
		struct shims shims;
		frame_bared(*rig_exchange(outward), &shims);
		assert_int_equal(shims.items[0].label, 200);
		const struct frame *sent = rig_exchange(inward);
		assert_true(is_at(sent, layered[i]));
		frame_bared(*sent, &shims);
		assert_int_equal(shims.items[0].label, 201);
	}
	assert_int_equal(router_counters(rig.router).to_control, 0);
}

TEST(the_routers_macs_are_routed_and_never_move)
{
	const struct mac_addr virtual = {{0, 0, 0x5e, 0, 1, 7}};
	struct ip_prefix shared = {ip_addr_from_v4(IP(10, 9, 0, 254)), 16};
	struct frame frame = frame_to(to_router(ports[0], HOST(3)), virtual);
	struct error error;

	start();
	rig_send(between(ports[1], virtual, broadcast_mac));
	assert_int_equal(links_reached(frame), 1 << 1);
	assert_true(virtual_address_add(rig.router, named("br0"), &shared, &virtual, &error));
	rig_run();
	rig_send(between(ports[1], virtual, broadcast_mac));
	rig_send(between(ports[1], bridge_mac, broadcast_mac));
	assert_int_equal(links_reached(frame), 1 << 3);
	assert_int_equal(links_reached(to_router(ports[0], HOST(3))), 1 << 3);

	virtual_address_remove(rig.router, named("br0"), &shared.addr);
	rig_settings("br0")->mac = mac_of(77);
	rig_reconfigure();
	assert_int_equal(links_reached(frame), 1 << 1 | 1 << 2);
	assert_int_equal(links_reached(to_router(ports[0], HOST(3))), 1 << 1 | 1 << 2);
	assert_int_equal(links_reached(frame_to(frame, mac_of(77))), 1 << 3);
	assert_int_equal(state_of("br0")->n_stations, 1);
}

TEST(an_aggregate_shares_flows_and_keeps_lacp_to_itself)
{
	const struct place members[] = {{"eth0", 0, {0}}, {"bond", 1, {0}}};
	unsigned counts[3] = {0};

	rig_start((struct rig_options){0});
	rig_add_aggregate("bond", 1 << 1 | 1 << 2, LACP_OFF);
	add_bridge("br0", members, COUNT_OF(members));
	rig_reconfigure();
	for (uint32_t flow = 0; flow < 200; flow++) {
		struct frame frame = flow % 2 ? udp_frame(0, HOST(0), HOST(1) + flow, 100)
					      : between(members[0], mac_of(1), mac_of(1));
		frame = sent_by(frame_to(frame, mac_of(1000 + flow)), members[0], mac_of(1));
		unsigned flooded = rig_exchange(frame)->link;
		assert_int_equal(
			links_reached(between(ports[2], mac_of(1000 + flow), broadcast_mac)), 1);
		assert_int_equal(rig_exchange(frame)->link, flooded);
		counts[flooded]++;
	}
	assert_in_range(counts[1], 50, 150);

	struct frame lacp =
		between(ports[1], mac_of(2), (struct mac_addr){{1, 0x80, 0xc2, 0, 0, 2}});
	frame_put(&lacp, AT_ETHERTYPE, 2, TYPE_SLOW);
	assert_int_equal(rig_send(lacp), 0);
	assert_int_equal(router_counters(rig.router).to_control, 1);
}

static bool is_promiscuous(unsigned link)
{
	return rte_eth_promiscuous_get(rig_interface(link)->port->id);
}

TEST(a_port_is_promiscuous_while_a_bridge_needs_it)
{
	const struct place members[] = {{"red", 0, {DOT1Q(10)}}, {"eth1", 1, {0}}};

	rig_start((struct rig_options){0});
	/* A ring cannot filter by MAC. This one is to pass for a NIC that can. */
	rig_interface(0)->port->stays_promiscuous = false;
	assert_int_equal(rte_eth_promiscuous_disable(rig_interface(0)->port->id), 0);
	rig_add_vlan("red", "eth0", DOT1Q(10));
	add_bridge("br0", members, COUNT_OF(members));
	rig_reconfigure();
	assert_true(is_promiscuous(0) && is_promiscuous(1));

	rig_join_bridge("red", "");
	rig_join_bridge("eth1", "");
	rig_remove_interface(rig_position("br0"));
	rig_reconfigure();
	assert_true(!is_promiscuous(0) && is_promiscuous(1));
}

TEST(members_come_go_and_change_bridges_while_frames_wait)
{
	start();
	speak(ports[1], 1);
	speak(ports[2], 2);

	put_sources(ports[2], 100, 50, mac_of(1)); /* seen, and not yet learned */
	rig.settings.neighbors.count = 0;
	rig_join_bridge("eth3", "br1");
	add_bridge("br1", &ports[2], 1);
	rig_reconfigure();
	assert_int_equal(state_of("br0")->n_stations, 1);
	assert_int_equal(state_of("br1")->n_stations, 0);
	assert_int_equal(links_to(2), 1 << 1);
	assert_int_equal(links_reached(between(ports[2], mac_of(2), mac_of(1))), 1 << 3);
	assert_null(rig_neighbor(3, HOST(3)));

	rig_settings("br0")->enabled = false;
	rig_reconfigure();
	expect_drop(between(ports[0], mac_of(3), mac_of(1)), DROP_INTERFACE_DOWN);

	rig_join_bridge("eth2", "");
	rig_join_bridge("eth3", "");
	rig_remove_interface(rig_position("br1"));
	rig_add_address(rig_position("eth2"), "10.2.0.1/16");
	rig_add_address(rig_position("eth3"), "10.3.0.1/16");
	rig_add_neighbor(3, HOST(3));
	rig_reconfigure();
	assert_int_equal(links_reached(udp_frame(2, HOST(2), HOST(3), 100)), 1 << 3);
}

TEST(no_adjacency_outlasts_the_port_of_its_station)
{
	start();
	rig_add_neighbor_on("br0", ip_addr_from_v4(INSIDE), station_mac(INSIDE));
	rig_reconfigure();
	rig_send(to_router(ports[2], HOST(3)));
	expect_routed_to(ports[2], 3);
	rig_remove_interface(rig_position("eth2"));
	rig_commit();
	struct frame frame = udp_frame(3, HOST(3), INSIDE, 100);
	rig_forget();
	rig_put(&frame);
	rig_step();
	assert_int_equal(links_sent_on(), 1 << 0 | 1 << 1);
}

TEST(without_buffers_for_copies_the_books_still_balance)
{
	ARRAY(struct rte_mbuf *) hoard = {0};

	start();
	struct frame frame = between(ports[0], mac_of(1), broadcast_mac);
	rig_put(&frame);
	for (struct rte_mbuf *packet; (packet = rte_pktmbuf_alloc(rig_pool()));)
		assert_true(array_push(&hoard, packet));
	rig_run();
	assert_int_equal(rig.sent.count, 1);
	assert_int_equal(rig_dropped(DROP_NO_BUFFER), 1);
	rte_pktmbuf_free_bulk(hoard.items, hoard.count);
	free(hoard.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(ports_agree_with_a_model),
		RIG_TEST(vlans_and_aggregates_agree_with_a_model_and_keep_priorities),
		RIG_TEST(a_silent_station_ages_and_one_that_speaks_does_not),
		RIG_TEST(a_table_grows_and_shrinks_and_loses_no_station),
		RIG_TEST(a_flood_of_sources_evicts_none_and_leaves_room_for_other_members),
		RIG_TEST(a_station_is_posted_once_however_many_frames_it_sends),
		RIG_TEST(a_member_that_loses_its_link_loses_its_stations),
		RIG_TEST(spanning_tree_passes_and_the_other_groups_of_a_link_do_not),
		RIG_TEST(frames_that_no_bridge_passes_are_dropped_by_name),
		RIG_TEST(a_vlan_takes_its_own_frames_and_the_rest_keep_their_tags),
		RIG_TEST(the_router_answers_arp_and_the_other_members_hear_it_asked),
		RIG_TEST(the_router_floods_its_requests_and_finds_the_host),
		RIG_TEST(requests_for_many_gateways_reach_every_vlan_of_a_port),
		RIG_TEST(the_workers_route_from_and_to_every_member_and_follow_moves),
		RIG_TEST(one_burst_is_bridged_routed_and_flooded_in_part),
		RIG_TEST(routed_frames_get_the_bridges_vrf_and_screen),
		RIG_TEST(labels_are_switched_from_and_to_every_member),
		RIG_TEST(the_routers_macs_are_routed_and_never_move),
		RIG_TEST(an_aggregate_shares_flows_and_keeps_lacp_to_itself),
		RIG_TEST(a_port_is_promiscuous_while_a_bridge_needs_it),
		RIG_TEST(members_come_go_and_change_bridges_while_frames_wait),
		RIG_TEST(no_adjacency_outlasts_the_port_of_its_station),
		RIG_TEST(without_buffers_for_copies_the_books_still_balance),
	};

	return rig_run_tests(tests);
}
