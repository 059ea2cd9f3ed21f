#include "ctrl/slow/icmp.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "ctrl/host/inbound.h"
#include "ctrl/nd/nd.h"
#include "ctrl/slow/ipv4_options.h"
#include "ctrl/slow/labelled.h"
#include "ctrl/slow/output.h"

enum { OWN_TTL = 64, LARGEST_IPV4_ERROR = 576, ICMP6_PARAMPROB_SPLIT_HEADERS = 3 };

/* For IPv4 and for IPv6. Type 0 is none. */
static const struct icmp_kind {
	uint8_t type, code;
} errors[DROP_REASON_COUNT][2] = {
	[DROP_NO_ROUTE] = {{ICMP_DEST_UNREACH, ICMP_NET_UNREACH},
			   {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE}},
	[DROP_UNREACHABLE] = {{ICMP_DEST_UNREACH, ICMP_HOST_UNREACH},
			      {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOROUTE}},
	[DROP_NEIGHBOR_SILENT] = {{ICMP_DEST_UNREACH, ICMP_HOST_UNREACH},
				  {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADDR}},
	[DROP_PROHIBITED] = {{ICMP_DEST_UNREACH, ICMP_PKT_FILTERED},
			     {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADMIN}},
	[DROP_FILTER_REJECTED] = {{ICMP_DEST_UNREACH, ICMP_PKT_FILTERED},
				  {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_ADMIN}},
	[DROP_BEYOND_SCOPE] = {{0}, {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_BEYONDSCOPE}},
	[DROP_TOO_BIG] = {{ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED}, {ICMP6_PACKET_TOO_BIG, 0}},
	[DROP_NO_SERVICE] = {{ICMP_DEST_UNREACH, ICMP_PORT_UNREACH},
			     {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT}},
	[DROP_HOST_REFUSED] = {{ICMP_DEST_UNREACH, ICMP_PORT_UNREACH},
			       {ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT}},
	[DROP_UNKNOWN_PROTOCOL] = {{ICMP_DEST_UNREACH, ICMP_PROT_UNREACH},
				   {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_NEXTHEADER}},
	[DROP_TTL_EXPIRED] = {{ICMP_TIME_EXCEEDED, ICMP_EXC_TTL},
			      {ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_TRANSIT}},
	[DROP_REASSEMBLY_EXPIRED] = {{ICMP_TIME_EXCEEDED, ICMP_EXC_FRAGTIME},
				     {ICMP6_TIME_EXCEEDED, ICMP6_TIME_EXCEED_REASSEMBLY}},
	[DROP_BAD_OPTIONS] = {{ICMP_PARAMETERPROB, 0}, {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_HEADER}},
	[DROP_UNKNOWN_OPTION] = {{0}, {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_OPTION}},
	[DROP_BAD_EXTENSION] = {{0}, {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_HEADER}},
	[DROP_SOURCE_ROUTE] = {{0}, {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_HEADER}},
	[DROP_BAD_FRAGMENT] = {{0}, {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_HEADER}},
	[DROP_SPLIT_HEADERS] = {{0}, {ICMP6_PARAM_PROB, ICMP6_PARAMPROB_SPLIT_HEADERS}},
};

const struct ip_addr *icmp_source_for(const struct router *router,
				      const struct interface *interface, const struct ip_addr *peer)
{
	static const struct ip_addr dummy = {IP_V4, {192, 0, 0, 8}}; /* RFC 7600, section 4.8 */
	const struct ip_addr *own = interfaces_source_for(&router->interfaces, interface, peer);

	return own || peer->family != IP_V4 ? own : &dummy;
}

/*
 * An answer comes from the address that was spoken to (RFC 4443, section 2.2), or else from the
 * interface that its cause came in on, which is what traceroute should show. False if none can go.
 */
static bool address_answer(const struct router *router, const struct interface *arrival,
			   const struct datagram *cause, struct message *answer)
{
	const struct ip_addr *own = cause->is_to_own_address
					    ? &cause->destination
					    : icmp_source_for(router, arrival, &cause->source);

	if (!own || !ip_addr_is_unicast(&cause->source))
		return false;
	*answer = (struct message){
		.source = *own, .destination = cause->source, .hop_limit = OWN_TTL};
	return true;
}

static void carry_options(const struct router *router, uint16_t vrf, const struct datagram *cause,
			  struct message *answer)
{
	if (!datagram_is_ipv4(cause))
		return;
	ipv4_options_record(router, vrf, cause->ipv4, &answer->source);
	ipv4_options_reflect(router, vrf, cause->ipv4, answer);
}

static void answer_echo(struct router *router, const struct interface *arrival,
			const struct datagram *request, size_t at)
{
	bool is_ipv4 = datagram_is_ipv4(request);
	uint8_t traffic_class =
		is_ipv4 ? request->ipv4->type_of_service
			: rte_be_to_cpu_32(request->ipv6->vtc_flow) >> RTE_IPV6_HDR_TC_SHIFT;
	struct message reply;

	if (!address_answer(router, arrival, request, &reply))
		return;
	reply.traffic_class = traffic_class & ~IPTOS_ECN_MASK;
	memcpy(&reply.header, request->bytes + at, sizeof(reply.header));
	reply.header.type = is_ipv4 ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY;
	reply.body = request->bytes + at + sizeof(reply.header);
	reply.body_size = request->size - at - sizeof(reply.header);
	carry_options(router, arrival->vrf, request, &reply);
	output_answer(router, arrival, request, &reply);
}

