/*
 * A TAP does no ARP, so Linux addresses its unicast to the TAP's own MAC, and hopd finds the way.
 * A frame with any other MAC leaves as it is.
 */
#include "ctrl/host/outbound.h"

#include <unistd.h>

#include "ctrl/host/resolution.h"
#include "ctrl/host/state.h"
#include "ctrl/slow/output.h"
#include "forward/label_stack.h"
#include "forward/protocols.h"

/* A packet socket can send anything. */
static enum drop_reason check_ip(struct rte_mbuf *frame)
{
	size_t size = frame->data_len - sizeof(struct ethernet);
	bool is_ipv4 = packet_family(frame) == IP_V4;
	size_t fixed_size = is_ipv4 ? sizeof(struct rte_ipv4_hdr) : sizeof(struct rte_ipv6_hdr);

	if (size < fixed_size)
		return DROP_RUNT;
	if (packet_ipv4(frame)->version_ihl >> 4 != (is_ipv4 ? 4 : 6))
		return DROP_BAD_VERSION;
	size_t header_size = is_ipv4 ? rte_ipv4_hdr_len(packet_ipv4(frame)) : fixed_size;
	if (header_size < fixed_size)
		return DROP_BAD_HEADER_LENGTH;
	if (packet_size(frame) < header_size || packet_size(frame) > size)
		return DROP_BAD_TOTAL_LENGTH;
	frame->pkt_len = frame->data_len = sizeof(struct ethernet) + packet_size(frame);
	return DROP_NONE;
}

static void send_as_it_is(struct router *router, const struct interface *interface,
			  struct rte_mbuf *frame)
{
	if (interface->kind == INTERFACE_LOOPBACK)
		output_consume(router, frame);
	else
		output_whole_frame(router, interface, frame);
}

static bool is_broadcast(const struct interface *interface, const struct ip_addr *destination)
{
	struct ip_addr broadcast;

	array_foreach(own, &interface->addresses)
		if (ip_prefix_broadcast(&own->prefix, &broadcast) &&
		    ip_addr_equal(&broadcast, destination))
			return true;
	return destination->family == IP_V4 && ip_addr_v4(destination) == INADDR_BROADCAST;
}

/* So Linux forwards nothing through hopd, and no packet of one VRF leaves in another. */
static bool has_own_source(const struct router *router, const struct interface *interface,
			   const struct ip_addr *source)
{
	const struct own_address *own =
		interfaces_find_address(&router->interfaces, interface->vrf, interface, source);

	return own ? own->state != ADDRESS_DUPLICATE : ip_addr_is_link_local(source);
}

/* Only the side that begins a connection needs a flow; a flood at the other must make none. */
static void note_flow(struct router *router, const struct interface *interface,
		      const struct rte_mbuf *frame, const struct transport *transport)
{
	enum { ACCEPTS = RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG };
	uint8_t flags = transport_tcp_flags(transport);
	struct flow_key key = {packet_source(frame),   packet_destination(frame),
			       transport->source_port, transport->destination_port,
			       interface->vrf,	       transport->protocol};

	if (transport->header && !(flags & RTE_TCP_RST_FLAG) && (flags & ACCEPTS) != ACCEPTS)
		flows_note(&router->host->flows, &key, interface->index, router->now);
}

static struct course find_course(const struct router *router, const struct interface *interface,
				 const struct rte_mbuf *frame, const struct transport *transport)
{
	struct ip_addr destination = packet_destination(frame);
	struct course course = output_find_course(router, interface, frame);
	/* On an unnumbered link, daemons speak to neighbors that no route leads to yet. */
	bool is_for_one_hop = *packet_ttl(frame) == 1 || (transport->protocol == IPPROTO_UDP &&
							  transport->destination_port == BFD_PORT);

	if (course.adjacency->action != ACTION_LOCAL &&
	    interface_carries(interface, destination.family) &&
	    (interface_is_on_link(interface, &destination) ||
	     (is_for_one_hop && course.interface != interface)))
		return (struct course){&plain_adjacencies[ACTION_UNRESOLVED],
				       .interface = interface};
	return course;
}

