/* The control thread's loop, and the way for other threads to have it do something. */
#pragma once

#include <semaphore.h>

#include "api/control/writer.h"

/* Runs on the control thread, and again in a later slice for as long as it returns false. */
typedef bool control_fn(struct router *router, void *argument, struct slice *slice);

struct control_call {
	control_fn *function;
	void *argument;
	struct change *change; /* instead of a function */
	bool lacks_memory;     /* see json_memory.h */
	sem_t done;
	TAILQ_ENTRY(control_call) link;
};

struct control {
	struct router *router;
	struct writer writer;
	struct store_thread disk;
	int wake;
	bool stop;
	bool is_closing; /* a request that merely waits should give up */
	unsigned n_live_answers;
	pthread_mutex_t mutex; /* for `posted` */
	TAILQ_HEAD(, control_call) posted, running;
};

bool control_init(struct control *control, struct router *router, struct store *store,
		  struct error *error);
void control_destroy(struct control *control);

/* On the control thread. Returns after control_stop. */
void control_run(struct control *control);

/* These are for other threads. The first two wait until it has been done. */
void control_call(struct control *control, control_fn *function, void *argument);
bool control_change(struct control *control, struct change *change, struct error *error);
void control_stop(struct control *control);
