#include "ctrl/slow/output.h"

#include <sys/param.h>

#include <rte_cycles.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/resolver.h"
#include "ctrl/screens.h"
#include "ctrl/slow/fragmenter.h"
#include "ctrl/slow/icmp.h"
#include "ctrl/slow/ipv4_options.h"
#include "ctrl/slow/labelled.h"
#include "ctrl/slow/precedence.h"
#include "ctrl/snoop/snooping.h"
#include "ctrl/stats/interface_stats.h"
#include "ctrl/steer.h"
#include "forward/bridge/bridge.h"
#include "forward/flow.h"
#include "forward/protocols.h"

struct rte_mbuf *output_make(struct router *router)
{
	struct rte_mbuf *packet = NULL;

	for (int node = 0; !packet && node < RTE_MAX_NUMA_NODES; node++)
		if (router->pools.by_node[node])
			packet = rte_pktmbuf_alloc(router->pools.by_node[node]);
	if (packet)
		*packet_arrival(packet) = 0; /* which is no interface's serial */
	router->counters.made++;
	router->counters.dropped[DROP_NO_BUFFER] += !packet;
	return packet;
}

struct rte_mbuf *output_make_copy(struct router *router, const struct datagram *datagram,
				  size_t size)
{
	struct rte_mbuf *frame = output_make(router);

	if (!frame)
		return NULL;
	size = RTE_MIN(size, rte_pktmbuf_tailroom(frame) - sizeof(struct ethernet));
	packet_ethernet(frame)->type = rte_cpu_to_be_16(
		datagram_is_ipv4(datagram) ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6);
	memcpy(packet_ethernet(frame) + 1, datagram->bytes, size);
	frame->pkt_len = frame->data_len = sizeof(struct ethernet) + size;
	return frame;
}

void output_drop(struct router *router, struct rte_mbuf *packet, enum drop_reason reason)
{
	snoop_drops(&router->plane.snoops, router->crew.count, &packet, 1, reason, AT_ARRIVAL);
	router->counters.dropped[reason]++;
	rte_pktmbuf_free(packet);
}

void output_consume(struct router *router, struct rte_mbuf *packet)
{
	snooping_note(router, packet, SNOOP_DELIVERED, 0);
	router->counters.delivered++;
	rte_pktmbuf_free(packet);
}

/* Of an aggregate, the member that the workers would choose. */
static const struct port *choose_port(const struct router *router,
				      const struct interface *interface,
				      const struct rte_mbuf *frame)
{
	if (interface->base->port)
		return interface->base->port;
	uint32_t hash =
		packet_is_ip(frame) ? flow_hash(&router->plane, frame)
		: packet_is_labelled(frame)
			? labels_flow_hash(&router->plane, rte_pktmbuf_mtod(frame, const uint8_t *),
					   frame->data_len)
			: hash_finish(hash_mix(0, interface->index));
	uint8_t id = plane_port_of_bucket(&router->plane,
					  plane_bucket(interface_outlet(interface), hash));
	return router->interfaces.by_port[id]->port;
}

/* After a second the next hello has newer things to say, and TCP has tried again. */
static bool join_urgent(const struct port *port, struct rte_mbuf *frame, enum precedence precedence)
{
	if (rte_ring_count(port->urgent) >= precedence)
		return false;
	packet_set_deadline(frame, rte_rdtsc() + rte_get_tsc_hz());
	return rte_ring_enqueue(port->urgent, frame) == 0;
}

/* The labels go on last, since member and precedence depend on the IP packet. */
static void send_on_link(struct router *router, const struct interface *interface,
			 struct rte_mbuf *frame, const struct pushed_labels *labels,
			 enum precedence precedence)
{
	const struct port *port = choose_port(router, interface, frame);

	if (labels)
		packet_label_ip(frame, labels);
	interface_stats_note_sent(router, interface, frame->data_len);
	packet_push_tags(frame, interface->tags.bytes, interface->tags.size);
	if (!join_urgent(port, frame, precedence) &&
	    rte_ring_mp_enqueue(port->inboxes[0], frame) != 0)
		output_drop(router, frame, DROP_TX_QUEUE_FULL);
}

/* Each member that is up gets a copy, but for the last, which is returned. */
static const struct interface *send_copies(struct router *router, const struct interface *bridge,
					   const struct rte_mbuf *frame,
					   const struct pushed_labels *labels,
					   enum precedence precedence)
{
	const struct interface *last = NULL;

