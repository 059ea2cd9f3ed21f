/* What the workers make of headers, in every build of the pipeline. */
#include <netinet/ip_icmp.h>

#include "support/random.h"
#include "support/rig.h"

#define FAR IP(198, 51, 100, 1)

static void start(void)
{
	rig_start((struct rig_options){0});
	rig_add_neighbor(0, HOST(0));
	rig_add_neighbor(1, HOST(1));
	rig_reconfigure();
	rig_route("0.0.0.0/0", "10.1.0.2");
}

/* With no address, the router has no traffic of its own. */
static void start_with_only_a_default(void)
{
	static const struct entry defaults[] = {{{.addr.family = IP_V4}, .label = 2},
						{{.addr.family = IP_V6}, .label = 2}};

	rig_start((struct rig_options){.n_labels = 2});
	struct neighbor_settings twin = rig.settings.neighbors.items[1];
	twin.address = label_gateway_in(IP_V6, 2);
	assert_true(array_push(&rig.settings.neighbors, twin));
	rig_reconfigure();
	rig_update("api", batch_of(defaults, COUNT_OF(defaults)), true);
}

static bool is_ipv6(const struct frame *frame)
{
	return frame_get(frame, AT_ETHERTYPE, 2) == TYPE_IPV6;
}

static struct frame as_forwarded(struct frame frame)
{
	struct mac_addr source = router_mac(1);
	size_t at = is_ipv6(&frame) ? AT6_HOP_LIMIT : AT_TTL;

	memcpy(frame.bytes + AT_SOURCE_MAC, &source, sizeof(source));
	frame.size = is_ipv6(&frame) ? AT6_PAYLOAD + frame_get(&frame, AT6_PAYLOAD_LENGTH, 2)
				     : AT_IP + frame_get(&frame, AT_TOTAL_LENGTH, 2);
	frame.size = RTE_MAX(frame.size, (size_t)60);
	return frame_with(frame_to(frame, station_mac(label_gateway(2))), at, 1,
			  frame.bytes[at] - 1);
}

static void mutate6(struct frame *frame, uint64_t *random)
{
	static const uint16_t starts[] = {0,	  1,	  0x64,	  0xfe7f, 0xfe80,
					  0xfebf, 0xfec0, 0xff02, 0xffff};
	size_t at = random_below(random, 2) ? AT6_SOURCE : AT6_DESTINATION;

	switch (random_below(random, 5)) {
	case 0:
		frame->bytes[random_below(random, AT6_PAYLOAD)] ^= 1 << random_below(random, 8);
		break;
	case 1:
		frame->bytes[AT6_NEXT_HEADER + random_below(random, 2)] = random_below(random, 3);
		break;
	case 2:
		frame_put(frame, at, 2, starts[random_below(random, COUNT_OF(starts))]);
		break;
	case 3:
		frame->size = random_below(random, 2) ? random_below(random, 64)
						      : frame->size + random_below(random, 3);
		break;
	default:
		frame_put(frame, AT6_PAYLOAD_LENGTH, 2,
			  frame->size - AT6_PAYLOAD - 2 + random_below(random, 5));
	}
}

static void mutate(struct frame *frame, uint64_t *random)
{
	static const uint8_t edges[] = {0, 1, 2, 19, 20, 0x44, 0x46, 126, 127, 128, 223, 224, 255};
	static const uint8_t places[] = {AT_IP,	 AT_TOTAL_LENGTH, AT_TOTAL_LENGTH + 1,
					 AT_TTL, AT_SOURCE,	  AT_DESTINATION};

	switch (random_below(random, 4)) {
	case 0:
		frame->bytes[random_below(random, AT_PAYLOAD)] ^= 1 << random_below(random, 8);
		break;
	case 1:
		frame->bytes[places[random_below(random, COUNT_OF(places))]] =
			edges[random_below(random, COUNT_OF(edges))];
		break;
	case 2:
		frame->size = random_below(random, 2) ? random_below(random, 64)
						      : frame->size + random_below(random, 3);
		break;
	default:
		frame_put(frame, AT_TOTAL_LENGTH, 2,
			  frame->size - AT_IP - 2 + random_below(random, 5));
	}
	if (random_below(random, 4))
		frame_set_checksum(frame);
}

