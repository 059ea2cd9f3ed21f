#include "ctrl/slow/slow_path.h"

#include "ctrl/aggregate.h"
#include "ctrl/events/events.h"
#include "ctrl/host/inbound.h"
#include "ctrl/link_state.h"
#include "ctrl/nd/discovery.h"
#include "ctrl/resolver.h"
#include "ctrl/slow/arp.h"
#include "ctrl/slow/icmp.h"
#include "ctrl/slow/ipv4_options.h"
#include "ctrl/slow/ipv6_extensions.h"
#include "ctrl/slow/labelled.h"
#include "ctrl/slow/local.h"
#include "ctrl/slow/output.h"
#include "ctrl/slow/queues.h"
#include "forward/sessions.h"

static struct fault check_options(const struct datagram *datagram)
{
	return datagram_is_ipv4(datagram) ? ipv4_options_check(datagram->ipv4)
					  : ipv6_check_hop_by_hop(datagram);
}

/* For a destination on the link, or one that the tables call local, as they do an anycast. */
static bool accepts(const struct interface *arrival, const struct ip_addr *destination,
		    const struct own_address *asked)
{
	if (ip_addr_has_link_scope(destination)) /* Linux knows which groups it is in */
		return interface_accepts(arrival, destination) ||
		       (arrival->has_host && ip_addr_is_multicast(destination));
	return !asked || asked->state == ADDRESS_READY;
}

/* A BFD daemon sends these to itself, by way of its neighbor (RFC 5881, section 4). */
static bool is_own_echo(const struct interface *arrival, const struct datagram *datagram)
{
	if (!arrival->has_host || !interface_find_address(arrival, &datagram->destination))
		return false;
	struct transport transport = transport_of(datagram->frame);
	return control_protocol_of(datagram->frame, &transport) == CONTROL_BFD_ECHO;
}

static struct fault check_source(const struct router *router, const struct interface *arrival,
				 const struct datagram *datagram)
{
	const struct own_address *own = interfaces_find_address(&router->interfaces, arrival->vrf,
								arrival, &datagram->source);

	return own && own->state == ADDRESS_READY && !is_own_echo(arrival, datagram)
		       ? fault_silent(DROP_MARTIAN_SOURCE)
		       : NO_FAULT;
}

/* Neighbor discovery judges addresses by itself: it must also hear those that are in dispute. */
static struct fault check(const struct router *router, const struct interface *arrival,
			  const struct datagram *datagram, const struct own_address *asked,
			  enum exception exception)
{
	bool is_local = exception == EXCEPTION_LOCAL || exception == EXCEPTION_ND;
	struct fault fault = is_local && !accepts(arrival, &datagram->destination, asked)
				     ? fault_silent(DROP_MARTIAN_DESTINATION)
				     : check_source(router, arrival, datagram);

	if (fault.reason && exception != EXCEPTION_ND)
		return fault;
	struct fault in_options = check_options(datagram);
	in_options.is_silent |= fault.is_silent;
	return in_options;
}

/* Another's link-local address is forwarded back onto its link (RFC 4007, section 9). */
static bool ends_on_link(const struct interface *arrival, const struct datagram *datagram)
{
	const struct ip_addr *destination = &datagram->destination;

	if (!ip_addr_is_link_local(destination))
		return ip_addr_has_link_scope(destination);
	return interface_find_address(arrival, destination) ||
	       interface_accepts(arrival, destination) ||
	       verdict_output(datagram->frame, &plain_adjacencies[ACTION_LOCAL], 0).exception ==
		       EXCEPTION_ND;
}

static bool is_ready(const struct own_address *address)
{
	return address && address->state == ADDRESS_READY;
}

/* Where the tables send it, unless it ends here anyway. */
static struct course find_course(const struct router *router, const struct interface *arrival,
				 const struct datagram *datagram)
{
	if (ends_on_link(arrival, datagram))
		return (struct course){&plain_adjacencies[ACTION_LOCAL], .vrf = arrival->vrf};
	return output_find_course(router, arrival, datagram->frame);
}

