#include "support.h"

#include <stdlib.h>

/* Addresses, and prefixes as BGP writes them. */
#define PEER_1 "c0000201"
#define PEER_2 "c0000202"
#define V6_ADDRESS "20010db8 00000000 00000000 00000001"
#define LINK_LOCAL "fe800000 00000000 00000000 00000001"
#define UNSPECIFIED "00000000 00000000 00000000 00000000"
#define NET_10 "08 0a"
#define NET_11 "08 0b"
#define NET_V6 "20 20010db8"

#define NEXT_HOP(last_byte) "40 03 04 c00002" last_byte
#define SESSION(peer) "0000fde8 0000fde8 0000 0001" peer "c00002fe"
#define ENTRY(peer_index, path_id, last_byte)                                                      \
	peer_index "00000000" path_id "0007" NEXT_HOP(last_byte)

enum { MESSAGE = 4, MESSAGE_ADDPATH = 9 };

static struct bytes file;

static void add_number(size_t number, size_t size)
{
	while (size--)
		bytes_add(&file, &(uint8_t){number >> 8 * size}, 1);
}

static size_t size_of(const char *hex)
{
	size_t digits = 0;

	for (; *hex; hex++)
		digits += *hex != ' ';
	return digits / 2;
}

static void add_header(unsigned type, unsigned subtype, size_t size)
{
	bytes_add_hex(&file, "425a6839"); /* a time that reads "BZh9", as bzip2 starts */
	add_number(type, 2);
	add_number(subtype, 2);
	add_number(size, 4);
}

static void add_record(unsigned type, unsigned subtype, const char *body)
{
	add_header(type, subtype, size_of(body));
	bytes_add_hex(&file, body);
}

static void add_update(unsigned subtype, const char *withdrawn, const char *attributes,
		       const char *announced)
{
	size_t size = 23 + size_of(withdrawn) + size_of(attributes) + size_of(announced);

	add_header(16, subtype, size_of(SESSION(PEER_1)) + size);
	bytes_add_hex(&file, SESSION(PEER_1) "ffffffff ffffffff ffffffff ffffffff");
	add_number(size, 2);
	add_number(2, 1);
	add_number(size_of(withdrawn), 2);
	bytes_add_hex(&file, withdrawn);
	add_number(size_of(attributes), 2);
	bytes_add_hex(&file, attributes);
	bytes_add_hex(&file, announced);
}

static void add_peer_index(void)
{
	add_record(13, 1,
		   "00000000 0000 0002 00 00000000" PEER_1 "fde8 02 00000000" PEER_2 "0000fde8");
}

#define EXPECT(expected, ...)                                                                      \
	expect_outcome(outcome(file.data, file.size, (struct route_input){__VA_ARGS__}), expected)

static int start_file(void **state)
{
	(void)state;
	file.size = 0;
	return 0;
}

TEST(a_peer_must_be_chosen_among_several)
{
	add_peer_index();
	add_record(13, 2, "00000000" NET_10 "0002" ENTRY("0000", "", "07") ENTRY("0001", "", "08"));
	add_record(13, 2, "00000001 07 0d 0001" ENTRY("0001", "", "09"));
	EXPECT("error: the file has routes from 2 peers; choose one with \"peer ADDRESS\": "
	       "192.0.2.2 (2 routes), 192.0.2.1 (1 route)",
	       0);
	EXPECT("error: the file has no routes from peer 192.0.2.3; its peers are: 192.0.2.2 (2",
	       .peer = address("192.0.2.3"));
	EXPECT("10.0.0.0/8 via 192.0.2.8; 12.0.0.0/7 via 192.0.2.9", .peer = address("192.0.2.2"));
	EXPECT("10.0.0.0/8 via 1.1.1.1", .peer = address("192.0.2.1"), .via = address("1.1.1.1"));
	EXPECT("del 10.0.0.0/8", .peer = address("192.0.2.1"), .withdraw = true);
}

