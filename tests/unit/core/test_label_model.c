/* Seeded random bursts of labelled and plain frames, against a model that knows only lists. */
#include <stdio.h>
#include <sys/param.h>

#include "support/label_frame.h"
#include "support/random.h"
#include "support/rig.h"

enum { ROUNDS = 40, MOST_IN_ROUND = 300, SMALL_MTU = 1300, UNKNOWN = 999 };
enum { POPS_TO_LOOK_UP = -1, DISCARDS = -2 };

/* The router's links. Each has the neighbor 10.N.0.2. Only the first two are not on VLANs. */
static const struct link {
	const char *name;
	unsigned wire;
	uint32_t tags[2];
	bool has_mpls;
	unsigned mtu;
} links[] = {
	{"eth0", 0, {0}, true, 1500},
	{"eth1", 1, {0}, true, SMALL_MTU},
	{"eth2", 2, {0}, false, 1500},
	{"ten", 2, {DOT1Q(10)}, true, 1500},
	{"eleven", 2, {DOT1Q(11)}, false, 1500},
	{"inner", 2, {DOT1Q(11), DOT1Q(12)}, true, 1500},
};

/* A rule is the route of label 100 + its number, and if it leads out, of 20.N/16 and 3fff:N::/32.
 */
static const struct rule {
	const char *via;
	int link;
	uint32_t labels[8];
} rules[] = {
	{"10.0.0.2", 0, {0}},
	{"10.1.0.2", 1, {0}},
	{"200>10.0.0.2", 0, {200}},
	{"1048575>10.1.0.2", 1, {1048575}},
	{"201/202>10.1.0.2", 1, {201, 202}},
	{"16/17/18/19/20>10.2.0.2", 2, {16, 17, 18, 19, 20}},
	{"300>20.4.0.1", 1, {201, 202, 300}}, /* its gateway lies behind a labelled route */
	{"%main", POPS_TO_LOOK_UP, {0}},
	{"%main", POPS_TO_LOOK_UP, {0}},
	{"blackhole", DISCARDS, {0}},
	{"10.3.0.2", 3, {0}},
	{"203>10.3.0.2", 3, {203}},
	{"204>10.5.0.2", 5, {204}},
	{"205/206/207>10.5.0.2", 5, {205, 206, 207}},
	{"10.5.0.2", 5, {0}},
};

enum { PLAIN_LINKS = 3, PLAIN_RULES = 10 };

struct sample {
	unsigned link, destination; /* the latter is a rule's number */
	struct shims shims;
	struct frame inner;
	bool is_ip;
	enum drop_reason drop;
	struct frame due;
	bool has_left;
};

static void start(size_t n_links, size_t n_rules)
{
	char text[64];

	rig_start((struct rig_options){0});
	for (unsigned n = 0; n < n_links; n++) {
		const struct link *link = &links[n];
		if (link->tags[0]) {
			rig_add_vlan(link->name, link->tags[1] ? "eleven" : "eth2",
				     link->tags[1] ?: link->tags[0]);
			snprintf(text, sizeof(text), "10.%u.0.1/16", n);
			rig_add_address(rig_position(link->name), text);
		}
		rig_settings(link->name)->mpls = link->has_mpls;
		rig_settings(link->name)->mtu = link->mtu;
		rig_add_neighbor_on(link->name, ip_addr_from_v4(HOST(n)), station_mac(HOST(n)));
	}
	rig_add_neighbor6(0, "2001:db8::2");
	rig_add_ipv6();
	for (unsigned n = 0; n < n_rules; n++) {
		snprintf(text, sizeof(text), "%u", 100 + n);
		rig_route(text, rules[n].via);
		if (rules[n].link < 0)
			continue;
		snprintf(text, sizeof(text), "20.%u.0.0/16", n);
		rig_route(text, rules[n].via);
		snprintf(text, sizeof(text), "3fff:%u::/32", n);
		rig_route(text, rules[n].via);
	}
}

static bool is_ipv6(const struct frame *frame)
{
	return frame_get(frame, AT_ETHERTYPE, 2) == TYPE_IPV6;
}

static size_t ttl_at(const struct frame *frame)
{
	return is_ipv6(frame) ? AT6_HOP_LIMIT : AT_TTL;
}

static unsigned precedence_of(const struct frame *frame)
{
	return (frame_get(frame, AT_IP, 2) >> (is_ipv6(frame) ? 4 : 0) & 0xff) >> 5;
}

static struct shim take_top(struct shims *shims)
{
	struct shim top = shims->items[0];

	memmove(shims->items, shims->items + 1, --shims->count * sizeof(top));
	return top;
}

