/* The last steps for the frames of a burst that have been given an outlet. */
#pragma once

#include "forward/stages/flood.h"
#include "forward/stages/resize.h"
#include "forward/stages/spread.h"
#include "forward/stages/tally.h"

/* Their buffers get the right size, they are counted, and their outlets become ports. */
STAGE void prepare_departures(struct worker *worker, const struct worker_plan *plan,
			      struct extras extras)
{
	struct burst *burst = &worker->burst;

	if (burst->vlans || extras.is_layered)
		resize_buffers(burst);
	if (extras.is_layered) {
		tally_forwarded(worker, TALLY_SENT, burst->exits);
		if (plan->has_bridges)
			flood_routed(worker, plan);
	}
	if (extras.has_aggregates)
		pick_members(worker);
}
