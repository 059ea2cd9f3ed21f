/* From a document to settings, and the rules that the schema cannot state. */
#include "support.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#define LAN "interfaces:\n  - name: lan\n    device: 03:00.0\n"

static void defaults_fill_the_settings_only(void **state)
{
	struct config *config = accept_text(LAN);
	const struct settings *s = &config->settings;

	(void)state;
	assert_json(config->document,
		    "{'interfaces': [{'name': 'lan', 'device': '0000:03:00.0'}]}");
	assert_int_equal(s->control_core, CORE_UNSET);
	assert_int_equal(s->worker_cores.count, 0);
	assert_int_equal(s->fib_ipv4, FIB_DXR);
	assert_int_equal(s->simd, SIMD_AUTO);
	assert_int_equal(s->flow_hash, FLOW_HASH_L4);
	assert_string_equal(s->api.socket, "/run/hopd/api.sock");
	assert_int_equal(s->api.listen_address.family, IP_NONE);
	assert_null(s->api.token_file);
	assert_string_equal(s->state_dir, "/var/lib/hopd");
	assert_int_equal(s->interfaces.items[0].mtu, 1500);
	assert_true(s->interfaces.items[0].enabled);
	assert_string_equal(mac_addr_text(&s->interfaces.items[0].mac).s, "00:00:00:00:00:00");
	config_free(config);
}

static void every_key_reaches_the_settings(void **state)
{
	static const char text[] =
		"cores: {control: 2, workers: [8, 2-4]}\n"
		"eal: [--log-level=pmd:debug, -v]\n"
		"api: {socket: ./api.sock, listen: '[2001:DB8::1]:443', token_file: /token,\n"
		"      certificate: /chain.pem, key: /key.pem}\n"
		"state_dir: state\nfib: {ipv4: lpm}\nsimd: baseline\nflow_hash: l3\n"
		"interfaces:\n"
		"  - name: wan\n"
		"    device: 1:AF:0.1,Key=Value\n"
		"    mac: 02-AA-00-00-00-01\n"
		"    mtu: 9000\n"
		"    enabled: false\n"
		"    addresses: [192.0.2.1/255.255.255.0, 10.0.0.255/31]\n"
		"neighbors: [{address: 192.0.2.7, interface: wan, mac: 02aa.0000.0007}]\n";

	(void)state;
	assert_int_equal(mkdir("etc", 0700), 0);
	write_file("etc/hopd.yaml", text, strlen(text));
	struct config *config = accept_file("etc/hopd.yaml");
	const struct settings *s = &config->settings;
	const struct interface_settings *wan = s->interfaces.items;

	assert_int_equal(s->control_core, 2);
	assert_int_equal(s->worker_cores.count, 4);
	assert_memory_equal(s->worker_cores.items, ((int[]){8, 2, 3, 4}), 4 * sizeof(int));
	assert_int_equal(s->eal.count, 2);
	assert_string_equal(s->eal.items[0], "--log-level=pmd:debug");
	assert_string_equal(s->api.socket, formatted("%s/etc/api.sock", scratch_folder));
	assert_string_equal(ip_addr_text(&s->api.listen_address).s, "2001:db8::1");
	assert_int_equal(s->api.listen_port, 443);
	assert_string_equal(s->api.token_file, "/token");
	assert_string_equal(s->api.certificate, "/chain.pem");
	assert_string_equal(s->api.key, "/key.pem");
	assert_string_equal(s->state_dir, formatted("%s/etc/state", scratch_folder));
	assert_int_equal(s->fib_ipv4, FIB_LPM);
	assert_int_equal(s->simd, SIMD_BASELINE);
	assert_int_equal(s->flow_hash, FLOW_HASH_L3);
	assert_string_equal(wan->name, "wan");
	assert_string_equal(wan->device, "0001:af:00.1,Key=Value");
	assert_string_equal(wan->place, "etc/hopd.yaml:11");
	assert_string_equal(mac_addr_text(&wan->mac).s, "02:aa:00:00:00:01");
	assert_int_equal(wan->mtu, 9000);
	assert_false(wan->enabled);
	assert_int_equal(wan->addresses.count, 2);
	assert_string_equal(ip_prefix_text(&wan->addresses.items[0]).s, "192.0.2.1/24");
	assert_int_equal(s->neighbors.count, 1);
	assert_string_equal(ip_addr_text(&s->neighbors.items[0].address).s, "192.0.2.7");
	assert_string_equal(s->neighbors.items[0].interface, "wan");
	assert_string_equal(mac_addr_text(&s->neighbors.items[0].mac).s, "02:aa:00:00:00:07");
	config_free(config);
}