	array_foreach(index, bridge->members) {
		const struct interface *member = interfaces_at(&router->interfaces, *index);
		if (!member->is_up)
			continue;
		struct rte_mbuf *copy = last ? output_make(router) : NULL;
		if (copy) {
			memcpy(rte_pktmbuf_append(copy, frame->data_len), packet_ethernet(frame),
			       frame->data_len);
			send_on_link(router, last, copy, labels, precedence);
		}
		last = member;
	}
	return last;
}

static void send_on_bridge(struct router *router, const struct interface *bridge,
			   struct rte_mbuf *frame, const struct pushed_labels *labels,
			   enum precedence precedence)
{
	const struct interface *member =
		bridge_find_member(router, bridge, &packet_ethernet(frame)->destination)
			?: send_copies(router, bridge, frame, labels, precedence);

	interface_stats_note_sent(router, bridge, frame->data_len);
	if (member)
		send_on_link(router, member, frame, labels, precedence);
	else
		output_drop(router, frame, DROP_INTERFACE_DOWN);
}

static void send_whole(struct router *router, const struct interface *interface,
		       struct rte_mbuf *frame, const struct pushed_labels *labels)
{
	if (!interface->is_up) {
		output_drop(router, frame, DROP_INTERFACE_DOWN);
		return;
	}
	packet_pad(frame);
	enum precedence precedence = precedence_note(router, interface, frame);
	if (interface->bridge)
		send_on_bridge(router, interface, frame, labels, precedence);
	else
		send_on_link(router, interface, frame, labels, precedence);
}

void output_whole_frame(struct router *router, const struct interface *interface,
			struct rte_mbuf *frame)
{
	send_whole(router, interface, frame, NULL);
}

static void send_between(struct router *router, const struct interface *interface,
			 const struct mac_addr *source, const struct mac_addr *destination,
			 struct rte_mbuf *frame, const struct pushed_labels *labels)
{
	packet_ethernet(frame)->destination = *destination;
	if (source) /* else the interface is down */
		packet_ethernet(frame)->source = *source;
	send_whole(router, interface, frame, labels);
}

void output_frame(struct router *router, const struct interface *interface,
		  const struct mac_addr *destination, struct rte_mbuf *frame)
{
	send_between(router, interface, interface_mac(interface), destination, frame, NULL);
}

void output_frame_from(struct router *router, const struct interface *interface,
		       const struct ip_addr *speaker, const struct mac_addr *destination,
		       struct rte_mbuf *frame)
{
	send_between(router, interface, interface_mac_for(interface, speaker), destination, frame,
		     NULL);
}

void output_urgently(struct router *router, struct port *port, struct rte_mbuf *frame)
{
	steer_lacp(router, port);
	if (!join_urgent(port, frame, PRECEDENCE_HELLO))
		output_drop(router, frame, DROP_TX_QUEUE_FULL);
}

static void refuse(struct router *router, struct rte_mbuf *packet, struct fault fault)
{
	struct datagram datagram = datagram_of(packet);

	icmp_refuse(router, &datagram, fault);
}

static void send_to(struct router *router, struct rte_mbuf *packet, const void *context)
{
	const struct course *course = context;
	const struct interface *interface =
		interfaces_at(&router->interfaces, course->adjacency->interface);

	if (!course->is_switched && packet_family(packet) == IP_V4)
		ipv4_set_checksum(packet_ipv4(packet));
	send_between(router, interface, interface_mac(interface),
		     adjacency_destination(course->adjacency), packet, &course->labels);
}

void output_in_fragments(struct router *router, struct rte_mbuf *packet, unsigned mtu,
			 void (*send)(struct router *router, struct rte_mbuf *fragment,
				      const void *context),
			 const void *context)
{
	struct datagram datagram = datagram_of(packet);
	struct fragmenter fragmenter = fragmenter_begin(&datagram, mtu);
	size_t offset = rte_be_to_cpu_16(datagram.ipv4->fragment_offset) & RTE_IPV4_HDR_OFFSET_MASK;

	/* The later offsets would overflow into the flags. */
	if (offset * FRAGMENT_UNIT + datagram.size > UINT16_MAX) {
		output_drop(router, packet, DROP_BAD_TOTAL_LENGTH);
		return;
	}
	snooping_note(router, packet, SNOOP_FRAGMENTED, mtu);
	for (struct rte_mbuf *fragment; (fragment = fragmenter_next(&fragmenter, router));)
		send(router, fragment, context);
	output_consume(router, packet);
}

