/* Configs that come as JSON values, and go out as YAML. */
#include "support.h"

#define WITH_WAN(members) "{'interfaces': [{'name': 'wan', 'device': 'net_null0'" members "}]}"

static void a_document_is_copied_in_canonical_form(void **state)
{
	static const char text[] = "{'state_dir': 'state', 'interfaces': [{'name': 'a', 'device': "
				   "'AF:00.0', 'mtu': 1400.0}]}";
	json_t *document = json_of(text);
	struct error error;
	struct config *config = config_from_document(document, "/etc/", &error);

	(void)state;
	assert_non_null(config);
	assert_json(config->document, "{'state_dir': '/etc/state', 'interfaces': [{'name': 'a', "
				      "'device': '0000:af:00.0', 'mtu': 1400}]}");
	assert_json(document, text);
	assert_null(config->places);
	assert_null(config->settings.interfaces.items[0].place);
	config_free(config);
	json_decref(document);
}

static void json_values_keep_their_types(void **state)
{
	static const struct refusal refusals[] = {
		{WITH_WAN(", 'mtu': '1500'"),
		 "interfaces[0].mtu: mtu cannot be the string \"1500\"; "
		 "write a whole number from 68 to 9000"},
		{WITH_WAN(", 'enabled': 1"),
		 "interfaces[0].enabled: enabled cannot be the number 1; write true or false"},
		{WITH_WAN(", 'addresses': null"),
		 "interfaces[0].addresses: addresses cannot be null; write a list"},
		{WITH_WAN(", 'addresses': ['10.0.0.255/24']"),
		 "interfaces[0].addresses[0]: 10.0.0.255/24 is its network's broadcast address; "
		 "choose a host's"},
		{"{'eal': '-v'}", "eal: eal cannot be the string \"-v\"; write a list"},
		{"{'eal': ['a\\u0000']}", "eal[0]: a value has a zero byte; remove it"},
		{"{'simd': 'AUTO'}", "simd: simd cannot be the string \"AUTO\"; write one of auto, "
				     "avx512, avx2, baseline"},
		{"[]",
		 "the document cannot be a list; write a mapping, with keys such as \"cores\""},
	};
	struct error error;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(refusals); i++) {
		json_t *document = json_of(refusals[i].text);
		assert_null(config_from_document(document, "/", &error));
		assert_string_equal(error.text, refusals[i].message);
		assert_int_equal(error.kind, ERROR_INVALID);
		json_decref(document);
	}
}

static void parts_are_checked_alone(void **state)
{
	static const char text[] = "address: 192.0.2.7\nmac: none";
	json_t *neighbor = json_of("{'address': '192.0.2.7'}");
	struct error error;

	(void)state;
	assert_null(config_parse_text(text, strlen(text), "/$defs/neighbor", &error));
	assert_string_equal(error.text,
			    "line 2: \"none\" is not a MAC address such as 02:00:00:00:00:01");
	assert_null(config_check_json(neighbor, "#/$defs/neighbor", &error));
	assert_string_equal(error.text, "the key \"interface\" is missing; add it");
	assert_null(config_check_json(neighbor, "/$defs/nothing", &error));
	assert_string_equal(error.text, "the schema has no part \"/$defs/nothing\"");
	json_decref(neighbor);
}

static void yaml_is_written_tidily(void **state)
{
	static const char text[] = "cores:\n"
				   "  control: 0\n"
				   "  workers: [2-5, 8]\n"
				   "interfaces:\n"
				   "- name: 'no'\n"
				   "  device: '0000:03:00.0'\n"
				   "  enabled: false\n"
				   "  addresses: [192.0.2.1/24]\n"
				   "- {name: '10', device: 'net_tap0,iface=a'}\n"
				   "neighbors: []\n"
				   "routes:\n"
				   "- default via 192.0.2.254\n"
				   "- {prefix: 10.0.0.0/8, via: 192.0.2.7, metric: 4294967295}\n";
	struct config *config = accept_text(text);
	char *written = config_format_yaml(config->document);

	(void)state;
	assert_string_equal(written, text);
	free(written);
	config_free(config);
}

static void odd_strings_read_back(void **state)
{
	json_t *words =
		json_of("['null', '~', '<<', '*a', '# b', 'c: d', ' e ', '::', 'f\\n\\tg', "
			"'\\t', '\\u00e9\\ud83d\\ude00', '\\\\ud83d\\\\ude00', '\\u0085', '---']");
	struct error error;
	char *text = config_format_yaml(words);
	json_t *again = config_parse_text(text, strlen(text), "/properties/eal", &error);

	(void)state;
	assert_true(json_equal(again, words));
	free(text);
	json_decref(words);
	json_decref(again);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_document_is_copied_in_canonical_form),
		cmocka_unit_test(json_values_keep_their_types),
		cmocka_unit_test(parts_are_checked_alone),
		cmocka_unit_test(yaml_is_written_tidily),
		cmocka_unit_test(odd_strings_read_back),
	};

	return run_in_scratch_folder(tests);
}
