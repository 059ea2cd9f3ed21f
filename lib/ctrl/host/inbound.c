#include "ctrl/host/inbound.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <sys/uio.h>

#include "ctrl/host/state.h"
#include "ctrl/slow/icmp.h"
#include "ctrl/slow/output.h"
#include "ctrl/snoop/snooping.h"
#include "forward/protocols.h"

bool inbound_write(const struct router *router, const struct interface *interface,
		   const struct ethernet *ethernet, const void *payload, size_t size)
{
	const struct tap *tap = host_tap(router, interface);
	struct iovec parts[] = {{(void *)ethernet, sizeof(*ethernet)}, {(void *)payload, size}};

	return tap && writev(observe(&tap->fd), parts, COUNT_OF(parts)) > 0;
}

const struct interface *inbound_sender(const struct router *router, const struct rte_mbuf *packet)
{
	uint32_t serial = *packet_arrival(packet), index = serial % INTERFACE_LIMIT;

	if (!packet_is_own(packet) || !serial || !router->host->taps[index])
		return NULL;
	const struct interface *interface = interfaces_at(&router->interfaces, index);
	return interface->serial == serial && host_tap(router, interface) ? interface : NULL;
}

void inbound_message(const struct router *router, const struct interface *interface,
		     const struct mac_addr *destination, const struct message *message)
{
	_Alignas(uint32_t) uint8_t packet[RTE_IPV6_MIN_MTU];
	bool is_ipv4 = message->source.family == IP_V4;
	struct ethernet ethernet = {
		*destination, host_tap(router, interface)->mac,
		rte_cpu_to_be_16(is_ipv4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6)};

	message_write(message, packet);
	if (is_ipv4)
		ipv4_set_checksum((struct rte_ipv4_hdr *)packet);
	inbound_write(router, interface, &ethernet, packet, message_size(message));
}

static void count(struct router *router, struct rte_mbuf *frame, bool is_written)
{
	if (is_written)
		snooping_note(router, frame, SNOOP_TO_LINUX, 0);
	if (is_written)
		output_consume(router, frame);
	else
		output_drop(router, frame, DROP_INTERFACE_DOWN);
}

/* The frame may be addressed to another interface's MAC, or on a bridge to its port's. */
static bool write_to_tap(const struct router *router, const struct interface *interface,
			 const struct rte_mbuf *frame, const void *payload, size_t size)
{
	struct ethernet ethernet = *packet_ethernet(frame);
	const struct tap *tap = host_tap(router, interface);

	if (tap && !mac_addr_is_group(&ethernet.destination))
		ethernet.destination = tap->mac;
	return inbound_write(router, interface, &ethernet, payload, size);
}

void inbound_frame(struct router *router, const struct interface *arrival, struct rte_mbuf *frame)
{
	count(router, frame,
	      write_to_tap(router, arrival, frame, packet_ethernet(frame) + 1,
			   frame->data_len - sizeof(struct ethernet)));
}

static bool write_datagram(const struct router *router, const struct interface *interface,
			   const struct datagram *datagram)
{
	return write_to_tap(router, interface, datagram->frame, datagram->bytes, datagram->size);
}

enum taker { FOR_HOPD, FOR_BOTH, FOR_LINUX };

/* Daemons listen to router discovery, as for unnumbered BGP, and Linux is in groups of its own. */
static enum taker icmp6_taker(const struct interface *arrival, const struct datagram *datagram,
			      uint8_t type)
{
	if (type >= ND_NEIGHBOR_SOLICIT && type <= ND_REDIRECT)
		return FOR_HOPD;
	if (icmp6_is_for_the_link(type))
		return datagram->was_fragmented ? FOR_HOPD : FOR_BOTH;
	bool is_own = !ip_addr_is_multicast(&datagram->destination) ||
		      interface_accepts(arrival, &datagram->destination);
	return type == ICMP6_ECHO_REQUEST && is_own ? FOR_HOPD : FOR_LINUX;
}

static enum taker icmp_taker(const struct interface *arrival, const struct datagram *datagram,
			     size_t at)
{
	if (datagram->size - at < sizeof(struct icmp_header))
		return FOR_HOPD;
	uint8_t type = datagram->bytes[at];
	if (!datagram_is_ipv4(datagram))
		return icmp6_taker(arrival, datagram, type);
	return type == ICMP_REDIRECT || (type == ICMP_ECHO && !ipv4_is_for_link(datagram->ipv4))
		       ? FOR_HOPD
		       : FOR_LINUX;
}

static bool is_allowed(const struct tap *tap, const struct transport *transport)
{
	array_foreach(service, &tap->allowed)
		if (!service->protocol || (service->protocol == transport->protocol &&
					   service->first_port <= transport->destination_port &&
					   transport->destination_port <= service->last_port))
			return true;
	return false;
}

static bool opens_connection(const struct transport *transport)
{
	return (transport_tcp_flags(transport) & (RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG)) ==
	       RTE_TCP_SYN_FLAG;
}

/*
 * What comes from BGP's port needs no flow, so that sessions outlive a restart of hopd. But anyone
 * can send from there, so it may open no connection to another port.
 */