static void route(struct router *router, struct interface *arrival, struct rte_mbuf *packet)
{
	struct datagram datagram = datagram_of(packet);
	struct course course = find_course(router, arrival, &datagram);
	struct verdict verdict = verdict_route(packet, course.adjacency, course.labels.count);
	bool is_refused = verdict.exception == EXCEPTION_TTL ||
			  (verdict.exception == EXCEPTION_UNROUTABLE &&
			   !(verdict.drop == DROP_BEYOND_SCOPE && course.interface == arrival));
	const struct own_address *asked = interfaces_find_address(&router->interfaces, course.vrf,
								  arrival, &datagram.destination);
	struct fault fault = check(router, arrival, &datagram, asked, verdict.exception);

	datagram.is_to_own_address = course.adjacency->action == ACTION_LOCAL && is_ready(asked);
	if (fault.reason)
		icmp_refuse(router, &datagram, fault);
	else if (course.adjacency->action == ACTION_LOCAL)
		local_input(router, arrival, datagram);
	else if (verdict.exception == EXCEPTION_NONE && verdict.drop)
		output_drop(router, packet, verdict.drop);
	else if (is_refused)
		icmp_refuse(router, &datagram, (struct fault){.reason = verdict.drop});
	else
		output_forward(router, packet, course);
}

/* The interface may have lost its TAP since a worker looked. */
static void take_for_link(struct router *router, struct interface *arrival, struct rte_mbuf *packet)
{
	if (!arrival->has_host)
		output_drop(router, packet,
			    packet_is_ip(packet) ? DROP_LINK_BROADCAST : DROP_UNKNOWN_ETHERTYPE);
	else if (!packet_is_ip(packet))
		inbound_frame(router, arrival, packet);
	else if (ipv4_options_check(packet_ipv4(packet)).reason)
		output_drop(router, packet, DROP_BAD_OPTIONS);
	else
		local_input(router, arrival, datagram_of(packet));
}

/* What would be dropped in silence, as a directed broadcast is, draws no answer here either. */
static void reject(struct router *router, const struct interface *arrival, struct rte_mbuf *packet)
{
	struct datagram datagram = datagram_of(packet);
	struct course course = find_course(router, arrival, &datagram);
	struct verdict verdict = verdict_route(packet, course.adjacency, course.labels.count);
	const struct own_address *asked = interfaces_find_address(&router->interfaces, course.vrf,
								  arrival, &datagram.destination);
	bool is_silent = (!verdict.exception && verdict.drop) ||
			 check(router, arrival, &datagram, asked, verdict.exception).reason;

	datagram.is_to_own_address = course.adjacency->action == ACTION_LOCAL && is_ready(asked);
	icmp_refuse(router, &datagram,
		    (struct fault){DROP_FILTER_REJECTED, .is_silent = is_silent});
}

static void serve(struct router *router, struct rte_mbuf *packet, enum exception kind)
{
	struct interface *interface = interfaces_of_packet(&router->interfaces, packet);
	struct interface *carrier = router->interfaces.by_port[packet->port];

	/* The frame may be the first sign of a link that has just come up. */
	if (carrier && !carrier->is_up) {
		link_read(router, carrier);
		link_state_settle(router);
	}
	if (interface && packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_SLOW))
		aggregate_input(router, interface, packet);
	else if (!interface || !interface->is_up)
		output_drop(router, packet, DROP_INTERFACE_DOWN);
	else if (packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		arp_input(router, interface, packet);
	else if (packet_is_labelled(packet))
		labelled_input(router, interface, packet);
	else if (kind == EXCEPTION_REJECTED)
		reject(router, interface, packet);
	else if (packet_is_for_link(packet))
		take_for_link(router, interface, packet);
	else
		route(router, interface, packet);
}

bool slow_path_serve(struct router *router)
{
	return queues_serve(router, serve);
}

static void solicit(void *context, const struct neighbor *neighbor, bool unicast)
{
	struct router *router = context;

	if (neighbor->n_pins)
		sessions_note_peer(router->plane.sessions,
				   interfaces_at(&router->interfaces, neighbor->interface)->vrf,
				   &neighbor->address);
	if (neighbor->address.family == IP_V4)
		arp_solicit(router, neighbor, unicast);
	else
		discovery_solicit(router, neighbor, unicast);
}

static void changed(void *router, struct neighbor *neighbor)
{
	resolver_publish(router, neighbor);
	events_neighbor(router, neighbor);
}

static void release(void *router, const struct neighbor *neighbor, void *packet)
{
	output_release(router, neighbor, packet);
}

static bool was_used(void *context, const struct neighbor *neighbor)
{
	struct router *router = context;

	return crew_take_neighbor_use(&router->crew, neighbor->id);
}

struct neighbor_hooks slow_path_neighbor_hooks(struct router *router)
{
	return (struct neighbor_hooks){solicit, changed, release, was_used, router};
}
