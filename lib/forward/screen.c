#include "forward/screen.h"

#include "fib/blocklist.h"
#include "forward/filter/filter.h"
#include "forward/protocols.h"

static const struct adjacency *adjacency_to(const struct plane *plane, inlet arrival,
					    const struct ip_addr *address)
{
	return nhop_adjacency(plane->nhops,
			      fib_lookup(plane_fib(plane, inlet_vrf(arrival)), address));
}

/* The router's own address is the source of a BFD echo; the control thread refuses any other. */
static bool is_on_link(const struct plane *plane, inlet arrival, const struct ip_addr *source)
{
	const struct adjacency *back = adjacency_to(plane, arrival, source);

	return ip_addr_is_link_local(source) || back->action == ACTION_LOCAL ||
	       (back->action == ACTION_CONNECTED && back->interface == inlet_interface(arrival));
}

static bool is_listed(const struct blocklist *list, const struct ip_addr *address)
{
	uint32_t number = ip_addr_v4(address);
	struct ip6_key key;
	uint16_t hit;

	memcpy(key.bytes, address->bytes, sizeof(key));
	return address->family == IP_V6 ? blocklist_match6(list, &key, 1, &hit)
					: blocklist_match4(list, &number, 1, &hit);
}

static enum drop_reason check_blocklist(const struct blocklist *list, unsigned thread,
					const struct rte_mbuf *packet)
{
	struct ip_addr source = packet_source(packet), destination = packet_destination(packet);
	bool by_source = is_listed(list, &source);

	if (!by_source && !is_listed(list, &destination))
		return DROP_NONE;
	if (thread != SCREEN_UNCOUNTED)
		blocklist_count(list, thread, by_source, !by_source);
	return by_source ? DROP_BLOCKED_SOURCE : DROP_BLOCKED_DESTINATION;
}

static enum drop_reason check_addresses(struct screener screener, const struct screen *screen,
					const struct rte_mbuf *packet, inlet arrival)
{
	struct ip_addr source = packet_source(packet);
	enum drop_reason blocked =
		screen->blocklist ? check_blocklist(screen->blocklist, screener.thread, packet)
				  : DROP_NONE;

	if (!blocked && screen->reverse_path.mode &&
	    !reverse_path_holds(screener.plane, screen->reverse_path, arrival, &source))
		return DROP_REVERSE_PATH;
	return blocked;
}

/* One that counts nothing cannot ask a rate limit either, and supposes that there is room. */
static enum drop_reason check_filter(const struct filter *filter, struct screener screener,
				     const struct rte_mbuf *packet)
{
	static const uint8_t fates[FILTER_ACTIONS] = {
		[FILTER_DROP] = DROP_FILTERED, [FILTER_REJECT] = DROP_FILTER_REJECTED};
	uint8_t *frame = rte_pktmbuf_mtod(packet, uint8_t *), fate;

	if (!filter)
		return DROP_NONE;
	if (screener.thread == SCREEN_UNCOUNTED) {
		int rule = filter_match(filter, packet_family(packet), frame);
		if (screener.ruling)
			*screener.ruling = (struct filter_ruling){filter_serial(filter), rule};
		return rule == FILTER_EVASION ? DROP_FILTER_EVASION
					      : fates[filter_action_of(filter, rule)];
	}
	filter_judge(filter, screener.thread, packet_family(packet), &frame, 1, &fate);
	return fate;
}

static enum drop_reason screen_input_of(struct screener screener, const struct rte_mbuf *packet,
					inlet arrival)
{
	const struct screen *screen = screen_of(screener.screens, inlet_interface(arrival));
	const struct adjacency *local = &plain_adjacencies[ACTION_LOCAL];
	const struct plane *plane = screener.plane;

	if (!screen_has_input(screen))
		return DROP_NONE;
	struct ip_addr source = packet_source(packet), destination = packet_destination(packet);
	bool is_for_link = ip_addr_has_link_scope(&destination) || packet_is_for_link(packet);
	bool is_local = is_for_link || adjacency_to(plane, arrival, &destination) == local;
	/* Neighbor discovery is to IPv6 what ARP is to IPv4, and no screen sees that either. */
	if (is_local && verdict_output(packet, local, 0).exception == EXCEPTION_ND)
		return DROP_NONE;
	bool is_exempt = is_for_link || (is_local && is_on_link(plane, arrival, &source));
	enum drop_reason refusal =
		is_exempt ? DROP_NONE : check_addresses(screener, screen, packet, arrival);
	return refusal ?: check_filter(screen->filter_in, screener, packet);
}

struct verdict screen_admit(struct screener screener, struct rte_mbuf *packet,
			    const struct mac_addr *own_mac, inlet *arrival)
{
	if (!inlet_follow_tags(screener.plane->inlets, packet, arrival))
		return (struct verdict){.drop = DROP_UNKNOWN_VLAN};
	struct verdict verdict = verdict_check(packet, own_mac, !(*arrival & INLET_LACKS_IPV6));
	if (verdict.drop && plane_has_host(screener.plane, *arrival))
		verdict = verdict_check_for_host(packet, verdict);
	bool goes_on = verdict.exception || !verdict.drop;
	enum drop_reason refusal = screener.screens && goes_on && packet_is_ip(packet)
					   ? screen_input_of(screener, packet, *arrival)
					   : DROP_NONE;
	return refusal ? screen_verdict(refusal) : verdict;
}

enum drop_reason screen_output_of(struct screener screener, const struct rte_mbuf *packet,
				  uint32_t interface)
{
	return check_filter(screen_of(screener.screens, interface)->filter_out, screener, packet);
}
