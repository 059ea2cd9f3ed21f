#include "support.h"

#include <stdio.h>

#include "api/routes/route_line.h"

#define A "10.0.0.0/8 via 192.0.2.1"
#define B "172.16.0.0/12 via 192.0.2.2"

TEST(reads_what_ip_route_prints)
{
	static const struct example examples[] = {
		{"default via 192.0.2.254 dev wan proto dhcp src 192.0.2.1 metric 100 \n",
		 "default via 192.0.2.254 dev wan metric 100"},
		{"10.1.0.0/16 \n"
		 "\tnexthop via 192.0.2.7 dev wan weight 3 \n"
		 "\tnexthop via 10.9.0.8 dev lan weight 1 dead linkdown \n"
		 "\tnexthop via 1.1.1.1 dev wan weight 1 onlink \n"
		 "prohibit 10.6.0.1 \n",
		 "10.1.0.0/16 nexthop via 1.1.1.1 dev wan onlink nexthop via 10.9.0.8 dev lan "
		 "nexthop via 192.0.2.7 dev wan weight 3; prohibit 10.6.0.1/32"},
		{"10.1.0.0/16 \\\tnexthop via 1.1.1.1 weight 3 \\\tnexthop via 1.1.1.2 weight 1 \n",
		 "10.1.0.0/16 nexthop via 1.1.1.1 weight 3 nexthop via 1.1.1.2"},
		{"unicast 10.2.0.0/16 nhid 1 via 192.0.2.9 dev wan table main proto boot scope "
		 "global \n"
		 "\tnh_info id 1 via 192.0.2.9 dev wan scope link proto kernel \n",
		 "10.2.0.0/16 via 192.0.2.9 dev wan"},
		{"blackhole 10.3.0.0/16 nhid 4 dev lo \n", "blackhole 10.3.0.0/16"},
		{"10.7.0.0/16 dev lan scope link linkdown realm 5 advmss lock 1400\n",
		 "10.7.0.0/16 dev lan"},
		{"10.8.0.0/16 via inet6 fe80::1 dev wan \n",
		 "10.8.0.0/16 via inet6 fe80::1 dev wan"},
		{"10.9.0.0/24 dev lan proto kernel scope link src 10.9.0.1 \n"
		 "local 192.0.2.1 dev wan table local proto kernel scope host src 192.0.2.1 \n"
		 "fe80::/64 dev wan proto kernel metric 256 mtu 1400 pref medium\n",
		 ""},
		{"fe80::/64 dev wan metric 1024 pref medium\nff00::/8 dev wan pref medium\n"
		 "unreachable fe80::/10 dev lo pref medium\n"
		 "default via fe80::1 dev wan proto ra mtu 1480 pref high\n",
		 "::/0 via fe80::1 dev wan; unreachable fe80::/10"},
		{"default via fe80::1 dev wan proto ra metric 1024 expires 58sec hoplimit 64 pref "
		 "medium\n",
		 "::/0 via fe80::1 dev wan metric 1024 expires 58"},
		{"2001:2::/32 dev wan expires -3sec\n2001:3::/32 dev wan expires 0sec\n", ""},
		{"2001:2::/32 metric 1024 pref medium\n\tnexthop via 2001:db8::2 dev wan weight 1 "
		 "\n"
		 "\tnexthop via 2001:db9::3 dev lan weight 2 linkdown \n",
		 "2001:2::/32 metric 1024 nexthop via 2001:db8::2 dev wan nexthop via 2001:db9::3 "
		 "dev lan weight 2"},
	};
	EXPECT_EXAMPLES(examples, 0);
}

TEST(tells_the_family_of_default)
{
	static const struct example examples[] = {
		{"blackhole default", "blackhole default"},
		{"default dev lan", "default dev lan"},
		{"unreachable default dev lo metric 4000 pref medium",
		 "unreachable ::/0 metric 4000"},
		{"default via fe80::1 dev wan", "::/0 via fe80::1 dev wan"},
		{"default via inet6 fe80::1 dev wan", "default via inet6 fe80::1 dev wan"},
		{"ip -6 route add default dev lan", "::/0 dev lan"},
	};
	EXPECT_EXAMPLES(examples, 0);
}

