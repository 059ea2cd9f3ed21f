#include "api/store/store_thread.h"

#include <sys/eventfd.h>

#include "base/publish.h"

enum { LARGEST_GROUP = 128, IDLE_SECONDS = 2 };

static bool is_small(const struct store_task *task)
{
	return task->change.count <= STORE_SMALL_CHANGE && log_change_is_small(&task->change.log);
}

/* The small tasks that wait, or else one large one. Tasks in the queue are independent. */
static size_t take_group(struct store_thread *thread, struct store_task **group)
{
	struct store_task *task;
	size_t count = 0;

	STAILQ_FOREACH(task, &thread->tasks, link)
	{
		if (count == LARGEST_GROUP || (count && !(is_small(task) && is_small(group[0]))))
			break;
		group[count++] = task;
	}
	for (size_t i = 0; i < count; i++)
		STAILQ_REMOVE_HEAD(&thread->tasks, link);
	return count;
}

static void commit_group(struct store_thread *thread, struct store_task **group, size_t count)
{
	const struct store_change *changes[LARGEST_GROUP];

	for (size_t i = 0; i < count; i++)
		changes[i] = &group[i]->change;
	bool done = store_commit(thread->store, changes, count, group[0]->error);
	for (size_t i = 0; i < count; i++) {
		group[i]->succeeded = done || (count > 1 && store_commit(thread->store, &changes[i],
									 1, group[i]->error));
		if (group[i]->waiter)
			sem_post(group[i]->waiter);
		else
			publish(&group[i]->finished, true);
	}
	eventfd_write(thread->wake, 1);
}

static void *run(void *argument)
{
	struct store_thread *thread = argument;
	struct store_task *group[LARGEST_GROUP];
	bool is_tidy = false, was_large = false;

	pthread_mutex_lock(&thread->mutex);
	while (!thread->stop || !STAILQ_EMPTY(&thread->tasks)) {
		size_t count = take_group(thread, group);
		struct timespec limit;
		clock_gettime(CLOCK_MONOTONIC, &limit);
		limit.tv_sec += IDLE_SECONDS;
		if (!count && (pthread_cond_clockwait(&thread->changed, &thread->mutex,
						      CLOCK_MONOTONIC, &limit) == 0 ||
			       is_tidy))
			continue;
		pthread_mutex_unlock(&thread->mutex);
		/* Small tasks have waited long enough behind a large one, and go before the upkeep.
		 */
		bool is_large = count && !is_small(group[0]);
		if (count)
			commit_group(thread, group, count);
		is_tidy = count == 0;
		if (!is_large || was_large)
			store_tidy(thread->store, is_tidy);
		was_large = is_large;
		pthread_mutex_lock(&thread->mutex);
	}
	pthread_mutex_unlock(&thread->mutex);
	return NULL;
}

bool store_thread_start(struct store_thread *thread, struct store *store, int wake)
{
	*thread = (struct store_thread){.store = store,
					.wake = wake,
					.mutex = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER};
	STAILQ_INIT(&thread->tasks);
	return pthread_create(&thread->thread, NULL, run, thread) == 0;
}

void store_thread_stop(struct store_thread *thread)
{
	pthread_mutex_lock(&thread->mutex);
	thread->stop = true;
	pthread_mutex_unlock(&thread->mutex);
	pthread_cond_signal(&thread->changed);
	pthread_join(thread->thread, NULL);
}

void store_thread_submit(struct store_thread *thread, struct store_task *task)
{
	task->finished = false;
	pthread_mutex_lock(&thread->mutex);
	STAILQ_INSERT_TAIL(&thread->tasks, task, link);
	pthread_mutex_unlock(&thread->mutex);
	pthread_cond_signal(&thread->changed);
}

bool store_thread_commit(struct store_thread *thread, const struct store_change *change,
			 struct error *error)
{
	sem_t done;
	struct store_task task = {.change = *change, .error = error, .waiter = &done};

	sem_init(&done, 0, 0);
	store_thread_submit(thread, &task);
	while (sem_wait(&done) != 0)
		;
	sem_destroy(&done);
	return task.succeeded;
}
