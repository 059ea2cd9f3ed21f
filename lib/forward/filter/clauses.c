#include "forward/filter/clauses.h"

#include <netinet/in.h>
#include <stdlib.h>

struct maker {
	clause_list *clauses;
	const struct prefix_table *sources, *destinations;
	const struct filter_rule *rule;
	rule_number number;
};

static bool add_spans(span_list *to, const span_list *from)
{
	array_foreach(span, from)
		if (!array_push(to, *span))
			return false;
	return true;
}

static bool add_value(span_list *to, uint32_t value)
{
	return array_push(to, (struct span){value, value});
}

static bool add_prefixes(span_list *to, const prefix_list *from, const struct prefix_table *table)
{
	array_foreach(prefix, from)
		if (!array_push(to, prefix_table_within(table, prefix)))
			return false;
	return true;
}

static bool add_shapes(span_list *to, unsigned fragments, bool needs_authentication)
{
	if (!fragments && !needs_authentication)
		return true;
	for (unsigned shape = needs_authentication ? SHAPE_AUTHENTICATED : 0; shape < SHAPES;
	     shape++)
		if ((!fragments || fragments & 1 << shape % FRAGMENT_KINDS) &&
		    !add_value(to, shape))
			return false;
	return true;
}

/* With all that the IP header tells, but the protocol. */
static struct clause *begin_clause(const struct maker *m, enum key_kind kind, bool is_for_ah)
{
	if (!array_push(m->clauses, (struct clause){.rule = m->number, .kind = kind}))
		return NULL;
	struct clause *clause = &m->clauses->items[m->clauses->count - 1];
	span_list *fields = clause->fields;
	bool done =
		add_prefixes(&fields[FIELD_SOURCE], &m->rule->sources, m->sources) &&
		add_prefixes(&fields[FIELD_DESTINATION], &m->rule->destinations, m->destinations) &&
		add_spans(&fields[FIELD_DSCP], &m->rule->dscps) &&
		add_shapes(&fields[FIELD_SHAPE], m->rule->fragments, is_for_ah);
	return done ? clause : NULL;
}

static bool names_ah(const struct filter_rule *rule)
{
	array_foreach(span, &rule->protocols)
		if (span->first <= IPPROTO_AH && IPPROTO_AH <= span->last)
			return true;
	return false;
}

static bool add_for_whole(const struct maker *m)
{
	struct clause *clause = begin_clause(m, KEY_WHOLE, false);
	const struct filter_rule *rule = m->rule;

	return clause && add_spans(&clause->fields[FIELD_PROTOCOL], &rule->protocols) &&
	       add_spans(&clause->fields[FIELD_SOURCE_PORT], &rule->source_ports) &&
	       add_spans(&clause->fields[FIELD_DESTINATION_PORT], &rule->destination_ports) &&
	       add_spans(&clause->fields[FIELD_TCP_FLAGS], &rule->tcp_flags) &&
	       (!names_ah(rule) || begin_clause(m, KEY_WHOLE, true));
}

/*
 * A later fragment lacks the ports, and behind an extension header the protocol too. A rule that
 * lets packets pass gives it the benefit of the doubt, and any other passes it over: the first
 * fragment decides whether the datagram arrives.
 */
static bool add_for_later(const struct maker *m)
{
	const struct filter_rule *rule = m->rule;
	bool lets_pass = rule->action == FILTER_ACCEPT || rule->action == FILTER_LIMIT;

	if (!lets_pass &&
	    (rule->source_ports.count || rule->destination_ports.count || rule->tcp_flags.count))
		return true;
	struct clause *clause = begin_clause(m, KEY_LATER_FRAGMENT, false);
	if (!clause)
		return false;
	span_list *protocols = &clause->fields[FIELD_PROTOCOL];
	return add_spans(protocols, &rule->protocols) &&
	       (!lets_pass || !protocols->count ||
		(add_value(protocols, IPPROTO_AH) && add_value(protocols, IPPROTO_DSTOPTS)));
}

bool clauses_make(clause_list *clauses, const struct filter_settings *settings,
		  const struct prefix_table *sources, const struct prefix_table *destinations)
{
	struct maker m = {clauses, sources, destinations, .number = 0};

	array_foreach(rule, &settings->rules) {
		unsigned later = 1 << FRAGMENT_LATER, fragments = rule->fragments ?: ~0u;
		m.rule = rule;
		m.number++;
		if ((fragments & ~later && !add_for_whole(&m)) ||
		    (fragments & later && !add_for_later(&m)))
			return false;
	}
	array_foreach(clause, clauses)
		for (int field = 0; field < FIELDS; field++)
			spans_tidy(&clause->fields[field]);
	return true;
}

void clauses_free(clause_list *clauses)
{
	array_foreach(clause, clauses)
		for (int field = 0; field < FIELDS; field++)
			free(clause->fields[field].items);
	free(clauses->items);
}