TEST(reads_lists_as_people_save_them)
{
	static const struct example examples[] = {
		{"10.0.0.0/8,192.0.2.1\n172.16.0.0/12\t192.0.2.2", A "; " B},
		{"sep=;\r\n\"Prefix\";\"Next Hop\";;\r\n\"10.0.0.0/8\";\"192.0.2.1\";;\r\n;;;\r\n",
		 A},
		{"gateway,prefix\n192.0.2.1,10.0.0.0/8\nprefix,via\n172.16.0.0/12,192.0.2.2\n",
		 A "; " B},
		{"next hop,network\n192.0.2.1,10.0.0.1\n", "10.0.0.1/32 via 192.0.2.1"},
		{"\xef\xbb\xbf" A "\r\xef\xbb\xbf" B "\r", A "; " B},
		{"10.0.0.0/8\xc2\xa0VIA\xa0"
		 "192.0.2.1# caf\xe9\n\n  # " B "\n",
		 A},
		{"route add " A "\nIP Route Replace to " B "\nip r a " A, A "; " B},
		{"ip route add 10.0.0.0/8 \\\n  via 192.0.2.1\n" B, A "; " B},
		{"BLACKHOLE 2001:DB8::/32 EXPIRES 600", "blackhole 2001:db8::/32 expires 600"},
		{"10.0.0.0/255.0.0.0 192.0.2.1", A},
		{"default via 192.0.2.1 dev net\nroute add 10.0.0.1 via 192.0.2.1 dev net",
		 "default via 192.0.2.1 dev net; 10.0.0.1/32 via 192.0.2.1 dev net"},
		{"", ""},
	};
	EXPECT_EXAMPLES(examples, 0);
}

TEST(reads_utf16)
{
	static struct bytes little, big;

	bytes_add_hex(&little, "fffe");
	bytes_add_hex(&big, "feff");
	for (const char *c = A " # x\r\n" B; *c; c++) {
		bytes_add(&little, (char[]){*c, 0}, 2);
		bytes_add(&big, (char[]){0, *c}, 2);
	}
	struct route_input input = {0};
	expect_outcome(outcome(little.data, little.size, input), A "; " B);
	expect_outcome(outcome(big.data, big.size, input), A "; " B);
	expect_outcome(outcome(big.data, big.size - 1, input), "error: the UTF-16 text is cut off");
	expect_outcome(outcome(big.data + 2, big.size - 2, input),
		       "error: line 1: this is not text");
}

TEST(errors_give_place_and_cause)
{
	static const struct example examples[] = {
		{A "\r\n\r\n10.1.2.3/16 via 192.0.2.1\n",
		 "error: r:3: 10.1.2.3/16 has host bits set; did you mean 10.1.0.0/16?"},
		{"10.0.0.0/8\n# later\n" B, "error: r:1: the route has no next hop"},
		{"default\n nexthop via 1.1.1.1\n nexthop via 1.1.1",
		 "error: r:3: \"1.1.1\" is not an IP"},
		{A " metirc 5", "error: r:1: unknown word \"metirc\"; did you mean \"metric\"?"},
		{"defualt dev wan",
		 "error: r:1: \"defualt\" is not a prefix; did you mean \"default\"?"},
		{"nexthop via 192.0.2.1", "error: r:1: \"nexthop\" is not a prefix"},
		{"route flush cache", "error: r:1: \"flush\" is not a prefix"},
		{"route del " A, "error: r:1: \"route del\" cannot stand among"},
		{"prefix,gateway,site\n",
		 "error: r:1: a list has two columns, prefix and gateway; remove \"site\""},
		{"10.0.0.0/8,192.0.2.1,20", "error: r:1: unknown word \"20\""},
		{"10.0.0.0/8 blackhole", "error: r:1: put \"blackhole\" before the prefix"},
		{"blackhole " A, "error: r:1: a route of type blackhole takes no next hop"},
		{A " via 192.0.2.2", "error: r:1: the route has two gateways"},
		{A " nexthop via 192.0.2.2", "error: r:1: put \"nexthop\" before"},
		{A " metric", "error: r:1: \"metric\" needs a value"},
		{A " metric 1 metric 2", "error: r:1: \"metric\" is given twice"},
		{A " metric 4294967296", "error: r:1: \"metric\" needs a number"},
		{A " weight 257", "error: r:1: \"weight\" needs a number from 1 to 256"},
		{A " expires 0", "error: r:1: \"expires\" needs a number from 1"},
		{A " pref 20", "error: r:1: \"pref\" is low, medium or high"},
		{A " dev sixteen-letters-x",
		 "error: r:1: \"sixteen-letters-x\" is not an interface's name"},
		{"2001:db8::/32 via fe80::1", "error: r:1: the gateway fe80::1 is link-local"},
		{"fe80::/64 dev wan", "error: r:1: fe80::/64 is link-local"},
		{"ff00::/8 via 2001:db8::1", "error: r:1: ff00::/8 is multicast"},
		{"::/0 dev wan mtu 1400 pref medium", "error: r:1: hopd has an \"mtu\" per"},
		{"2001:db8::/32 via 192.0.2.1", "error: r:1: the IPv6 prefix"},
		{A "\n10.0.0.0/8 dev wan",
		 "error: r:2: 10.0.0.0/8 already has a different route at r:1"},
	};
	EXPECT_EXAMPLES(examples, .name = "r");
}

