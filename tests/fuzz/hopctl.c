/* A line for hopctl: split, read as options and a command, and completed. No command is run. */
#include "client.h"
#include "complete.h"
#include "line.h"
#include "parser.h"
#include "support/fuzz.h"

json_t *__wrap_client_ask(struct client *client, const struct request *request,
			  struct error *error);

/* Completion asks for names. This stands in for hopd, so that no socket is opened. */
json_t *__wrap_client_ask(struct client *client __attribute__((unused)),
			  const struct request *request __attribute__((unused)),
			  struct error *error __attribute__((unused)))
{
	return json_pack("{s:[{s:s}, {s:s}, {}]}", "interfaces", "name", "eth0", "name", "$(a b)");
}

static void add_word(const char *word)
{
	seed_add(word, strlen(word));
	seed_add(" ", 1);
}

static const char *example_of(const struct parameter *parameter)
{
	switch (parameter->kind) {
	case VALUE_NONE:
		return "";
	case VALUE_NUMBER:
		return "1500";
	case VALUE_ADDRESS:
		return "2001:db8::7";
	case VALUE_NETWORK:
	case VALUE_ADDRESS_WITH_LENGTH:
	case VALUE_ROUTE:
		return "198.51.100.0/24";
	case VALUE_MAC:
		return "02:11:22:33:44:55";
	case VALUE_INTERFACES:
		return "eth0,eth1";
	case VALUE_BUCKETS:
		return "0-3,9";
	default:
		return parameter->literals[0] ?: "eth0";
	}
}

static void add_parameters(const enum parameter_id *ids)
{
	for (; *ids; ids++) {
		add_word(parameters[*ids].bare ? "" : parameters[*ids].names[0]);
		add_word(example_of(&parameters[*ids]));
	}
}

void fuzz_start(void)
{
	for (const struct object *object = objects; object->commands; object++)
		for (const struct command *command = object->commands; command->run; command++) {
			add_word(object->names[0]);
			add_word(command->names[0]);
			add_parameters(command->required);
			add_parameters(command->optional);
			seed_finish();
		}
	fuzz_seed_from_docs("    hopctl ", "\n");
	add_word("-jh --socket=a --url 'b c' -- \"status\" \\x # more");
	seed_finish();
}

static bool parse(const struct options *options, struct error *error)
{
	struct parser parser = {0};

	array_foreach(word, &options->words)
		if (!parser_feed(&parser, *word, error))
			return false;
	if (!parser_finish(&parser, error))
		return false;
	require(parser.help || (parser.command && !parser.pending), "half a command is accepted");
	return true;
}

static void try_completion(const char *text)
{
	struct completions found = complete(text, &(struct endpoint){0});

	array_foreach(word, &found.words)
		require(**word && !strpbrk(*word, " \t\n$`'\"\\;&|<>()*?"),
			"a shell would not take \"%s\" as it is", *word);
	completions_free(&found);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct error error = {0};
	struct options options;
	struct line line;

	if (line_split(&line, text)) {
		if (!options_parse(&options, line.count, line.words, &error) ||
		    !parse(&options, &error))
			require_sound_error(&error);
		options_free(&options);
	}
	line_free(&line);
	try_completion(text);
	free(text);
}
