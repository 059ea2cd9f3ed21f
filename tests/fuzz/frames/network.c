#include <sys/socket.h>
#include <unistd.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/filters.h"
#include "ctrl/host/outbound.h"
#include "ctrl/host/state.h"
#include "ctrl/link_state.h"
#include "frames.h"
#include "screens.h"

enum { AT_SUBTYPE = 14, AT_ACTOR = 18, AT_PARTNER = 38, END_SIZE = 15 };
enum { MOST_RECOVERY_TICKS = 100 };

const struct place places[] = {
	[PLAIN] = {"eth0", {0, 0, {0}}},
	[TRUNK] = {"eth1", {1, 1, {0}}},
	[NARROW] = {"narrow", {10, 1, {DOT1Q(10)}}},
	[BLUE] = {"in-blue", {20, 1, {DOT1Q(20)}}},
	[STACKED] = {"stacked", {40, 1, {DOT1AD(30), DOT1Q(40)}}},
	[SCREENED] = {"screened", {60, 1, {DOT1Q(60)}}},
	[BRIDGED] = {"bridge", {70, 1, {DOT1Q(70)}}},
	[MEMBER] = {"bond", {2, 2, {0}}},
	[ON_AGGREGATE] = {"on-bond", {50, 2, {DOT1Q(50)}}},
	[OTHER_BRIDGED] = {"bridge", {70, 2, {DOT1Q(71)}}},
	{"bridge", {70, 3, {DOT1Q(71)}}},
	{"bridge", {70, 1, {DOT1AD(30), DOT1Q(72)}}},
	{"bond", {2, 3, {0}}},
	{"on-bond", {50, 3, {DOT1Q(50)}}},
	{"outer", {30, 1, {DOT1AD(30)}}},
	{NULL, {1, 1, {DOT1Q(0)}}},
	{NULL, {1, 1, {DOT1Q(10), DOT1Q(10)}}},
	{NULL, {0, 0, {DOT1Q(10)}}},
};

const size_t n_places = COUNT_OF(places);

static const char *const routes[][2] = {
	{"20.0.0.0/22", "11.0.1.2"},
	{"21.0.0.0/22", "11.0.1.3 11.0.2.2*3 11.0.40.2"},
	{"22.0.0.0/22", "11.0.1.4"},
	{"23.0.0.0/22", "blackhole"},
	{"24.0.0.0/22", "prohibit"},
	{"25.0.0.0/22", "2001:db9:a::2"},
	{"26.0.0.0/22", "20.0.0.1"},
	{"11.0.20.0/24", "%blue"},
	{"2001:db9:100::/48", "2001:db9:a::2"},
	{"2001:db9:101::/48", "fe80::1%eth1 2001:db9:2::2"},
	{"2001:db9:102::/48", "unreachable"},
	{"27.0.0.0/22", "100/200>11.0.10.2"},
	{"28.0.0.0/22", "101>27.0.0.1 102>11.0.2.3 103>11.0.70.2"},
	{"2001:db9:103::/48", "104>2001:db9:a::3"},
	{"16", "300>11.0.10.2"},
	{"17", "301/302/303>11.0.2.2 304>11.0.40.2 305>11.0.1.4"},
	{"18", "11.0.10.2"},
	{"19", "%eth1"},
	{"20", "%lo"},
	{"21", "%blue"},
	{"22", "306/307/308/309/310>28.0.0.1"},
};

/* eth0's TAP is a pair of sockets, and no thread mirrors it. */
static struct tap tap;
static int linux_end;

__typeof__(host_poll) __wrap_host_poll;
__typeof__(host_follow) __wrap_host_follow;

bool __wrap_host_poll(struct router *router)
{
	return tap.fd && outbound_serve(router, &tap, 1);
}

void __wrap_host_follow(struct router *router __rte_unused,
			const struct interface *interface __rte_unused)
{
}

static void show_to_linux(struct interface *interface)
{
	static struct host_service ssh = {IPPROTO_TCP, 22, 22};
	struct host_side *host = rig.router->host;
	struct error error;
	int ends[2];

	require(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0, "%m");
	require(flows_init(&host->flows, &error), "%s", error.text);
	linux_end = ends[1];
	tap = (struct tap){.interface = interface->index,
			   .allowed = {&ssh, 1, 1},
			   .mac = *interface_mac(interface),
			   .fd = ends[0]};
	host->taps[interface->index] = &tap;
	host->mirror = (struct mirror *)&tap;
	interface->has_host = rig.router->plane.inlets[interface->index].has_host = true;
	array_foreach(own, &interface->addresses)
		own->is_in_linux = true;
}

void network_send_as_linux(const struct frame *frame)
{
	send(linux_end, frame->bytes, frame->size, 0); /* it is lost if the queue is full */
}

/* The partner agrees with whatever the router has said. */
static void answer_lacp(struct frame frame)
{
	uint8_t *actor = frame.bytes + AT_ACTOR, *partner = frame.bytes + AT_PARTNER;
	const uint8_t own[END_SIZE] = {0, 1, 2, 0xcc, 0, 0, 0, 1, 0, 1, 0, 1, 0, frame.link, 0x3d};

	if (frame.bytes[AT_SUBTYPE] != 1)
		return;
	memcpy(partner, actor, END_SIZE);
	memcpy(actor, own, END_SIZE);
	memcpy(frame.bytes + AT_SOURCE_MAC, own + 2, sizeof(struct mac_addr));
	rig_put(&frame);
}