void icmp_input(struct router *router, struct interface *arrival, const struct datagram *datagram,
		size_t at)
{
	const uint8_t *message = datagram->bytes + at;
	size_t size = datagram->size - at;
	bool is_for_nd = !datagram_is_ipv4(datagram) && size && icmp6_is_for_the_link(*message);

	if (size < sizeof(struct icmp_header) ||
	    (is_for_nd && datagram->was_fragmented) || /* RFC 6980 */
	    payload_checksum(&datagram->source, &datagram->destination, icmp_protocol(datagram),
			     message, size) != 0) {
		output_drop(router, datagram->frame, DROP_BAD_ICMP);
		return;
	}
	if (is_for_nd) {
		nd_input(router, arrival, datagram->frame, message, size);
		return;
	}
	if (*message == (datagram_is_ipv4(datagram) ? ICMP_ECHO : ICMP6_ECHO_REQUEST))
		answer_echo(router, arrival, datagram, at);
	output_consume(router, datagram->frame);
}

/* An unknown type of IPv4's may be an error too. */
static bool is_query(const struct datagram *datagram, uint8_t type)
{
	if (!datagram_is_ipv4(datagram))
		return type & ICMP6_INFOMSG_MASK && type != ND_REDIRECT;
	return type == ICMP_ECHO || type == ICMP_ECHOREPLY ||
	       (type >= ICMP_TIMESTAMP && type <= ICMP_ADDRESSREPLY);
}

/* RFC 1812, section 4.3.2.7; RFC 4443, section 2.4. Martians never come this far. */
static bool may_answer(const struct datagram *datagram, enum drop_reason reason)
{
	struct layer payload = datagram_first_layer(datagram);
	bool is_to_group = ip_addr_is_multicast(&datagram->destination) ||
			   mac_addr_is_group(&packet_ethernet(datagram->frame)->destination);

	if (is_to_group && reason != DROP_UNKNOWN_OPTION)
		return false;
	/* IPv6 answers later fragments: no router can cut one that is too big. */
	if (!datagram_find_payload(datagram, &payload))
		return !datagram_is_ipv4(datagram);
	return payload.protocol != icmp_protocol(datagram) ||
	       (payload.at < datagram->size && is_query(datagram, datagram->bytes[payload.at]));
}

/* IPv4 has a pointer of one byte, and none for an unknown protocol. */
static uint32_t ipv4_detail(struct fault fault)
{
	if (fault.reason == DROP_BAD_OPTIONS)
		return fault.detail << 24;
	return fault.reason == DROP_TOO_BIG ? fault.detail : 0;
}

/* To a message that has its addresses and options. */
static void describe_fault(struct message *error, const struct datagram *cause, struct fault fault)
{
	bool is_ipv4 = datagram_is_ipv4(cause);
	struct icmp_kind kind = errors[fault.reason][!is_ipv4];
	size_t room = (is_ipv4 ? LARGEST_IPV4_ERROR : RTE_IPV6_MIN_MTU) - message_size(error);

	error->header = (struct icmp_header){
		kind.type, kind.code,
		.rest = rte_cpu_to_be_32(is_ipv4 ? ipv4_detail(fault) : fault.detail)};
	if (is_ipv4) /* RFC 1812, section 4.3.2.5 */
		error->traffic_class =
			IPTOS_PREC_INTERNETCONTROL | IPTOS_TOS(cause->ipv4->type_of_service);
	error->body = cause->bytes;
	error->body_size = RTE_MIN(cause->size, room);
}

static void send_error(struct router *router, const struct datagram *cause, struct fault fault)
{
	const struct interface *arrival = interfaces_of_packet(&router->interfaces, cause->frame);
	uint8_t extended[LABELLED_ERROR_ROOM];
	struct message error;

	/* Without the interface, it is not known which VRF the source is in. */
	if (!arrival || !address_answer(router, arrival, cause, &error))
		return;
	if (fault.reason != DROP_BAD_OPTIONS && !cause->labelled)
		carry_options(router, arrival->vrf, cause, &error);
	describe_fault(&error, cause, fault);
	/* IPv6's "packet too big" has no room to tell of an extension. */
	if (cause->labelled && (datagram_is_ipv4(cause) || fault.reason != DROP_TOO_BIG))
		labelled_extend_error(cause->labelled, &error, extended);
	output_answer(router, arrival, cause, &error);
}

/* Linux takes no packet from an address of its own, so this one is in the destination's name. */
static void tell_linux(struct router *router, const struct datagram *cause, struct fault fault)
{
	const struct interface *sender = inbound_sender(router, cause->frame);
	struct message error = {
		.source = cause->destination, .destination = cause->source, .hop_limit = OWN_TTL};

	if (!sender)
		return;
	describe_fault(&error, cause, fault);
	inbound_message(router, sender, &packet_ethernet(cause->frame)->source, &error);
}

void icmp_refuse(struct router *router, const struct datagram *datagram, struct fault fault)
{
	bool is_answered = !fault.is_silent &&
			   errors[fault.reason][!datagram_is_ipv4(datagram)].type &&
			   may_answer(datagram, fault.reason);

	if (is_answered && packet_is_own(datagram->frame))
		tell_linux(router, datagram, fault);
	else if (is_answered)
		send_error(router, datagram, fault);
	output_drop(router, datagram->frame, fault.reason);
}
