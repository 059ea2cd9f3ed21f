#include "progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_DRAW (300 * MILLISECOND)
#define DRAW_INTERVAL (100 * MILLISECOND)
#define ERASE_REST_OF_LINE "\033[K"

static const char full_bar[] = "########################";

struct progress progress_start(void)
{
	const char *terminal = getenv("TERM");
	bool visible = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
	uint64_t now = clock_now();

	return (struct progress){.started = now,
				 .next_draw = visible ? now + FIRST_DRAW : NO_DEADLINE};
}

/* A line that wrapped could not be drawn over. */
static int usable_width(void)
{
	struct winsize size = {0};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return (size.ws_col ?: 80) - 1;
}

void progress_update(struct progress *progress, uint64_t sent, uint64_t total)
{
	const int width = sizeof(full_bar) - 1;
	uint64_t now = clock_now();
	char bar[64] = "", line[160];

	if (now < progress->next_draw)
		return;
	if (total)
		snprintf(bar, sizeof(bar), "[%-*.*s] %3d%%  ", width, (int)(width * sent / total),
			 full_bar, (int)(100 * sent / total));
	snprintf(line, sizeof(line), "%s %s%.1f MB  %.1f s",
		 total && sent == total ? "applying" : "sending ", bar, (double)sent / 1e6,
		 (double)(now - progress->started) / SECOND);
	fprintf(stderr, "\r%.*s" ERASE_REST_OF_LINE, usable_width(), line);
	progress->next_draw = now + DRAW_INTERVAL;
	progress->drawn = true;
}

void progress_erase(struct progress *progress)
{
	if (progress->drawn)
		fputs("\r" ERASE_REST_OF_LINE, stderr);
	progress->drawn = false;
}
