/* Routes with labels, as lines and as JSON. */
#include <stdio.h>

#include "api/routes/route_json.h"
#include "api/routes/route_line.h"
#include "support.h"

#define PUSH "10.0.0.0/8 encap mpls 100/200 via 192.0.2.7"
#define SWAP "100 as to 200/300 via inet 192.0.2.7"
#define ERROR "error: line 1: "

TEST(what_iproute2_takes_and_prints_loads)
{
	static const struct example examples[] = {
		{PUSH, PUSH},
		{"10.0.0.0/8 nhid 4  encap mpls  100/200 via 192.0.2.7 proto ospf \r\n", PUSH},
		{"10.0.0.0/8 via 192.0.2.7 ENCAP MPLS 0100/200", PUSH},
		{"10.0.0.0/8 encap mpls 100/200 ttl 0 via 192.0.2.7", PUSH},
		{"3fff::/20 \n\tnexthop  encap mpls  2 via fe80::1 dev a weight 2 \n"
		 "\tnexthop  encap mpls  17 via fe80::1 dev a weight 1 \n",
		 "3fff::/20 nexthop encap mpls 2 via fe80::1 dev a weight 2 nexthop encap mpls 17 "
		 "via fe80::1 dev a"},
		{SWAP " proto ldp ", SWAP},
		{SWAP " ttl-propogate enabled", SWAP},
		{"100 as 200/300 via 192.0.2.7", SWAP},
		{"ip -f mpls route add " SWAP, SWAP},
		{"ip -M r a " SWAP, SWAP},
		{"ip -family inet route add " PUSH, PUSH},
		{"0 dev lo proto kernel\n2 dev lo proto kernel\n16 dev lo\n", "16 dev lo"},
		{"1048575 via inet6 fe80::1 dev wan metric 5",
		 "1048575 via inet6 fe80::1 dev wan metric 5"},
		{"100 proto ldp \n\tnexthop as to 20 via inet 192.0.2.7 dev a \n"
		 "\tnexthop via inet 192.0.2.8 dev b \n",
		 "100 nexthop as to 20 via inet 192.0.2.7 dev a nexthop via inet 192.0.2.8 dev b"},
		{"100 dev blue\nblackhole 99\n::/0 dev a\n" PUSH,
		 PUSH "; ::/0 dev a; blackhole 99; 100 dev blue"},
		{"100 as to 3 via inet 192.0.2.7", "100 via inet 192.0.2.7"},
		{"100 as to 200/3/300 via inet 192.0.2.7", SWAP},
		{"[{\"label\": 100, \"labels\": [200, 300.0], \"via\": \"192.0.2.7\"}]", SWAP},
		{"[{\"label\": 100, \"prefix\": null, \"labels\": [], \"dev\": \"lo\"}]",
		 "100 dev lo"},
	};

	EXPECT_EXAMPLES(examples);
}

TEST(errors_name_their_cause)
{
	static const struct example examples[] = {
		{"15 dev lo", ERROR "label 15 is reserved; routes are for 16 to 1048575"},
		{"0 dev lo", ERROR "label 0 is reserved"},
		{"1048576 dev lo", ERROR "\"1048576\" is not a label"},
		{"100 as to 1 via 192.0.2.7", ERROR "label 1 is reserved"},
		{"100 as to 16/1048576 via 192.0.2.7", ERROR "\"16/1048576\" is not a label"},
		{"100 as to 16/ via 192.0.2.7", ERROR "\"16/\" is not a label"},
		{"100 as to via 192.0.2.7", ERROR "\"via\" is not a label"},
		{"100 via 192.0.2.7 as to", ERROR "\"as to\" needs labels"},
		{"100 as 16/17/18/19/20/21 via 192.0.2.7", ERROR "over the limit of 5 labels"},
		{"100 as 16 as 17 via 192.0.2.7", ERROR "\"as\" is given twice"},
		{"100 as to 16 dev lo", ERROR "labels need a gateway"},
		{"100 encap mpls 16 via 192.0.2.7", ERROR "a label's route has \"as to\""},
		{"10.0.0.0/8 as 16 via 192.0.2.7", ERROR "a prefix's route has \"encap mpls\""},
		{"10.0.0.0/8 encap seg6 mode encap segs 1 [ 3fff::1 ] dev a",
		 ERROR "hopd has no \"encap\" but"},
		{PUSH " ttl 9", ERROR "hopd always carries the TTL"},
		{SWAP " ttl-propagate disabled", ERROR "hopd always carries the TTL"},
		{"100 dev lo vrf blue", ERROR "a label's route belongs to no VRF"},
		{"unreachable 100", ERROR "a label's route cannot be of type unreachable"},
		{"100,192.0.2.7", ERROR "\"100\" is not an IP address"},
		{"ip -M route add 10.0.0.0/8 dev a", ERROR "a route of the family mpls"},
		{"ip -4 route add 100 dev a", ERROR "100 is not an IPv4 prefix"},
		{"100 dev a\n100 dev b", "error: line 2: 100 already has a different route"},
		{"[{\"prefix\": \"10.0.0.0/8\", \"label\": 100, \"via\": \"192.0.2.7\"}]",
		 ERROR "route 1: a route is for a \"prefix\" or a \"label\""},
		{"[{\"label\": 100, \"labels\": \"16/17\", \"via\": \"192.0.2.7\"}]",
		 ERROR "route 1: \"labels\" must be a list of numbers"},
		{"[{\"label\": 100, \"labels\": [16, -1], \"via\": \"192.0.2.7\"}]",
		 ERROR "route 1: \"labels\" must be a list of numbers"},
	};

	EXPECT_EXAMPLES(examples);
}

TEST(the_longest_route_fits_and_survives_json)
{
	static char text[ROUTE_LINE_LIMIT], line[ROUTE_LINE_LIMIT];
	char *end = stpcpy(text, "10.100.100.100/32");
	struct route_batch *batch = route_batch_create();
	struct error error;

	for (int i = 0; i < NEXTHOP_MAX_PATHS; i++)
		end += sprintf(
			end,
			" nexthop encap mpls 1000001/1000002/1000003/1000004/1000005 via "
			"inet6 3fff:1111:2222:3333:4444:5555:6666:77%02x dev fifteen-letters "
			"weight 256%s onlink",
			i, i ? " backup" : "");
	assert_true(route_line_parse(batch, text, 1, false, &error));
	const struct ip_prefix *prefix = &batch->changes.items[0].prefix;
	const struct nexthop *nexthop = route_batch_nexthop(batch, 0);
	assert_in_range(route_line_format(line, VRF_MAIN_NAME, prefix, nexthop, 0, 0), 0,
			ROUTE_LINE_SIZE - 200);
	assert_string_equal(line, text);
	json_t *json = route_json_format(VRF_MAIN_NAME, prefix, nexthop, 0, 0);
	assert_true(route_json_parse(batch, json, 2, false, &error));
	assert_int_equal(batch->nexthops.count, 1);
	json_decref(json);
	route_batch_free(batch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_iproute2_takes_and_prints_loads),
		cmocka_unit_test(errors_name_their_cause),
		cmocka_unit_test(the_longest_route_fits_and_survives_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
