#include "session.h"

#include <stdlib.h>

#include "commands/call.h"
#include "help.h"
#include "output.h"
#include "parser.h"

static bool wants_json(const struct session *session, const struct options *options)
{
	return session->json || options->values[OPTION_JSON];
}

/* An RFC 9457 problem like hopd's, with a status only if the refusal was hopd's. */
static void print_problem(const char *title, long http_status, const char *detail)
{
	json_auto_t *problem =
		json_pack("{s:s, s:s, s:I, s:s}", "type", "about:blank", "title", title, "status",
			  (json_int_t)http_status, "detail", detail);

	need_memory(problem);
	if (!http_status)
		json_object_del(problem, "status");
	json_dumpf(problem, stderr, JSON_ENSURE_ASCII);
	fputc('\n', stderr);
}

int session_fail(const struct session *session, const struct options *options, int exit_status,
		 struct error *error)
{
	long http_status = session->client.refusal_status;
	const char *title = exit_status == EXIT_USAGE ? "Wrong usage" : "Failed";

	if (session->line_number)
		error_prepend(error, "line %zu: ", session->line_number);
	if (wants_json(session, options))
		print_problem(http_status ? "Refused" : title, http_status, error->text);
	else
		fprintf(stderr, "hopctl: %s\n", error->text);
	return exit_status;
}

static bool parse(struct parser *parser, const struct session *session,
		  const struct options *options, struct error *error)
{
	array_foreach(word, &options->words)
		if (!parser_feed(parser, *word, error))
			return false;
	if (!parser_finish(parser, error))
		return false;
	if (session->in_shell && strcmp(parser->values[ARG_FILE] ?: "", "-") == 0)
		return error_invalid(error, "standard input holds the commands; name a file");
	return true;
}

int session_run(struct session *session, const struct options *options)
{
	struct parser parser = {.help = options->values[OPTION_HELP] != NULL};
	struct call call = {&session->client, parser.values, wants_json(session, options)};
	struct error error, write_error;
	bool done = true;

	if (!parse(&parser, session, options, &error))
		return session_fail(session, options, EXIT_USAGE, &error);
	if (options->values[OPTION_VERSION])
		output_line(call.json ? "{\"version\": \"%s\"}" : "hopctl %s", HOPD_VERSION);
	else if (parser.help)
		help_print(parser.object, parser.command, call.json);
	else
		done = parser.command->run(&call, &error);

	bool written = output_finish(&write_error);
	if (done && written)
		return EXIT_SUCCESS;
	int status = session_fail(session, options, EXIT_FAILURE, done ? &write_error : &error);
	session->client.refusal_status = 0;
	return status;
}
