/* The workers, as the control thread sees them: it makes, starts and stops them, and deals queues.
 */
#pragma once

#include "ctrl/interface.h"
#include "ctrl/machine.h"
#include "forward/worker.h"

struct crew {
	unsigned count;
	enum simd simd; /* the build of the stages that they run */
	bool may_nap, is_running;
	bool is_stale; /* the next poll is to deal the queues anew */
	struct worker *workers[MAX_WORKERS];
	/* A worker reads one of its two while the other is rewritten. */
	struct worker_plan (*plans)[2];
	struct screens *screen_tables; /* likewise two */
	const struct screens *screens; /* the one for the next plans, or NULL */
};

bool crew_init(struct crew *crew, const struct layout *layout, struct plane *plane,
	       const struct settings *settings);
void crew_destroy(struct crew *crew);

/* Worker i runs on lcore i + 1. */
void crew_start(struct crew *crew);
void crew_stop(struct crew *crew);

/* Once they have stopped: frees what they had handed over, and returns how many frames. */
unsigned crew_discard_exceptions(struct crew *crew);

/* Deals out the queues of the interfaces' ports. When it returns, no worker uses any other. */
void crew_deal(struct crew *crew, const struct interfaces *interfaces, struct rcu *rcu);

/* Gives the workers a moment, if they run, to send what the control thread has left for them. */
void crew_flush(const struct crew *crew, const struct interfaces *interfaces);

/* Whether the workers have sent most of that. */
bool crew_has_room(const struct interfaces *interfaces);

/* The worker that polls a port's receive queue. */
static inline unsigned crew_worker_of(const struct crew *crew, const struct port *port,
				      unsigned queue)
{
	return (port->first_worker + queue) % crew->count;
}

/* The frames that each RSS bucket of the measured interfaces has had, ever. */
void crew_bucket_loads(const struct crew *crew, uint64_t loads[RSS_MAX_BUCKETS]);

/* What all workers have ever counted under a number, whatever it has stood for. */
struct traffic crew_traffic(const struct crew *crew, enum tally_kind kind, uint16_t number);

/* Whether a worker has sent to a connected host since this was last asked. */
bool crew_take_neighbor_use(struct crew *crew, uint32_t neighbor);