static struct frame random_frame(uint64_t *random)
{
	size_t size = 20 + random_below(random, random_below(random, 8) ? 60 : 1400);
	struct frame frame = udp_frame(0, random_next(random), random_next(random), size);

	frame = frame_with(frame, AT_ID, 4, random_next(random));
	for (unsigned left = random_below(random, 3); left > 0; left--)
		mutate(&frame, random);
	return frame;
}

static struct frame random_frame6(uint64_t *random)
{
	size_t size = 40 + random_below(random, random_below(random, 8) ? 40 : 1400);
	struct frame frame = udp6_frame(0, "2001:db8::1", "2001:db8::2", size);

	frame_put(&frame, AT6_SOURCE, 4, random_next(random));
	frame_put(&frame, AT6_DESTINATION, 4, random_next(random));
	for (unsigned left = random_below(random, 3); left > 0; left--)
		mutate6(&frame, random);
	return frame;
}

/* Some of these are forwarded, but only after a closer look. */
static bool is_special6(const struct frame *frame, size_t at)
{
	return is_ipv6(frame) &&
	       (frame_get(frame, at, 2) == 0 || frame_get(frame, at, 2) >= 0xfe80);
}

/* What the scalar code makes of a burst. */
struct outlook {
	bool is_plain[BURST];
	bool is_forwarded[BURST];
	struct counters counters;
};

static void foresee(struct outlook *outlook, size_t position, const struct frame *frame)
{
	static const struct adjacency onward = {.action = ACTION_FORWARD, .mtu = 1500};
	struct rte_mbuf *packet = packet_of(frame, rig_pool());
	struct mac_addr mac = router_mac(0);
	struct verdict verdict = verdict_check(packet, &mac, true);

	if (verdict.drop == DROP_NONE)
		verdict = verdict_route(packet, &onward, 0);
	outlook->is_forwarded[position] = verdict.drop == DROP_NONE;
	outlook->is_plain[position] =
		verdict.drop == DROP_NONE && packet->data_len == frame->size &&
		!is_special6(frame, AT6_SOURCE) && !is_special6(frame, AT6_DESTINATION);
	if (verdict.exception)
		outlook->counters.to_control++;
	else if (verdict.drop)
		outlook->counters.dropped[verdict.drop]++;
	rte_pktmbuf_free(packet);
}

static bool was_sent(const struct frame *frame)
{
	struct frame expected = as_forwarded(*frame);

	expected.size = RTE_MIN(expected.size, frame->size);
	array_foreach(sent, &rig.sent)
		if (sent->size == expected.size && !memcmp(sent->bytes, expected.bytes, sent->size))
			return true;
	return false;
}

static void check_burst(unsigned pipeline, const struct frame *frames, size_t count)
{
	const struct worker *worker = rig.router->crew.workers[0];
	struct outlook outlook = {.counters = worker->counters};
	size_t n_forwarded = 0;

	rig_use_pipeline(pipeline);
	rig_forget();
	for (size_t i = 0; i < count; i++) {
		foresee(&outlook, i, &frames[i]);
		rig_put(&frames[i]);
	}
	assert_int_equal(rig_step(), count);
	for (size_t position = 0; position < count; position++) {
		size_t i = 0; /* the check has seen them in another order */
		while (rte_pktmbuf_mtod(worker->burst.packets[i], uint8_t *) !=
		       worker->burst.frames[position])
			i++;
		expect((worker->burst.sizes[position] != SIZE_ODD) == outlook.is_plain[i] &&
			       (!outlook.is_forwarded[i] || was_sent(&frames[i])),
		       "%s misjudges frame %zu of %zu", rig.pipelines[pipeline].name, i, count);
		n_forwarded += outlook.is_forwarded[i];
	}
	assert_int_equal(rig.sent.count, n_forwarded);
	assert_int_equal(worker->counters.to_control, outlook.counters.to_control);
	assert_memory_equal(worker->counters.dropped, outlook.counters.dropped,
			    sizeof(outlook.counters.dropped));
	rig_run();
}