TEST(the_lowest_path_id_counts)
{
	add_peer_index();
	add_record(13, 8,
		   "00000000" NET_10 "0003" ENTRY("0000", "00000005", "05")
			   ENTRY("0000", "00000002", "02") ENTRY("0000", "00000003", "03"));
	add_record(13, 12, "00000001 0001 01 00000009" NET_11 "0001" ENTRY("0000", "", "09"));
	EXPECT("10.0.0.0/8 via 192.0.2.2; 11.0.0.0/8 via 192.0.2.9", 0);
	add_update(MESSAGE_ADDPATH, "00000002" NET_10 "00000009" NET_11, "", "");
	EXPECT("10.0.0.0/8 via 192.0.2.3; del 11.0.0.0/8", 0);
}

TEST(updates_reduce_to_their_outcome)
{
	add_update(MESSAGE, "", NEXT_HOP("07"), NET_10 NET_11);
	add_update(MESSAGE, NET_10 NET_11, NEXT_HOP("08"), NET_11);
	EXPECT("del 10.0.0.0/8; 11.0.0.0/8 via 192.0.2.8", 0);
	add_record(16, 5, SESSION(PEER_1) "0003 0001");
	add_record(16, 5, SESSION(PEER_2) "0006 0001");
	EXPECT("del 10.0.0.0/8; 11.0.0.0/8 via 192.0.2.8", 0);
	add_record(17, 5, "00000000" SESSION(PEER_1) "0006 0001");
	add_update(MESSAGE, "", NEXT_HOP("09"), NET_10);
	EXPECT("10.0.0.0/8 via 192.0.2.9; del 11.0.0.0/8", 0);
	add_update(MESSAGE, "", "80 0f 05 0001 01" NET_10, "");
	EXPECT("del 10.0.0.0/8; del 11.0.0.0/8", 0);
}

TEST(finds_path_ids_under_a_plain_subtype)
{
	add_update(MESSAGE, "", NEXT_HOP("07"), "00000001 18 0a0000");
	EXPECT("10.0.0.0/24 via 192.0.2.7", 0);
}

TEST(each_family_may_have_its_own_via)
{
	add_update(MESSAGE, "", "80 0e 1a 0002 01 10" V6_ADDRESS "00" NET_V6, "");
	add_update(MESSAGE, "", "80 0e 17 0001 01 10" V6_ADDRESS "00" NET_10, "");
	add_update(MESSAGE, "", "80 0e 0b 0001 02 04" PEER_1 "00" NET_11, ""); /* multicast */
	EXPECT("10.0.0.0/8 via inet6 2001:db8::1; 2001:db8::/32 via 2001:db8::1", 0);
	EXPECT("10.0.0.0/8 via 1.1.1.1 (1 skipped)", .via = address("1.1.1.1"));
	EXPECT("10.0.0.0/8 via inet6 fd00::1; 2001:db8::/32 via fd00::1",
	       .via = address("fd00::1"));
	EXPECT("10.0.0.0/8 via 1.1.1.1; 2001:db8::/32 via fd00::1", .via = address("1.1.1.1"),
	       .via6 = address("fd00::1"));
	EXPECT("error: \"via6\" needs an IPv6 address", .via6 = address("1.1.1.1"));
	EXPECT("error: ff02::1 cannot be a gateway", .via = address("ff02::1"));
	EXPECT("error: the gateway fe80::2 is link-local", .via6 = address("fe80::2"));
	EXPECT("10.0.0.0/8 via inet6 2001:db8::1; 2001:db8::/32 via fe80::2 dev wan",
	       .via6 = address("fe80::2"), .dev = "wan");
	add_update(MESSAGE, "", "80 0f 08 0002 01" NET_V6, "");
	EXPECT("10.0.0.0/8 via inet6 2001:db8::1; del 2001:db8::/32", 0);
}

TEST(a_link_local_next_hop_needs_an_interface)
{
	add_update(MESSAGE, "", "80 0e 17 0001 01 10" LINK_LOCAL "00" NET_10, "");
	add_update(MESSAGE, "", "80 0e 27 0001 01 20" V6_ADDRESS LINK_LOCAL "00" NET_11, "");
	add_update(MESSAGE, "", "80 0e 2a 0002 01 20" UNSPECIFIED LINK_LOCAL "00" NET_V6, "");
	EXPECT("11.0.0.0/8 via inet6 2001:db8::1 (2 skipped)", 0);
	EXPECT("10.0.0.0/8 via inet6 fe80::1 dev wan; 11.0.0.0/8 via inet6 2001:db8::1; "
	       "2001:db8::/32 via fe80::1 dev wan",
	       .dev = "wan");
}

