#include "ctrl/aggregate.h"

#include <stdlib.h>

#include "ctrl/slow/output.h"
#include "nhop/buckets.h"

/* A bit for each port id, which is also a member's number in LACP. */
typedef uint64_t port_set;

_Static_assert(RTE_MAX_ETHPORTS <= 64, "a bit for each port");
_Static_assert((int)MAX_PORTS <= (int)LACP_MAX_MEMBERS, "any port may join");
_Static_assert(RTE_MAX_ETHPORTS + MAX_PORTS <= FLOOD_OUTLET, "each port may have an aggregate");

struct letter {
	uint16_t port;
	struct rte_mbuf *frame;
};

struct aggregate {
	struct router *router;
	struct lacp *lacp;
	port_set joined, distributing;
	/* Port ids plus one: as flows go when all members work, and as they go now. */
	hop_id home[OUTLET_BUCKETS], buckets[OUTLET_BUCKETS];
	port_set in_home, in_buckets;
	bool has_new_collectors;
	ARRAY(struct letter) outbox;
};

static port_set bit_of(uint16_t port)
{
	return (port_set)1 << port;
}

static void queue_frame(void *context, uint16_t port, const uint8_t *bytes, size_t size)
{
	struct aggregate *aggregate = context;
	struct rte_mbuf *frame = output_make(aggregate->router);

	if (!frame)
		return;
	memcpy(rte_pktmbuf_append(frame, size), bytes, size);
	if (!array_push(&aggregate->outbox, (struct letter){port, frame}))
		output_drop(aggregate->router, frame, DROP_NO_BUFFER);
}

static void note_change(void *context, uint16_t port, bool collecting, bool distributing)
{
	struct aggregate *aggregate = context;
	struct interface *member = aggregate->router->interfaces.by_port[port];

	aggregate->has_new_collectors |= member->is_collecting != collecting;
	member->is_collecting = collecting;
	aggregate->distributing &= ~bit_of(port);
	aggregate->distributing |= distributing ? bit_of(port) : 0;
}

struct aggregate *aggregate_create(struct router *router)
{
	struct aggregate *aggregate = calloc(1, sizeof(*aggregate));

	if (!aggregate)
		return NULL;
	aggregate->router = router;
	aggregate->lacp = lacp_create(&(struct lacp_settings){0},
				      &(struct lacp_hooks){aggregate, queue_frame, note_change});
	if (aggregate->lacp)
		return aggregate;
	free(aggregate);
	return NULL;
}

void aggregate_destroy(struct aggregate *aggregate)
{
	if (!aggregate)
		return;
	lacp_destroy(aggregate->lacp);
	free(aggregate->outbox.items);
	free(aggregate);
}

struct mac_addr aggregate_default_mac(const struct router *router, const char *name)
{
	struct mac_addr mac = {{0x02}}; /* locally administered */

	for (size_t i = 1; i < sizeof(mac.bytes); i++)
		mac.bytes[i] = hash_bytes(hash_mix(router->plane.flow_seed, i), name, strlen(name));
	return mac;
}

static uint8_t free_outlet(const struct interfaces *interfaces)
{
	bool is_taken[OUTLETS] = {0};
	uint8_t outlet = RTE_MAX_ETHPORTS;

	for (unsigned i = 0; i < interfaces->n_aggregates; i++)
		is_taken[interfaces->aggregates[i]->outlet] = true;
	while (is_taken[outlet])
		outlet++;
	return outlet;
}

void aggregate_configure(struct router *router, struct interface *interface)
{
	if (!interface->outlet)
		interface->outlet = free_outlet(&router->interfaces);
	struct lacp_settings settings = {.mode = interface->aggregation.mode,
					 .fast = interface->aggregation.is_fast,
					 .min_links = interface->aggregation.min_links,
					 .system = interface->wanted_mac,
					 .system_priority = LACP_DEFAULT_PRIORITY,
					 .key = interface->outlet - RTE_MAX_ETHPORTS + 1};
	lacp_configure(interface->aggregate->lacp, &settings, router->now);
}

