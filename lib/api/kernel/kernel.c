#include "api/kernel/kernel.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "api/kernel/follower.h"
#include "base/log.h"

#define SHORTEST_CHECK_INTERVAL (10 * SECOND)
#define LONGEST_CHECK_INTERVAL (300 * SECOND)
#define LONGEST_REST SECOND
#define GATHERING_TIME (2 * MILLISECOND)

enum {
	CHECK_REST_FACTOR = 100, /* so that checks take a hundredth of the time */
	MOST_REPEATS = 3,	 /* of a resync that changes have disturbed */
	BUSY_ROUND = 16,	 /* events; a daemon that is installing a table brings more */
};

const char *const left_out_names[LEFT_OUT_REASONS] = {"foreign_device", "unsupported", "shadowed",
						      "refused"};
const char *const kernel_state_names[KERNEL_STATES] = {"off", "following", "resynchronizing"};

struct kernel {
	/* The thread's own. */
	struct follower follower;
	struct kernel_status figures;
	unsigned n_repeats_owed;
	bool wants_audit; /* after a change of plan */
	uint64_t n_overruns_met, rest_until, next_check, latest_check;

	pthread_t thread;
	bool has_thread;
	int wake;

	pthread_mutex_t mutex; /* for all below */
	pthread_cond_t answered;
	struct plan plan;
	config_prefixes prefixes;
	bool has_plan, has_prefixes;
	uint64_t n_asked, n_answered; /* for a check */
	struct kernel_verdict verdict;
	struct error error;
	bool has_failed;
	struct kernel_status status;
};

struct kernel *kernel_create(void)
{
	struct kernel *kernel = calloc(1, sizeof(*kernel));

	if (!kernel || (kernel->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) {
		free(kernel);
		return NULL;
	}
	struct follower *follower = &kernel->follower;
	pthread_mutex_init(&kernel->mutex, NULL);
	pthread_cond_init(&kernel->answered, NULL);
	devices_init(&follower->devices, &follower->plan);
	objects_init(&follower->objects);
	mirror_init(&follower->mirror, &follower->devices, &follower->objects, &follower->feed);
	giver_init(&follower->giver, &follower->devices);
	return kernel;
}

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	struct follower *follower = &kernel->follower;
	follower_hang_up(follower);
	giver_destroy(&follower->giver);
	mirror_destroy(&follower->mirror);
	objects_destroy(&follower->objects);
	devices_destroy(&follower->devices);
	plan_clear(&follower->plan);
	plan_clear(&kernel->plan);
	free(kernel->prefixes.items);
	close(kernel->wake);
	free(kernel);
}

#define swap(a, b)                                                                                 \
	do {                                                                                       \
		__auto_type swapped = (a);                                                         \
		(a) = (b);                                                                         \
		(b) = swapped;                                                                     \
	} while (0)

bool kernel_orders_make(struct kernel_orders *orders, const struct settings *settings,
			const struct route_batch *routes, struct error *error)
{
	orders->has_prefixes = routes != NULL;
	return (plan_make(&orders->plan, settings) &&
		(!routes || plan_list_prefixes(&orders->prefixes, routes))) ||
	       error_no_memory(error);
}

void kernel_orders_clear(struct kernel_orders *orders)
{
	plan_clear(&orders->plan);
	free(orders->prefixes.items);
}

void kernel_configure(struct kernel *kernel, struct kernel_orders *orders)
{
	pthread_mutex_lock(&kernel->mutex);
	swap(kernel->plan, orders->plan);
	kernel->has_plan = true;
	if (orders->has_prefixes)
		swap(kernel->prefixes, orders->prefixes);
	kernel->has_prefixes |= orders->has_prefixes;
	pthread_mutex_unlock(&kernel->mutex);
	eventfd_write(kernel->wake, 1);
}

/* Returns the number of the last check that has been asked for. */
static uint64_t take_orders(struct kernel *kernel)
{
	struct follower *follower = &kernel->follower;

	pthread_mutex_lock(&kernel->mutex);
	bool is_new = kernel->has_plan && !plan_equal(&kernel->plan, &follower->plan);
	if (is_new)
		swap(follower->plan, kernel->plan);
	if (kernel->has_prefixes)
		swap(follower->giver.prefixes, kernel->prefixes);
	if (kernel->has_plan) {
		follower->devices.have_new_addresses = true;
		follower->giver.due = 0;
	}
	kernel->has_plan = kernel->has_prefixes = false;
	uint64_t n_asked = kernel->n_asked;
	pthread_mutex_unlock(&kernel->mutex);
	if (is_new) {
		mirror_adopt(&follower->mirror, &follower->plan);
		follower->devices.have_new_names = true;
		follower->is_doubtful = kernel->wants_audit = true;
		kernel->rest_until = 0;
	}
	return n_asked;
}

