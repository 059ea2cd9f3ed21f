/* hopctl: controls a running hopd through its REST API. The commands are in grammar.c. */
#include <signal.h>
#include <stdlib.h>

#include "complete.h"
#include "shell.h"

static int run(struct session *session, const struct options *options)
{
	if (options->values[OPTION_COMPLETE]) {
		complete_for_bash(options->values[OPTION_COMPLETE]);
		return EXIT_SUCCESS;
	}
	if (options->words.count || options->values[OPTION_HELP] || options->values[OPTION_VERSION])
		return session_run(session, options);
	session->json = options->values[OPTION_JSON] != NULL;
	return shell_run(session);
}

int main(int argc, char **argv)
{
	struct endpoint endpoint;
	struct session session = {.client.endpoint = &endpoint};
	struct options options;
	struct error error;
	int status;

	signal(SIGPIPE, SIG_IGN);
	if (options_parse(&options, argc - 1, (const char **)argv + 1, &error) &&
	    endpoint_resolve(&endpoint, &options, &error))
		status = run(&session, &options);
	else
		status = session_fail(&session, &options,
				      error.kind == ERROR_INVALID ? EXIT_USAGE : EXIT_FAILURE,
				      &error);
	client_close(&session.client);
	options_free(&options);
	return status;
}
