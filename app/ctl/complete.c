#include "complete.h"

#include <stdlib.h>

#include "client.h"
#include "line.h"
#include "output.h"
#include "parser.h"

/* A hopd that hangs must not hang the keyboard. */
enum { PATIENCE_MILLISECONDS = 1000 };

struct completer {
	const char *typed;
	const struct endpoint *endpoint; /* NULL if the options name none that is valid */
	struct completions found;
};

static void offer(struct completer *completer, const char *word)
{
	if (strncasecmp(word, completer->typed, strlen(completer->typed)) != 0)
		return;
	need_memory(array_reserve(&completer->found.words, 1));
	char **slot = &completer->found.words.items[completer->found.words.count++];
	*slot = strdup(word);
	need_memory(*slot);
}

static void offer_choices(struct completer *completer, const struct choices *choices)
{
	struct choices fitting = choices_starting(choices, completer->typed);

	for (size_t i = 0; i < fitting.count; i++)
		offer(completer, fitting.items[i].names[0]);
}

/* Completions go into a command line unquoted, so a server must not be able to put syntax there. */
static bool is_plain(const char *name)
{
	return name && *name &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				  "0123456789._-")];
}

static void offer_names(struct completer *completer, const char *path, const char *list)
{
	struct client client = {.endpoint = completer->endpoint,
				.timeout_milliseconds = PATIENCE_MILLISECONDS};
	struct error ignored;
	const json_t *item;
	size_t i;

	if (!completer->endpoint)
		return;
	json_auto_t *answer = client_ask(&client, &(struct request){.path = path}, &ignored);
	json_array_foreach(json_object_get(answer, list), i, item) {
		const char *name = json_string_value(json_object_get(item, "name"));
		if (is_plain(name))
			offer(completer, name);
	}
	client_close(&client);
}

static void offer_values(struct completer *completer, const struct parameter *parameter)
{
	static const char *const route_starts[] = {"default", "blackhole", "unreachable",
						   "prohibit"};

	for (const char *const *literal = parameter->literals; *literal; literal++)
		offer(completer, *literal);
	switch (parameter->kind) {
	case VALUE_INTERFACE:
	case VALUE_INTERFACES:
		offer_names(completer, "/interfaces", "interfaces");
		break;
	case VALUE_FILTER_NAME:
		offer_names(completer, "/filters", "filters");
		break;
	case VALUE_BLOCKLIST:
		offer_names(completer, "/blocklists", "blocklists");
		break;
	case VALUE_VRF:
		offer_names(completer, "/vrfs", "vrfs");
		break;
	case VALUE_SOURCE:
		offer_names(completer, "/status", "sources");
		break;
	case VALUE_FILE:
		completer->found.is_path = true;
		break;
	case VALUE_ROUTE:
		for (size_t i = 0; i < COUNT_OF(route_starts); i++)
			offer(completer, route_starts[i]);
		break;
	default:
		break;
	}
}

static void offer_keywords(struct completer *completer, const struct parser *parser)
{
	struct choices all = parser_choices(parser), unused = {0};

	for (size_t i = 0; i < all.count; i++) {
		enum parameter_id id = all.items[i].meaning;
		if (!parameters[id].bare && !parser->values[id] &&
		    !parameter_given_rival(id, parser->values))
			choices_add(&unused, all.items[i].names, id);
	}
	offer_choices(completer, &unused);
}

static void offer_next_words(struct completer *completer, const struct options *options)
{
	struct parser parser = {0};
	struct error ignored;

	array_foreach(word, &options->words)
		if (!parser_feed(&parser, *word, &ignored))
			return;
	if (!parser.command) {
		struct choices choices = parser_choices(&parser);
		offer_choices(completer, &choices);
	} else if (!parser.help) {
		enum parameter_id open = parser_open_parameter(&parser);
		offer_values(completer, &parameters[open]);
		if (!parser.pending && (!open || !parser.command->required[0]))
			offer_keywords(completer, &parser);
	}
}

static struct completions complete_words(const struct line *before, const char *typed,
					 const struct endpoint *endpoint)
{
	struct completer completer = {.typed = typed, .endpoint = endpoint};
	struct choices known_options = options_choices();
	struct endpoint named;
	struct options options;
	struct error ignored;

	options_parse(&options, before->count, before->words, &ignored);
	if (!endpoint && endpoint_resolve(&named, &options, &ignored))
		completer.endpoint = &named;
	if (options.unfinished != OPTION_COUNT)
		completer.found.is_path = option_descriptions[options.unfinished].takes_path;
	else if (typed[0] == '-' && strchr(typed, '='))
		completer.found.is_path = true;
	else if (typed[0] == '-')
		offer_choices(&completer, &known_options);
	else
		offer_next_words(&completer, &options);
	options_free(&options);
	return completer.found;
}

struct completions complete(const char *text, const struct endpoint *endpoint)
{
	struct completions found = {0};
	struct line line;
	char *marked;

	/* The mark makes sure of a last word, even after a blank. */
	need_memory(asprintf(&marked, "%s.", text) >= 0);
	if (!line_split(&line, marked)) {
		found.is_path = true; /* nothing else needs quotes */
	} else if (line.count) {
		const char *last = line.words[--line.count];
		char *typed = strndup(last, strlen(last) - (*last != '\0'));
		need_memory(typed);
		found = complete_words(&line, typed, endpoint);
		free(typed);
	}
	line_free(&line);
	free(marked);
	return found;
}

void completions_free(struct completions *completions)
{
	array_foreach(word, &completions->words)
		free(*word);
	free(completions->words.items);
}

void complete_for_bash(const char *command_line)
{
	const char *program = command_line + strspn(command_line, " \t");
	struct completions found = complete(program + strcspn(program, " \t"), NULL);

	if (found.is_path)
		output_line("<path>");
	array_foreach(word, &found.words)
		output_line("%s", *word);
	completions_free(&found);
}
