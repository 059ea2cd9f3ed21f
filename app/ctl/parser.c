#include "parser.h"

#include <ctype.h>
#include <stdio.h>

#include "value.h"

enum { MEANS_HELP = -1 };

static const char *const help_names[] = {"help", NULL};

static void add_keywords(struct choices *choices, const enum parameter_id *ids)
{
	for (; *ids; ids++)
		if (parameters[*ids].names[0])
			choices_add(choices, parameters[*ids].names, *ids);
}

static struct choices keywords_of(const struct command *command)
{
	struct choices choices = {0};

	add_keywords(&choices, command->required);
	add_keywords(&choices, command->optional);
	return choices;
}

struct choices parser_choices(const struct parser *parser)
{
	struct choices choices = {0};

	if (parser->command)
		return keywords_of(parser->command);
	if (parser->object)
		for (int i = 0; parser->object->commands[i].run; i++)
			choices_add(&choices, parser->object->commands[i].names, i);
	else
		for (int i = 0; objects[i].commands; i++)
			choices_add(&choices, objects[i].names, i);
	if (!parser->help)
		choices_add(&choices, help_names, MEANS_HELP);
	return choices;
}

/* A command's bare parameters are its first. */
static enum parameter_id bare_parameter(const struct command *command)
{
	enum parameter_id first = command->required[0] ?: command->optional[0];

	return parameters[first].bare ? first : NO_PARAMETER;
}

enum parameter_id parser_open_parameter(const struct parser *parser)
{
	if (parser->pending || !parser->command)
		return parser->pending;
	enum parameter_id id = bare_parameter(parser->command);
	if (!parser->values[id])
		return id;
	id = parser->command->required[1];
	return parameters[id].bare && !parser->values[id] ? id : NO_PARAMETER;
}

static bool refuse_ambiguous(const char *word, const struct choices *meanings, struct error *error)
{
	error_set(error, ERROR_INVALID, "\"%s\" is ambiguous: it could be ", word);
	choices_list(meanings, error);
	return false;
}

static bool refuse_unknown(const struct parser *parser, const char *word, struct error *error)
{
	struct choices choices = parser_choices(parser);
	const char *suggestion = choices_suggest(&choices, word);
	const char *problem = parser->object ? "unknown verb" : "unknown object";

	error_set(error, ERROR_INVALID, "%s \"%.60s\"; ",
		  parser->command ? "unexpected word" : problem, word);
	if (suggestion) {
		error_append(error, "did you mean \"%s\"?", suggestion);
	} else if (parser->object && parser->command) {
		error_append(error, "see \"hopctl %s %s help\"", parser->object->names[0],
			     parser->command->names[0]);
	} else {
		error_append(error, "expected ");
		choices_list(&choices, error);
	}
	return false;
}

static bool add_to_text(struct parser *parser, const char *word, struct error *error)
{
	size_t used = strlen(parser->text), room = sizeof(parser->text) - used;

	if ((size_t)snprintf(parser->text + used, room, "%s%s", used ? " " : "", word) >= room)
		return error_invalid(error, "the %s is too long",
				     parser->values[ARG_FILTER] ? "filter" : "route");
	return true;
}

static bool take_value(struct parser *parser, enum parameter_id id, const char *word,
		       struct error *error)
{
	const struct parameter *parameter = &parameters[id];
	bool is_text = parameter->kind == VALUE_ROUTE || parameter->kind == VALUE_FILTER;

	parser->pending = NO_PARAMETER;
	if (is_text)
		parser->values[id] = parser->text;
	if (is_text || parameter->in_route)
		return add_to_text(parser, word, error);
	if (parser->values[id])
		return error_invalid(error, "\"%s\" is given twice", parameter_syntax(id).s);
	enum parameter_id rival = parameter_given_rival(id, parser->values);
	if (rival)
		return error_invalid(error, "give \"%s\" or \"%s\", not both",
				     parameter_syntax(rival).s, parameter_syntax(id).s);
	parser->values[id] = value_check(parameter, word, &parser->addresses[id], error);
	return parser->values[id] != NULL;
}

static bool take_keyword(struct parser *parser, enum parameter_id id, struct error *error)
{
	const struct parameter *parameter = &parameters[id];

	if (parameter->kind != VALUE_NONE)
		parser->pending = id;
	if (parameter->in_route)
		return add_to_text(parser, parameter->names[0], error);
	return parser->pending || take_value(parser, id, "true", error);
}

