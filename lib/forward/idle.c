#include "forward/idle.h"

#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_epoll.h>
#include <rte_ethdev.h>

enum { SPINS_PER_SECOND = 1000 }; /* it polls on for a millisecond before it naps */

/* Drivers such as ixgbe keep all of a port's queues in one mask, and take no lock for it. */
static rte_spinlock_t interrupt_locks[RTE_MAX_ETHPORTS];

bool idle_init(struct idle *idle)
{
	*idle = (struct idle){.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			      .interrupts = epoll_create1(EPOLL_CLOEXEC)};
	return idle->wake >= 0 && idle->interrupts >= 0;
}

void idle_destroy(struct idle *idle)
{
	close(idle->wake);
	close(idle->interrupts);
}

void idle_watch(const struct idle *idle, const struct rx_queue *queue, bool watch)
{
	if (queue->has_interrupt)
		rte_eth_dev_rx_intr_ctl_q(queue->port, queue->queue, idle->interrupts,
					  watch ? RTE_INTR_EVENT_ADD : RTE_INTR_EVENT_DEL, NULL);
}

static void set_interrupts(struct idle *idle, const struct worker_plan *plan, bool enabled)
{
	for (const struct rx_queue *queue = plan->rx; queue < plan->rx + plan->n_rx; queue++) {
		if (!queue->has_interrupt)
			continue;
		rte_spinlock_lock(&interrupt_locks[queue->port]);
		if (enabled)
			rte_eth_dev_rx_intr_enable(queue->port, queue->queue);
		else
			rte_eth_dev_rx_intr_disable(queue->port, queue->queue);
		rte_spinlock_unlock(&interrupt_locks[queue->port]);
	}
	idle->armed_for = enabled ? plan : NULL;
}

static void nap(struct idle *idle, const struct worker_plan *plan)
{
	struct pollfd sources[] = {{idle->wake, POLLIN, 0}, {idle->interrupts, POLLIN, 0}};
	struct rte_epoll_event events[RTE_MAX_ETHPORTS];
	eventfd_t n_wakes;

	store_whole(&idle->is_napping, true);
	int n_ready = ppoll(sources, plan->has_interrupts ? 2 : 1,
			    &(struct timespec){.tv_nsec = plan->nap_nanoseconds}, NULL);
	store_whole(&idle->is_napping, false);
	if (n_ready <= 0)
		return;
	if (sources[0].revents)
		eventfd_read(idle->wake, &n_wakes);
	if (sources[1].revents) {
		rte_epoll_wait(idle->interrupts, events, RTE_DIM(events), 0);
		idle->armed_for = NULL; /* an interrupt masks itself on most devices */
	}
}

void idle_rest(struct idle *idle, const struct worker_plan *plan)
{
	uint64_t now = rte_rdtsc();

	if (!idle->since)
		idle->since = now;
	if (!plan->nap_nanoseconds || now - idle->since < rte_get_tsc_hz() / SPINS_PER_SECOND)
		return;
	/* One more round follows this, for a frame that came too early to interrupt. */
	if (idle->armed_for != plan)
		set_interrupts(idle, plan, true);
	else
		nap(idle, plan);
}

void idle_end(struct idle *idle, const struct worker_plan *plan)
{
	if (rte_rdtsc() - idle->since >= rte_get_tsc_hz() / SPINS_PER_SECOND &&
	    plan->nap_nanoseconds)
		set_interrupts(idle, plan, false);
	idle->since = 0;
}