TEST(refuses_what_it_cannot_honour)
{
	static const struct example examples[] = {
		{A " tos 0x10", "error: line 1: hopd does not route by \"tos\""},
		{A " table 7", "error: line 1: hopd has only \"table main\""},
		{A " mtu lock 1400", "error: line 1: hopd has an \"mtu\" per interface"},
		{"::/0 from 2001:db8::/32 dev wan", "error: line 1: hopd does not route by source"},
		{"10.0.0.0/8 encap ip id 7 dst 192.0.2.7 dev wan",
		 "error: line 1: hopd has no \"encap\" but \"encap mpls\""},
		{"throw 10.0.0.0/8", "error: line 1: a route's type must be"},
	};
	EXPECT_EXAMPLES(examples, 0);
}

TEST(withdrawals_need_only_a_prefix)
{
	static const struct example examples[] = {
		{"10.0.0.0/8", "del* 10.0.0.0/8"},
		{"route del 10.0.0.0/8 metric 0", "del 10.0.0.0/8"},
		{"10.0.0.0/8\n10.0.0.0/8 metric 0", "del* 10.0.0.0/8"},
		{A " metric 5 expires 9", "del " A " metric 5"},
		{"blackhole default", "del* blackhole default"},
	};
	EXPECT_EXAMPLES(examples, .withdraw = true);
}

TEST(counts_lines_across_reads)
{
	static struct bytes text;

	/* With lines of odd length, some read ends between a CR and its LF. */
	for (int i = 0; i < 80000; i++)
		bytes_add(&text, "#\r\n", 3);
	bytes_add(&text, "x", 1);
	expect_outcome(outcome(text.data, text.size, (struct route_input){0}),
		       "error: line 80001: ");
}

TEST(keeps_to_its_limits)
{
	static char text[ROUTE_LINE_LIMIT + 1];
	struct route_input input = {0};

	memset(text, '#', sizeof(text));
	expect_outcome(outcome(text, sizeof(text) - 1, input), "");
	expect_outcome(outcome(text, sizeof(text), input),
		       "error: line 1: the line is over the limit");
	char *end = stpcpy(text, "default");
	for (int i = 0; i <= NEXTHOP_MAX_PATHS; i++)
		end += sprintf(end, " nexthop via 10.0.0.%d", i);
	expect_outcome(outcome(text, end - text, input),
		       "error: line 1: over the limit of 64 next hops");
}

TEST(a_missing_file_is_named)
{
	struct route_batch *batch = route_batch_create();
	struct route_input input = {.name = "r"};
	struct route_input_report report;
	struct error error;

	assert_false(route_input_read_file(batch, SOURCE_ROOT "/absent", &input, &report, &error));
	assert_string_equal(error.text, "r: cannot be read: No such file or directory");
	route_batch_free(batch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_what_ip_route_prints),
		cmocka_unit_test(tells_the_family_of_default),
		cmocka_unit_test(reads_lists_as_people_save_them),
		cmocka_unit_test(reads_utf16),
		cmocka_unit_test(errors_give_place_and_cause),
		cmocka_unit_test(refuses_what_it_cannot_honour),
		cmocka_unit_test(withdrawals_need_only_a_prefix),
		cmocka_unit_test(counts_lines_across_reads),
		cmocka_unit_test(keeps_to_its_limits),
		cmocka_unit_test(a_missing_file_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