TEST(a_route_needs_a_next_hop)
{
	add_peer_index();
	add_record(13, 2, "00000000" NET_10 "0001 0000 00000000 0000");
	EXPECT("error: r: record 2: 10.0.0.0/8 has no usable next hop", .name = "r");
	EXPECT("10.0.0.0/8 via 1.1.1.1", .via = address("1.1.1.1"));
}

TEST(refuses_a_cut_inside_a_record)
{
	add_update(MESSAGE, "", NEXT_HOP("07"), NET_10);
	size_t first = file.size;
	add_update(MESSAGE, "", NEXT_HOP("07"), NET_11);
	while (--file.size > first)
		EXPECT("error: record 2: the MRT file is cut off", 0);
}

TEST(refuses_damage)
{
	add_record(13, 2, "00000000" NET_10 "0001" ENTRY("0000", "", "07"));
	EXPECT("error: record 1: no PEER_INDEX_TABLE", 0);
	file.size = 0;
	add_update(MESSAGE, "", NEXT_HOP("07"), "21 0a000000 00");
	EXPECT("error: record 1: its BGP prefix list is damaged", 0);
	file.size = 0;
	add_header(13, 2, UINT32_MAX);
	EXPECT("error: record 1: the MRT record is over the limit", 0);
	file.size = 0;
	bytes_add(&file, "default dev wan", 15);
	EXPECT("error: record 1: 30060 is no type of MRT record", .format = ROUTE_FORMAT_MRT);
	EXPECT("error: \"peer\" and \"via\" apply only to MRT", .via = address("1.1.1.1"));
}

/* Reads copies of one update, each with another address so many bytes before its end. */
static const char *outcome_of_copies(size_t count, size_t from_end, struct route_input input)
{
	file.size = 0;
	add_update(MESSAGE, "", NEXT_HOP("07"), NET_10);
	uint8_t *copies = malloc(count * file.size);
	for (size_t n = 0; n < count; n++) {
		uint8_t numbered[] = {10, n >> 16, n >> 8, n};
		memcpy(&file.data[file.size - from_end], numbered, sizeof(numbered));
		memcpy(&copies[n * file.size], file.data, file.size);
	}
	const char *result = outcome(copies, count * file.size, input);
	free(copies);
	return result;
}

TEST(peers_and_next_hops_are_limited)
{
	enum { PEER = 40, GATEWAY = 6 };
	struct route_input plain = {0}, with_via = {.via = address("1.1.1.1")};

	expect_outcome(outcome_of_copies(65537, PEER, plain),
		       "error: record 65537: over the limit of 65536 peers");
	expect_outcome(outcome_of_copies(NEXTHOP_LIMIT + 1, GATEWAY, plain),
		       "error: record 65001: over the limit of 65000 distinct next hops");
	expect_outcome(outcome_of_copies(NEXTHOP_LIMIT + 1, GATEWAY, with_via),
		       "10.0.0.0/8 via 1.1.1.1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_peer_must_be_chosen_among_several, start_file),
		cmocka_unit_test_setup(the_lowest_path_id_counts, start_file),
		cmocka_unit_test_setup(updates_reduce_to_their_outcome, start_file),
		cmocka_unit_test_setup(finds_path_ids_under_a_plain_subtype, start_file),
		cmocka_unit_test_setup(each_family_may_have_its_own_via, start_file),
		cmocka_unit_test_setup(a_link_local_next_hop_needs_an_interface, start_file),
		cmocka_unit_test_setup(a_route_needs_a_next_hop, start_file),
		cmocka_unit_test_setup(refuses_a_cut_inside_a_record, start_file),
		cmocka_unit_test_setup(refuses_damage, start_file),
		cmocka_unit_test_setup(peers_and_next_hops_are_limited, start_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
