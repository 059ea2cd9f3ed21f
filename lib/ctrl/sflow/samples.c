#include "ctrl/sflow/samples.h"

#include "ctrl/snoop/explain.h"
#include "ctrl/stats/interface_stats.h"

/* Formats of records. */
enum { RAW_HEADER = 1, EXTENDED_SWITCH = 1001, EXTENDED_ROUTER = 1002 };
enum { GENERIC_COUNTERS = 1, PORT_NAME = 1005 };

enum { HEADER_ETHERNET = 1, FULL_DUPLEX = 1, PRIORITY_SHIFT = 13 };

/* What a sample can have in place of an output interface. */
enum { OUTPUT_UNKNOWN = 0, OUTPUT_ROUTER = 0x3fffffff, OUTPUT_DISCARDED = 0x40000000 };

/* RFC 2863 starts at 1. */
static uint32_t if_index(uint32_t serial)
{
	return serial % INTERFACE_LIMIT + 1;
}

/* Below 256 they are ICMP's codes for an unreachable destination. */
static uint32_t discard_code(enum drop_reason reason)
{
	switch (reason) {
	case DROP_NO_ROUTE:
		return 0;
	case DROP_UNREACHABLE:
		return 1;
	case DROP_PROHIBITED:
	case DROP_FILTER_REJECTED:
		return 13;
	case DROP_TTL_EXPIRED:
		return 257;
	case DROP_FILTERED:
	case DROP_FILTER_EVASION:
	case DROP_BLOCKED_SOURCE:
	case DROP_BLOCKED_DESTINATION:
		return 258;
	case DROP_FILTER_RATE:
		return 261;
	case DROP_TOO_BIG:
		return 262;
	default:
		return 256;
	}
}

static uint32_t output_of(const struct router *router, const struct snoop_way *way)
{
	const struct interface *port =
		way->out_port < SNOOP_NO_PORT ? router->interfaces.by_port[way->out_port] : NULL;

	switch (way->exception) {
	case EXCEPTION_NONE:
	case EXCEPTION_UNROUTABLE:
	case EXCEPTION_REJECTED:
	case EXCEPTION_TTL:
	case EXCEPTION_TOO_BIG:
		if (way->drop != DROP_NONE)
			return OUTPUT_DISCARDED | discard_code(way->drop);
		break;
	case EXCEPTION_OPTIONS:
	case EXCEPTION_UNRESOLVED:
	case EXCEPTION_FRAGMENTATION:
		break;
	default:
		return OUTPUT_ROUTER;
	}
	return port ? if_index(port->serial) : OUTPUT_UNKNOWN;
}

static void put_header(struct sflow_datagram *datagram, const struct snoop_record *record)
{
	size_t start = sflow_begin(datagram, RAW_HEADER);

	sflow_put(datagram, HEADER_ETHERNET);
	sflow_put(datagram, record->frame_size + RTE_ETHER_CRC_LEN);
	sflow_put(datagram, RTE_ETHER_CRC_LEN); /* stripped */
	sflow_put_bytes(datagram, record->frame, record->n_copied);
	sflow_end(datagram, start);
}

static void put_switch(struct sflow_datagram *datagram, uint16_t tag_in, uint16_t tag_out)
{
	size_t start = sflow_begin(datagram, EXTENDED_SWITCH);

	sflow_put(datagram, tag_in % VLAN_IDS);
	sflow_put(datagram, tag_in >> PRIORITY_SHIFT);
	sflow_put(datagram, tag_out % VLAN_IDS);
	sflow_put(datagram, tag_out >> PRIORITY_SHIFT);
	sflow_end(datagram, start);
}

static void put_router(struct sflow_datagram *datagram, const struct vrf *vrf,
		       const struct frame_summary *frame, const struct ip_addr *next_hop)
{
	if (frame->labels.count)
		vrf = NULL; /* the addresses beneath may be of any network */
	const struct trie_node *source = explain_prefix(vrf, &frame->source);
	const struct trie_node *destination = explain_prefix(vrf, &frame->destination);
	size_t start = sflow_begin(datagram, EXTENDED_ROUTER);

	sflow_put_address(datagram, next_hop);
	sflow_put(datagram, source ? source->len : 0);
	sflow_put(datagram, destination ? destination->len : 0);
	sflow_end(datagram, start);
}

void sflow_put_flow(struct sflow_datagram *datagram, const struct router *router,
		    const struct flow_source *source, const struct snoop_record *record)
{
	const struct snoop_way *way = &record->way;
	struct frame_summary frame = explain_frame(record);
	struct departure departure = explain_departure(router, way, &frame.destination);

	sflow_put(datagram, source->sequence);
	sflow_put(datagram, if_index(record->interface)); /* as the source */
	sflow_put(datagram, record->detail);
	sflow_put(datagram, source->pool);
	sflow_put(datagram, source->drops);
	sflow_put(datagram, if_index(record->interface));
	sflow_put(datagram, output_of(router, way));
	sflow_put(datagram, departure.interface ? 3 : 2);
	put_header(datagram, record);
	put_switch(datagram, frame.tags[0], way->out_vlan);
	if (departure.interface)
		put_router(datagram, vrf_at(&router->rib, way->vrf), &frame, &departure.neighbor);
}

/* IANA's ifType. */
static uint32_t if_type(const struct interface *interface)
{
	return interface->kind == INTERFACE_VLAN	? 135
	       : interface->kind == INTERFACE_AGGREGATE ? 161
	       : interface->kind == INTERFACE_BRIDGE	? 209
							: 6;
}

/* A counter that is not known has all bits set, here as in STATS_UNKNOWN. */
static void put_direction(struct sflow_datagram *datagram, uint64_t bytes, uint64_t packets,
			  uint64_t discards, uint64_t errors)
{
	sflow_put_long(datagram, bytes);
	sflow_put(datagram, packets); /* as unicast, since the kinds are not told apart */
	sflow_put(datagram, UINT32_MAX);
	sflow_put(datagram, UINT32_MAX);
	sflow_put(datagram, discards);
	sflow_put(datagram, errors);
}

void sflow_put_counters(struct sflow_datagram *datagram, struct router *router,
			const struct interface *interface, uint32_t sequence)
{
	struct interface_stats stats = interface_stats_read(router, interface);

	sflow_put(datagram, sequence);
	sflow_put(datagram, if_index(interface->serial));
	sflow_put(datagram, 2);

	size_t start = sflow_begin(datagram, GENERIC_COUNTERS);
	sflow_put(datagram, if_index(interface->serial));
	sflow_put(datagram, if_type(interface));
	sflow_put_long(datagram,
		       stats.speed_mbps == STATS_UNKNOWN ? 0 : stats.speed_mbps * 1000000);
	sflow_put(datagram, FULL_DUPLEX);
	sflow_put(datagram, interface->enabled | interface->is_up << 1);
	put_direction(datagram, stats.received_bytes, stats.received, stats.missed,
		      stats.receive_errors);
	sflow_put(datagram, UINT32_MAX); /* unknown protocols */
	put_direction(datagram, stats.sent_bytes, stats.sent, STATS_UNKNOWN, stats.send_errors);
	sflow_put(datagram,
		  interface->port && interface_is_bridge_port(interface)); /* promiscuous */
	sflow_end(datagram, start);

	start = sflow_begin(datagram, PORT_NAME);
	sflow_put_bytes(datagram, interface->name, strlen(interface->name));
	sflow_end(datagram, start);
}
