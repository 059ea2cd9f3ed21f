/* Writes to the store away from the control thread. Small changes that wait share one flush. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <sys/queue.h>

#include "api/store/store.h"

struct store_task {
	struct store_change change;
	struct error *error;
	bool succeeded;
	bool finished; /* published last; the task is then its owner's again */
	sem_t *waiter; /* if not NULL, it is posted instead */
	STAILQ_ENTRY(store_task) link;
};

struct store_thread {
	struct store *store;
	int wake; /* an eventfd, written whenever tasks have finished */
	pthread_t thread;
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	STAILQ_HEAD(, store_task) tasks;
	bool stop;
};

bool store_thread_start(struct store_thread *thread, struct store *store, int wake);
void store_thread_stop(struct store_thread *thread);
void store_thread_submit(struct store_thread *thread, struct store_task *task);

/* Submits a change and waits for it, so it is not for the control thread. */
bool store_thread_commit(struct store_thread *thread, const struct store_change *change,
			 struct error *error);
