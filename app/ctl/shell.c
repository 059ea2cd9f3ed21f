#include "shell.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "line.h"
#include "prompt.h"

enum { LEAVE = -1 };

static bool asks_to_leave(const struct line *line)
{
	return line->count == 1 &&
	       (strcasecmp(line->words[0], "exit") == 0 || strcasecmp(line->words[0], "quit") == 0);
}

static bool check_options(const struct options *options, struct error *error)
{
	for (int id = 0; id < OPTION_COUNT; id++)
		if (options->values[id] && option_descriptions[id].placeholder)
			return error_invalid(error, "%s can only be given when hopctl starts",
					     option_descriptions[id].names[0]);
	return true;
}

/* Returns an exit status, or LEAVE. */
static int run_line(struct session *session, const char *text)
{
	struct options options = {0};
	struct error error;
	struct line line;
	int status;

	if (!line_split(&line, text)) {
		error_set(&error, ERROR_INVALID, "a quote is not closed");
		status = session_fail(session, &options, EXIT_USAGE, &error);
	} else if (!line.count || asks_to_leave(&line)) {
		status = line.count ? LEAVE : EXIT_SUCCESS;
	} else if (!options_parse(&options, line.count, line.words, &error) ||
		   !check_options(&options, &error)) {
		status = session_fail(session, &options, EXIT_USAGE, &error);
	} else {
		status = session_run(session, &options);
	}
	options_free(&options);
	line_free(&line);
	return status;
}

static const char *after_byte_order_mark(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";

	return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

static int run_script(struct session *session)
{
	int status = EXIT_SUCCESS, worst = EXIT_SUCCESS;
	const char *failure = NULL;
	char *text = NULL;
	size_t room = 0;
	struct error error;

	for (ssize_t size; status != LEAVE && (size = getline(&text, &room, stdin)) >= 0;) {
		session->line_number++;
		if (strlen(text) != (size_t)size) {
			failure = "they are not UTF-8 text";
			break;
		}
		status = run_line(session, after_byte_order_mark(text));
		worst = MAX(worst, status);
	}
	if (ferror(stdin))
		failure = strerror(errno);
	free(text);
	if (!failure)
		return worst;
	error_set(&error, ERROR_SYSTEM, "cannot read the commands: %s", failure);
	return session_fail(session, &(struct options){0}, EXIT_FAILURE, &error);
}

static int run_interactively(struct session *session)
{
	int status = EXIT_SUCCESS;

	prompt_start(session->client.endpoint);
	for (char *text; status != LEAVE && (text = prompt_read()); free(text))
		status = run_line(session, text);
	return EXIT_SUCCESS;
}

int shell_run(struct session *session)
{
	session->in_shell = true;
	return isatty(STDIN_FILENO) ? run_interactively(session) : run_script(session);
}
