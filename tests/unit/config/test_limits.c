/* Large configs. Work that grew faster than their size would run into the test's timeout. */
#include "support.h"

static FILE *start_config(const char *head)
{
	FILE *file = fopen("hopd.yaml", "w");

	assert_non_null(file);
	fputs(head, file);
	return file;
}

static void write_repeated(const char *head, const char *piece, size_t count)
{
	FILE *file = start_config(head);

	while (count--)
		fputs(piece, file);
	assert_int_equal(fclose(file), 0);
}

static struct addr_text nth_address(uint32_t first_byte, uint32_t n)
{
	struct ip_addr address = ip_addr_from_v4(first_byte << 24 | n);

	return ip_addr_text(&address);
}

static void a_large_config_is_read(void **state)
{
	FILE *file = start_config("interfaces:\n- name: wan\n  device: net_null0\n  addresses:\n");
	struct error error;

	(void)state;
	for (uint32_t i = 0; i < 4000; i++)
		fprintf(file, "  - %s/24\n", nth_address(10, i << 8 | 1).s);
	fputs("neighbors:\n", file);
	for (uint32_t i = 0; i < 100000; i++)
		fprintf(file, "- {address: %s, interface: wan, mac: 02:00:00:00:00:07}\n",
			nth_address(11, i).s);
	fputs("routes:\n", file);
	for (uint32_t i = 0; i < 100000; i++)
		fprintf(file, i % 2 ? "- %s via 10.0.0.7\n" : "- {prefix: %s, via: 10.0.0.7}\n",
			nth_address(12, i).s);
	assert_int_equal(fclose(file), 0);

	struct config *config = config_read_file("hopd.yaml", &error);
	assert_non_null(config);
	struct route_batch *routes = config_read_routes(config, &error);
	assert_int_equal(config->settings.interfaces.items[0].addresses.count, 4000);
	assert_int_equal(config->settings.neighbors.count, 100000);
	assert_int_equal(routes->changes.count, 100000);
	assert_int_equal(routes->changes.items[99999].line, 204006);
	route_batch_free(routes);
	config_free(config);
}

static void size_is_limited(void **state)
{
	(void)state;
	assert_file_refused("/dev/zero",
			    "/dev/zero:1: over the limit of 16 MiB; move routes to route_files");
	write_repeated("routes: [", "a,", CONFIG_MAX_VALUES);
	assert_file_refused("hopd.yaml", "hopd.yaml:1: over the limit of 1000000 values; move "
					 "routes to route_files");
	write_repeated("", "%TAG !a! b\n", 17);
	assert_file_refused("hopd.yaml", "hopd.yaml:1: more than 16 %TAG directives; remove them");
	write_repeated("interfaces:\n", "- {}\n", MAX_INTERFACES + 1);
	assert_file_refused("hopd.yaml",
			    "hopd.yaml:1: interfaces has 16385 items; give at most 16384");
	FILE *file = start_config("interfaces:\n- {name: lo, loopback: true}\n");
	for (int i = 0; i <= MAX_PORTS; i++)
		fprintf(file, "- {name: p%d, device: net_null%d}\n", i, i);
	assert_int_equal(fclose(file), 0);
	assert_file_refused("hopd.yaml",
			    "hopd.yaml:35: more than 32 interfaces have a device; leave some out");
}

static void taps_are_limited(void **state)
{
	FILE *file = start_config("interfaces:\n- {name: wan, device: net_null0}\n");

	(void)state;
	for (int i = 0; i <= MAX_TAPS; i++)
		fprintf(file, "- {name: l%d, loopback: true, host: true}\n", i);
	assert_int_equal(fclose(file), 0);
	assert_file_refused(
		"hopd.yaml",
		"hopd.yaml:8003: more than 8000 interfaces have \"host\"; leave some out");
}

static void nesting_is_limited(void **state)
{
	static const char message[] =
		"hopd.yaml:1: values are nested more than 16 deep; look for unclosed brackets";

	(void)state;
	write_repeated("routes: ", "[", 1000000);
	assert_file_refused("hopd.yaml", message);
	assert_refused("[&a [[[[[[[[]]]]]]]], [[[[[[[[*a]]]]]]]]]", message);
}

static void aliases_count_in_full(void **state)
{
	FILE *file = start_config("- &0 [a, a]\n");

	(void)state;
	for (int i = 0; i < 10; i++)
		fprintf(file, "- &%d [*%d, *%d, *%d, *%d, *%d]\n", i + 1, i, i, i, i, i);
	assert_int_equal(fclose(file), 0);
	assert_file_refused("hopd.yaml", "hopd.yaml:9: over the limit of 1000000 values; move "
					 "routes to route_files");
	write_repeated(formatted("[&a %04000d", 0), ", *a", 5000);
	assert_file_refused("hopd.yaml", "hopd.yaml:1: over the limit of 16 MiB with aliases "
					 "written out; use fewer");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_large_config_is_read), cmocka_unit_test(size_is_limited),
		cmocka_unit_test(taps_are_limited),	  cmocka_unit_test(nesting_is_limited),
		cmocka_unit_test(aliases_count_in_full),
	};

	return run_in_scratch_folder(tests);
}