static void bad_interfaces_are_refused(void **state)
{
	static const struct refusal refusals[] = {
		{LAN "  - {name: -a, device: net_null0}",
		 "hopd.yaml:4: \"-a\" is not an interface name; use 1 to 15 letters, digits and . "
		 "_ "
		 "-, starting with a letter or digit"},
		{LAN "  - {name: abcdefghijklmnop, device: net_null0}",
		 "hopd.yaml:4: \"abcdefghijklmnop\" is not an interface name; use 1 to 15 letters, "
		 "digits and . _ -, starting with a letter or digit"},
		{LAN "  - {name: lan, device: net_null0}",
		 "hopd.yaml:4: there is already an interface \"lan\", at hopd.yaml:2; rename one"},
		{LAN "  - {name: b, device: '0000:03:00.0,x=1'}",
		 "hopd.yaml:4: 0000:03:00.0 is already the device of lan; give each interface its "
		 "own"},
		{LAN "  - {name: b, device: eth0}",
		 "hopd.yaml:4: \"eth0\" looks like a Linux interface, not a DPDK device; give its "
		 "PCI "
		 "address (see ethtool -i eth0), or \"net_af_packet0,iface=eth0\""},
		{LAN "  - {name: b, device: 03:00.8}",
		 "hopd.yaml:4: \"03:00.8\" is not a device; give a PCI address such as "
		 "0000:03:00.0, "
		 "or a virtual device such as \"net_tap0,iface=wan0\""},
		{LAN "    mac: 01:00:5e:00:00:01",
		 "hopd.yaml:4: 01:00:5e:00:00:01 is not a unicast MAC address; use one that is not "
		 "zero and starts with an even byte, such as 02"},
		{LAN "    addresses: 10.0.0.1",
		 "hopd.yaml:4: 10.0.0.1 lacks its network's length; add it, as in 10.0.0.1/24"},
		{LAN "    addresses: [224.0.0.1/24]",
		 "hopd.yaml:4: 224.0.0.1 is not a unicast address; use one outside 0.0.0.0/8, "
		 "127.0.0.0/8 and 224.0.0.0/3"},
		{LAN "    addresses: [10.0.0.3/30]",
		 "hopd.yaml:4: 10.0.0.3/30 is its network's broadcast address; choose a host's"},
		{LAN "    addresses:\n    - 10.0.0.1/8\n    - 10.0.0.1/24",
		 "hopd.yaml:6: 10.0.0.1 is already an address of lan; give it once"},
		{LAN "    addresses: [ff02::1/64]", "hopd.yaml:4: ff02::1 is not a unicast "
						    "address; use one outside ::/127 and ff00::/8"},
		{LAN "    addresses: [::ffff:10.0.0.1/120]",
		 "hopd.yaml:4: ::ffff:10.0.0.1 stands for an IPv4 address; write it as one"},
		{LAN "    addresses: [fe80::1/64, FE80::1/10]",
		 "hopd.yaml:4: fe80::1 is already an address of lan; give it once"},
		{LAN "    addresses: [2001:db8::1/64]\n    mtu: 1279",
		 "hopd.yaml:4: 2001:db8::1 needs IPv6, which needs an MTU of at least 1280; lan "
		 "has 1279"},
		{LAN "    addresses: [2001:db8::1/64]\n    ipv6: false",
		 "hopd.yaml:4: 2001:db8::1 needs IPv6, which is off on lan; leave out \"ipv6: "
		 "false\""},
		{LAN "    router_advertisement: true\n    ipv6: false",
		 "hopd.yaml:4: advertising needs IPv6, which is off on lan; leave out \"ipv6: "
		 "false\""},
		{LAN "    router_advertisement: {lifetime: 599}",
		 "hopd.yaml:4: hosts would lose the router between advertisements; give at least "
		 "the "
		 "interval, 600, or 0 for a router that is no default one"},
		{LAN "    router_advertisement: {dns: [192.0.2.53]}",
		 "hopd.yaml:4: 192.0.2.53 cannot be advertised; give an IPv6 unicast address"},
		{LAN "    loopback: true",
		 "hopd.yaml:3: a loopback has no link, and so no \"device\"; leave it out"},
		{LAN "  - {name: lo, loopback: true, addresses: [fe80::1/64]}",
		 "hopd.yaml:4: fe80::1/64 is link-local, and a loopback has no link"},
	};

	(void)state;
	assert_all_refused(refusals);
}

