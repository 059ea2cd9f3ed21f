/*
 * Each kind of change, with each of its allocations failing in turn; an argument says how many in a
 * row. Once memory is back the router must be as it was, if it refused, or else as it is after the
 * same change with memory to spare.
 */
#include <stdio.h>

#include "ctrl/filters.h"
#include "ctrl/rib/verify.h"
#include "ctrl/snoop/snooping.h"
#include "ctrl/virtual.h"
#include "support/networks.h"
#include "support/rig.h"
#include "support/scarcity.h"

#define RECOVERY (4 * SECOND)

enum { NETWORK = 5 }; /* see networks.h */

struct change {
	void (*prepare)(void); /* with memory to spare */
	bool (*make)(struct error *error);
};

struct portrait {
	char text[4096];
};

static const struct mac_addr virtual_mac = {{0, 0, 0x5e, 0, 1, 7}};
static struct route_batch *batch;
static size_t n_refused;
static bool replaces;
static struct snoop *snoop;

static void start(void)
{
	struct error error;

	rig_start((struct rig_options){0});
	rig_add_neighbor(0, HOST(0));
	rig_add_neighbor6(0, "2001:db8::2");
	rig_add_station(1, HOST(1));
	rig_add_station(2, HOST(2));
	rig_add_station6(1, "2001:db8:1::2");
	rig_add_station6(2, "2001:db8:2::2");
	rig_add_ipv6();
	rig_route("20.0.0.0/8", "10.1.0.2");
	rig_route("3000::/16", "2001:db8:1::2");
	rig_route("21.0.0.0/8", "11.0.5.2");
	rig_route("3001::/16", "2001:db9:5::2");
	assert_true(virtual_address_add(rig.router, rig_interface(0),
					&(struct ip_prefix){address_of("10.0.0.7"), 32}, NULL,
					&error));
	rig_wait(SECOND);
}

static int stop(void **state)
{
	if (snoop) {
		snooping_stop(rig.router, snoop);
		snoop_destroy(snoop);
	}
	route_batch_free(batch);
	array_foreach(filter, &rig.settings.filters)
		filter_settings_free(filter);
	free(rig.settings.filters.items);
	memset(&rig.settings.filters, 0, sizeof(rig.settings.filters));
	snoop = NULL;
	batch = NULL;
	replaces = false;
	return rig_stop(state);
}

/* The second of two packets, for which any neighbor is known. */
static void draw_fate(FILE *out, struct frame frame)
{
	rig_send(frame);
	struct counters before = router_counters(rig.router);
	rig_send(frame);
	struct counters after = router_counters(rig.router);

	array_foreach(sent, &rig.sent)
		fprintf(out, " link %u tag %x to %x size %zu", sent->link, sent->tags[0],
			frame_get(sent, 2, 4), sent->size);
	for (int reason = 0; reason < DROP_REASON_COUNT; reason++)
		if (after.dropped[reason] != before.dropped[reason])
			fprintf(out, " %s", drop_descriptions[reason].name);
	fputs(after.to_control == before.to_control ? "\n" : " by the slow path\n", out);
}

static void expect_right_tables(void)
{
	struct rib_verification verification = {0};

	vrf_foreach(vrf, &rig.router->rib)
		assert_true(rib_verify_step(&verification, &rig.router->rib, vrf, WHOLE));
	assert_int_equal(verification.n_wrong, 0);
}

static struct portrait draw(void)
{
	static const char *const destinations[] = {
		"10.1.0.2",	 "10.2.0.2",	  "10.0.0.7",	   "10.0.0.8", "11.0.5.2",
		"20.0.0.1",	 "20.1.0.1",	  "20.1.1.129",	   "20.2.0.1", "20.3.0.1",
		"21.0.0.1",	 "99.0.0.1",	  "2001:db9:5::2", "3000::1",  "3000:1::1",
		"3000:1:1::1:1", "2001:db8:2::2", "3000:2::1",	   "3001::1",  "3fff::1"};
	struct portrait portrait = {0};
	FILE *out = fmemopen(portrait.text, sizeof(portrait.text), "w");
	const struct router *router = rig.router;

	rig_wait(RECOVERY);
	fprintf(out, "%zu routes, %u VRFs, %u interfaces, %u virtual MACs, %s\n",
		(size_t)router->rib.n_routes, router->rib.vrfs.count,
		router->interfaces.by_name.count, router->virtual_macs.count,
		snoop ? "a snoop" : "no snoop");
	for (size_t i = 0; i < COUNT_OF(destinations); i++) {
		struct ip_addr to = address_of(destinations[i]);
		fprintf(out, "%s:", destinations[i]);
		draw_fate(out, to.family == IP_V4
				       ? udp_frame(0, HOST(0), ip_addr_v4(&to), 100)
				       : udp6_frame(0, "2001:db8::2", destinations[i], 100));
	}
	draw_fate(out, frame_to(udp_frame(0, HOST(0), HOST(1), 100), virtual_mac));
	assert_int_equal(fclose(out), 0);
	return portrait;
}

