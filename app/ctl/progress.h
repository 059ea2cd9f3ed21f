/* A progress bar on standard error. It appears only on a terminal, and only if the work is long. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	uint64_t started, next_draw;
	bool drawn;
};

struct progress progress_start(void);

/* `total` is 0 if unknown. Once all is sent, the wait is for hopd. */
void progress_update(struct progress *progress, uint64_t sent, uint64_t total);

void progress_erase(struct progress *progress);