#define NEIGHBOR(address, interface)                                                               \
	"  - {address: " address ", interface: " interface ", mac: 02:00:00:00:00:07}\n"

static void ipv6_settings_have_their_defaults(void **state)
{
	struct config *config =
		accept_text("interfaces:\n"
			    "- {name: a, device: net_null0, addresses: [fe80::1/64], "
			    "router_advertisement: yes}\n"
			    "- {name: b, device: net_null1, addresses: [fe80::1/64], mtu: 1280,\n"
			    "   router_advertisement: {interval: 10, other: true, preference: low, "
			    "dns: fe80::53}}\n"
			    "- {name: c, device: net_null2}\n"
			    "- {name: d, device: net_null3, mtu: 1279}\n"
			    "neighbors:\n" NEIGHBOR("fe80::1", "c"));
	const struct interface_settings *read = config->settings.interfaces.items;
	const struct advertisement_settings expected[] = {
		{600, 1800, .enabled = true},
		{10,
		 30,
		 true,
		 false,
		 true,
		 PREFERENCE_LOW,
		 1,
		 {{IP_V6, {0xfe, 0x80, [15] = 0x53}}}},
		{0},
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_true(read[i].ipv6);
		assert_memory_equal(&read[i].advertisement, &expected[i], sizeof(*expected));
	}
	assert_false(read[3].ipv6);
	config_free(config);
}

static void bad_neighbors_are_refused(void **state)
{
	static const struct refusal refusals[] = {
		{WAN "neighbors:\n" NEIGHBOR("192.0.2.7", "wna"),
		 "hopd.yaml:3: there is no interface \"wna\"; did you mean \"wan\"?"},
		{WAN "neighbors:\n" NEIGHBOR("192.0.2.1", "wan"),
		 "hopd.yaml:3: 192.0.2.1 is the router's own address; give the neighbor's"},
		{WAN "neighbors:\n" NEIGHBOR("192.0.2.7", "wan") NEIGHBOR("192.0.2.7", "wan"),
		 "hopd.yaml:4: 192.0.2.7 is already a neighbor on wan, at hopd.yaml:3; keep one"},
		{LAN "    ipv6: false\nneighbors:\n" NEIGHBOR("fe80::1", "lan"),
		 "hopd.yaml:6: fe80::1 needs IPv6, which is off on lan; leave out \"ipv6: false\""},
		{LAN "  - {name: lo, loopback: true}\nneighbors:\n" NEIGHBOR("10.0.0.1", "lo"),
		 "hopd.yaml:6: lo is a loopback, which has no neighbors"},
	};

	(void)state;
	assert_all_refused(refusals);
}

