#include "forward/switching.h"

static struct verdict drop(enum drop_reason reason)
{
	return (struct verdict){EXCEPTION_NONE, reason};
}

/* An ICMP error needs an IP packet to answer. */
static struct verdict refuse(const struct switching *switching, enum exception exception,
			     enum drop_reason reason)
{
	return (struct verdict){switching->payload.family ? exception : EXCEPTION_NONE, reason};
}

static bool is_for_router(const struct switching *switching, const struct plane *plane,
			  const uint8_t *frame)
{
	struct ip_addr destination = payload_destination(frame, switching->payload);
	hop_id hop = fib_lookup(plane_fib(plane, switching->vrf), &destination);

	return nhop_adjacency(plane->nhops, hop)->action == ACTION_LOCAL;
}

static struct verdict judge_routed(struct switching *switching, const struct plane *plane,
				   const uint8_t *frame)
{
	enum drop_reason fault = switching_check_bared(frame, switching->payload);

	if (fault)
		return drop(fault);
	switching->is_routed = true;
	if (entry_ttl(switching->entry) <= 1 && !is_for_router(switching, plane, frame))
		return refuse(switching, EXCEPTION_TTL, DROP_TTL_EXPIRED);
	return drop(DROP_NONE);
}

/* RFC 3032, sections 3.4 and 3.5. */
static struct verdict judge_size(const struct switching *switching, const uint8_t *frame,
				 size_t size)
{
	if (switching_size(switching, size) <= switching->way.adjacency->mtu)
		return drop(DROP_NONE);
	if (switching->payload.family == IP_V4 &&
	    ipv4_may_fragment((const void *)(frame + switching->payload.at)))
		return (struct verdict){EXCEPTION_FRAGMENTATION, DROP_POLICED_FRAGMENTATION};
	return refuse(switching, EXCEPTION_TOO_BIG, DROP_TOO_BIG);
}

static struct verdict judge_onward(struct switching *switching, const struct plane *plane,
				   const uint8_t *frame, size_t size)
{
	struct way *way = &switching->way;
	bool is_bared = switching->entry & ENTRY_BOTTOM && !way->labels.count;
	bool is_connected = way->adjacency->action == ACTION_CONNECTED;

	if (way->labels.count > MOST_LABELS_PUSHED)
		return drop(DROP_TOO_MANY_LABELS);
	if (!is_connected && way->adjacency->action != ACTION_FORWARD &&
	    way->adjacency->action != ACTION_UNRESOLVED)
		return drop(verdict_of_action(way->adjacency->action).drop ?: DROP_NO_ROUTE);
	/* A host would not know the labels that are left. */
	if (is_connected && !is_bared)
		return drop(DROP_BAD_LABEL_PAYLOAD);
	enum drop_reason fault =
		is_bared ? switching_check_bared(frame, switching->payload) : DROP_NONE;
	if (fault)
		return drop(fault);
	if (is_connected) {
		struct ip_addr host = payload_destination(frame, switching->payload);
		if (ip_addr_is_martian(&host))
			return drop(DROP_MARTIAN_DESTINATION);
		way->adjacency =
			hosts_lookup(&plane->hosts, host_key_of(way->adjacency->interface, &host));
	}
	if (entry_ttl(switching->entry) <= 1)
		return refuse(switching, EXCEPTION_TTL, DROP_TTL_EXPIRED);
	if (way->adjacency->action != ACTION_FORWARD)
		return verdict_of_action(way->adjacency->action);
	return judge_size(switching, frame, size);
}

/* Explicit null may stand anywhere (RFC 4182), and at the bottom it names the family. */
static enum drop_reason check_reserved(rte_be32_t entry, enum ip_family family)
{
	uint32_t label = entry_label(entry);

	if (label != LABEL_IPV4_NULL && label != LABEL_IPV6_NULL)
		return DROP_RESERVED_LABEL;
	return entry & ENTRY_BOTTOM && label != label_null_of(family) ? DROP_BAD_LABEL_PAYLOAD
								      : DROP_NONE;
}