static void put_on_top(struct shims *shims, const struct rule *rule, unsigned ttl, unsigned class)
{
	unsigned count = 0;

	while (rule->labels[count])
		count++;
	memmove(shims->items + count, shims->items, shims->count * sizeof(struct shim));
	shims->count += count;
	for (unsigned i = 0; i < count; i++)
		shims->items[i] = (struct shim){rule->labels[i], ttl, class};
}

static enum drop_reason leave(struct sample *sample, const struct rule *rule, struct frame frame,
			      struct shims shims)
{
	const struct link *link = &links[rule->link];
	struct mac_addr own = router_mac(link->wire);

	frame = frame_to(frame_padded(frame_under(frame, shims)), station_mac(HOST(rule->link)));
	memcpy(frame.bytes + AT_SOURCE_MAC, &own, sizeof(own));
	memcpy(frame.tags, link->tags, sizeof(frame.tags));
	frame.link = link->wire;
	sample->due = frame;
	return frame.size - AT_IP > link->mtu ? DROP_TOO_BIG : DROP_NONE;
}

static enum drop_reason model_ip(struct sample *sample, unsigned ttl)
{
	const struct rule *rule = &rules[sample->destination];
	struct frame frame = frame_padded(sample->inner);
	struct shims shims = {0};

	ttl = MIN(ttl, frame.bytes[ttl_at(&frame)]);
	if (ttl <= 1)
		return DROP_TTL_EXPIRED;
	put_on_top(&shims, rule, ttl - 1, precedence_of(&frame));
	return leave(sample, rule, frame_with(frame, ttl_at(&frame), 1, ttl - 1), shims);
}

static enum drop_reason model_onward(struct sample *sample, const struct rule *rule,
				     struct shims shims, unsigned ttl, unsigned class)
{
	struct frame frame = sample->inner;

	if (!rule->labels[0] && !shims.count && !sample->is_ip)
		return DROP_BAD_LABEL_PAYLOAD;
	if (ttl-- <= 1)
		return DROP_TTL_EXPIRED;
	if (rule->labels[0])
		put_on_top(&shims, rule, ttl, class);
	else if (shims.count)
		shims.items[0].ttl = MIN(shims.items[0].ttl, ttl);
	else
		frame = frame_with(frame, ttl_at(&frame), 1, MIN(frame.bytes[ttl_at(&frame)], ttl));
	return leave(sample, rule, frame, shims);
}

static enum drop_reason model(struct sample *sample)
{
	struct shims shims = sample->shims;
	unsigned ttl = 255;

	if (shims.count && !links[sample->link].has_mpls)
		return DROP_MPLS_OFF;
	while (shims.count) {
		struct shim top = take_top(&shims);
		ttl = MIN(ttl, top.ttl);
		if (top.label == 0 || top.label == 2) {
			if (!shims.count && (top.label == 2) != is_ipv6(&sample->inner))
				return DROP_BAD_LABEL_PAYLOAD;
			continue;
		}
		if (top.label < 16 || top.label == UNKNOWN)
			return top.label < 16 ? DROP_RESERVED_LABEL : DROP_UNKNOWN_LABEL;
		const struct rule *rule = &rules[top.label - 100];
		if (rule->link == DISCARDS)
			return DROP_BLACKHOLE;
		if (rule->link != POPS_TO_LOOK_UP)
			return model_onward(sample, rule, shims, ttl, top.class);
	}
	return sample->is_ip ? model_ip(sample, ttl) : DROP_BAD_LABEL_PAYLOAD;
}

static unsigned draw_ttl(uint64_t *random)
{
	return random_below(random, 16) ? 2 + random_below(random, 254) : random_below(random, 3);
}

static uint32_t draw_label(uint64_t *random, size_t n_rules)
{
	static const uint32_t others[] = {0, 0, 0, 2, 2, 2, 1, 3, 7, 13, 15, UNKNOWN};

	return random_below(random, 5) ? 100 + random_below(random, n_rules)
				       : others[random_below(random, COUNT_OF(others))];
}

/* Its number is in place of the UDP source port. */
static struct frame draw_packet(uint64_t *random, unsigned destination, unsigned number)
{
	size_t size = random_below(random, 8) ? 28 + random_below(random, 40)
					      : SMALL_MTU - 24 + random_below(random, 28);
	uint32_t class = random_below(random, 256);
	struct frame frame;
	char address[32];