static void bad_cores_and_api_are_refused(void **state)
{
	static const struct refusal refusals[] = {
		{WAN "cores:\n  workers:\n  - 2-5\n  - 4",
		 "hopd.yaml:5: core 4 has two workers; list it once"},
		{WAN "cores: {workers: [0-64]}",
		 "hopd.yaml:2: more than 64 workers; list fewer cores"},
		{WAN "cores: {workers: [5-2]}",
		 "hopd.yaml:2: \"5-2\" is not a range of cores from 0 "
		 "to 1023; write a list such as [2-5, 8]"},
		{WAN "api: {listen: 127.0.0.1:80}",
		 "hopd.yaml:2: \"listen\" needs \"token_file\" beside it; add that key"},
		{WAN "api: {certificate: c}",
		 "hopd.yaml:2: \"certificate\" needs \"key\" beside it; add that key"},
		{WAN "api: {listen: 0.0.0.0:80, token_file: t}",
		 "hopd.yaml:2: 0.0.0.0:80 would take the token over the network in the clear; add "
		 "\"certificate\" and \"key\", or listen on 127.0.0.1"},
		{WAN "api: {listen: localhost:80}",
		 "hopd.yaml:2: \"localhost:80\" is not an IP address and port; write it as "
		 "127.0.0.1:8080 or \"[::1]:8080\""},
		{WAN "metrics: {listen: 224.0.0.1:9100}",
		 "hopd.yaml:2: 224.0.0.1 is a multicast address, which takes no connections; use "
		 "one of this machine's"},
		{WAN "api: {listen: '[ff02::1]:80'}",
		 "hopd.yaml:2: ff02::1 is a multicast address, which takes no connections; use "
		 "one of this machine's"},
		{WAN "api: {listen: 127.0.0.1:0}",
		 "hopd.yaml:2: \"0\" is not a port; write one from 1 to 65535"},
		{WAN "state_dir: ~/state",
		 "hopd.yaml:2: hopd does not expand the ~ in ~/state; write it out"},
	};

	(void)state;
	assert_all_refused(refusals);
	config_free(accept_text(WAN "api: {listen: '[::1]:80', token_file: t}"));
	config_free(accept_text(formatted(WAN "api: {socket: /%0106d}", 0)));
	assert_refused(formatted(WAN "api: {socket: /%0107d}", 0),
		       "hopd.yaml:2: the socket's full path has 108 bytes, and Linux allows 107; "
		       "choose a shorter one");
}

static const char *verdict_of_machine(const char *text)
{
	static struct error error;
	struct config *config = accept_text(text);
	bool fits = config_check_machine(config, &error);

	config_free(config);
	return fits ? "fits" : error.text;
}

static void the_machine_is_checked(void **state)
{
	const char *verdict = verdict_of_machine(WAN "cores: {workers: [1023]}");

	(void)state;
	assert_string_equal(verdict,
			    formatted("hopd.yaml:2: core 1023 does not exist; this machine "
				      "has cores 0 to %ld",
				      sysconf(_SC_NPROCESSORS_CONF) - 1));
	assert_string_equal(
		verdict_of_machine(WAN "simd: avx512"),
		simd_is_supported(SIMD_AVX512)
			? "fits"
			: "hopd.yaml:2: this processor lacks avx512; write \"simd: auto\"");
}

static void cores_outside_the_affinity_mask_are_allowed(void **state)
{
	cpu_set_t all, one, after;

	(void)state;
	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &all))
			assert_string_equal(
				verdict_of_machine(formatted(WAN "cores: {control: %d}", core)),
				"fits");
	assert_int_equal(sched_getaffinity(0, sizeof(after), &after), 0);
	assert_true(CPU_EQUAL(&after, &one));
	assert_int_equal(sched_setaffinity(0, sizeof(all), &all), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_fill_the_settings_only),
		cmocka_unit_test(every_key_reaches_the_settings),
		cmocka_unit_test(bad_interfaces_are_refused),
		cmocka_unit_test(ipv6_settings_have_their_defaults),
		cmocka_unit_test(bad_neighbors_are_refused),
		cmocka_unit_test(bad_cores_and_api_are_refused),
		cmocka_unit_test(the_machine_is_checked),
		cmocka_unit_test(cores_outside_the_affinity_mask_are_allowed),
	};

	return run_in_scratch_folder(tests);
}
