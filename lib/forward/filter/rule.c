#include "forward/filter/rule.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/param.h>

const char *const filter_action_names[FILTER_ACTIONS] = {"accept", "drop", "reject", "rate-limit"};

static int compare_spans(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	return (a->first > b->first) - (a->first < b->first);
}

void spans_tidy(span_list *spans)
{
	if (!spans->count)
		return;
	struct span *last = spans->items;
	qsort(spans->items, spans->count, sizeof(*last), compare_spans);
	array_foreach(span, spans)
		if (span->first <= last->last + 1)
			last->last = MAX(last->last, span->last);
		else
			*++last = *span;
	spans->count = last + 1 - spans->items;
}

bool protocol_has_ports(uint8_t protocol)
{
	return protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_UDPLITE ||
	       protocol == IPPROTO_SCTP || protocol == IPPROTO_DCCP;
}

void filter_settings_free(struct filter_settings *settings)
{
	array_foreach(rule, &settings->rules) {
		free(rule->sources.items);
		free(rule->destinations.items);
		free(rule->protocols.items);
		free(rule->source_ports.items);
		free(rule->destination_ports.items);
		free(rule->tcp_flags.items);
		free(rule->dscps.items);
	}
	free(settings->rules.items);
}