void network_run(void)
{
	uint8_t byte;

	for (uint64_t n_put = ~rig.n_put; n_put != rig.n_put;) {
		rig_forget();
		rig_run();
		n_put = rig.n_put;
		array_foreach(frame, &rig.arps)
			judge(frame);
		array_foreach(frame, &rig.nds)
			judge(frame);
		array_foreach(frame, &rig.sent) {
			judge(frame);
			if (frame_get(frame, AT_ETHERTYPE, 2) == TYPE_SLOW && !frame->tags[0])
				answer_lacp(*frame);
		}
	}
	while (tap.fd && recv(linux_end, &byte, 1, 0) >= 0)
		continue;
}

void network_wait(unsigned n_ticks)
{
	while (n_ticks--) {
		rig.now += WHEEL_TICK;
		network_run();
	}
}

void network_flap(unsigned link)
{
	for (int is_up = false; is_up <= true; is_up++) {
		wire_set_link(link, is_up);
		link_read(rig.router, rig_interface(link));
		network_run();
	}
}

static bool has_address_in_state(const struct interface *interface, enum address_state state)
{
	array_foreach(own, &interface->addresses)
		if (own->state == state)
			return true;
	return false;
}

static bool is_ready(const struct place *place)
{
	const struct interface *interface =
		interfaces_find(&rig.router->interfaces, place->interface);
	const struct interface *port = rig_interface(place->network.link);

	if (interface->is_up && has_address_in_state(interface, ADDRESS_DUPLICATE)) {
		network_flap(place->network.link);
		if (port->member_of)
			network_flap(place->network.link ^ 1);
	}
	return interface->is_up && (!port->member_of || port->is_collecting) &&
	       !has_address_in_state(interface, ADDRESS_TENTATIVE) &&
	       !has_address_in_state(interface, ADDRESS_DUPLICATE);
}

void network_recover(void)
{
	struct neighbors *neighbors = &rig.router->neighbors;
	unsigned n_ticks = 0;

	reassembly_destroy(rig.router);
	bridge_flush(rig.router, interfaces_find(&rig.router->interfaces, "bridge"), NULL);
	keyset_foreach(id, &neighbors->entries) {
		struct neighbor *neighbor = neighbors_at(neighbors, id);
		if (neighbor->state != NEIGHBOR_STATIC && (!neighbor->n_pins || neighbors->n_held))
			neighbor_forget(neighbors, neighbor);
	}
	network_run();
	for (const struct place *place = places; place < places + n_places; place++)
		for (; place->interface && !is_ready(place); network_wait(1))
			require(++n_ticks < MOST_RECOVERY_TICKS, "%s does not recover",
				place->interface);
}

static void add_bridge(void)
{
	struct interface_settings *bridge = rig_add_loopback("bridge");

	bridge->kind = INTERFACE_BRIDGE;
	bridge->mac = router_mac(WIRES);
	bridge->bridging = (struct bridging){.ageing = 10, .max_stations = 20};
	rig_add_vlan("first", "eth1", DOT1Q(70));
	rig_add_vlan("second", "bond", DOT1Q(71));
	rig_add_vlan("third", "outer", DOT1Q(72));
	for (struct interface_settings *member = rig_settings("first");
	     member <= rig_settings("third"); member++) {
		strcpy(member->bridged_by, "bridge");
		member->ipv6 = false;
	}
}

static void add_interfaces(void)
{
	array_foreach(interface, &rig.settings.interfaces)
		interface->addresses.count = 0; /* a /16 makes a flap slow */
	rig_add_interface(3);
	rig_add_aggregate("bond", 1 << 2 | 1 << 3, LACP_ACTIVE)->mac = router_mac(2);
	rig_add_vlan("on-bond", "bond", DOT1Q(50));
	rig_add_vlan("narrow", "eth1", DOT1Q(10))->mtu = MIN_IPV6_MTU;
	rig_add_vlan("in-blue", "eth1", DOT1Q(20));
	rig_add_vlan("outer", "eth1", DOT1AD(30));
	rig_add_vlan("stacked", "outer", DOT1Q(40))->mtu = 1400;
	rig_add_vlan("screened", "eth1", DOT1Q(60));
	add_bridge();
	rig_add_vrf("blue");
	rig_set_vrf(rig_position("in-blue"), "blue");
	rig_settings("eth1")->advertisement =
		(struct advertisement_settings){.enabled = true, .interval = 600, .lifetime = 1800};
	for (enum place_id id = PLAIN; id < N_NETWORKS; id++) {
		const struct network *network = &places[id].network;
		struct ip_addr host = network_host(network->number, 3, IP_V6);
		rig_settings(places[id].interface)->mpls = id != PLAIN && id != BRIDGED;
		network_add(places[id].interface, network->number, 1);
		rig_add_station(network->link, IP(11, 0, network->number, 3));
		if (id < SCREENED) /* the rig has room for no more */
			rig_add_station6(network->link, ip_addr_text(&host).s);
	}
}

static void stop(void)
{
	rig.router->host->mirror = NULL;
	tap.fd = 0;
	rig_stop(NULL);
	rig_stop_dpdk(NULL);
}

void network_start(void)
{
	rig_start_dpdk(NULL);
	rig_start((struct rig_options){0});
	add_interfaces();
	rig_settings("screened")->screening = screens_stage(rig.router);
	rig_commit();
	filters_unstage(rig.router);
	network_recover();
	for (size_t i = 0; i < COUNT_OF(routes); i++)
		rig_route(routes[i][0], routes[i][1]);
	rig_route_in("blue", "11.0.0.0/22", "%main");
	show_to_linux(rig_interface(0));
	network_wait(MOST_RECOVERY_TICKS);
	require(atexit(stop) == 0, "out of memory");
}
