#include <stdlib.h>
#include <sys/param.h>

#include <rte_cycles.h>

#include "forward/counters.h"
#include "forward/filter/classes.h"
#include "forward/filter/headers.h"
#include "forward/filter/memo.h"
#include "forward/filter/memory.h"
#include "forward/filter/state.h"
#include "forward/protocols.h"

static bool add_prefixes(struct prefix_table *table, const prefix_list *prefixes)
{
	array_foreach(prefix, prefixes)
		if (!array_push(&table->prefixes, *prefix))
			return false;
	return true;
}

static bool build_prefixes(struct filter *filter, const struct filter_settings *settings,
			   struct error *error)
{
	array_foreach(rule, &settings->rules)
		if (!add_prefixes(&filter->sources, &rule->sources) ||
		    !add_prefixes(&filter->destinations, &rule->destinations))
			return error_no_memory(error);
	return prefix_table_build(&filter->sources, error) &&
	       prefix_table_build(&filter->destinations, error);
}

static void fill_prefixes(struct prefix_table *table, const struct classes *classes)
{
	for (size_t i = 0; i < table->prefixes.count; i++)
		table->entries[i].class = rte_cpu_to_be_16(classes_of_value(classes, i));
}

static key_bits bits_of(const struct classes classes[FIELDS], enum field field, uint32_t value)
{
	return classes_of_value(&classes[field], value)
	       << key_fields[field].offset % sizeof(uint64_t) * 8;
}

static bool fill_ports(struct filter *filter, struct port_table *table,
		       const struct classes *classes)
{
	const struct class_run *run = classes->runs.items, *end = run + classes->runs.count;
	__auto_type all = &filter->port_classes;
	rte_be16_t block[256];

	for (unsigned high = 0; high < COUNT_OF(table->blocks); high++) {
		for (unsigned low = 0; low < COUNT_OF(block); low++) {
			run += run + 1 < end && run[1].first == (high << 8 | low);
			block[low] = rte_cpu_to_be_16(run->class);
		}
		if (!high ||
		    memcmp(all->items + all->count - COUNT_OF(block), block, sizeof(block)) != 0) {
			if (!array_reserve(all, COUNT_OF(block)))
				return false;
			memcpy(all->items + all->count, block, sizeof(block));
			all->count += COUNT_OF(block);
		}
		table->blocks[high] = all->count - COUNT_OF(block);
	}
	return true;
}

static void fill_bytes(struct filter *filter, const struct classes classes[FIELDS])
{
	for (unsigned flags = 0; flags < COUNT_OF(filter->tcp_flags); flags++)
		filter->tcp_flags[flags] = bits_of(classes, FIELD_TCP_FLAGS, flags);
	for (unsigned dscp = 0; dscp < DSCPS; dscp++)
		filter->dscps[dscp] = bits_of(classes, FIELD_DSCP, dscp);
	for (unsigned shape = 0; shape < SHAPES; shape++)
		filter->shapes[shape] = classes_of_value(&classes[FIELD_SHAPE], shape);
	for (unsigned protocol = 0; protocol < COUNT_OF(filter->protocols); protocol++) {
		struct transport_layout layout = transport_layout_of(protocol);
		filter->protocols[protocol] =
			bits_of(classes, FIELD_PROTOCOL, protocol) |
			(protocol_is_extension(IP_V6, protocol) ? PROTOCOL_PLAIN_SIZE
								: layout.size) |
			(layout.ports ? PROTOCOL_HAS_TYPE : 0) |
			(layout.ports == UINT32_MAX ? PROTOCOL_HAS_PORTS : 0) |
			(layout.tcp_flags ? PROTOCOL_HAS_FLAGS : 0);
	}
}

static bool build_classes(struct filter *filter, clause_list *clauses)
{
	const uint32_t n_values[FIELDS] = {
		[FIELD_PROTOCOL] = COUNT_OF(filter->protocols),
		[FIELD_DESTINATION] = filter->destinations.prefixes.count,
		[FIELD_SOURCE] = filter->sources.prefixes.count,
		[FIELD_DESTINATION_PORT] = UINT16_MAX + 1,
		[FIELD_SOURCE_PORT] = UINT16_MAX + 1,
		[FIELD_TCP_FLAGS] = COUNT_OF(filter->tcp_flags),
		[FIELD_DSCP] = DSCPS,
		[FIELD_SHAPE] = SHAPES,
	};
	struct classes classes[FIELDS] = {0};
	bool done = true;

	for (int field = 0; done && field < FIELDS; field++) {
		done = classes_find(&classes[field], clauses, field, n_values[field]);
		filter->n_classes[field] = classes[field].count;
	}
	if (done) {
		fill_bytes(filter, classes);
		fill_prefixes(&filter->destinations, &classes[FIELD_DESTINATION]);
		fill_prefixes(&filter->sources, &classes[FIELD_SOURCE]);
		done = direct4_build(&filter->sources4, &filter->sources) &&
		       direct4_build(&filter->destinations4, &filter->destinations) &&
		       fill_ports(filter, &filter->destination_ports,
				  &classes[FIELD_DESTINATION_PORT]) &&
		       fill_ports(filter, &filter->source_ports, &classes[FIELD_SOURCE_PORT]);
	}
	for (int field = 0; field < FIELDS; field++)
		free(classes[field].runs.items);
	return done;
}