static bool looks_like_address(const char *word)
{
	return isdigit((unsigned char)word[0]) || strchr(word, ':') ||
	       strcasecmp(word, "default") == 0;
}

/* Whether a word is the open parameter's value, even if it abbreviates a keyword. */
static bool is_value_of(enum parameter_id id, const char *word)
{
	enum value_kind kind = parameters[id].kind;

	return id &&
	       (kind == VALUE_FILE || kind == VALUE_INTERFACE || kind == VALUE_NEW_INTERFACE ||
		kind == VALUE_VRF || kind == VALUE_BLOCKLIST || kind == VALUE_FILTER_NAME ||
		id == ARG_RULE_ACTION || looks_like_address(word));
}

static bool feed_parameter(struct parser *parser, const char *word, struct error *error)
{
	struct choices keywords = keywords_of(parser->command);
	struct choices meanings = choices_starting(&keywords, word);
	const struct choice *exact = choices_exact(&keywords, word);
	enum parameter_id open = parser_open_parameter(parser);

	if (exact)
		return take_keyword(parser, exact->meaning, error);
	if (strcasecmp(word, help_names[0]) == 0) {
		parser->help = true;
		return true;
	}
	if (bare_parameter(parser->command) == ARG_FILTER)
		return take_value(parser, ARG_FILTER, word, error);
	if (is_value_of(open, word))
		return take_value(parser, open, word, error);
	if (meanings.count == 1)
		return take_keyword(parser, meanings.items[0].meaning, error);
	if (meanings.count > 1)
		return refuse_ambiguous(word, &meanings, error);
	if (bare_parameter(parser->command) == ARG_ROUTE)
		return take_value(parser, ARG_ROUTE, word, error);
	if (open && !choices_suggest(&keywords, word))
		return take_value(parser, open, word, error);
	return refuse_unknown(parser, word, error);
}

/* Whether a word that is no verb starts the parameters of "show", as in "route source feed". */
static bool implies_default_verb(const struct parser *parser, const char *word)
{
	const struct command *command = parser->object->commands;
	struct choices verbs = parser_choices(parser), keywords = keywords_of(command);
	bool is_only_verb = !command[1].run;

	if (choices_starting(&keywords, word).count || bare_parameter(command) == ARG_FILTER)
		return true;
	return !choices_suggest(&verbs, word) &&
	       (is_only_verb || is_value_of(bare_parameter(command), word) ||
		choices_suggest(&keywords, word));
}

static bool feed_object_or_verb(struct parser *parser, const char *word, struct error *error)
{
	struct choices choices = parser_choices(parser);
	struct choices meanings = choices_starting(&choices, word);
	const struct choice *choice = choices_exact(&choices, word);

	if (!choice && meanings.count > 1)
		return refuse_ambiguous(word, &meanings, error);
	if (!choice && meanings.count == 0) {
		if (!parser->object || !implies_default_verb(parser, word))
			return refuse_unknown(parser, word, error);
		parser->command = parser->object->commands;
		return feed_parameter(parser, word, error);
	}
	int meaning = (choice ?: meanings.items)->meaning;
	if (meaning == MEANS_HELP)
		parser->help = true;
	else if (parser->object)
		parser->command = &parser->object->commands[meaning];
	else
		parser->object = &objects[meaning];
	return true;
}

bool parser_feed(struct parser *parser, const char *word, struct error *error)
{
	/* Likely an unset variable in a script, which must not select a default. */
	if (!*word && parser->pending != ARG_DESCRIPTION)
		return error_invalid(error, "an argument is empty");
	if (parser->pending)
		return take_value(parser, parser->pending, word, error);
	return parser->command ? feed_parameter(parser, word, error)
			       : feed_object_or_verb(parser, word, error);
}

bool parser_finish(struct parser *parser, struct error *error)
{
	parser->help |= !parser->object;
	if (parser->help)
		return true;
	if (!parser->command)
		parser->command = parser->object->commands;
	if (parser->pending)
		return error_invalid(error, "\"%s\" needs %s after it",
				     parameters[parser->pending].names[0],
				     parameters[parser->pending].placeholder);

	const char *object = parser->object->names[0], *verb = parser->command->names[0];
	for (const enum parameter_id *id = parser->command->required; *id; id++)
		if (!parser->values[*id] && !parameter_given_rival(*id, parser->values))
			return error_invalid(error, "\"%s %s\" needs %s; see \"hopctl %s %s help\"",
					     object, verb, parameter_syntax(*id).s, object, verb);
	return true;
}