static struct verdict judge(struct switching *switching, const struct plane *plane,
			    const uint8_t *frame, size_t size)
{
	struct way *way = &switching->way;

	do {
		size_t at = sizeof(struct ethernet) + (size_t)switching->n_popped * ENTRY_SIZE;
		if (at + ENTRY_SIZE > size)
			return drop(DROP_RUNT);
		if (switching->n_popped++ == MOST_LABELS_READ)
			return drop(DROP_TOO_MANY_LABELS);
		rte_be32_t entry = entry_at(frame + at);
		switching->entry = entry_with_ttl(
			entry, RTE_MIN(entry_ttl(entry), entry_ttl(switching->entry)));
		if (entry_label(entry) < LABEL_FIRST) {
			enum drop_reason fault = check_reserved(entry, switching->payload.family);
			if (fault)
				return drop(fault);
			continue;
		}
		hop_id hop = fib_lookup_label(plane_fib(plane, VRF_MAIN), entry_label(entry));
		if (hop == HOP_NONE)
			return drop(DROP_UNKNOWN_LABEL);
		if (way_enter(plane->nhops, way, hop))
			way_pick(plane->nhops, way, labels_flow_hash(plane, frame, size));
		if (way->adjacency->action == ACTION_LOOKUP && !way->labels.count) {
			switching->vrf = way->adjacency->vrf;
			continue;
		}
		bool bares_entry = !way->labels.count && !(entry & ENTRY_BOTTOM);
		if (bares_entry && at + (size_t)2 * ENTRY_SIZE > size)
			return drop(DROP_RUNT);
		return judge_onward(switching, plane, frame, size);
	} while (!(switching->entry & ENTRY_BOTTOM));
	return judge_routed(switching, plane, frame);
}

void switching_decide(struct switching *switching, const struct plane *plane,
		      const struct rte_mbuf *packet, uint16_t vrf)
{
	const uint8_t *frame = rte_pktmbuf_mtod(packet, const uint8_t *);

	switching->payload = labels_payload(frame, packet->data_len);
	switching->n_popped = 0;
	switching->entry = ENTRY_TTL;
	switching->is_routed = false;
	switching->vrf = vrf;
	switching->way.labels.count = 0;
	switching->verdict = judge(switching, plane, frame, packet->data_len);
}

void switching_apply(const struct switching *switching, struct rte_mbuf *packet)
{
	uint8_t ttl = entry_ttl(switching->entry) - !switching->is_routed;

	if (switching->way.labels.count) {
		packet_open_stack(packet, -(ptrdiff_t)switching->n_popped);
		packet_push_labels(packet, &switching->way.labels,
				   entry_with_ttl(switching->entry, ttl));
	} else if (switching->entry & ENTRY_BOTTOM) {
		packet_strip_labels(packet, switching->payload);
		lower_ttl((uint8_t *)(packet_ethernet(packet) + 1), switching->payload.family, ttl);
	} else {
		packet_open_stack(packet, -(ptrdiff_t)switching->n_popped);
		lower_ttl((uint8_t *)(packet_ethernet(packet) + 1), IP_NONE, ttl);
	}
	packet_pad(packet);
}

struct verdict switching_admit(struct switching *switching, struct screener screener,
			       struct rte_mbuf *packet, inlet *arrival)
{
	struct mac_addr own = packet_ethernet(packet)->destination;

	switching_decide(switching, screener.plane, packet, inlet_vrf(*arrival));
	if (switching->verdict.drop || !switching->is_routed)
		return switching->verdict;
	switching_apply(switching, packet);
	*arrival = inlet_of(inlet_interface(*arrival), switching->vrf, *arrival & INLET_LACKS_IPV6);
	return screen_admit(screener, packet, &own, arrival);
}