static bool build_tables(struct filter *filter, const struct filter_settings *settings,
			 struct error *error)
{
	clause_list clauses = {0};
	bool done = build_prefixes(filter, settings, error) &&
		    ((clauses_make(&clauses, settings, &filter->sources, &filter->destinations) &&
		      build_classes(filter, &clauses)) ||
		     error_no_memory(error));

	for (enum key_kind kind = 0; done && kind < COUNT_OF(filter->tries); kind++) {
		filter->tries[kind].is_rehearsal = filter->n_threads == 0;
		done = tries_build(&filter->tries[kind], &clauses, kind, filter->n_classes,
				   filter_default_number(filter), error);
	}
	clauses_free(&clauses);
	return done;
}

static bool set_actions(struct filter *filter, const struct filter_settings *settings)
{
	static const uint8_t fates[FILTER_ACTIONS] = {DROP_NONE, DROP_FILTERED,
						      DROP_FILTER_REJECTED, DROP_FILTER_RATE};
	rule_number evasion = filter_evasion_number(filter);

	if (!(filter->fates = calloc(evasion + 1, sizeof(*filter->fates))) ||
	    !(filter->rules = calloc(evasion + 1, sizeof(*filter->rules))))
		return false;
	struct rule_state *state = filter->rules;
	array_foreach(rule, &settings->rules) {
		*++state = (struct rule_state){.identity = rule->identity, .action = rule->action};
		if (rule->action == FILTER_LIMIT &&
		    !(state->meter = meter_create(&rule->rate, filter->n_threads, rte_get_tsc_hz(),
						  rte_rdtsc())))
			return false;
	}
	filter->rules[filter_default_number(filter)].action = settings->default_action;
	filter->rules[evasion].action = FILTER_DROP;
	for (rule_number rule = 1; rule < evasion; rule++)
		filter->fates[rule] = fates[filter->rules[rule].action];
	filter->fates[evasion] = DROP_FILTER_EVASION;
	return true;
}

static bool make_threads(struct filter *filter)
{
	size_t n_tallies = filter_evasion_number(filter) + 1;

	if (!(filter->threads = calloc(filter->n_threads, sizeof(*filter->threads))))
		return false;
	for (unsigned i = 0; i < filter->n_threads; i++) {
		struct filter_thread *thread = &filter->threads[i];
		if (!(thread->memo = memo_create(filter->n_rules)) ||
		    !(thread->tallies = filter_allocate(n_tallies * sizeof(*thread->tallies))))
			return false;
	}
	return true;
}

struct filter *filter_build(const struct filter_settings *settings, unsigned n_threads,
			    struct error *error)
{
	struct filter *filter = calloc(1, sizeof(*filter));

	if (!filter) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	memcpy(filter->name, settings->name, sizeof(filter->name));
	filter->n_rules = settings->rules.count;
	filter->n_threads = n_threads;
	filter->serial = arc4random() | 1;
	if (build_tables(filter, settings, error) &&
	    (!n_threads || (set_actions(filter, settings) && make_threads(filter)) ||
	     error_no_memory(error)))
		return filter;
	error_prepend(error, "filter %s: ", settings->name);
	filter_free(filter);
	return NULL;
}

bool filter_check(const struct filter_settings *settings, struct error *error)
{
	struct filter *filter = filter_build(settings, 0, error);
	bool is_sound = filter != NULL;

	filter_free(filter);
	return is_sound;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	for (unsigned i = 0; filter->threads && i < filter->n_threads; i++) {
		free(filter->threads[i].memo);
		free(filter->threads[i].tallies);
	}
	for (unsigned rule = 1; filter->rules && rule <= filter->n_rules; rule++)
		free(filter->rules[rule].meter);
	for (size_t kind = 0; kind < COUNT_OF(filter->tries); kind++)
		tries_free(&filter->tries[kind]);
	free(filter->sources4.top);
	free(filter->destinations4.top);
	prefix_table_free(&filter->sources);
	prefix_table_free(&filter->destinations);
	free(filter->port_classes.items);
	free(filter->threads);
	free(filter->rules);
	free(filter->fates);
	free(filter);
}
