/*
 * A stateless filter: rules in order, of which the first that fits decides. It never changes once
 * it is built, but for what each thread counts and remembers in memory of its own.
 *
 * A packet is judged in three steps.
 *  1. Small tables reduce each header field to a class: values that no rule tells apart (key.h).
 *  2. The thread's memo may know the rule for these classes. Flows, and floods with random
 *     addresses and ports, fall into few combinations of them.
 *  3. rte_acl classifies the rest of the burst, by the same classes (tries.h).
 *
 * Frames are untagged, and their fixed IP header and lengths have been checked. Their buffers can
 * be read for 80 bytes.
 */
#pragma once

#include "forward/filter/rule.h"

enum { FILTER_MAX_BURST = 256, FILTER_EVASION = -1 };

struct filter;

struct filter_count {
	uint64_t packets, bytes;
	uint64_t over_rate; /* those of the packets that a rate limit has dropped */
};

/* Any thread, once DPDK has started. It may take seconds. */
struct filter *filter_build(const struct filter_settings *settings, unsigned n_threads,
			    struct error *error);
void filter_free(struct filter *filter);

/* Refuses what filter_build would for its size. It needs no DPDK. */
bool filter_check(const struct filter_settings *settings, struct error *error);

/*
 * Counts the packets, and gives each DROP_NONE, DROP_FILTERED, DROP_FILTER_REJECTED,
 * DROP_FILTER_RATE or DROP_FILTER_EVASION. No two threads may use the same `thread`.
 */
void filter_judge(const struct filter *filter, unsigned thread, enum ip_family family,
		  uint8_t *const *frames, size_t count, uint8_t *fates);

/*
 * The rule that decides a frame, from 0. That is the number of rules for the default, or
 * FILTER_EVASION. It changes nothing. Any thread.
 */
int filter_match(const struct filter *filter, enum ip_family family, const uint8_t *frame);

const char *filter_name(const struct filter *filter);
unsigned filter_n_rules(const struct filter *filter);

/* Tells it from those that come before and after it under the same name. Never 0. */
uint32_t filter_serial(const struct filter *filter);

/* `rule` is as filter_match gives it, here and below. */
enum filter_action filter_action_of(const struct filter *filter, int rule);

/* "1" for the first, "default" or "evasion". */
struct filter_rule_name {
	char s[12];
};

struct filter_rule_name filter_name_rule(const struct filter *filter, int rule);

/* The sum over all threads, and what it has inherited. For the thread that calls filter_inherit. */
struct filter_count filter_count_of(const struct filter *filter, int rule);

/* Whether building `settings` would give the same filter. */
bool filter_is_built_from(const struct filter *filter, const struct filter_settings *settings);

/* Finds the rules of a new filter that `old` has too, wherever they stand. Any thread. */
bool filter_find_ancestors(struct filter *filter, const struct filter *old);

/* Then takes over their counts, once no thread uses `old` any more. */
void filter_inherit(struct filter *filter, const struct filter *old);

/* How many of rte_acl's contexts a packet goes through if the memo does not know it. */
unsigned filter_n_tries(const struct filter *filter);
