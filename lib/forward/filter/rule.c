#include "forward/filter/rule.h"

#include <stdlib.h>

const char *const filter_action_names[FILTER_ACTIONS] = {"accept", "drop", "reject", "rate-limit"};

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