/* Options record the interface that the packet leaves by (RFC 1812, section 4.2.2.2). */
static void note_hop(struct router *router, struct rte_mbuf *packet,
		     const struct adjacency *adjacency)
{
	--*packet_ttl(packet);
	if (packet_family(packet) != IP_V4 || packet_ipv4(packet)->version_ihl == RTE_IPV4_VHL_DEF)
		return;
	struct ip_addr next = neighbors_at(&router->neighbors, adjacency->neighbor)->address;
	if (next.family != IP_V4)
		next = packet_destination(packet);
	const struct interface *departure =
		interfaces_at(&router->interfaces, adjacency->interface);
	ipv4_options_record(router, departure->vrf, packet_ipv4(packet),
			    icmp_source_for(router, departure, &next));
}

static void send_routed(struct router *router, struct rte_mbuf *packet, const struct course *course)
{
	const struct adjacency *adjacency = course->adjacency;
	struct verdict verdict = verdict_output(packet, adjacency, course->labels.count);
	unsigned mtu = mtu_under_labels(adjacency->mtu, course->labels.count);

	/* What the router would send to itself answers a forged source. */
	if (adjacency->action == ACTION_LOCAL)
		verdict.drop = DROP_MARTIAN_SOURCE;
	if (verdict.drop != DROP_NONE && verdict.exception != EXCEPTION_FRAGMENTATION) {
		refuse(router, packet, (struct fault){verdict.drop, .detail = mtu});
		return;
	}
	if (!packet_is_own(packet))
		note_hop(router, packet, adjacency);
	if (verdict.exception == EXCEPTION_FRAGMENTATION)
		output_in_fragments(router, packet, mtu, send_to, course);
	else
		send_to(router, packet, course);
}

static void send_resolved(struct router *router, struct rte_mbuf *packet,
			  const struct course *course)
{
	if (!course->is_switched)
		send_routed(router, packet, course);
	else if (packet->data_len > sizeof(struct ethernet) + course->adjacency->mtu)
		output_drop(router, packet, DROP_TOO_BIG);
	else
		send_to(router, packet, course);
}

/* What a packet that waits for its neighbor keeps of its course, at the start of its headroom. */
struct held_course {
	bool is_switched; /* then its labels may have taken the room of the rest */
	struct pushed_labels labels;
};

static void keep_course(struct rte_mbuf *packet, const struct course *course)
{
	struct held_course *held = packet->buf_addr;

	held->is_switched = course->is_switched;
	if (!held->is_switched)
		held->labels = course->labels;
}

void output_release(struct router *router, const struct neighbor *neighbor, struct rte_mbuf *packet)
{
	const struct held_course *held = packet->buf_addr;

	if (!interfaces_at(&router->interfaces, neighbor->interface)->is_up) {
		output_drop(router, packet, DROP_INTERFACE_DOWN);
	} else if (neighbor_has_mac(neighbor)) {
		struct adjacency adjacency = resolver_adjacency(router, neighbor);
		struct course course = {&adjacency, .is_switched = held->is_switched};
		if (!held->is_switched)
			course.labels = held->labels;
		send_resolved(router, packet, &course);
	} else if (held->is_switched) {
		output_drop(router, packet, DROP_NEIGHBOR_SILENT);
	} else {
		refuse(router, packet, (struct fault){.reason = DROP_NEIGHBOR_SILENT});
	}
}

static void await_neighbor(struct router *router, struct rte_mbuf *packet, struct course course)
{
	struct ip_addr host = packet_destination(packet);
	struct neighbor *neighbor =
		course.gateway
			? course.gateway
			: neighbors_resolve(&router->neighbors, course.interface->index, &host);

	keep_course(packet, &course);
	if (neighbor && neighbor->adjacency)
		worker_note_use(router->crew.workers[0], neighbor->adjacency);
	if (neighbor && neighbor_has_mac(neighbor))
		output_release(router, neighbor, packet);
	else if (!neighbor || !neighbor_hold(&router->neighbors, neighbor, packet))
		output_drop(router, packet, DROP_HOLD_QUEUE_FULL);
	else
		snooping_note(router, packet, SNOOP_HELD, 0);
}