static bool is_control(const struct rte_mbuf *frame, const struct transport *transport)
{
	enum control_protocol protocol = control_protocol_of(frame, transport);

	if (protocol == CONTROL_BGP && transport->destination_port != BGP_PORT)
		return !opens_connection(transport);
	return protocol != CONTROL_NONE;
}

/* If the ICMP message at `at` is an error, makes `key` the flow of the packet that it quotes. */
static void read_quote(struct flow_key *key, const struct datagram *datagram, size_t at)
{
	bool is_ipv4 = datagram_is_ipv4(datagram);
	uint8_t type = datagram->bytes[at];
	bool is_error = is_ipv4 ? type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED ||
					  type == ICMP_PARAMETERPROB
				: !(type & ICMP6_INFOMSG_MASK);
	size_t start = at + sizeof(struct icmp_header);
	size_t end = start + (is_ipv4 ? sizeof(struct rte_ipv4_hdr) : sizeof(struct rte_ipv6_hdr));
	size_t address_size = ip_family_bits(key->peer.family) / 8;

	if (!is_error || datagram->size < end)
		return;
	/* The destination ends either header. */
	memcpy(key->peer.bytes, datagram->bytes + end - address_size, address_size);
	key->protocol =
		datagram->bytes[start + (is_ipv4 ? offsetof(struct rte_ipv4_hdr, next_proto_id)
						 : offsetof(struct rte_ipv6_hdr, proto))];
	if (is_ipv4)
		end = start + (size_t)(datagram->bytes[start] & RTE_IPV4_HDR_IHL_MASK) *
				      RTE_IPV4_IHL_MULTIPLIER;
	if ((key->protocol == IPPROTO_TCP || key->protocol == IPPROTO_UDP) &&
	    datagram->size >= end + 2 * sizeof(uint16_t)) {
		key->own_port = datagram_u16(datagram, end);
		key->peer_port = datagram_u16(datagram, end + sizeof(uint16_t));
	}
}

/* The interface by whose TAP Linux has asked for this, or NULL. */
static const struct interface *find_asker(const struct router *router,
					  const struct interface *arrival,
					  const struct datagram *datagram, struct layer payload,
					  const struct transport *transport)
{
	struct flow_key key = {
		datagram->destination,	datagram->source, transport->destination_port,
		transport->source_port, arrival->vrf,	  transport->protocol};

	if (payload.protocol == icmp_protocol(datagram))
		read_quote(&key, datagram, payload.at);
	const struct flow *flow = opens_connection(transport)
					  ? NULL
					  : flows_find(&router->host->flows, &key, router->now);

	if (!flow || !router->host->taps[flow->interface])
		return NULL;
	const struct interface *asker = interfaces_at(&router->interfaces, flow->interface);
	if (ip_addr_is_link_local(&key.own) || ip_addr_is_link_local(&key.peer))
		return asker == arrival ? asker : NULL;
	return asker->vrf == arrival->vrf ? asker : NULL;
}

static bool is_for_link(const struct datagram *datagram)
{
	return datagram_is_ipv4(datagram) ? ipv4_is_for_link(datagram->ipv4)
					  : ip_addr_is_multicast(&datagram->destination);
}

/* With any other destination, Linux might forward it. */
static bool is_to_linux(const struct router *router, const struct interface *arrival,
			const struct datagram *datagram)
{
	if (is_for_link(datagram))
		return arrival->has_host;
	const struct own_address *own = interfaces_find_address(&router->interfaces, arrival->vrf,
								arrival, &datagram->destination);
	return own && (own->is_in_linux || own->is_virtual);
}

/* A segment may be of a connection from before a restart, which an error would end. */
static void refuse(struct router *router, const struct datagram *datagram,
		   const struct transport *transport)
{
	bool is_silent = is_for_link(datagram) ||
			 (transport->protocol != IPPROTO_UDP && !opens_connection(transport));

	icmp_refuse(router, datagram, (struct fault){DROP_HOST_REFUSED, .is_silent = is_silent});
}

bool inbound_datagram(struct router *router, const struct interface *arrival,
		      const struct datagram *datagram, struct layer payload)
{
	if (!router->host->mirror || !is_to_linux(router, arrival, datagram))
		return false;
	const struct tap *tap = host_tap(router, arrival);
	bool is_icmp = payload.protocol == icmp_protocol(datagram);
	enum taker taker = is_icmp ? icmp_taker(arrival, datagram, payload.at) : FOR_LINUX;
	if (taker == FOR_BOTH)
		write_datagram(router, arrival, datagram);
	if (taker != FOR_LINUX)
		return false;
	struct transport transport = transport_of(datagram->frame);
	const struct interface *receiver = arrival;
	if (!tap ||
	    !(is_icmp || is_control(datagram->frame, &transport) || is_allowed(tap, &transport)))
		receiver = find_asker(router, arrival, datagram, payload, &transport);
	if (receiver)
		count(router, datagram->frame,
		      write_datagram(router, tap ? arrival : receiver, datagram));
	else if (tap)
		refuse(router, datagram, &transport);
	return receiver || tap;
}