/* The rig's own arrays must not grow while memory is scarce, nor count as a leak. */
static void make_room(void)
{
	assert_true(array_reserve(&rig.sent, 256) && array_reserve(&rig.arps, 256) &&
		    array_reserve(&rig.nds, 256));
}

static void expect_portrait(const struct portrait *wanted, size_t n_granted)
{
	struct portrait found = draw();

	for (const char *a = found.text, *b = wanted->text; *a || *b;) {
		int length = (int)strcspn(a, "\n");
		expect(strncmp(a, b, length + 1) == 0,
		       "with %zu allocations granted and %zu refused, \"%.*s\" is not \"%.*s\"",
		       n_granted, n_refused, length, a, (int)strcspn(b, "\n"), b);
		a += length + 1;
		b += length + 1;
	}
}

static void fail_in_turn(void **state)
{
	struct change change = *(const struct change *)*state;
	struct error error;
	bool was_scarce = true;

	make_room();
	start();
	struct portrait old = draw();
	change.prepare();
	expect(change.make(&error), "%s", error.text);
	struct portrait new = draw();
	assert_string_not_equal(old.text, new.text);
	stop(NULL);

	long n_held = scarcity_held();
	for (size_t n_granted = 0; was_scarce; n_granted++) {
		start();
		change.prepare();
		scarcity_begin(n_granted, n_refused);
		bool is_made = change.make(&error);
		rig_run();
		was_scarce = scarcity_end();
		assert_true(was_scarce || n_granted > 0);
		if (!is_made) {
			expect(error.kind == ERROR_EXHAUSTED, "%zu: %s", n_granted, error.text);
			expect_portrait(&old, n_granted);
			expect(change.make(&error), "%zu: %s", n_granted, error.text);
		}
		expect_portrait(&new, n_granted);
		expect_right_tables();
		stop(NULL);
		expect(scarcity_held() == n_held, "a leak with %zu granted", n_granted);
	}
}

static bool reconfigure(struct error *error)
{
	struct links_change change;
	bool is_made = filters_stage(rig.router, &rig.settings, error) &&
		       links_prepare(&change, rig.router, &rig.settings, false, error);

	if (is_made)
		links_commit(&change, rig.router);
	filters_unstage(rig.router);
	return is_made;
}

/* As the writer does, it goes on applying until there is memory. */
static bool update_routes(struct error *error)
{
	struct rib_update update;

	if (!rib_update_begin(&update, &rig.router->rib, "api", batch, replaces, error))
		return false;
	bool is_planned = rib_update_plan(&update, WHOLE, error) == PROGRESS_DONE;
	while (is_planned && !rib_update_apply(&update, WHOLE))
		continue;
	rib_update_end(&update);
	return is_planned;
}

/* Prefixes and their ways in turn, up to a NULL prefix. */
static void fill_batch(const char *const *words)
{
	struct error error;

	batch = batch_create();
	for (; *words; words += 2)
		batch_add_route(batch, (struct route_change){0}, words[0], words[1]);
	assert_true(route_batch_seal(batch, REPEATS_LAST_WINS, &error));
}

#define ROUTES(...) fill_batch((const char *const[]){__VA_ARGS__, NULL})

static void routes_of_both_families(void)
{
	ROUTES("20.1.0.0/16", "10.2.0.2", "20.1.1.128/25", "blackhole", "0.0.0.0/0", "10.1.0.2",
	       "3000:1::/32", "2001:db8:2::2", "3000:1:1::1:0/112", "prohibit", "::/0",
	       "2001:db8:1::2");
}

static void a_replacement(void)
{
	ROUTES("20.1.0.0/16", "10.2.0.2", "3000:2::/32", "2001:db8:2::2");
	replaces = true;
}

static void withdrawals(void)
{
	ROUTES("20.0.0.0/8", NULL, "3000::/16", NULL);
}

/* One path of each group is usable, since the seed that shares flows differs from run to run. */
static void groups_and_recursive_gateways(void)
{
	ROUTES("20.1.0.0/16", "10.2.0.2 ?10.1.0.2", "20.2.0.0/16", "10.2.0.2*3 12.0.0.1",
	       "20.3.0.0/16", "20.1.0.9", "3000:1::/32", "2001:db8:2::2 ?2001:db8:1::2");
}

static void labels(void)
{
	ROUTES("20.1.0.0/16", "100/200>10.2.0.2", "3000:1::/32", "100>2001:db8:2::2", "300",
	       "301>10.2.0.2");
}

static void a_bridge(void)
{
	rig_add_vlan("spur", "eth1", DOT1Q(10));
	rig_add_bridge("br");
	rig_join_bridge("spur", "br");
	network_add("br", NETWORK, 1);
}

static void a_port(void)
{
	rig_add_interface(RIG_LINKS);
	network_add("eth3", NETWORK, 1);
}

static void a_vlan(void)
{
	rig_add_vlan("lan", "eth1", DOT1Q(10));
	network_add("lan", NETWORK, 1);
}