static const struct mac_addr *lacp_source(const struct interface *member)
{
	const struct port *port = member->port;

	if (mac_addr_is_unicast(&member->lacp_mac))
		return &member->lacp_mac;
	return mac_addr_is_unicast(&port->own_mac) ? &port->own_mac : &port->mac;
}

void aggregate_follow_member(const struct interface *member)
{
	struct aggregate *aggregate = member->member_of->aggregate;
	const struct port *port = member->port;
	uint64_t now = aggregate->router->now;

	if (!(aggregate->joined & bit_of(port->id)))
		lacp_add_member(aggregate->lacp, port->id, lacp_source(member), now);
	aggregate->joined |= bit_of(port->id);
	lacp_set_member_mac(aggregate->lacp, port->id, lacp_source(member));
	lacp_set_link(aggregate->lacp, port->id, member->has_link, now);
}

void aggregate_remove_member(const struct interface *member)
{
	struct aggregate *aggregate = member->member_of->aggregate;

	aggregate->joined &= ~bit_of(member->port->id);
	lacp_remove_member(aggregate->lacp, member->port->id, aggregate->router->now);
}

void aggregate_input(struct router *router, const struct interface *arrival, struct rte_mbuf *frame)
{
	if (arrival->aggregate &&
	    lacp_receive(arrival->aggregate->lacp, frame->port, rte_pktmbuf_mtod(frame, uint8_t *),
			 frame->data_len, router->now))
		output_consume(router, frame);
	else
		output_drop(router, frame, DROP_UNKNOWN_ETHERTYPE);
}

void aggregate_run_timers(const struct interface *interface)
{
	const struct aggregate *aggregate = interface->aggregate;

	if (aggregate->router->now >= lacp_next_timer(aggregate->lacp))
		lacp_run_timers(aggregate->lacp, aggregate->router->now);
}

static void share(hop_id *buckets, const hop_id *home, port_set ports)
{
	struct bucket_member members[RTE_MAX_ETHPORTS];
	unsigned n_members = 0;

	for (unsigned port = 0; port < RTE_MAX_ETHPORTS; port++)
		if (ports & bit_of(port))
			members[n_members++] = (struct bucket_member){port + 1, 1};
	buckets_share(buckets, home, OUTLET_BUCKETS, members, n_members);
}

/* With no member the row stays as it is: the aggregate goes down, and nothing leads to it. */
bool aggregate_steer(const struct interface *interface)
{
	struct aggregate *aggregate = interface->aggregate;
	uint8_t *row = aggregate->router->plane.outlets[interface->outlet];

	if (!aggregate->distributing || aggregate->distributing == aggregate->in_buckets)
		return aggregate->distributing;
	if (aggregate->joined != aggregate->in_home)
		share(aggregate->home, NULL, aggregate->joined);
	share(aggregate->buckets, aggregate->home, aggregate->distributing);
	aggregate->in_home = aggregate->joined;
	aggregate->in_buckets = aggregate->distributing;
	for (unsigned bucket = 0; bucket < OUTLET_BUCKETS; bucket++)
		store_whole(&row[bucket], aggregate->buckets[bucket] - 1);
	return true;
}

void aggregates_speak(struct router *router)
{
	const struct interfaces *interfaces = &router->interfaces;
	bool has_new_collectors = false;

	for (unsigned i = 0; i < interfaces->n_aggregates; i++) {
		has_new_collectors |= interfaces->aggregates[i]->aggregate->has_new_collectors;
		interfaces->aggregates[i]->aggregate->has_new_collectors = false;
	}
	if (has_new_collectors)
		crew_deal(&router->crew, interfaces, &router->plane.rcu);
	for (unsigned i = 0; i < interfaces->n_aggregates; i++) {
		struct aggregate *aggregate = interfaces->aggregates[i]->aggregate;
		array_foreach(letter, &aggregate->outbox)
			output_urgently(router, interfaces->by_port[letter->port]->port,
					letter->frame);
		aggregate->outbox.count = 0;
	}
}

bool aggregate_member_status(const struct interface *member, struct lacp_status *status)
{
	return member->port &&
	       lacp_member_status(member->member_of->aggregate->lacp, member->port->id, status);
}
