/* What can be read from a filter, and what its successor takes over. */
#include <stdio.h>

#include "base/keyset.h"
#include "forward/filter/state.h"

static rule_number number_of(const struct filter *filter, int rule)
{
	return rule == FILTER_EVASION ? filter_evasion_number(filter) : rule + 1;
}

const char *filter_name(const struct filter *filter)
{
	return filter->name;
}

unsigned filter_n_rules(const struct filter *filter)
{
	return filter->n_rules;
}

uint32_t filter_serial(const struct filter *filter)
{
	return filter->serial;
}

struct filter_rule_name filter_name_rule(const struct filter *filter, int rule)
{
	struct filter_rule_name name = {"evasion"};

	if (rule == (int)filter->n_rules)
		return (struct filter_rule_name){"default"};
	if (rule != FILTER_EVASION)
		snprintf(name.s, sizeof(name.s), "%d", rule + 1);
	return name;
}

unsigned filter_n_tries(const struct filter *filter)
{
	return filter->tries[KEY_WHOLE].count;
}

enum filter_action filter_action_of(const struct filter *filter, int rule)
{
	return filter->rules[number_of(filter, rule)].action;
}

static struct filter_count count_of(const struct filter *filter, rule_number rule)
{
	const struct rule_state *state = &filter->rules[rule];
	struct filter_count sum = state->inherited;

	for (unsigned i = 0; i < filter->n_threads; i++) {
		sum.packets += load_whole(&filter->threads[i].tallies[rule].packets);
		sum.bytes += load_whole(&filter->threads[i].tallies[rule].bytes);
		if (state->meter)
			sum.over_rate += load_whole(&state->meter->shares[i].n_refused);
	}
	return sum;
}

struct filter_count filter_count_of(const struct filter *filter, int rule)
{
	return count_of(filter, number_of(filter, rule));
}

bool filter_is_built_from(const struct filter *filter, const struct filter_settings *settings)
{
	if (filter->n_rules != settings->rules.count ||
	    filter->rules[filter_default_number(filter)].action != settings->default_action)
		return false;
	for (unsigned i = 0; i < filter->n_rules; i++)
		if (filter->rules[i + 1].identity != settings->rules.items[i].identity)
			return false;
	return true;
}

bool filter_find_ancestors(struct filter *filter, const struct filter *old)
{
	struct keyset known = {.value_size = sizeof(rule_number)};
	bool done = true;

	/* Of equal rules, only the first can have counted anything. */
	for (rule_number rule = old->n_rules; done && rule > 0; rule--) {
		uint32_t id = keyset_add(&known, &old->rules[rule].identity, sizeof(uint64_t));
		if ((done = id != KEYSET_NONE))
			*(rule_number *)keyset_value(&known, id) = rule;
	}
	for (rule_number rule = 1; done && rule <= filter->n_rules; rule++) {
		uint32_t id = keyset_find(&known, &filter->rules[rule].identity, sizeof(uint64_t));
		if (id == KEYSET_NONE)
			continue;
		filter->rules[rule].ancestor = *(rule_number *)keyset_value(&known, id);
		keyset_remove(&known, id);
	}
	keyset_clear(&known);
	struct rule_state *fallback = &filter->rules[filter_default_number(filter)];
	if (fallback->action == old->rules[filter_default_number(old)].action)
		fallback->ancestor = filter_default_number(old);
	filter->rules[filter_evasion_number(filter)].ancestor = filter_evasion_number(old);
	return done;
}

void filter_inherit(struct filter *filter, const struct filter *old)
{
	for (rule_number rule = 1; rule <= filter_evasion_number(filter); rule++)
		if (filter->rules[rule].ancestor)
			filter->rules[rule].inherited = count_of(old, filter->rules[rule].ancestor);
}
