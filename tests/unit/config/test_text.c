/* From bytes to a document: encodings, YAML's syntax, and types. */
#include "support.h"

#define PLAIN "interfaces:\n  - name: wan\n    device: net_null0\n"
#define PLAIN_JSON "{'interfaces': [{'name': 'wan', 'device': 'net_null0'}]}"

static void assert_reads_as(const char *text, const char *pointer, const char *expected)
{
	struct error error;
	json_t *document = config_parse_text(text, strlen(text), pointer, &error);

	if (!document)
		fail_msg("%s: %s", text, error.text);
	assert_json(document, expected);
	json_decref(document);
}

static void scalars_take_the_schemas_types(void **state)
{
	(void)state;
	assert_reads_as(
		"{name: no, device: 0000:03:00.0, mac: 00:11:22:33:44:55, mtu: '1400', "
		"enabled: Off, addresses: [::1/128, 2001:DB8:0::/64]}",
		"/$defs/interface",
		"{'name': 'no', 'device': '0000:03:00.0', 'mac': '00:11:22:33:44:55', "
		"'mtu': 1400, 'enabled': false, 'addresses': ['::1/128', '2001:db8::/64']}");
	assert_reads_as("{prefix: ::/0, via: fe80::, dev: 10, onlink: yes, type: Unicast}",
			"/$defs/route",
			"{'prefix': '::/0', 'via': 'fe80::', 'dev': '10', 'onlink': true, "
			"'type': 'unicast'}");
	assert_reads_as("workers: [010, 2-5]", "/properties/cores", "{'workers': [10, '2-5']}");
	assert_reads_as("AVX2", "/properties/simd", "'avx2'");
}

static void empty_and_lone_values_are_lists(void **state)
{
	(void)state;
	assert_reads_as("workers:\n#  - 1\n", "/properties/cores", "{'workers': []}");
	assert_reads_as("workers: ~", "/properties/cores", "{'workers': []}");
	assert_reads_as("workers: 2-5", "/properties/cores", "{'workers': ['2-5']}");
	assert_reads_as("api:\n" PLAIN, "",
			"{'api': {}, 'interfaces': [{'name': 'wan', 'device': 'net_null0'}]}");
}

