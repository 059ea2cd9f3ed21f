#include "ctrl/slow/precedence.h"

#include <rte_arp.h>

#include "ctrl/slow/output.h"
#include "ctrl/steer.h"
#include "forward/label_stack.h"
#include "forward/sessions.h"

static enum precedence by_listener(const struct router *router, const struct interface *departure,
				   struct ip_addr listener)
{
	return sessions_have_peer(router->plane.sessions, departure->vrf, &listener)
		       ? PRECEDENCE_BGP
		       : PRECEDENCE_ANSWER;
}

static enum precedence of_ip(struct router *router, const struct interface *departure,
			     const struct rte_mbuf *frame)
{
	struct transport transport = transport_of(frame);
	enum control_protocol protocol = control_protocol_of(frame, &transport);

	/* The router also makes the fragments of transit packets. */
	if (transport.is_fragment && !mac_addr_is_group(&packet_ethernet(frame)->destination))
		return PRECEDENCE_NONE;
	if (transport.protocol == IPPROTO_ICMPV6 && transport.header && transport.size &&
	    icmp6_is_for_the_link(transport.header[0]))
		return by_listener(router, departure, packet_destination(frame));
	if (transport.protocol == IPPROTO_ICMP || transport.protocol == IPPROTO_ICMPV6)
		return PRECEDENCE_NONE;
	bool is_session = sessions_note_sent(router->plane.sessions, departure->vrf, frame,
					     &transport, protocol);
	steer_answers(router, departure, frame, &transport, is_session);
	if (is_session)
		return protocol == CONTROL_BGP ? PRECEDENCE_BGP : PRECEDENCE_HELLO;
	if (protocol == CONTROL_OSPF || protocol == CONTROL_VRRP)
		return PRECEDENCE_HELLO;
	struct ip_addr destination = packet_destination(frame);
	return protocol == CONTROL_BGP ? by_listener(router, departure, destination)
				       : PRECEDENCE_ANSWER;
}

enum precedence precedence_note(struct router *router, const struct interface *departure,
				const struct rte_mbuf *frame)
{
	const struct rte_arp_hdr *arp = (const struct rte_arp_hdr *)(packet_ethernet(frame) + 1);

	if (!packet_is_own(frame) || packet_is_labelled(frame))
		return PRECEDENCE_NONE;
	if (packet_is_ip(frame))
		return of_ip(router, departure, frame);
	if (packet_ethernet(frame)->type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		return by_listener(router, departure,
				   ip_addr_from_v4(rte_be_to_cpu_32(arp->arp_data.arp_tip)));
	if (control_protocol_without_ip(frame) != CONTROL_ISIS)
		return PRECEDENCE_ANSWER;
	steer_answers(router, departure, frame, NULL, false);
	return PRECEDENCE_HELLO;
}
