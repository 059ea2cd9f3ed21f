#include "options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"
#include "output.h"

enum { GETOPT_WORD = 1, GETOPT_FIRST_ID = 256 };

/* clang-format off */
const struct option_description option_descriptions[OPTION_COUNT] = {
	[OPTION_SOCKET] = {{"--socket"}, 0, "PATH",
		"hopd's socket; by default $HOPD_SOCKET, or " DEFAULT_SOCKET, .takes_path = true},
	[OPTION_URL] = {{"--url"}, 0, "URL", "reach hopd over TCP, as in https://192.0.2.1:8443"},
	[OPTION_TOKEN_FILE] = {{"--token-file"}, 0, "FILE",
		"holds the token for --url; by default the token is $HOPD_TOKEN", .takes_path = true},
	[OPTION_CACERT] = {{"--cacert"}, 0, "FILE",
		"trust these certificates instead of the system's", .takes_path = true},
	[OPTION_JSON] = {{"--json"}, 'j', NULL, "print answers and errors as JSON"},
	[OPTION_HELP] = {{"--help"}, 'h', NULL, "describe hopctl, an object or a command"},
	[OPTION_VERSION] = {{"--version"}, 'V', NULL, "print the version"},
	[OPTION_COMPLETE] = {{"--complete"}, 0, "LINE"},
};
/* clang-format on */

struct choices options_choices(void)
{
	struct choices choices = {0};

	for (int id = 0; id < OPTION_COUNT; id++)
		if (option_descriptions[id].help)
			choices_add(&choices, option_descriptions[id].names, id);
	return choices;
}

static enum option_id id_of(int code)
{
	enum option_id id = 0;

	while (id < OPTION_COUNT && code != GETOPT_FIRST_ID + (int)id &&
	       code != option_descriptions[id].letter)
		id++;
	return id;
}

static bool refuse_unknown(const char *word, struct error *error)
{
	struct choices choices = options_choices();
	const char *suggestion = choices_suggest(&choices, word);

	if (suggestion)
		return error_invalid(error, "unknown option \"%.60s\"; did you mean \"%s\"?", word,
				     suggestion);
	return error_invalid(error, "unknown option \"%.60s\"; see \"hopctl help\"", word);
}

static void add_word(struct options *options, const char *word)
{
	need_memory(array_push(&options->words, word));
}

static bool read_options(struct options *options, int argc, char **argv, struct error *error)
{
	struct option known[OPTION_COUNT + 1] = {0};
	bool valid = true;

	for (int id = 0; id < OPTION_COUNT; id++)
		known[id] = (struct option){option_descriptions[id].names[0] + strlen("--"),
					    option_descriptions[id].placeholder != NULL, NULL,
					    GETOPT_FIRST_ID + id};
	optind = 0; /* makes getopt start afresh */
	for (int at = 1, code; (code = getopt_long(argc, argv, "-:jhV", known, NULL)) != -1;
	     at = optind) {
		if (code == GETOPT_WORD) {
			add_word(options, optarg);
		} else if (code == ':') {
			options->unfinished = id_of(optopt);
			valid = error_invalid(error, "%s needs a value after it", argv[at]);
		} else if (code == '?') {
			valid = valid && refuse_unknown(argv[at], error);
		} else {
			options->values[id_of(code)] = optarg ?: "true";
		}
	}
	while (optind < argc)
		add_word(options, argv[optind++]);
	return valid;
}

bool options_parse(struct options *options, int count, const char *const *arguments,
		   struct error *error)
{
	/* getopt expects the program's name first, and writes to no string. */
	const char **argv = (const char **)calloc(count + 2, sizeof(*argv));

	need_memory(argv);
	argv[0] = "hopctl";
	memcpy(argv + 1, arguments, count * sizeof(*argv));
	*options = (struct options){.unfinished = OPTION_COUNT};
	bool valid = read_options(options, count + 1, (char **)argv, error);
	free(argv);
	return valid;
}

void options_free(struct options *options)
{
	free(options->words.items);
}