static bool wants_resync(const struct kernel *kernel)
{
	return kernel->follower.is_doubtful || kernel->n_repeats_owed;
}

static void publish_status(void *owner)
{
	struct kernel *kernel = owner;
	const struct follower *follower = &kernel->follower;
	struct kernel_status *figures = &kernel->figures;
	size_t n_followed = follower->mirror.n_followed;

	figures->state = !follower->mirror.tables.count ? KERNEL_OFF
			 : wants_resync(kernel)		? KERNEL_RESYNCHRONIZING
							: KERNEL_FOLLOWING;
	figures->routes = follower->feed.n_routes;
	for (int reason = 0; reason < LEFT_OUT_REASONS; reason++)
		figures->left_out[reason] = follower->mirror.n_left_out[reason];
	figures->left_out[LEFT_OUT_REFUSED] = n_followed - MIN(n_followed, figures->routes);
	figures->given = giver_count(&follower->giver);
	figures->lag_ns = follower->lag;
	figures->changes = follower->feed.n_changes;
	figures->overruns = follower->n_overruns;
	memcpy(figures->last_refusal, follower->feed.last_refusal, KERNEL_TEXT_SIZE);
	pthread_mutex_lock(&kernel->mutex);
	kernel->status = *figures;
	pthread_mutex_unlock(&kernel->mutex);
}

static bool resync(struct kernel *kernel, struct kernel_verdict *verdict, struct error *error)
{
	struct follower *follower = &kernel->follower;
	bool is_explained = wants_resync(kernel);

	if (follower->n_overruns != kernel->n_overruns_met)
		log_warning("messages from Linux were lost; reading its routes anew");
	kernel->n_overruns_met = follower->n_overruns;
	kernel->n_repeats_owed = follower->is_doubtful
					 ? MOST_REPEATS
					 : kernel->n_repeats_owed - (kernel->n_repeats_owed > 0);
	if (plan_is_off(&follower->plan)) {
		follower_hang_up(follower);
		keyset_clear(&follower->giver.present);
		follower->is_doubtful = false;
		kernel->n_repeats_owed = 0;
		return true;
	}
	if (!follower_listen(follower, error) ||
	    !(mirror_adopt(&follower->mirror, &follower->plan) || error_no_memory(error)))
		return false;
	enum resync_outcome outcome = follower_resync(follower, is_explained, verdict, error);
	if (outcome == RESYNC_SURE)
		kernel->n_repeats_owed = 0;
	kernel->figures.resyncs += is_explained;
	return outcome != RESYNC_FAILED;
}

static void report(struct kernel *kernel, const struct kernel_verdict *verdict)
{
	const struct kernel_difference *first = verdict->examples;

	kernel->figures.checks++;
	kernel->figures.mended += verdict->n_differences;
	if (verdict->n_differences && verdict->n_examples)
		log_warning("mended %zu differences from Linux's routes, such as \"%s\" for \"%s\"",
			    verdict->n_differences, first->found, first->expected);
	else if (verdict->n_differences)
		log_warning("mended %zu differences from Linux's routes", verdict->n_differences);
}

/* A check also audits the RIB, and reports what it finds. */
static void compare(struct kernel *kernel, bool is_check, uint64_t n_asked)
{
	struct follower *follower = &kernel->follower;
	struct kernel_verdict verdict = {0}, expected = {0};
	bool was_empty = !follower->feed.n_changes;
	uint64_t start = clock_now();
	struct error error;
	bool is_done = resync(kernel, &verdict, &error);

	follower_serve(follower);
	if (is_done && !was_empty && (is_check || kernel->wants_audit))
		follower_audit(follower, kernel->wants_audit ? &expected : &verdict);
	kernel->wants_audit &= !is_done;
	uint64_t now = clock_now(), spent = now - start;
	kernel->rest_until = now + (is_done ? MIN(spent, LONGEST_REST) : LONGEST_REST);
	if (!is_done && !observe(&follower->is_stopping))
		log_error("%s", error.text);
	if (is_check) {
		if (is_done && follower->mirror.tables.count)
			report(kernel, &verdict);
		kernel->latest_check = now + LONGEST_CHECK_INTERVAL;
		kernel->next_check = now + MAX(SHORTEST_CHECK_INTERVAL, CHECK_REST_FACTOR * spent);
	}
	publish_status(kernel);
	pthread_mutex_lock(&kernel->mutex);
	if (n_asked != kernel->n_answered) {
		kernel->n_answered = n_asked;
		kernel->verdict = verdict;
		kernel->has_failed = !is_done;
		if (!is_done)
			kernel->error = error;
		pthread_cond_broadcast(&kernel->answered);
	}
	pthread_mutex_unlock(&kernel->mutex);
}