static void an_aggregate(void)
{
	rig_add_aggregate("bond", 1 << 2, LACP_OFF);
	network_add("bond", NETWORK, 1);
}

static void a_vrf(void)
{
	rig_add_vrf("blue");
	rig_set_vrf(1, "blue");
}

static void a_removal_and_a_shutdown(void)
{
	rig_remove_interface(2);
	rig_settings("eth1")->enabled = false;
}

static void static_neighbors(void)
{
	rig_add_neighbor_on("eth1", address_of("10.1.0.2"), network_mac(1, 9));
	rig_add_neighbor_on("eth2", address_of("2001:db8:2::2"), network_mac(2, 9));
}

static void a_filter(void)
{
	struct filter_settings filter = {.name = "edge"};
	struct filter_rule drop = {.action = FILTER_DROP, .identity = 1};
	struct filter_rule limit = {.action = FILTER_LIMIT, .rate = {1e6, 1e6}, .identity = 2};

	assert_true(
		array_push(&drop.destinations, (struct ip_prefix){address_of("20.1.0.0"), 16}) &&
		array_push(&drop.destinations, (struct ip_prefix){address_of("3000:1::"), 32}) &&
		array_push(&drop.protocols, (struct span){IPPROTO_UDP, IPPROTO_UDP}) &&
		array_push(&limit.dscps, (struct span){0, 7}) && array_push(&filter.rules, drop) &&
		array_push(&filter.rules, limit) && array_push(&rig.settings.filters, filter));
	strcpy(rig_settings("eth0")->screening.filter_in, "edge");
}

static void nothing(void)
{
}

static bool add_virtual_address(struct error *error)
{
	return virtual_address_add(rig.router, rig_interface(0),
				   &(struct ip_prefix){address_of("10.0.0.8"), 32}, &virtual_mac,
				   error);
}

static bool start_snoop(struct error *error)
{
	const struct snoop wanted = {.kind = SNOOP_TRACE, .takes_in = true, .limit = UINT64_MAX};

	if (!(snoop = snoop_create(&wanted, rig.router->crew.count)))
		return error_no_memory(error);
	expect(snooping_start(rig.router, snoop, error), "%s", error->text);
	return true;
}

TEST(a_router_that_cannot_be_made_leaves_nothing_behind)
{
	struct settings settings = {0};
	struct router *router = NULL;
	struct error error;

	assert_true(array_push(&settings.worker_cores, 0));
	struct layout layout = machine_plan(&settings);
	long n_held = scarcity_held();
	for (size_t n_granted = 0; !router; n_granted++) {
		scarcity_begin(n_granted, SIZE_MAX);
		router = router_create(&layout, &settings, SECOND, &error);
		scarcity_end();
		if (router)
			router_destroy(router);
		else
			assert_int_equal(error.kind, ERROR_EXHAUSTED);
		expect(scarcity_held() == n_held, "a leak with %zu granted", n_granted);
	}
	free(settings.worker_cores.items);
}

TEST(a_full_neighbor_cache_refuses_a_static_entry_and_finds_a_gateway_later)
{
	struct error error;

	start();
	struct neighbors *cache = &rig.router->neighbors;
	cache->limit = cache->entries.count;
	rig_route("20.1.0.0/16", "10.2.0.2");
	rig_add_neighbor(1, IP(10, 1, 0, 9));
	assert_false(reconfigure(&error));
	expect_text(error.text, "over the limit of");
	assert_int_equal(rig_exchange(udp_frame(0, HOST(0), IP(20, 1, 0, 1), 100))->link, 1);

	cache->limit += 2;
	rig_wait(RECOVERY);
	assert_int_equal(rig_exchange(udp_frame(0, HOST(0), IP(20, 1, 0, 1), 100))->link, 2);
	expect(reconfigure(&error), "%s", error.text);
}

#define CHANGE(name, ...)                                                                          \
	{                                                                                          \
		name, fail_in_turn, NULL, stop, &(struct change)                                   \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}
#define SWEEP(prepare, make) CHANGE(#prepare, prepare, make)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SWEEP(routes_of_both_families, update_routes),
		SWEEP(a_replacement, update_routes),
		SWEEP(withdrawals, update_routes),
		SWEEP(groups_and_recursive_gateways, update_routes),
		SWEEP(labels, update_routes),
		SWEEP(a_bridge, reconfigure),
		SWEEP(a_port, reconfigure),
		SWEEP(a_vlan, reconfigure),
		SWEEP(an_aggregate, reconfigure),
		SWEEP(a_vrf, reconfigure),
		SWEEP(a_removal_and_a_shutdown, reconfigure),
		SWEEP(static_neighbors, reconfigure),
		SWEEP(a_filter, reconfigure),
		CHANGE("a_virtual_address", nothing, add_virtual_address),
		CHANGE("a_snoop", nothing, start_snoop),
		cmocka_unit_test(a_router_that_cannot_be_made_leaves_nothing_behind),
		RIG_TEST(a_full_neighbor_cache_refuses_a_static_entry_and_finds_a_gateway_later),
	};

	n_refused = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	return rig_run_tests(tests);
}
