/* The hash of software distribution, through each encapsulation and on damaged frames. */
#include <limits.h>

#include "forward/spread_hash.h"
#include "support/frame.h"
#include "support/random.h"
#include "support/testing.h"

enum { N_WORKERS = 4, N_FLOWS = 2000 };

#define OUTER_IPV4(protocol) "4500 0000 0000 0000 40" protocol " 0000 c0000201 c0000202"
#define OUTER_IPV6(protocol)                                                                       \
	"60000000 0000 " protocol                                                                  \
	"40 20010db8000000000000000000000001 20010db8000000000000000000000002"

/* What stands between the MAC addresses and the IPv4 header. */
static const char *const encapsulations[] = {
	"0800",
	"8100 0064 0800",
	"88a8 00c8 8100 0064 0800",
	"8864 1100 0017 0030 0021",
	"8100 0007 8864 1100 0017 0030 0021",
	"8847 00010140",
	"8847 00010040 00020040 00030140",
	"0800" OUTER_IPV4("04"),
	"0800 4600 0000 0000 0000 4004 0000 c0000201 c0000202 01010100",
	"0800" OUTER_IPV4("29") OUTER_IPV6("04"),
	"0800" OUTER_IPV4("2f") "0000 0800",
	"0800" OUTER_IPV4("2f") "b000 0800 00000000 00000028 00000001",
	"0800" OUTER_IPV4("2f") "2000 6558 00000028 020000000001 020000000002 0800",
	"0800" OUTER_IPV4("2f") "0000 8847 00010140",
	"86dd" OUTER_IPV6("2f") "0000 0800",
	"8864 1100 0017 0058 0057" OUTER_IPV6("04"),
	"8847 00010140" OUTER_IPV6("04"),
};

static struct plane plane = {.flow_seed = 1};

static struct frame wrapped(const char *hex, struct frame inner)
{
	struct frame frame = inner;
	size_t at = AT_ETHERTYPE;

	for (; *(hex += strspn(hex, " ")); hex += 2)
		frame.bytes[at++] = strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
	memcpy(frame.bytes + at, inner.bytes + AT_IP, inner.size - AT_IP);
	frame.size = at + inner.size - AT_IP;
	return frame;
}

/* From a block of just its size, so that a sanitizer sees any read past the end. */
static uint32_t hash_of(struct frame frame)
{
	uint8_t *copy = malloc(frame.size ? frame.size : 1);

	expect(copy, "out of memory");
	memcpy(copy, frame.bytes, frame.size);
	uint32_t hash = spread_hash(&plane, copy, frame.size);
	free(copy);
	return hash;
}

static struct frame plain(void)
{
	return udp_frame(0, IP(10, 0, 0, 2), IP(198, 51, 100, 1), 46);
}

static void expect_even_shares(const char *encapsulation, size_t varied_word)
{
	unsigned shares[N_WORKERS] = {0};

	for (unsigned flow = 0; flow < N_FLOWS; flow++) {
		struct frame inner = frame_with(plain(), varied_word, 2, flow);
		shares[spread_choose(hash_of(wrapped(encapsulation, inner)), N_WORKERS)]++;
	}
	for (unsigned worker = 0; worker < N_WORKERS; worker++)
		expect(abs((int)shares[worker] * N_WORKERS - N_FLOWS) < N_FLOWS / 6,
		       "in \"%s\" worker %u gets %u flows", encapsulation, worker, shares[worker]);
}

TEST(inner_addresses_and_ports_each_give_even_shares)
{
	for (size_t i = 0; i < COUNT_OF(encapsulations); i++)
		for (size_t word = AT_SOURCE; word < AT_PAYLOAD + 4; word += 2)
			expect_even_shares(encapsulations[i], word);
}

TEST(what_differs_within_a_flow_leaves_its_hash_alone)
{
	struct frame later =
		frame_with(udp_frame(0, IP(10, 0, 0, 2), IP(198, 51, 100, 1), 500), AT_ID, 2, 7);

	later = frame_with(frame_with(later, AT_TTL, 1, 9), AT_PAYLOAD + 4, 4, 0);
	for (size_t i = 0; i < COUNT_OF(encapsulations); i++)
		assert_int_equal(hash_of(wrapped(encapsulations[i], plain())),
				 hash_of(wrapped(encapsulations[i], later)));
	/* A label's class and TTL; GRE's checksum and sequence number. */
	assert_int_equal(hash_of(wrapped("8847 00010140", later)),
			 hash_of(wrapped("8847 00010f01", later)));
	assert_int_equal(
		hash_of(wrapped("0800" OUTER_IPV4("2f") "9000 0800 11110000 00000001", later)),
		hash_of(wrapped("0800" OUTER_IPV4("2f") "9000 0800 22220000 00000002", later)));
}