TEST(the_vector_check_agrees_with_the_scalar_one_at_every_burst_size)
{
	static const unsigned percents_of_ipv6[] = {0, 1, 20, 80, 100};
	static struct frame frames[BURST];
	uint64_t random = 11;

	start_with_only_a_default();
	for (size_t round = 0; round < COUNT_OF(percents_of_ipv6) * BURST; round++) {
		size_t count = 1 + round % BURST;
		unsigned percent = percents_of_ipv6[round % COUNT_OF(percents_of_ipv6)];
		for (size_t i = 0; i < count; i++)
			frames[i] = random_below(&random, 100) < percent ? random_frame6(&random)
									 : random_frame(&random);
		for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++)
			check_burst(pipeline, frames, count);
	}
	for (int reason = DROP_BAD_VERSION; reason <= DROP_BAD_CHECKSUM; reason++)
		expect(rig_dropped(reason), "no frame was %s", drop_descriptions[reason].name);
	for (int reason = DROP_RUNT; reason <= DROP_UNKNOWN_ETHERTYPE; reason++)
		expect(rig_dropped(reason), "no frame was %s", drop_descriptions[reason].name);
}

/* Four frames are rewritten together, and the fifth alone. */
static void expect_full_checksums(struct frame frame)
{
	enum { COPIES = 5 };
	struct frame expected = as_forwarded(frame);

	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		rig_use_pipeline(pipeline);
		for (unsigned copy = 1; copy < COPIES; copy++)
			rig_put(&frame);
		assert_int_equal(rig_send(frame), COPIES);
		array_foreach(sent, &rig.sent)
			assert_int_equal(memcmp(sent->bytes, expected.bytes, expected.size), 0);
	}
}

TEST(pitfall_16_the_incremental_checksum_equals_the_full_one_for_all_values)
{
	static bool is_seen[1 << 16];
	struct frame frame = udp_frame(0, HOST(0), FAR, 46);

	start_with_only_a_default();
	for (unsigned id = 0; id <= UINT16_MAX; id++) {
		frame = frame_with(frame, AT_ID, 2, id);
		/* A full computation never gives 0xffff, but it is as valid as 0. */
		for (unsigned sum = frame_get(&frame, AT_CHECKSUM, 2); !is_seen[sum];
		     sum = sum ?: 0xffff) {
			is_seen[sum] = true;
			frame_put(&frame, AT_CHECKSUM, 2, sum);
			expect_full_checksums(frame);
		}
	}
	assert_null(memchr(is_seen, false, sizeof(is_seen)));
	for (unsigned ttl = 2; ttl <= UINT8_MAX; ttl++)
		expect_full_checksums(frame_with(frame, AT_TTL, 1, ttl));
}

TEST(pitfall_17_padding_is_not_payload)
{
	start();
	rig.settings.interfaces.items[1].mtu = 100;
	rig_reconfigure();
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		struct frame fits =
			frame_with(udp_frame(0, HOST(0), FAR, 100), AT_FRAGMENT, 2, DONT_FRAGMENT);
		fits.size += 50;
		rig_use_pipeline(pipeline);
		assert_int_equal(rig_exchange(fits)->size, AT_IP + 100);
		assert_int_equal(rig.sent.items[0].link, 1);
	}

	struct frame ping = icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO);
	memset(ping.bytes + AT_IP + 28, 0x5a, ping.size - AT_IP - 28);
	assert_true(frame_is_icmp(rig_exchange(ping), ICMP_ECHOREPLY, 0));
	assert_int_equal(frame_get(rig.sent.items, AT_TOTAL_LENGTH, 2), 28);
	assert_int_equal(frame_get(rig_exchange(frame_with(frame_with(ping, AT_TTL, 1, 1),
							   AT_DESTINATION, 4, FAR)),
				   AT_TOTAL_LENGTH, 2),
			 28 + 28);
}

static void soil(struct rte_mempool *pool __rte_unused, void *context __rte_unused, void *object,
		 unsigned index __rte_unused)
{
	const struct rte_mbuf *packet = object;

	memset(packet->buf_addr, 0xee, RTE_PKTMBUF_HEADROOM + 128);
}

static void expect_zeros_from(const struct frame *frame, size_t at)
{
	static const uint8_t zeros[60];

	assert_int_equal(frame->size, sizeof(zeros));
	assert_memory_equal(frame->bytes + at, zeros, sizeof(zeros) - at);
}

