/* The schema promises what the checker and the router's limits keep. */
#include "support.h"

#include <regex.h>

#include "api/config/check.h"
#include "api/config/schema.h"
#include "api/routes/route_draft.h"
#include "forward/filter/rule.h"

static const json_t *part(const char *pointer)
{
	struct error error;
	const json_t *schema = schema_find(pointer, &error);

	assert_non_null(schema);
	return schema;
}

static bool accepts(const json_t *schema, const json_t *value)
{
	struct error error;
	json_t *checked = check_value(&(struct checker){.error = &error}, schema, value, NULL);
	bool accepted = checked != NULL;

	json_decref(checked);
	return accepted;
}

static void walk(const json_t *schema, void (*visit)(const json_t *schema))
{
	json_t *properties = json_object_get(schema, "properties"), *child;
	json_t *definitions = json_object_get(schema, "$defs");
	const char *key;
	size_t i;

	if (!schema)
		return;
	visit(schema);
	walk(json_object_get(schema, "items"), visit);
	json_object_foreach(properties, key, child)
		walk(child, visit);
	json_object_foreach(definitions, key, child)
		walk(child, visit);
	json_array_foreach(json_object_get(schema, "oneOf"), i, child)
		walk(child, visit);
}

static void assert_understood(const json_t *schema)
{
	const char *known =
		json_object_get(schema, "$ref")
			? " $ref description default "
			: " $schema $defs title description default examples type oneOf "
			  "properties additionalProperties required dependentRequired "
			  "items minItems maxItems minimum maximum enum format pattern "
			  "minLength maxLength ";
	const json_t *fallback = json_object_get(schema, "default");
	const char *type = schema_word(schema, "type"), *keyword;
	json_t *value;

	/* A route's "anyOf" asks for a prefix or a label, as the route's own reader does. */
	json_object_foreach((json_t *)schema, keyword, value)
		if (!strstr(known, formatted(" %s ", keyword)) &&
		    value != json_object_get(part("/$defs/route_object"), "anyOf"))
			fail_msg("the checker does not know \"%s\" here", keyword);
	assert_non_null(schema_resolve(schema));
	assert_true(!fallback || accepts(schema, fallback));
	assert_true(!json_object_get(schema, "pattern") || json_object_get(schema, "format"));
	assert_in_range(json_integer_value(json_object_get(schema, "minLength")), 0, 1);
	if (strcmp(type, "object") == 0)
		assert_true(json_is_false(json_object_get(schema, "additionalProperties")));
	if (strcmp(type, "integer") == 0)
		assert_true(json_object_get(schema, "minimum") &&
			    json_object_get(schema, "maximum"));
}

static void the_checker_knows_every_keyword(void **state)
{
	(void)state;
	walk(part(""), assert_understood);
}

static void mistype(char text[64])
{
	static const char alphabet[] = "0123456789afAFxz:./-_,[] +";
	size_t length = strlen(text), at = random() % (length + 1);

	if (random() % 2 && at < length) {
		memmove(text + at, text + at + 1, length - at);
	} else {
		memmove(text + at + 1, text + at, length - at + 1);
		text[at] = alphabet[random() % strlen(alphabet)];
	}
}

static void assert_format_within_pattern(const json_t *schema)
{
	const json_t *examples = json_object_get(schema, "examples"), *example;
	char text[64];
	regex_t pattern;
	size_t i;

	if (!json_object_get(schema, "pattern"))
		return;
	assert_non_null(examples);
	assert_int_equal(
		regcomp(&pattern, schema_word(schema, "pattern"), REG_EXTENDED | REG_NOSUB), 0);
	json_array_foreach(examples, i, example) {
		assert_true(accepts(schema, example));
		for (int round = 0; round < 5000; round++) {
			snprintf(text, sizeof(text), "%s", json_string_value(example));
			for (int edit = 0; edit < round % 4; edit++)
				mistype(text);
			json_t *value = json_string(text);
			if (accepts(schema, value) && regexec(&pattern, text, 0, NULL, 0) != 0)
				fail_msg("\"%s\" is accepted against its pattern", text);
			json_decref(value);
		}
	}
	regfree(&pattern);
}