TEST(ports_count_neither_in_fragments_nor_with_flow_hash_l3)
{
	struct frame other_ports = frame_with(plain(), AT_PAYLOAD, 4, 1);

	for (size_t i = 0; i < COUNT_OF(encapsulations); i++) {
		const char *outer = encapsulations[i];
		uint32_t first = hash_of(
			wrapped(outer, frame_with(plain(), AT_FRAGMENT, 2, MORE_FRAGMENTS)));
		uint32_t last =
			hash_of(wrapped(outer, frame_with(other_ports, AT_FRAGMENT, 2, 100)));
		plane.flow_hash = FLOW_HASH_L3;
		uint32_t whole = hash_of(wrapped(outer, other_ports));
		plane.flow_hash = FLOW_HASH_L4;
		assert_int_equal(first, last);
		assert_int_equal(first, whole);
	}
}

static void expect_no_look_past_the_end(struct frame frame)
{
	struct frame other_tail = frame;

	for (size_t at = frame.size; at < frame.size + 64; at++)
		other_tail.bytes[at] ^= 0xff;
	assert_int_equal(spread_hash(&plane, other_tail.bytes, frame.size), hash_of(frame));
}

static void damage(struct frame frame, uint64_t *random)
{
	for (frame.size = RTE_MIN(frame.size, (size_t)160); frame.size > 0;) {
		struct frame mutant = frame;
		for (unsigned i = 0; i < 3; i++) {
			size_t at = random_below(random, frame.size);
			mutant.bytes[at] = random_next(random);
			expect_no_look_past_the_end(mutant);
		}
		frame.size--;
		expect_no_look_past_the_end(frame);
	}
}

TEST(truncated_and_mutated_frames_are_read_no_further_than_they_go)
{
	uint64_t random = 1;

	for (size_t i = 0; i < 10 * COUNT_OF(encapsulations); i++)
		damage(wrapped(encapsulations[i / 10], plain()), &random);
}

/* Of a little-endian pcap file in the shared data. Skips the test without it, unless CI is set. */
static size_t read_capture(const char *name, struct frame *frames, size_t most)
{
	char path[PATH_MAX];
	uint32_t record[4];
	size_t count = 0;

	snprintf(path, sizeof(path), "%s/../shared/data/captures/%s.pcap", SOURCE_ROOT, name);
	FILE *file = fopen(path, "rb");
	if (!file && !getenv("CI"))
		skip();
	expect(file && fseek(file, 24, SEEK_SET) == 0, "cannot read %s", path);
	for (; count < most && fread(record, sizeof(record), 1, file) == 1; count++) {
		struct frame *frame = &frames[count];
		frame->size = le32toh(record[2]);
		expect(frame->size <= sizeof(frame->bytes), "%s has a giant frame", path);
		assert_int_equal(fread(frame->bytes, 1, frame->size, file), frame->size);
	}
	fclose(file);
	return count;
}

TEST(captured_pppoe_sessions_differ_and_captured_tunnels_survive_damage)
{
	static struct frame frames[100];
	uint64_t random = 1;

	assert_int_equal(read_capture("pppoes", frames, COUNT_OF(frames)), 2);
	assert_int_not_equal(hash_of(frames[0]), hash_of(frames[1]));
	size_t count = 2 + read_capture("802.1ad_QinQ", frames + 2, 2);
	count += read_capture("various_gre", frames + count, COUNT_OF(frames) - count);
	assert_int_equal(count, COUNT_OF(frames));
	for (size_t i = 0; i < count; i++)
		damage(frames[i], &random);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inner_addresses_and_ports_each_give_even_shares),
		cmocka_unit_test(what_differs_within_a_flow_leaves_its_hash_alone),
		cmocka_unit_test(ports_count_neither_in_fragments_nor_with_flow_hash_l3),
		cmocka_unit_test(truncated_and_mutated_frames_are_read_no_further_than_they_go),
		cmocka_unit_test(
			captured_pppoe_sessions_differ_and_captured_tunnels_survive_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