TEST(pitfall_17_short_frames_leak_nothing_of_their_buffers)
{
	start();
	rig.settings.interfaces.items[1].mtu = 100;
	rig_reconfigure();

	rte_mempool_obj_iter(rig_pool(), soil, NULL);
	expect_zeros_from(rig_exchange(icmp_frame(0, HOST(0), ROUTER(0), ICMP_ECHO)), AT_IP + 28);
	rte_mempool_obj_iter(rig_pool(), soil, NULL);
	rig_send(arp_frame(0, ARP_REQUEST, HOST(0), station_mac(HOST(0)), ROUTER(0)));
	assert_int_equal(rig.arps.count, 1);
	expect_zeros_from(rig.arps.items, ARP_SIZE);
	rte_mempool_obj_iter(rig_pool(), soil, NULL);
	assert_int_equal(rig_send(udp_frame(0, HOST(0), FAR, 101)), 2);
	expect_zeros_from(&rig.sent.items[1], AT_PAYLOAD + 1);
}

TEST(a_mixed_burst_keeps_the_order_of_each_destination)
{
	static const uint32_t destinations[] = {FAR, HOST(0), HOST(1), IP(20, 0, 0, 1),
						IP(30, 0, 0, 1)};
	uint64_t random = 12;

	start();
	rig_route("20.0.0.0/8", "10.0.0.2 10.1.0.2");
	rig_route("30.0.0.0/8", "blackhole");
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		unsigned n_put[COUNT_OF(destinations)] = {0}, n_sent[COUNT_OF(destinations)] = {0};
		rig_use_pipeline(pipeline);
		rig_forget();
		for (unsigned i = 0; i < 1000; i++) {
			unsigned flow = random_below(&random, COUNT_OF(destinations));
			struct frame frame =
				frame_with(udp_frame(2, HOST(2), destinations[flow], 80), AT_ID, 2,
					   flow << 12 | n_put[flow]++);
			frame.size += random_below(&random, 2); /* a trailer makes it odd */
			rig_put(&frame);
		}
		rig_run();
		array_foreach(sent, &rig.sent) {
			unsigned id = frame_get(sent, AT_ID, 2);
			assert_int_equal(id % 4096, n_sent[id >> 12]++);
		}
		n_put[COUNT_OF(destinations) - 1] = 0;
		assert_memory_equal(n_sent, n_put, sizeof(n_put));
	}
}

static void expect_order_within_each_family(uint64_t *random, bool by_control_thread)
{
	unsigned n_put[2] = {0}, n_sent[2] = {0};

	rig_forget();
	for (unsigned i = 0; i < 600; i++) {
		struct frame frame = random_below(random, 1 + i / 30) > 3
					     ? udp6_frame(0, "2001:db8::1", "2001:db8::2", 80)
					     : udp_frame(0, HOST(0), FAR, 80);
		if (by_control_thread)
			frame = is_ipv6(&frame) ? frame_with_extension(frame, IPPROTO_HOPOPTS,
								       "\0\0\1\4\0\0\0", 8)
						: frame_with_options(frame, 0x01010100);
		frame_put(&frame, frame.size - 2, 2, n_put[is_ipv6(&frame)]++);
		rig_put(&frame);
	}
	rig_run();
	array_foreach(sent, &rig.sent)
		assert_int_equal(frame_get(sent, sent->size - 2, 2), n_sent[is_ipv6(sent)]++);
	assert_memory_equal(n_sent, n_put, sizeof(n_put));
}

TEST(each_family_keeps_its_order_in_a_burst_of_both)
{
	uint64_t random = 13;

	start_with_only_a_default();
	for (unsigned pipeline = 0; pipeline < rig.n_pipelines; pipeline++) {
		rig_use_pipeline(pipeline);
		expect_order_within_each_family(&random, false);
		expect_order_within_each_family(&random, true);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_vector_check_agrees_with_the_scalar_one_at_every_burst_size),
		RIG_TEST(pitfall_16_the_incremental_checksum_equals_the_full_one_for_all_values),
		RIG_TEST(pitfall_17_padding_is_not_payload),
		RIG_TEST(pitfall_17_short_frames_leak_nothing_of_their_buffers),
		RIG_TEST(a_mixed_burst_keeps_the_order_of_each_destination),
		RIG_TEST(each_family_keeps_its_order_in_a_burst_of_both),
	};

	return rig_run_tests(tests);
}