static void formats_accept_no_more_than_their_patterns(void **state)
{
	(void)state;
	srandom(1);
	walk(part(""), assert_format_within_pattern);
}

static void assert_bounded(const json_t *schema)
{
	json_int_t most_items = json_integer_value(json_object_get(schema, "maxItems"));
	json_int_t longest = json_integer_value(json_object_get(schema, "maxLength"));
	json_int_t largest = json_integer_value(json_object_get(schema, "maximum"));
	json_int_t bound = most_items ?: longest ?: largest;
	json_auto_t *value = NULL;
	struct error error;

	if (!bound)
		return;
	if (most_items) {
		for (value = json_array(); json_array_size(value) <= (size_t)bound;)
			json_array_append(value, json_null());
	} else if (longest) {
		value = json_sprintf("net_a,%0*d", (int)bound - 5, 0); /* fits as a device too */
	} else {
		value = json_integer(bound + 1);
	}
	assert_null(check_value(&(struct checker){.error = &error}, schema, value, NULL));
	if (!strstr(error.text, formatted(" %lld", bound)))
		fail_msg("\"%s\" does not name the bound of %lld", error.text, bound);
}

static void whatever_is_past_a_bound_is_refused_and_told_it(void **state)
{
	(void)state;
	walk(part(""), assert_bounded);
}

static void limits_are_the_routers(void **state)
{
	static const struct {
		const char *pointer;
		json_int_t limit;
	} limits[] = {
		{"/properties/cores/properties/workers/maxItems", MAX_WORKERS},
		{"/properties/interfaces/maxItems", MAX_INTERFACES},
		{"/$defs/advertisement/properties/dns/maxItems", MAX_DNS_SERVERS},
		{"/properties/vrfs/maxItems", VRF_LIMIT - 1},
		{"/properties/sflow/properties/collectors/maxItems", SFLOW_MOST_COLLECTORS},
		{"/$defs/interface/properties/bridge/maxItems", MAX_BRIDGE_MEMBERS},
		{"/$defs/filter_rules/maxItems", FILTER_MAX_RULES},
		{"/properties/neighbors/maxItems", NEIGHBOR_LIMIT},
		{"/properties/route_files/maxItems", ROUTE_BATCH_MAX_ORIGINS - 1},
		{"/$defs/interface/properties/mtu/minimum", MIN_MTU},
		{"/$defs/interface/properties/mtu/maximum", MAX_MTU},
		{"/$defs/route_object/properties/nexthops/maxItems", NEXTHOP_MAX_PATHS},
		{"/$defs/route_object/properties/expires/maximum", ROUTE_MAX_EXPIRES},
		{"/$defs/path/properties/weight/maximum", NEXTHOP_MAX_WEIGHT},
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		assert_int_equal(json_integer_value(part(limits[i].pointer)), limits[i].limit);
}

static void assert_words(const char *pointer, const char *const names[], size_t count)
{
	assert_int_equal(json_array_size(json_object_get(part(pointer), "enum")), count);
	for (size_t i = 0; i < count; i++) {
		json_t *name = json_string(names[i]);
		assert_true(accepts(part(pointer), name));
		json_decref(name);
	}
}

static void words_are_the_routers(void **state)
{
	(void)state;
	assert_words("/properties/fib/properties/ipv4", fib_kind_names, FIB_KINDS);
	assert_words("/properties/simd", simd_names, SIMD_KINDS);
	assert_words("/properties/flow_hash", flow_hash_names, FLOW_HASH_KINDS);
	assert_words("/properties/log_level", log_level_names, LOG_LEVELS);
	assert_words("/$defs/route_object/properties/type", nexthop_type_names,
		     NEXTHOP_PROHIBIT + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_checker_knows_every_keyword),
		cmocka_unit_test(formats_accept_no_more_than_their_patterns),
		cmocka_unit_test(whatever_is_past_a_bound_is_refused_and_told_it),
		cmocka_unit_test(limits_are_the_routers),
		cmocka_unit_test(words_are_the_routers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
