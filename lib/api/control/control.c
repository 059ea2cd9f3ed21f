#include "api/control/control.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "api/json_memory.h"

/* Workers make no system call, so what they hand over is found by looking this often. */
#define IDLE_WAIT MILLISECOND
#define SLICE_TIME MILLISECOND

bool control_init(struct control *control, struct router *router, struct store *store,
		  struct error *error)
{
	*control = (struct control){.router = router,
				    .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				    .mutex = PTHREAD_MUTEX_INITIALIZER};
	TAILQ_INIT(&control->posted);
	TAILQ_INIT(&control->running);
	writer_init(&control->writer, router, &control->disk);
	if (control->wake >= 0 && store_thread_start(&control->disk, store, control->wake))
		return true;
	error_set(error, ERROR_SYSTEM, "cannot start the store's thread: %s", strerror(errno));
	if (control->wake >= 0)
		close(control->wake);
	return false;
}

void control_destroy(struct control *control)
{
	store_thread_stop(&control->disk);
	close(control->wake);
}

static struct slice new_slice(void)
{
	return (struct slice){.deadline = clock_now() + SLICE_TIME};
}

static void accept_calls(struct control *control)
{
	struct control_call *call;

	pthread_mutex_lock(&control->mutex);
	TAILQ_FOREACH(call, &control->posted, link)
		if (call->change)
			writer_submit(&control->writer, call->change);
	TAILQ_CONCAT(&control->running, &control->posted, link);
	pthread_mutex_unlock(&control->mutex);
}

/* Functions share a slice, and take turns to be first. True if any wants more time. */
static bool run_calls(struct control *control)
{
	struct control_call *call, *next, *unfinished = NULL;
	struct slice slice = new_slice();

	for (call = TAILQ_FIRST(&control->running); call; call = next) {
		next = TAILQ_NEXT(call, link);
		bool is_done = call->change
				       ? call->change->phase >= CHANGE_DONE
				       : call->function(control->router, call->argument, &slice);
		call->lacks_memory |= json_memory_reset();
		if (is_done) {
			TAILQ_REMOVE(&control->running, call, link);
			sem_post(&call->done);
		} else if (!call->change && !unfinished) {
			unfinished = call;
		}
	}
	if (unfinished) {
		TAILQ_REMOVE(&control->running, unfinished, link);
		TAILQ_INSERT_TAIL(&control->running, unfinished, link);
	}
	return unfinished != NULL;
}

void control_run(struct control *control)
{
	struct pollfd wake = {.fd = control->wake, .events = POLLIN};
	eventfd_t n_wakes;

	while (!observe(&control->stop)) {
		bool is_busy = router_poll(control->router, clock_now());
		accept_calls(control);
		struct slice slice = new_slice();
		is_busy |= writer_step(&control->writer, &slice);
		is_busy |= run_calls(control);
		if (!is_busy && ppoll(&wake, 1, &(struct timespec){.tv_nsec = IDLE_WAIT}, NULL) > 0)
			eventfd_read(control->wake, &n_wakes);
	}
}

static void post_and_wait(struct control *control, struct control_call *call)
{
	sem_init(&call->done, 0, 0);
	pthread_mutex_lock(&control->mutex);
	TAILQ_INSERT_TAIL(&control->posted, call, link);
	pthread_mutex_unlock(&control->mutex);
	eventfd_write(control->wake, 1);
	while (sem_wait(&call->done) != 0)
		;
	sem_destroy(&call->done);
	if (call->lacks_memory)
		json_memory_fail();
}

void control_call(struct control *control, control_fn *function, void *argument)
{
	post_and_wait(control, &(struct control_call){.function = function, .argument = argument});
}

bool control_change(struct control *control, struct change *change, struct error *error)
{
	change->error = error;
	if (!json_memory_check(error))
		return false;
	post_and_wait(control, &(struct control_call){.change = change});
	return change->phase == CHANGE_DONE;
}

void control_stop(struct control *control)
{
	publish(&control->stop, true);
}