static void layout_makes_no_difference(void **state)
{
	static const char *const texts[] = {
		"\xef\xbb\xbf" PLAIN,
		"interfaces:\r\n  - name: wan\r\n    device: net_null0",
		"%YAML 1.2\n---\n" PLAIN "...\n",
		"---\n" PLAIN "---\n",
		"\t# a comment\n\t\n" PLAIN "\t",
		"\t{\n\t\"interfaces\":\t[{\"name\":\"wan\",\"device\":\"net_null0\"}]\n}\n\t\n",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_reads_as(texts[i], "", PLAIN_JSON);
}

static void utf16_is_read_in_both_orders(void **state)
{
	(void)state;
	for (size_t big_endian = 0; big_endian < 2; big_endian++) {
		char data[2 * sizeof(PLAIN)] = {0};
		data[big_endian] = '\xff';
		data[!big_endian] = '\xfe';
		for (size_t i = 0; i < strlen(PLAIN); i++)
			data[2 + 2 * i + big_endian] = PLAIN[i];
		write_file("hopd.yaml", data, sizeof(data));
		struct config *config = accept_file("hopd.yaml");
		assert_json(config->document, PLAIN_JSON);
		config_free(config);

		write_file("hopd.yaml", data, sizeof(data) - 1);
		assert_file_refused("hopd.yaml",
				    "hopd.yaml:1: the text is broken UTF-16; save it as UTF-8");
		write_file("hopd.yaml", data + 2, sizeof(data) - 2);
		assert_file_refused("hopd.yaml", "hopd.yaml:1: this is not text, since it has zero "
						 "bytes; save the config as UTF-8");
	}
}

static void json_escapes_are_read(void **state)
{
	(void)state;
	assert_reads_as("[\"\\ud83d\\uDE00\\u00e9\\/\", \"\\\\ud83d\\\\ude00\", \"a:::b\"]",
			"/properties/eal",
			"['\xf0\x9f\x98\x80\xc3\xa9/', '\\\\ud83d\\\\ude00', 'a:::b']");
}

static void aliases_and_merges_work(void **state)
{
	(void)state;
	assert_reads_as("- &a {name: a, device: net_null0, mtu: &mtu 9000}\n"
			"- &b {name: b, <<: *a, mtu: 1400, enabled: no}\n"
			"- {<<: [*a, *b], name: c}\n"
			"- {name: d, device: net_null1, mtu: *mtu}\n",
			"/properties/interfaces",
			"[{'name': 'a', 'device': 'net_null0', 'mtu': 9000},"
			" {'name': 'b', 'device': 'net_null0', 'mtu': 1400, 'enabled': false},"
			" {'name': 'c', 'device': 'net_null0', 'mtu': 9000, 'enabled': false},"
			" {'name': 'd', 'device': 'net_null1', 'mtu': 9000}]");
}

static void bad_syntax_is_explained(void **state)
{
	static const struct refusal refusals[] = {
		{"", "hopd.yaml:1: this is empty; a config needs \"interfaces\", and a filter "
		     "\"rules\""},
		{"# nothing\n---\n", "hopd.yaml:1: this is empty; a config needs \"interfaces\", "
				     "and a filter \"rules\""},
		{PLAIN "    name: lan\n", "hopd.yaml:4: the key \"name\" is given twice; keep one"},
		{PLAIN "---\nsimd: auto\n",
		 "hopd.yaml:4: a second YAML document starts here; remove "
		 "the \"---\" to join them"},
		{PLAIN "\tmtu: 1500\n",
		 "hopd.yaml:4: YAML does not allow tabs here; indent with spaces"},
		{PLAIN "# caf\xe9 noir\n",
		 "hopd.yaml:4: invalid trailing UTF-8 octet; save the config "
		 "as plain UTF-8 text"},
		{"eal: [a,\n  b\n" PLAIN,
		 "hopd.yaml:3: did not find expected ',' or ']' while parsing a flow sequence that "
		 "starts on line 1; look for a missing comma or closing bracket"},
		{"api:\n  listen: [::1]:80\n", "hopd.yaml:2: did not find expected key; put a "
					       "value that starts with [ in quotes"},
		{"```yaml\n" PLAIN,
		 "hopd.yaml:1: found character that cannot start any token; remove "
		 "the Markdown fence"},
		{"cores:\n  control:\xc2\xa0"
		 "0\n  workers: [1]\n",
		 "hopd.yaml:3: mapping values are not allowed in this context; replace the "
		 "no-break "
		 "spaces nearby with plain ones"},
		{"// a comment\n{\n \"simd\": \"auto\"\n}",
		 "hopd.yaml:3: mapping values are not allowed in this context; start a comment "
		 "with #"},
		{"routes: !include more.yaml",
		 "hopd.yaml:1: the tag !include means nothing to hopd; remove it"},
		{"eal: &a [*a]", "hopd.yaml:1: *a names no anchor; define &a above it"},
		{"api: {<<: 1}", "hopd.yaml:1: << merges only mappings; write <<: *NAME"},
		{"{{a: 1}}", "hopd.yaml:1: a key must be a word; look for a stray bracket"},
		{"eal: [\"a\\0\"]", "hopd.yaml:1: a value has a zero byte; remove it"},
	};

	(void)state;
	assert_all_refused(refusals);
}

static void wrong_shapes_are_explained(void **state)
{
	static const struct refusal refusals[] = {
		{PLAIN "    adresses:\n      - 192.0.2.1/24\n",
		 "hopd.yaml:4: unknown key \"adresses\"; did you mean \"addresses\"?"},
		{PLAIN "cores: {main_loop: 1}", "hopd.yaml:4: unknown key \"main_loop\" (the "
						"nearest is \"control\"); the keys here "
						"are control, workers"},
		{"interfaces: [{name: a, device: net_tap0,iface=a}]",
		 "hopd.yaml:1: unknown key \"iface=a\"; between braces, put a device with "
		 "arguments "
		 "in quotes"},
		{"cores: {control:1}",
		 "hopd.yaml:1: unknown key \"control:1\"; put a space after the colon"},
		{"simd: auto", "hopd.yaml:1: the key \"interfaces\" is missing; add it"},
		{PLAIN "  - name: lan\n",
		 "hopd.yaml:4: the key \"device\" is missing; add it, or \"members\" for an "
		 "aggregate, \"parent\" for a VLAN, \"bridge\" for a bridge, or \"loopback: "
		 "true\""},
		{"interfaces:", "hopd.yaml:1: interfaces has too few items; give at least 1"},
		{"interfaces:\n  name: wan", "hopd.yaml:1: interfaces cannot be a mapping; write a "
					     "list, with \"- \" before each item"},
		{"interfaces:\n  - wan",
		 "hopd.yaml:2: an item of interfaces cannot be \"wan\"; write "
		 "a mapping, with keys such as \"name\""},
		{PLAIN "    mtu: 9001",
		 "hopd.yaml:4: mtu cannot be \"9001\"; write a whole number from 68 to 9000"},
		{PLAIN "    mtu: 1500.5",
		 "hopd.yaml:4: mtu cannot be \"1500.5\"; write a whole number from 68 to 9000"},
		{PLAIN "    mtu:",
		 "hopd.yaml:4: mtu cannot be empty; write a whole number from 68 to 9000"},
		{PLAIN "    enabled: maybe",
		 "hopd.yaml:4: enabled cannot be \"maybe\"; write true or false"},
		{PLAIN "fib: {ipv4: trie}",
		 "hopd.yaml:4: ipv4 cannot be \"trie\"; write one of dxr, lpm"},
	};

	(void)state;
	assert_all_refused(refusals);
}

static void unreadable_files_are_explained(void **state)
{
	(void)state;
	assert_file_refused("none.yaml", "none.yaml: cannot read the config: No such file or "
					 "directory; check the path and its permissions");
	assert_file_refused(".", ".: cannot read the config: Is a directory; name a file in it");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scalars_take_the_schemas_types),
		cmocka_unit_test(empty_and_lone_values_are_lists),
		cmocka_unit_test(layout_makes_no_difference),
		cmocka_unit_test(utf16_is_read_in_both_orders),
		cmocka_unit_test(json_escapes_are_read),
		cmocka_unit_test(aliases_and_merges_work),
		cmocka_unit_test(bad_syntax_is_explained),
		cmocka_unit_test(wrong_shapes_are_explained),
		cmocka_unit_test(unreadable_files_are_explained),
	};

	return run_in_scratch_folder(tests);
}
