#include "support.h"

#define A "10.0.0.0/8 via 192.0.2.1"
#define JSON(...) #__VA_ARGS__

/* clang-format off */
static const struct example shapes[] = {
	{"[]", ""},
	{JSON({"prefix": "10.0.0.0/8", "via": "192.0.2.1"}), A},
	{"\xef\xbb\xbf \r\n[\"" A "\" , \"blackhole default\"]\r\n", "blackhole default; " A},
	{"{\"prefix\": \"default\", \"dev\": \"wan\"}\n\"" A "\"\n", "default dev wan; " A},
	{JSON({"total": 1, "next": null, "routes": [{"prefix": "10.0.0.0/8", "via": "192.0.2.1",
	       "source": "api", "selected": true, "usable": false}]}), A},
	{JSON({"routes": ["default dev wan"], "next": "x"} {"routes": [], "total": 1}),
	 "default dev wan"},
	{JSON([{"prefix": "::/0", "type": "prohibit", "via": null, "metric": 7.0, "expires": 60}]),
	 "prohibit ::/0 metric 7 expires 60"},
	{JSON([{"prefix": "0.0.0.0/0", "nexthops": [{"dev": "lan", "weight": 3},
	       {"via": "1.1.1.1", "dev": "wan", "onlink": true}]}]),
	 "default nexthop dev lan weight 3 nexthop via 1.1.1.1 dev wan onlink"},
};

static const struct example mistakes[] = {
	{"[\n\"" A "\",\n{\"prefx\":\n1}]",
	 "error: r:3: route 2: unknown key \"prefx\"; did you mean \"prefix\"?"},
	{JSON({"prefix": "default", "gateway": "1.1.1.1"}),
	 "error: r:1: route 1: unknown key \"gateway\"; did you mean \"via\"?"},
	{"[{\"via\": 1,\n\"via\": 2}]", "error: r:2: route 1: invalid JSON: duplicate object key"},
	{JSON({"routes": [], "routes": []}), "error: r:1: invalid JSON: duplicate key \"routes\""},
	{JSON({"routes": [], "nxt": 1}), "error: r:1: invalid JSON: \"routes\", \"next\" or"},
	{JSON({"total": 0}), "error: r:1: the object has no \"routes\""},
	{"[\"" A "\",]", "error: r:1: invalid JSON: remove the comma before ']'"},
	{"[\"" A "\" \"" A "\"]", "error: r:1: invalid JSON: ',' or ']' expected"},
	{"[\"" A "\"", "error: r:1: the JSON is cut off"},
	{"[{\"prefix\": \"10.", "error: r:1: route 1: the JSON is cut off"},
	{"[7]", "error: r:1: route 1: a route must be an object"},
	{"[\"\"]", "error: r:1: route 1: the route is empty"},
	{"[\"" A "\\u0000\"]", "error: r:1: route 1: a string has a NUL"},
	{"[{}]", "error: r:1: route 1: the route has no \"prefix\""},
	{JSON({"prefix": "default", "type": "local"}), "error: r:1: route 1: \"type\" must be"},
	{JSON({"prefix": "default", "dev": "a b"}), "error: r:1: route 1: \"a b\" is not an"},
	{JSON({"prefix": "default", "dev": "a", "metric": -1}), "error: r:1: route 1: \"metric\""},
	{JSON({"prefix": "default", "dev": "a", "metric": "2"}), "error: r:1: route 1: \"metric\""},
	{JSON({"prefix": "default", "dev": "a", "nexthops": [{"dev": "b"}]}),
	 "error: r:1: route 1: beside \"nexthops\""},
	{JSON(["default dev a", "default dev b"]),
	 "error: r: route 2: 0.0.0.0/0 already has a different route at r: route 1"},
};

static const struct example withdrawals[] = {
	{JSON([{"prefix": "10.0.0.0/8"}, "default"]), "del* default; del* 10.0.0.0/8"},
	{JSON({"prefix": "10.0.0.0/8", "via": "192.0.2.1", "metric": 0}), "del " A},
};
/* clang-format on */

TEST(reads_every_shape)
{
	EXPECT_EXAMPLES(shapes, 0);
}

TEST(errors_name_line_and_item)
{
	EXPECT_EXAMPLES(mistakes, .name = "r");
}

TEST(withdrawals_need_only_a_prefix)
{
	EXPECT_EXAMPLES(withdrawals, .withdraw = true);
}

TEST(reads_a_list_larger_than_its_window)
{
	static const char item[] = "\"" A "\",\n";
	static struct bytes text;

	bytes_add(&text, "[", 1);
	for (int i = 0; i < 8000; i++)
		bytes_add(&text, item, strlen(item));
	bytes_add(&text, "0]", 2);
	expect_outcome(outcome(text.data, text.size, (struct route_input){0}),
		       "error: line 8001: route 8001: a route must be");
}

TEST(keeps_to_its_limits)
{
	static char text[100000];
	struct route_input input = {.format = ROUTE_FORMAT_JSON};

	expect_outcome(outcome("", 0, input), "error: line 1: the JSON is empty");
	memset(text, '[', sizeof(text));
	expect_outcome(outcome(text, sizeof(text), input),
		       "error: line 1: route 1: the JSON is nested over the limit");
	memset(text, 'x', sizeof(text));
	text[0] = '"';
	expect_outcome(outcome(text, sizeof(text), input),
		       "error: line 1: route 1: the value is over the limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_every_shape),
		cmocka_unit_test(errors_name_line_and_item),
		cmocka_unit_test(withdrawals_need_only_a_prefix),
		cmocka_unit_test(reads_a_list_larger_than_its_window),
		cmocka_unit_test(keeps_to_its_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
