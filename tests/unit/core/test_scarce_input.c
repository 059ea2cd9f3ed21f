/* Reading a config and its route files, with each allocation failing in turn. */
#include <stdio.h>
#include <unistd.h>

#include "api/config/config.h"
#include "api/json_memory.h"
#include "api/routes/route_line.h"
#include "support/scarcity.h"
#include "support/testing.h"

static const char *const files[][2] = {
	{"lines.txt", "20.0.0.0/8 nexthop via 192.0.2.7 weight 3 nexthop via 192.0.2.8\n"
		      "3000::/16 encap mpls 100 via 2001:db8::7 vrf blue\n"},
	{"routes.json", "[{\"prefix\": \"3000:1234:5678::/48\", \"via\": \"2001:db8::7\"}]"},
	{"hopd.yaml",
	 "cores: {control: 0, workers: [1-2]}\n"
	 "eal: [--no-huge]\n"
	 "api: {socket: api.sock}\n"
	 "vrfs: [{name: blue, table: 10}]\n"
	 "interfaces:\n"
	 "  - {name: wan, device: net_null0, description: uplink, blocklist: bad,\n"
	 "     addresses: [192.0.2.1/24, 2001:db8::1/64], filter: {in: edge},\n"
	 "     host: true, host_allow: [tcp/22], rss_buckets: [0, 1]}\n"
	 "  - {name: p0, device: net_null1}\n"
	 "  - {name: bond, members: [p0]}\n"
	 "  - {name: lan, parent: bond, vlan: 10, vrf: &vrf blue}\n"
	 "  - {name: spur, parent: bond, vlan: 11}\n"
	 "  - {name: br, bridge: [spur], vrf: *vrf}\n"
	 "neighbors: [{address: 192.0.2.7, interface: wan, mac: 02:aa:00:00:00:07}]\n"
	 "filters:\n"
	 "  - name: edge\n"
	 "    rules: [{action: drop, protocol: udp, source: 10.0.0.0/8, destination_port: 123}]\n"
	 "blocklists: [{name: bad, file: bad.txt}]\n"
	 "routes: [default via 192.0.2.254, {prefix: 198.51.100.0/24, via: 192.0.2.7}]\n"
	 "route_files: [lines.txt, routes.json]\n"},
};

static char folder[] = "/tmp/hopd-test-XXXXXX";

static int make_files(void **state __attribute__((unused)))
{
	assert_true(mkdtemp(folder) && chdir(folder) == 0);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		FILE *file = fopen(files[i][0], "w");
		assert_true(file && fputs(files[i][1], file) >= 0 && fclose(file) == 0);
	}
	return 0;
}

static int remove_files(void **state __attribute__((unused)))
{
	for (size_t i = 0; i < COUNT_OF(files); i++)
		unlink(files[i][0]);
	return rmdir(folder);
}

struct account {
	char text[4096];
};

static struct account describe(const struct config *config, const struct route_batch *batch)
{
	struct account account = {0};
	FILE *out = fmemopen(account.text, sizeof(account.text), "w");
	char line[ROUTE_LINE_SIZE];

	assert_int_equal(json_dumpf(config->document, out, JSON_COMPACT), 0);
	array_foreach(interface, &config->settings.interfaces)
		fprintf(out, "%s %s %s %zu %zu\n", interface->name, interface->device ?: "",
			interface->description ?: "", interface->addresses.count,
			interface->host_allow.count);
	array_foreach(route, &batch->changes) {
		route_line_format(line, route_batch_vrf_name(batch, route->vrf), &route->prefix,
				  route_batch_nexthop(batch, route->nexthop), route->metric, 0);
		fputs(line, out);
	}
	assert_int_equal(fclose(out), 0);
	return account;
}

/* Whether any allocation failed. The account is empty if the config was refused for that. */
static bool read_all(size_t n_granted, size_t n_refused, struct account *account)
{
	struct error error = {0};

	scarcity_begin(n_granted, n_refused);
	struct config *config = config_read_file("hopd.yaml", &error);
	struct route_batch *batch = config ? config_read_routes(config, &error) : NULL;
	bool was_scarce = scarcity_end(), is_read = json_memory_check(&error) && batch;

	json_memory_reset();
	expect(is_read || (was_scarce && error.kind == ERROR_EXHAUSTED), "%zu granted: %s",
	       n_granted, error.text);
	*account = is_read ? describe(config, batch) : (struct account){0};
	route_batch_free(batch);
	config_free(config);
	return was_scarce;
}

TEST(all_is_read_or_the_error_names_memory)
{
	struct account whole, found;
	size_t n_granted = 0;

	read_all(0, 0, &whole);
	long n_held = scarcity_held();
	for (; read_all(n_granted, 1, &found); n_granted++) {
		if (found.text[0])
			assert_string_equal(found.text, whole.text);
		expect(scarcity_held() == n_held, "a leak with %zu granted", n_granted);
	}
	assert_string_equal(found.text, whole.text);
	assert_true(n_granted > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(all_is_read_or_the_error_names_memory)};

	json_memory_init();
	return cmocka_run_group_tests(tests, make_files, remove_files);
}