	snprintf(address, sizeof(address), "3fff:%u::%x", destination, random_below(random, 65536));
	if (random_below(random, 3)) {
		frame = udp_frame(0, HOST(0), IP(20, destination, 0, 9), size);
		frame_put(&frame, AT_IP + 1, 1, class);
		frame_put(&frame, AT_ID, 4, random_below(random, 65536) << 16 | DONT_FRAGMENT);
		frame_put(&frame, AT_PAYLOAD, 2, number);
		frame.size = AT_IP + size;
	} else {
		frame = udp6_frame(0, "2001:db8::2", address, MAX(size, 48));
		frame_put(&frame, AT_IP, 2, 0x6000 | class << 4);
		frame_put(&frame, AT6_PAYLOAD, 2, number);
	}
	return frame_with(frame, ttl_at(&frame), 1, draw_ttl(random));
}

static void put_sample(struct sample *sample, uint64_t *random, unsigned number, size_t n_links,
		       size_t n_rules, bool favours_swaps)
{
	*sample = (struct sample){.link = random_below(random, n_links), .is_ip = true};
	do
		sample->destination = random_below(random, n_rules);
	while (rules[sample->destination].link < 0);
	sample->inner = draw_packet(random, sample->destination, number);
	sample->shims.count = random_below(random, 4);
	for (unsigned i = 0; i < sample->shims.count; i++)
		sample->shims.items[i] = (struct shim){draw_label(random, n_rules),
						       draw_ttl(random), random_below(random, 8)};
	if (favours_swaps && random_below(random, 16)) {
		static const uint32_t swaps[] = {102, 103, 111, 112};
		sample->shims.count = sample->shims.count ?: 1;
		sample->shims.items[0].label =
			swaps[random_below(random, n_rules > PLAIN_RULES ? 4 : 2)];
	}
	if (sample->shims.count && !is_ipv6(&sample->inner) && !random_below(random, 8)) {
		sample->inner.bytes[AT_IP] = 0; /* as a pseudowire's control word begins */
		sample->is_ip = false;
	}
	struct frame frame = frame_padded(frame_under(sample->inner, sample->shims));
	sample->inner.size = frame.size - (size_t)4 * sample->shims.count;
	frame.link = links[sample->link].wire;
	memcpy(frame.tags, links[sample->link].tags, sizeof(frame.tags));
	frame = frame_to(frame, router_mac(frame.link));
	rig_put(&frame);
	sample->drop = model(sample);
}

static void expect_due(struct sample *samples, size_t count, const struct frame *frame)
{
	struct shims shims;
	struct frame inner = frame_bared(*frame, &shims);

	if (inner.bytes[is_ipv6(&inner) ? AT6_NEXT_HEADER : AT_PROTOCOL] != IPPROTO_UDP)
		return; /* test_labels.c looks at ICMP errors */
	size_t number = frame_get(&inner, is_ipv6(&inner) ? AT6_PAYLOAD : AT_PAYLOAD, 2);
	assert_in_range(number, 0, count - 1);
	struct sample *sample = &samples[number];
	expect(!sample->drop && !sample->has_left, "frame %zu was not to leave", number);
	sample->has_left = true;
	assert_int_equal(frame->link, sample->due.link);
	assert_memory_equal(frame->tags, sample->due.tags, sizeof(frame->tags));
	assert_int_equal(frame->size, sample->due.size);
	assert_memory_equal(frame->bytes, sample->due.bytes, frame->size);
}

static void compare(size_t n_links, size_t n_rules)
{
	static struct sample samples[MOST_IN_ROUND];
	uint64_t random = n_links, due[DROP_REASON_COUNT] = {0};

	start(n_links, n_rules);
	for (unsigned round = 0; round < ROUNDS * rig.n_pipelines; round++) {
		size_t count = 1 + random_below(&random, MOST_IN_ROUND);
		rig_use_pipeline(round % rig.n_pipelines);
		rig_forget();
		for (size_t n = 0; n < count; n++)
			put_sample(&samples[n], &random, n, n_links, n_rules,
				   round / rig.n_pipelines % 2);
		rig_run();
		array_foreach(frame, &rig.sent)
			expect_due(samples, count, frame);
		for (size_t n = 0; n < count; n++) {
			expect(samples[n].drop || samples[n].has_left, "frame %zu is lost", n);
			due[samples[n].drop]++;
		}
		for (int reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
			expect(rig_dropped(reason) == due[reason], "%s: %" PRIu64 ", not %" PRIu64,
			       drop_descriptions[reason].name, rig_dropped(reason), due[reason]);
	}
	assert_true(due[DROP_NONE] > 2000 && due[DROP_TOO_BIG] && due[DROP_TTL_EXPIRED] &&
		    due[DROP_BAD_LABEL_PAYLOAD]);
}

TEST(on_plain_ports)
{
	compare(PLAIN_LINKS, PLAIN_RULES);
}

TEST(on_ports_and_vlans)
{
	compare(COUNT_OF(links), COUNT_OF(rules));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(on_plain_ports),
		RIG_TEST(on_ports_and_vlans),
	};

	return rig_run_tests(tests);
}
