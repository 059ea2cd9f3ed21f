/* A rate limit holds for the router as a whole. Time is simulated, in microseconds. */
#include "support/random.h"
#include "support/testing.h"

#include "forward/filter/meter.h"

enum { HERTZ = 1000000, SECONDS = 10, THREADS = 16, RATE = 20000, BURST = RATE / 10 };

/* Says which thread gets a packet that comes at this time. */
typedef unsigned spreader(uint64_t now, uint64_t *seed);

static unsigned to_one(uint64_t now __rte_unused, uint64_t *seed __rte_unused)
{
	return 3;
}

static unsigned to_all(uint64_t now __rte_unused, uint64_t *seed)
{
	return random_below(seed, THREADS);
}

static unsigned mostly_to_one(uint64_t now, uint64_t *seed)
{
	return random_below(seed, 1000) ? 0 : to_all(now, seed);
}

static unsigned to_each_in_turn(uint64_t now, uint64_t *seed __rte_unused)
{
	return now / (HERTZ / 4) % THREADS;
}

static spreader *const spreaders[] = {to_one, to_all, mostly_to_one, to_each_in_turn};

static uint64_t count_passed(struct filter_rate rate, unsigned gap, unsigned size, spreader *spread)
{
	struct meter *meter = meter_create(&rate, THREADS, HERTZ, 0);
	uint64_t seed = 1, passed = 0;

	for (uint64_t now = 0; now < (uint64_t)SECONDS * HERTZ; now += gap)
		passed += meter_admit(meter, spread(now, &seed), size, now);
	free(meter);
	return passed;
}

TEST(a_flood_passes_at_the_rate_however_it_is_spread)
{
	for (size_t i = 0; i < COUNT_OF(spreaders); i++) {
		assert_in_range(count_passed((struct filter_rate){RATE, BURST, false}, 2, 100,
					     spreaders[i]),
				RATE * SECONDS, RATE * SECONDS + 2 * BURST);
		assert_in_range(count_passed((struct filter_rate){RATE * 1000, BURST * 1000, true},
					     2, 1000, spreaders[i]),
				RATE * SECONDS, RATE * SECONDS + 2 * BURST);
	}
}

TEST(nothing_below_the_rate_is_dropped)
{
	unsigned gap = HERTZ / RATE + 1;

	for (size_t i = 0; i < COUNT_OF(spreaders); i++)
		assert_int_equal(count_passed((struct filter_rate){RATE, BURST, false}, gap, 100,
					      spreaders[i]),
				 SECONDS * HERTZ / gap + 1);
}

TEST(neither_a_tiny_burst_nor_a_large_packet_lowers_the_rate)
{
	assert_in_range(count_passed((struct filter_rate){RATE, 1, false}, 10, 100, to_one),
			RATE * SECONDS * 99 / 100, RATE * SECONDS * 101 / 100);
	assert_in_range(count_passed((struct filter_rate){9000, 900, true}, 100, 9000, to_one),
			SECONDS, SECONDS + 1);
}

TEST(a_rate_below_one_packet_for_each_thread_holds_too)
{
	for (size_t i = 0; i < COUNT_OF(spreaders); i++)
		assert_in_range(
			count_passed((struct filter_rate){10, 5, false}, 100, 100, spreaders[i]),
			10 * SECONDS, 10 * SECONDS + 5 + THREADS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flood_passes_at_the_rate_however_it_is_spread),
		cmocka_unit_test(nothing_below_the_rate_is_dropped),
		cmocka_unit_test(neither_a_tiny_burst_nor_a_large_packet_lowers_the_rate),
		cmocka_unit_test(a_rate_below_one_packet_for_each_thread_holds_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