static void send_unicast(struct router *router, const struct interface *interface,
			 struct rte_mbuf *frame, const struct transport *transport)
{
	struct ip_addr source = packet_source(frame), destination = packet_destination(frame);
	struct course course = find_course(router, interface, frame, transport);

	*packet_arrival(frame) = interface->serial; /* for inbound_sender */
	if (ip_addr_is_martian(&destination))
		output_drop(router, frame, DROP_MARTIAN_DESTINATION);
	else if (ip_addr_is_link_local(&source) && course.interface != interface)
		output_drop(router, frame, DROP_BEYOND_SCOPE);
	else
		output_forward(router, frame, course);
}

static bool leaves_the_way_to_hopd(const struct tap *tap, const struct rte_mbuf *frame)
{
	const struct ethernet *ethernet = packet_ethernet(frame);

	return mac_addr_equal(&ethernet->destination, &tap->mac) ||
	       mac_addr_equal(&ethernet->destination, &ethernet->source);
}

static void send_ip(struct router *router, const struct tap *tap, const struct interface *interface,
		    struct rte_mbuf *frame, const struct transport *transport)
{
	struct ip_addr source = packet_source(frame), destination = packet_destination(frame);
	struct ethernet *ethernet = packet_ethernet(frame);

	if (is_broadcast(interface, &destination))
		memset(&ethernet->destination, 0xff, sizeof(ethernet->destination));
	if (mac_addr_is_group(&ethernet->destination)) {
		send_as_it_is(router, interface, frame);
		return;
	}
	if (!has_own_source(router, interface, &source)) {
		output_drop(router, frame, DROP_HOST_FOREIGN_SOURCE);
		return;
	}
	note_flow(router, interface, frame, transport);
	if (leaves_the_way_to_hopd(tap, frame))
		send_unicast(router, interface, frame, transport);
	else
		send_as_it_is(router, interface, frame);
}

/* Linux pushes labels as its routes say. hopd follows those routes, and pushes them anew. */
static void strip_labels(struct rte_mbuf *frame)
{
	struct label_payload payload =
		labels_payload(rte_pktmbuf_mtod(frame, uint8_t *), frame->data_len);

	if (payload.family != IP_NONE)
		packet_strip_labels(frame, payload);
}

/* A tagged frame is among the unknown ones: it could pass for another interface's. */
static enum drop_reason check(const struct tap *tap, struct rte_mbuf *frame)
{
	if (frame->data_len < sizeof(struct ethernet))
		return DROP_RUNT;
	if (packet_is_labelled(frame) && leaves_the_way_to_hopd(tap, frame))
		strip_labels(frame);
	if (packet_is_ip(frame))
		return check_ip(frame);
	return packet_ethernet(frame)->type == RTE_BE16(RTE_ETHER_TYPE_ARP) ||
			       control_protocol_without_ip(frame) != CONTROL_NONE
		       ? DROP_NONE
		       : DROP_UNKNOWN_ETHERTYPE;
}

static void send_on(struct router *router, const struct tap *tap, const uint8_t *bytes, size_t size)
{
	const struct interface *interface = interfaces_at(&router->interfaces, tap->interface);
	struct rte_mbuf *frame = output_make(router);

	if (!frame)
		return;
	char *room = size <= sizeof(struct ethernet) + interface->mtu
			     ? rte_pktmbuf_append(frame, size)
			     : NULL;
	if (room)
		memcpy(room, bytes, size);
	enum drop_reason fault = room ? check(tap, frame) : DROP_TOO_BIG;
	if (fault) {
		output_drop(router, frame, fault);
		return;
	}
	struct transport transport = transport_of(frame);
	if (resolution_intercept(router, tap, frame, &transport))
		output_consume(router, frame);
	else if (packet_is_ip(frame))
		send_ip(router, tap, interface, frame, &transport);
	else
		send_as_it_is(router, interface, frame);
}

unsigned outbound_serve(struct router *router, const struct tap *tap, unsigned most)
{
	uint8_t bytes[sizeof(struct ethernet) + MAX_MTU + 1];
	unsigned count = 0;

	for (ssize_t size;
	     count < most && (size = read(observe(&tap->fd), bytes, sizeof(bytes))) > 0; count++)
		send_on(router, tap, bytes, size);
	return count;
}
