#include "ctrl/slow/labelled.h"

#include "ctrl/screens.h"
#include "ctrl/slow/icmp.h"
#include "ctrl/slow/ipv4_options.h"

/* Sends an IPv4 or IPv6 packet on as if it had come under the same labels. */
static void send_under(struct router *router, const struct labelled *labelled,
		       struct rte_mbuf *packet)
{
	if (packet_family(packet) == IP_V4)
		ipv4_set_checksum(packet_ipv4(packet));
	packet_open_stack(packet, (ptrdiff_t)(labelled->stack_size / ENTRY_SIZE));
	packet_ethernet(packet)->type = RTE_BE16(RTE_ETHER_TYPE_MPLS);
	memcpy(packet_ethernet(packet) + 1, labelled->stack, labelled->stack_size);
	switching_apply(labelled->switching, packet);
	output_forward(router, packet, labelled->onward);
}

void labelled_extend_error(const struct labelled *labelled, struct message *error,
			   uint8_t room[LABELLED_ERROR_ROOM])
{
	enum { VERSION = 2, CLASS_LABEL_STACK = 1, TYPE_INCOMING = 1, OBJECT_HEADER = 4 };
	const uint8_t headers[EXTENSION_HEADERS] = {
		VERSION << 4, [5] = OBJECT_HEADER + labelled->stack_size, CLASS_LABEL_STACK,
		TYPE_INCOMING};
	uint8_t *extension = room + EXTENDED_QUOTE;
	size_t size = sizeof(headers) + labelled->stack_size;

	memset(room, 0, EXTENDED_QUOTE);
	memcpy(room, error->body, RTE_MIN(error->body_size, (size_t)EXTENDED_QUOTE));
	memcpy(extension, headers, sizeof(headers));
	memcpy(extension + sizeof(headers), labelled->stack, labelled->stack_size);
	/* Zero would say that there is no checksum. */
	uint16_t checksum = (uint16_t)~rte_raw_cksum(extension, size) ?: UINT16_MAX;
	memcpy(extension + sizeof(checksum), &checksum, sizeof(checksum));
	error->body = room;
	error->body_size = EXTENDED_QUOTE + size;
	/* The quote's length, in the family's own place and unit (RFC 4884, section 4). */
	error->header.rest |= error->source.family == IP_V4 ? RTE_BE32(EXTENDED_QUOTE / 4 << 16)
							    : RTE_BE32(EXTENDED_QUOTE / 8 << 24);
}

/* Below further labels the source may be of a VPN, whose addresses mean something else here. */
bool labelled_needs_detour(const struct labelled *labelled, const struct course *back)
{
	return labelled->onward.gateway &&
	       (!back->interface || !(labelled->switching->entry & ENTRY_BOTTOM));
}

void labelled_send_along(struct router *router, const struct labelled *labelled,
			 struct rte_mbuf *error)
{
	struct switching switching = *labelled->switching;
	struct labelled renewed = *labelled;

	switching.entry |= ENTRY_TTL;
	renewed.switching = &switching;
	for (size_t end = ENTRY_SIZE; end <= renewed.stack_size; end += ENTRY_SIZE)
		renewed.stack[end - 1] = UINT8_MAX;
	send_under(router, &renewed, error);
}

static void send_fragment(struct router *router, struct rte_mbuf *fragment, const void *labelled)
{
	send_under(router, labelled, fragment);
}

/* No worker has looked at the IP packet. */
static struct fault check(const struct datagram *datagram)
{
	struct mac_addr own = packet_ethernet(datagram->frame)->destination;
	struct verdict verdict = verdict_check(datagram->frame, &own, true);

	if (verdict.drop)
		return fault_silent(verdict.exception ? DROP_MARTIAN_DESTINATION : verdict.drop);
	if (datagram_is_ipv4(datagram) && ipv4_options_check(datagram->ipv4).reason)
		return fault_silent(DROP_BAD_OPTIONS);
	return NO_FAULT;
}

static void take_datagram(struct router *router, struct rte_mbuf *packet, struct labelled *labelled)
{
	const struct switching *switching = labelled->switching;

	labelled->stack_size = switching->payload.at - sizeof(struct ethernet);
	memcpy(labelled->stack, packet_ethernet(packet) + 1, labelled->stack_size);
	packet_strip_labels(packet, switching->payload);
	struct datagram datagram = datagram_of(packet);
	struct fault fault = check(&datagram);

	datagram.labelled = labelled;
	const struct interface *departure = labelled->onward.interface;
	if (!departure || switching->verdict.exception == EXCEPTION_TTL) {
		icmp_refuse(router, &datagram,
			    (struct fault){DROP_TTL_EXPIRED, .is_silent = fault.reason});
		return;
	}
	unsigned mtu = mtu_under_labels(departure->mtu, switching_depth(switching));
	/* Fragments and errors are the router's own, which meet no filter. */
	if (!fault.reason && datagram.size > mtu && !switching_depth(switching))
		fault.reason = screen_output_of(screens_of_control_thread(router), packet,
						departure->index);
	if (fault.reason)
		output_drop(router, packet, fault.reason);
	else if (datagram.size <= mtu) /* what followed it in the frame was too much */
		send_under(router, labelled, packet);
	else if (verdict_size(packet, mtu).exception == EXCEPTION_FRAGMENTATION)
		output_in_fragments(router, packet, mtu, send_fragment, labelled);
	else
		icmp_refuse(router, &datagram, (struct fault){DROP_TOO_BIG, .detail = mtu});
}

void labelled_input(struct router *router, const struct interface *arrival, struct rte_mbuf *packet)
{
	struct switching switching;
	struct labelled labelled = {.switching = &switching};

	switching_decide(&switching, &router->plane, packet, arrival->vrf);
	if (!switching.verdict.exception && (switching.verdict.drop || switching.is_routed)) {
		/* Its label's route has changed since a worker looked. */
		output_drop(router, packet, switching.verdict.drop ?: DROP_NO_ROUTE);
		return;
	}
	if (!switching.is_routed) {
		labelled.onward = output_course_of(router, &switching.way);
		labelled.onward.is_switched = true;
		labelled.onward.labels.count = 0;
		/* A packet's addresses are of the VRF in which it goes on bare. */
		const struct interface *departure = labelled.onward.interface;
		if (departure && departure->vrf != arrival->vrf && !switching_depth(&switching))
			*packet_arrival(packet) = departure->serial;
	} else if (switching.vrf != arrival->vrf) {
		*packet_arrival(packet) = router->plane.vrf_entrances[switching.vrf];
	}
	if (!switching.is_routed && !labelled.onward.interface) {
		output_drop(router, packet, DROP_INTERFACE_DOWN);
	} else if (switching.is_routed || switching.verdict.exception == EXCEPTION_TTL ||
		   (switching.payload.family && switching_size(&switching, packet->data_len) >
							labelled.onward.interface->mtu)) {
		take_datagram(router, packet, &labelled);
	} else {
		switching_apply(&switching, packet);
		output_forward(router, packet, labelled.onward);
	}
}