void output_forward(struct router *router, struct rte_mbuf *packet, struct course course)
{
	enum drop_reason refusal =
		course.interface && packet_is_ip(packet) && !packet_is_own(packet)
			? screen_output_of(screens_of_control_thread(router), packet,
					   course.interface->index)
			: DROP_NONE;

	if (refusal) {
		refuse(router, packet, (struct fault){refusal, .is_silent = course.is_switched});
		return;
	}
	if (course.adjacency->action == ACTION_UNRESOLVED) {
		await_neighbor(router, packet, course);
		return;
	}
	if (course.adjacency->action == ACTION_FORWARD)
		worker_note_use(router->crew.workers[0], course.adjacency);
	send_resolved(router, packet, &course);
}

struct course output_course_of(const struct router *router, const struct way *way)
{
	const struct binding *binding =
		&router->bindings[nhop_origin(router->plane.nhops, way->hop)];

	return (struct course){way->adjacency, binding->interface, binding->neighbor,
			       .labels = way->labels};
}

struct course output_find_course(const struct router *router, const struct interface *arrival,
				 const struct rte_mbuf *packet)
{
	struct ip_addr destination = packet_destination(packet);

	/* A link-local address means something only on the link that it was heard on. */
	if (ip_addr_is_link_local(&destination) ||
	    (packet_is_own(packet) && ip_addr_is_ipv4_link_local(&destination))) {
		if (!interface_carries(arrival, destination.family))
			return (struct course){.adjacency = &plain_adjacencies[ACTION_NO_ROUTE]};
		return (struct course){&plain_adjacencies[ACTION_UNRESOLVED], .interface = arrival};
	}
	struct way way =
		verdict_find_way(&router->plane, packet,
				 fib_lookup(plane_fib(&router->plane, arrival->vrf), &destination));
	struct course course = output_course_of(router, &way);
	/* A route may have led to an address that the router has in another VRF. */
	course.vrf = way.adjacency->action == ACTION_LOCAL
			     ? nhop_describe(router->plane.nhops, way.hop)->vrf
			     : arrival->vrf;
	return course;
}

/*
 * The router learns no path MTUs. Beyond a gateway it uses no more in IPv6 than every path carries,
 * or than has just come the other way (RFC 8201, section 1).
 */
static unsigned answer_mtu(struct course course, const struct datagram *cause)
{
	unsigned mtu = MAX(mtu_under_labels(course.interface->mtu, course.labels.count),
			   (unsigned)MIN_MTU);

	if (!course.gateway || datagram_is_ipv4(cause))
		return mtu;
	return MIN(mtu, MAX(packet_size(cause->frame), RTE_IPV6_MIN_MTU));
}

void output_answer(struct router *router, const struct interface *arrival,
		   const struct datagram *cause, const struct message *answer)
{
	_Alignas(uint32_t) uint8_t bytes[LARGEST_DATAGRAM];
	struct datagram datagram = {.bytes = bytes,
				    .size = message_size(answer),
				    .source = answer->source,
				    .destination = answer->destination};

	snooping_note(router, cause->frame, SNOOP_ANSWERED,
		      snoop_icmp_answer(answer->header.type, answer->header.code));
	message_write(answer, bytes);
	if (datagram_is_ipv4(&datagram))
		datagram.ipv4->packet_id = htons(router->next_packet_id++);
	datagram.frame = output_make_copy(router, &datagram, datagram.size);
	if (!datagram.frame)
		return;
	struct course course = output_find_course(router, arrival, datagram.frame);
	bool takes_detour = cause->labelled && labelled_needs_detour(cause->labelled, &course);
	if (ip_addr_is_link_local(&answer->source) &&
	    (takes_detour || course.interface != arrival)) {
		output_drop(router, datagram.frame, DROP_BEYOND_SCOPE);
		return;
	}
	if (takes_detour) {
		labelled_send_along(router, cause->labelled, datagram.frame);
		return;
	}
	if (!course.interface || datagram.size <= answer_mtu(course, cause)) {
		output_forward(router, datagram.frame, course);
		return;
	}
	struct fragmenter fragmenter = fragmenter_begin(&datagram, answer_mtu(course, cause));
	for (struct rte_mbuf *fragment; (fragment = fragmenter_next(&fragmenter, router));)
		output_forward(router, fragment, course);
	output_consume(router, datagram.frame);
}
