#include "rig.h"

#include <sched.h>

#include "port/eal.h"

#define TIME_STEP (50 * MILLISECOND)

pipeline_fn pipeline_16_lanes_on_baseline;

struct rig rig;

static void find_pipelines(void)
{
	rig.pipelines[rig.n_pipelines++] = (struct pipeline_build){"baseline", pipeline_baseline};
	rig.pipelines[rig.n_pipelines++] = (struct pipeline_build){
		"16 lanes in baseline instructions", pipeline_16_lanes_on_baseline};
#ifdef __x86_64__
	if (simd_is_supported(SIMD_AVX2))
		rig.pipelines[rig.n_pipelines++] = (struct pipeline_build){"avx2", pipeline_avx2};
	if (simd_is_supported(SIMD_AVX512))
		rig.pipelines[rig.n_pipelines++] =
			(struct pipeline_build){"avx512", pipeline_avx512};
#endif
}

int rig_start_dpdk(void **state __rte_unused)
{
	int core = sched_getcpu(), cores[WIRE_QUEUES] = {core, core, core, core};
	char *arguments[] = {"--no-huge", "--no-pci"};
	struct eal_needs needs = {.control_core = core,
				  .worker_cores = cores,
				  .n_workers = COUNT_OF(cores),
				  .memory.other = (size_t)256 << 20,
				  .extra_arguments = arguments,
				  .n_extra_arguments = COUNT_OF(arguments)};
	struct error error;
	cpu_set_t allowed;

	/* The EAL pins this thread, and readers that it starts would then take turns with it. */
	assert_int_equal(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	expect(eal_start(&needs, &error), "%s", error.text);
	assert_int_equal(sched_setaffinity(0, sizeof(allowed), &allowed), 0);
	wires_create();
	find_pipelines();
	return 0;
}

int rig_stop_dpdk(void **state __rte_unused)
{
	free(rig.sent.items);
	free(rig.arps.items);
	free(rig.nds.items);
	wires_destroy();
	eal_stop();
	return 0;
}

static struct interface_settings *add_interface(struct interface_settings interface)
{
	interface.mtu = 1500;
	interface.enabled = interface.ipv6 = true;
	expect(array_push(&rig.settings.interfaces, interface), "out of memory");
	return &rig.settings.interfaces.items[rig.settings.interfaces.count - 1];
}

struct interface_settings *rig_add_loopback(const char *name)
{
	struct interface_settings interface = {.kind = INTERFACE_LOOPBACK};

	snprintf(interface.name, sizeof(interface.name), "%s", name);
	return add_interface(interface);
}

struct interface_settings *rig_add_interface(unsigned link)
{
	static char *const devices[WIRES] = {"wire0", "wire1", "wire2", "wire3"};
	struct interface_settings interface = {.device = devices[link], .mac = router_mac(link)};

	snprintf(interface.name, sizeof(interface.name), "eth%u", link);
	return add_interface(interface);
}

struct interface_settings *rig_add_vlan(const char *name, const char *parent, uint32_t tag)
{
	struct interface_settings interface = {.kind = INTERFACE_VLAN,
					       .vlan = {tag & 0xfff, tag == DOT1AD(tag & 0xfff)}};

	snprintf(interface.name, sizeof(interface.name), "%s", name);
	snprintf(interface.parent, sizeof(interface.parent), "%s", parent);
	return add_interface(interface);
}

struct interface_settings *rig_add_aggregate(const char *name, unsigned links, enum lacp_mode mode)
{
	struct interface_settings interface = {.kind = INTERFACE_AGGREGATE,
					       .aggregation = {mode, true, 1}};

	snprintf(interface.name, sizeof(interface.name), "%s", name);
	array_foreach(port, &rig.settings.interfaces)
		if (port->device && links >> (port->device[strlen("wire")] - '0') & 1) {
			memcpy(port->member_of, interface.name, sizeof(interface.name));
			port->addresses.count = 0;
			port->ipv6 = false;
		}
	return add_interface(interface);
}

struct interface_settings *rig_add_bridge(const char *name)
{
	struct interface_settings *bridge = rig_add_loopback(name);

	bridge->kind = INTERFACE_BRIDGE;
	bridge->ipv6 = false;
	bridge->bridging = (struct bridging){300, 65536};
	return bridge;
}

void rig_join_bridge(const char *member, const char *bridge)
{
	struct interface_settings *settings = rig_settings(member);

	snprintf(settings->bridged_by, sizeof(settings->bridged_by), "%s", bridge);
	settings->addresses.count = 0;
	settings->ipv6 = false;
}

unsigned rig_position(const char *name)
{
	unsigned position = rig.settings.interfaces.count;

	while (position > 0 && strcmp(rig.settings.interfaces.items[position - 1].name, name) != 0)
		position--;
	expect(position > 0, "the settings lack %s", name);
	return position - 1;
}

struct interface_settings *rig_settings(const char *name)
{
	return &rig.settings.interfaces.items[rig_position(name)];
}

void rig_remove_interface(unsigned position)
{
	struct interface_settings *interface = &rig.settings.interfaces.items[position];

	free(interface->addresses.items);
	memmove(interface, interface + 1,
		(--rig.settings.interfaces.count - position) * sizeof(*interface));
}

void rig_add_address(unsigned position, const char *address)
{
	struct ip_prefix prefix;
	struct error error;

	expect(ip_prefix_parse(address, &prefix, &error), "%s", error.text);
	assert_true(array_push(&rig.settings.interfaces.items[position].addresses, prefix));
}

void rig_add_neighbor_on(const char *interface, struct ip_addr address, struct mac_addr mac)
{
	struct neighbor_settings neighbor = {address, .mac = mac};

	snprintf(neighbor.interface, sizeof(neighbor.interface), "%s", interface);
	assert_true(array_push(&rig.settings.neighbors, neighbor));
}

static void add_neighbor(unsigned link, struct ip_addr address, struct mac_addr mac)
{
	char name[INTERFACE_NAME_SIZE];

	snprintf(name, sizeof(name), "eth%u", link);
	rig_add_neighbor_on(name, address, mac);
}

void rig_add_neighbor(unsigned link, uint32_t address)
{
	add_neighbor(link, ip_addr_from_v4(address), station_mac(address));
}

void rig_add_neighbor6(unsigned link, const char *address)
{
	add_neighbor(link, address_of(address), station6_mac(address));
}

void rig_add_vrf(const char *name)
{
	struct vrf_settings vrf = {0};

	snprintf(vrf.name, sizeof(vrf.name), "%s", name);
	expect(array_push(&rig.settings.vrfs, vrf), "out of memory");
}

void rig_set_vrf(unsigned position, const char *name)
{
	snprintf(rig.settings.interfaces.items[position].vrf, INTERFACE_NAME_SIZE, "%s", name);
}

void rig_commit(void)
{
	struct links_change change;
	struct error error;

	expect(links_prepare(&change, rig.router, &rig.settings, false, &error), "%s", error.text);
	links_commit(&change, rig.router);
}

void rig_reconfigure(void)
{
	rig_commit();
	rig_run();
}

static void set_policers(uint64_t hertz)
{
	for (unsigned i = 0; i < rig.router->crew.count; i++)
		policer_init(&rig.router->crew.workers[i]->policer, hertz);
}

void rig_police(void)
{
	set_policers(UINT64_C(1) << 60); /* a second then takes years */
}

static void dismantle(void)
{
	struct frame frame;

	if (!rig.router)
		return;
	wires_discard_input();
	while (wire_take(&frame))
		continue;
	router_destroy(rig.router);
	rig.router = NULL;
	while (rig.settings.interfaces.count)
		rig_remove_interface(rig.settings.interfaces.count - 1);
	free(rig.settings.vrfs.items);
	free(rig.settings.interfaces.items);
	free(rig.settings.neighbors.items);
	free(rig.settings.worker_cores.items);
}

void rig_start(struct rig_options options)
{
	static const char *const addresses[] = {"10.0.0.1/16", "10.1.0.1/16", "10.2.0.1/16"};
	struct error error;

	dismantle(); /* the previous test's, if its books did not balance */
	rig.settings = (struct settings){.fib_ipv4 = options.fib, .flow_hash = options.flow_hash};
	do
		assert_true(array_push(&rig.settings.worker_cores, 0));
	while (rig.settings.worker_cores.count < options.n_workers);
	for (unsigned link = 0; link < RIG_LINKS; link++) {
		wire_set_present(link, true);
		rig_add_interface(link);
		if (!options.n_labels)
			rig_add_address(link, addresses[link]);
	}
	for (unsigned label = 1; label <= options.n_labels; label++)
		rig_add_neighbor(label_link(label), label_gateway(label));
	wire_set_present(RIG_LINKS, true);
	wires_limit_tx_queues(options.n_tx_queues ? options.n_tx_queues : WIRE_QUEUES);

	struct layout layout = machine_plan(&rig.settings);
	rig.now = 1000 * SECOND;
	rig.n_stations = rig.n_put = rig.n_taken = 0;
	rig.router = router_create(&layout, &rig.settings, rig.now, &error);
	expect(rig.router, "%s", error.text);
	set_policers(0);
	rig_reconfigure();
	rig_forget();
}

void rig_expect_balance(void)
{
	struct counters counters = router_counters(rig.router);
	uint64_t received = 0, sent = 0,
		 held = rig.router->neighbors.n_held + rig.router->reassembly.count;

	for (unsigned port = 0; port < RTE_MAX_ETHPORTS; port++) {
		received += counters.received[port];
		sent += counters.sent[port];
	}
	assert_int_equal(received, rig.n_put);
	assert_int_equal(sent, rig.n_taken);
	assert_int_equal(counters.dropped[DROP_NONE], 0);
	assert_int_equal(received + counters.made,
			 sent + counters.delivered + rig_dropped_in_all() + held);
	assert_int_equal(rte_mempool_in_use_count(rig_pool()), held);
}

int rig_stop(void **state __rte_unused)
{
	if (rig.router) {
		rig_run();
		rig.n_put -= wires_discard_input();
		rig_expect_balance();
	}
	dismantle();
	return 0;
}

struct station *rig_add_station(unsigned link, uint32_t address)
{
	expect(rig.n_stations < COUNT_OF(rig.stations), "too many stations");
	rig.stations[rig.n_stations] = (struct station){link, address, .mac = station_mac(address)};
	return &rig.stations[rig.n_stations++];
}

struct station *rig_add_station6(unsigned link, const char *address)
{
	struct station *station = rig_add_station(link, 0);

	snprintf(station->address6.s, sizeof(station->address6.s), "%s", address);
	station->mac = station6_mac(address);
	return station;
}

void rig_add_ipv6(void)
{
	static const char *const addresses[] = {"2001:db8::1/64", "2001:db8:1::1/64",
						"2001:db8:2::1/64"};

	for (unsigned link = 0; link < RIG_LINKS; link++)
		rig_add_address(link, addresses[link]);
	rig_reconfigure();
	rig_wait(RIG_IPV6_SETTLES);
	rig_forget();
}

void rig_use_pipeline(unsigned index)
{
	for (unsigned i = 0; i < rig.router->crew.count; i++)
		rig.router->crew.workers[i]->pipeline = rig.pipelines[index].run;
}

struct rte_mempool *rig_pool(void)
{
	return rig.router->pools.by_node[0];
}

void rig_put(const struct frame *frame)
{
	wire_put(frame, rig_pool());
	rig.n_put++;
}

static void answer_arp(const struct frame *request)
{
	for (const struct station *station = rig.stations; station < rig.stations + rig.n_stations;
	     station++) {
		if (station->is_silent || station->link != request->link ||
		    frame_get(request, AT_ARP_OPERATION, 2) != ARP_REQUEST ||
		    frame_get(request, AT_ARP_TARGET, 4) != station->address ||
		    !(frame_is_to(request, broadcast_mac) || frame_is_to(request, station->mac)))
			continue;
		struct frame reply = arp_frame(station->link, ARP_REPLY, station->address,
					       station->mac, frame_get(request, AT_ARP_SENDER, 4));
		memcpy(reply.bytes, request->bytes + AT_ARP_SENDER_MAC, sizeof(struct mac_addr));
		memcpy(reply.tags, request->tags, sizeof(reply.tags));
		rig_put(&reply);
	}
}

static void answer_solicitation(const struct frame *request)
{
	for (const struct station *station = rig.stations; station < rig.stations + rig.n_stations;
	     station++) {
		if (station->is_silent || station->link != request->link ||
		    !station->address6.s[0] || !frame_is_icmp6(request, ND_NEIGHBOR_SOLICIT, 0) ||
		    !frame_has_address(request, AT_ND_TARGET, station->address6.s) ||
		    !(request->bytes[0] & 1 || frame_is_to(request, station->mac)))
			continue;
		struct addr_text asker = frame_address(request, AT6_SOURCE);
		bool is_probe = strcmp(asker.s, "::") == 0;
		struct frame reply = advertisement_frame(
			station->link, station->address6.s, is_probe ? "ff02::1" : asker.s,
			FLAG_OVERRIDE | (is_probe ? 0 : FLAG_SOLICITED), &station->mac);
		if (!is_probe)
			memcpy(reply.bytes, request->bytes + AT_SOURCE_MAC,
			       sizeof(struct mac_addr));
		memcpy(reply.tags, request->tags, sizeof(reply.tags));
		rig_put(&reply);
	}
}

static void collect(void)
{
	for (;; rig.n_taken++) {
		expect(array_reserve(&rig.sent, 1), "out of memory");
		struct frame *frame = &rig.sent.items[rig.sent.count];
		if (!wire_take(frame))
			return;
		if (frame_get(frame, AT_ETHERTYPE, 2) == TYPE_ARP) {
			assert_true(array_push(&rig.arps, *frame));
			answer_arp(frame);
		} else if (frame_is_nd(frame)) {
			assert_true(array_push(&rig.nds, *frame));
			answer_solicitation(frame);
		} else {
			rig.sent.count++;
		}
	}
}

unsigned rig_step(void)
{
	unsigned n_frames = 0;

	for (unsigned i = 0; i < rig.router->crew.count; i++) {
		struct worker *worker = rig.router->crew.workers[i];
		n_frames += worker->pipeline(worker, worker->plan);
	}
	collect();
	return n_frames;
}

void rig_run(void)
{
	for (bool is_busy = true; is_busy;) {
		is_busy = router_poll(rig.router, rig.now);
		assert_true(router_settle(rig.router, WHOLE));
		is_busy |= rig_step() > 0;
	}
}

void rig_wait(uint64_t duration)
{
	for (uint64_t end = rig.now + duration; rig.now < end;) {
		rig.now = RTE_MIN(rig.now + TIME_STEP, end);
		rig_run();
	}
}

void rig_forget(void)
{
	rig.sent.count = rig.arps.count = rig.nds.count = 0;
}

size_t rig_send(struct frame frame)
{
	rig_forget();
	rig_put(&frame);
	rig_run();
	return rig.sent.count;
}

const struct frame *rig_exchange(struct frame frame)
{
	assert_int_equal(rig_send(frame), 1);
	return &rig.sent.items[0];
}

uint64_t rig_dropped(enum drop_reason reason)
{
	return router_counters(rig.router).dropped[reason];
}

uint64_t rig_dropped_in_all(void)
{
	struct counters counters = router_counters(rig.router);
	uint64_t sum = 0;

	for (int reason = 0; reason < DROP_REASON_COUNT; reason++)
		sum += counters.dropped[reason];
	return sum;
}

struct interface *rig_interface(unsigned link)
{
	char name[INTERFACE_NAME_SIZE];

	snprintf(name, sizeof(name), "eth%u", link);
	return interfaces_find(&rig.router->interfaces, name);
}

static struct neighbor *find_neighbor(unsigned link, struct ip_addr address)
{
	const struct interface *interface = rig_interface(link);

	return interface ? neighbors_find(&rig.router->neighbors, interface->index, &address)
			 : NULL;
}

struct neighbor *rig_neighbor(unsigned link, uint32_t address)
{
	return find_neighbor(link, ip_addr_from_v4(address));
}

struct neighbor *rig_neighbor6(unsigned link, const char *address)
{
	return find_neighbor(link, address_of(address));
}

enum address_state rig_address_state(unsigned link, const char *address)
{
	struct ip_addr addr = address_of(address);
	const struct own_address *own = interface_find_address(rig_interface(link), &addr);

	expect(own, "eth%u lacks %s", link, address);
	return own->state;
}

const struct frame *rig_next_nd(const struct frame *previous, unsigned link, uint8_t type)
{
	for (size_t i = previous ? previous + 1 - rig.nds.items : 0; i < rig.nds.count; i++)
		if (rig.nds.items[i].link == link && frame_is_icmp6(&rig.nds.items[i], type, 0))
			return &rig.nds.items[i];
	return NULL;
}

size_t rig_count_nd(unsigned link, uint8_t type)
{
	size_t count = 0;

	for (const struct frame *frame = NULL; (frame = rig_next_nd(frame, link, type));)
		count++;
	return count;
}
