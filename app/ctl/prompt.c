#include "prompt.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include <editline/readline.h>

#include "complete.h"
#include "interrupt.h"
#include "output.h"

enum { HISTORY_LINES = 1000 };

/* The editor's callbacks take no context. */
static const struct endpoint *router;
static struct completions candidates;
static char history_path[PATH_MAX];

static char *next_candidate(const char *typed, int index)
{
	(void)typed;
	return (size_t)index < candidates.words.count ? strdup(candidates.words.items[index])
						      : NULL;
}

static char **on_tab(const char *typed, int start, int end)
{
	char *text = strndup(rl_line_buffer, end);

	(void)start;
	need_memory(text);
	candidates = complete(text, router);
	rl_attempted_completion_over = !candidates.is_path;
	char **matches = rl_completion_matches(typed, next_candidate);
	completions_free(&candidates);
	free(text);
	return matches;
}

void prompt_start(const struct endpoint *endpoint)
{
	const char *home = getenv("HOME");

	router = endpoint;
	setlocale(LC_CTYPE, "");
	interrupt_catch();
	rl_readline_name = "hopctl";
	rl_attempted_completion_function = on_tab;
	using_history();
	stifle_history(HISTORY_LINES);
	if (home && *home) {
		snprintf(history_path, sizeof(history_path), "%s/.hopctl_history", home);
		read_history(history_path);
	}
	output_line("\"help\" lists the commands, Tab completes them, and \"exit\" leaves.");
}

/* Saved at once, since a session on a router often ends with its connection. */
static void remember(const char *line)
{
	add_history(line);
	if (*history_path)
		write_history(history_path);
}

char *prompt_read(void)
{
	char *line = NULL;

	/* The editor misses a Ctrl-C that comes while it is drawing, and still returns the line. */
	do {
		free(line);
		interrupted = false;
		line = readline("hopctl> ");
		if (!line)
			output_blank_line();
	} while (interrupted);
	if (line && line[strspn(line, " \t")])
		remember(line);
	return line;
}
