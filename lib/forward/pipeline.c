/*
 * The path of a packet. Each stage is a loop over a whole burst, in a file of its own under
 * stages/. This file is compiled once for each instruction set, with PIPELINE as its name and
 * LANES packets to a vector.
 */
#include "forward/exception.h"
#include "forward/intake.h"
#include "forward/stages/bridge.h"
#include "forward/stages/check_ipv4.h"
#include "forward/stages/check_ipv6.h"
#include "forward/stages/early.h"
#include "forward/stages/indirect.h"
#include "forward/stages/look_up.h"
#include "forward/stages/push_labels.h"
#include "forward/stages/receive.h"
#include "forward/stages/rewrite.h"
#include "forward/stages/screen_input.h"
#include "forward/stages/screen_output.h"
#include "forward/stages/separate.h"
#include "forward/stages/switch_labels.h"
#include "forward/stages/untag.h"

_Static_assert(BURST <= (int)FIB_MAX_BURST && BURST <= 256 && BURST % 64 == 0,
	       "the stages' arrays");

/*
 * Checks one family for as long as the burst has no other, and from there on parts the two, IPv4
 * first. Returns where IPv6 begins.
 */
static size_t check(struct burst *burst, const struct rx_queue *queue, struct extras extras,
		    struct swaps *swaps)
{
	uint32_t foreign =
		burst->inlet & INLET_LACKS_IPV6 ? NO_ETHERTYPE : RTE_BE16(RTE_ETHER_TYPE_IPV6);
	size_t checked = check_ipv4(burst, 0, burst->count, &queue->mac, foreign);

	if (checked == burst->count)
		return checked;
	if (checked == 0 && check_ipv6(burst, 0, burst->count, &queue->mac, true) == burst->count)
		return 0;
	size_t n_ipv4 = separate_ipv6(burst, checked, extras, swaps);
	check_ipv4(burst, checked, n_ipv4, &queue->mac, NO_ETHERTYPE);
	check_ipv6(burst, n_ipv4, burst->count, &queue->mac, false);
	return n_ipv4;
}

STAGE void route(struct worker *worker, const struct rx_queue *queue, struct part part,
		 struct extras extras, const struct swaps *swaps)
{
	struct selection left; /* the packets that no stage has sent on yet */
	struct selection refused;
	struct pushes pushes;

	refused.count = 0;
	look_up(worker, part);
	if (unlikely(extras.screens) && extras.screens->has_input)
		screen_input(worker, extras.screens, part, &refused);
	if (extras.spreads)
		hash_flows(worker, part);
	if (worker->burst.taken == worker->burst.paths)
		pick_paths(worker, part);
	if (extras.is_layered) /* compiled twice, so that plain forwarding pays nothing for tags */
		rewrite(worker, part, true, &left);
	else
		rewrite(worker, part, false, &left);
	if (left.count)
		route_indirect(worker, part.family, extras.spreads, extras.is_layered, &left);
	pushes.count = 0;
	if (left.count)
		route_to_labels(worker, part.family, extras, &left, &pushes);
	if (unlikely(extras.screens) && extras.screens->has_output)
		screen_output(worker, queue, extras.screens, part, &left);
	if (pushes.count)
		push_labels(&worker->burst, part.family, &pushes);
	add_refused(&worker->burst, &refused, &left);
	if (left.count > 1 && swaps->count)
		sort_by_arrival(&left, swaps);
	if (left.count)
		exceptions_handle(worker, queue, extras.screens, &left);
}

/* False if no frame is left to transmit. */
static bool forward_burst(struct worker *worker, const struct worker_plan *plan,
			  const struct rx_queue *queue, struct extras extras)
{
	struct burst *burst = &worker->burst;
	struct rx_queue of_bridge;
	struct swaps swaps;

	swaps.count = 0;
	burst->inlet = queue->inlet;
	burst->is_mixed = burst->has_new_types = false;
	burst->needs_labels = extras.spreads || extras.screens;
	burst->taken = extras.spreads && worker->expects_groups ? burst->paths : burst->hops;
	burst->vlans = observe(&worker->plane->inlets[inlet_interface(queue->inlet)].vlans);
	memset(burst->ports, NO_OUTLET, sizeof(burst->ports));
	if (burst->vlans) {
		untag(worker, queue);
		tally_received(worker);
	}
	if (unlikely(queue->is_bridged)) {
		of_bridge = *queue;
		queue = &of_bridge;
		if (!bridge_burst(worker, plan, &of_bridge, extras))
			return false;
	}
	if (unlikely(queue->has_mpls) && switch_labels(worker, queue, extras) &&
	    !send_early(worker, plan, extras))
		return false;
	size_t n_ipv4 = check(burst, queue, extras, &swaps);
	if (burst->vlans)
		note_removed_tags(burst);
	if (n_ipv4 > 0)
		route(worker, queue, (struct part){0, n_ipv4, IP_V4}, extras, &swaps);
	if (n_ipv4 < burst->count)
		route(worker, queue, (struct part){n_ipv4, burst->count, IP_V6}, extras, &swaps);
	prepare_departures(worker, plan, extras);
	if (load_whole(&worker->plane->counts_next_hops))
		tally_forwarded(worker, TALLY_NEXT_HOP, burst->taken);
	restore_order(burst, &swaps);
	return true;
}

unsigned PIPELINE(struct worker *worker, const struct worker_plan *plan)
{
	unsigned n_frames = transmit_inboxes(worker, plan);

	for (const struct rx_queue *queue = plan->rx; queue < plan->rx + plan->n_rx; queue++) {
		struct extras extras = {.is_layered = plan->is_layered,
					.has_aggregates = plan->has_aggregates,
					.spreads = worker->expects_groups || plan->has_aggregates,
					.screens = plan->screens};
		if (!receive(worker, queue, extras.spreads))
			continue;
		n_frames += worker->burst.count;
		if (unlikely(queue->needs_intake) && !intake(worker, plan, queue))
			continue;
		worker->expects_groups -= worker->expects_groups > 0;
		if (forward_burst(worker, plan, queue, extras))
			transmit(worker, plan);
	}
	return n_frames;
}