static uint64_t time_of_check(const struct kernel *kernel)
{
	return kernel->follower.events ? MIN(kernel->next_check, kernel->latest_check)
				       : NO_DEADLINE;
}

/* There is no rest after an overrun, when routes are known to be missing. */
static uint64_t time_of_resync(const struct kernel *kernel)
{
	if (!wants_resync(kernel))
		return NO_DEADLINE;
	return kernel->follower.n_overruns != kernel->n_overruns_met ? 0 : kernel->rest_until;
}

static void await_work(struct kernel *kernel)
{
	const struct follower *follower = &kernel->follower;
	struct pollfd fds[] = {
		{kernel->wake, POLLIN, 0},
		{follower->events ? mnl_socket_get_fd(follower->events) : -1, POLLIN, 0}};
	uint64_t now = clock_now(), until = MIN(time_of_check(kernel), time_of_resync(kernel));
	eventfd_t n_wakes;

	if (follower->events)
		until = MIN(until, follower->giver.due);
	poll(fds, COUNT_OF(fds),
	     until == NO_DEADLINE ? -1 : (int)howmany(until - MIN(until, now), MILLISECOND));
	eventfd_read(kernel->wake, &n_wakes);
}

static void *follow(void *argument)
{
	struct kernel *kernel = argument;

	while (!observe(&kernel->follower.is_stopping)) {
		uint64_t n_asked = take_orders(kernel);
		size_t n_events = follower_serve(&kernel->follower);
		uint64_t now = clock_now();
		publish_status(kernel); /* with what has been given */
		if (n_events >= BUSY_ROUND)
			kernel->next_check = MAX(kernel->next_check, now + SECOND);
		if (n_events == MOST_EVENTS_AT_ONCE)
			continue;
		bool is_check = n_asked != kernel->n_answered || now >= time_of_check(kernel);
		if (is_check || now >= time_of_resync(kernel))
			compare(kernel, is_check, n_asked);
		else if (n_events > 1) /* more are coming, and cost less in a larger batch */
			nanosleep(&(struct timespec){.tv_nsec = GATHERING_TIME}, NULL);
		else
			await_work(kernel);
	}
	return NULL;
}

static bool await_answer(struct kernel *kernel, uint64_t number, struct kernel_verdict *verdict,
			 struct error *error)
{
	pthread_mutex_lock(&kernel->mutex);
	while (kernel->n_answered < number)
		pthread_cond_wait(&kernel->answered, &kernel->mutex);
	bool has_failed = kernel->has_failed;
	*verdict = kernel->verdict;
	if (has_failed)
		*error = kernel->error;
	pthread_mutex_unlock(&kernel->mutex);
	return !has_failed;
}

bool kernel_verify(struct kernel *kernel, struct kernel_verdict *verdict, struct error *error)
{
	pthread_mutex_lock(&kernel->mutex);
	uint64_t number = ++kernel->n_asked;
	pthread_mutex_unlock(&kernel->mutex);
	eventfd_write(kernel->wake, 1);
	return await_answer(kernel, number, verdict, error);
}

bool kernel_start(struct kernel *kernel, struct control *control, struct error *error)
{
	struct kernel_verdict first;

	kernel->follower.control = kernel->follower.feed.control = control;
	kernel->follower.on_flush = publish_status;
	kernel->follower.owner = kernel;
	kernel->n_asked = 1; /* so that the first round is a check, and is waited for */
	kernel->has_thread = pthread_create(&kernel->thread, NULL, follow, kernel) == 0;
	if (!kernel->has_thread)
		return error_fail(error, ERROR_SYSTEM, "cannot start a thread");
	return await_answer(kernel, 1, &first, error);
}

void kernel_stop(struct kernel *kernel)
{
	publish(&kernel->follower.is_stopping, true);
	eventfd_write(kernel->wake, 1);
	if (kernel->has_thread)
		pthread_join(kernel->thread, NULL);
	kernel->has_thread = false;
}

struct kernel_status kernel_status(struct kernel *kernel)
{
	pthread_mutex_lock(&kernel->mutex);
	struct kernel_status status = kernel->status;
	pthread_mutex_unlock(&kernel->mutex);
	return status;
}
