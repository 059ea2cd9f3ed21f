#include "ctrl/slow/slow_path.h"

#include <netinet/ip.h>

#include "ctrl/link_state.h"
#include "ctrl/resolver.h"
#include "ctrl/slow/arp.h"
#include "ctrl/slow/icmp.h"
#include "ctrl/slow/output.h"

enum { PACKETS_PER_SERVING = 256 };

/* Sets `offender` to the byte of the header that is wrong. */
static enum drop_reason check_options(const struct rte_ipv4_hdr *ip, uint16_t *offender)
{
	const uint8_t *header = (const uint8_t *)ip;
	unsigned end = rte_ipv4_hdr_len(ip);

	for (unsigned at = sizeof(*ip); at < end && header[at] != IPOPT_EOL;) {
		if (header[at] == IPOPT_NOP) {
			at++;
			continue;
		}
		*offender = at;
		if (at + 1 == end || header[at + 1] < 2 || at + header[at + 1] > end)
			return DROP_BAD_OPTIONS;
		if (header[at] == IPOPT_LSRR || header[at] == IPOPT_SSRR)
			return DROP_SOURCE_ROUTE;
		at += header[at + 1];
	}
	return DROP_NONE;
}

static void deliver(struct router *router, struct rte_mbuf *packet)
{
	const struct rte_ipv4_hdr *ip = packet_ipv4(packet);

	if (ipv4_is_fragment(ip))
		output_drop(router, packet, DROP_LOCAL_FRAGMENT);
	else if (ip->next_proto_id == IPPROTO_ICMP)
		icmp_input(router, packet);
	else
		icmp_refuse(router, packet, DROP_NO_SERVICE, 0);
}

static void route(struct router *router, struct rte_mbuf *packet)
{
	struct way way = output_find_way(router, packet);
	struct verdict verdict = verdict_route(packet, way.adjacency);
	uint16_t offender = 0;
	enum drop_reason fault = check_options(packet_ipv4(packet), &offender);

	if (fault != DROP_NONE)
		icmp_refuse(router, packet, fault, offender);
	else if (verdict.exception == EXCEPTION_LOCAL)
		deliver(router, packet);
	else if (verdict.exception == EXCEPTION_TTL)
		icmp_refuse(router, packet, verdict.drop, 0);
	else
		output_ipv4(router, packet, way);
}

static void serve(struct router *router, struct rte_mbuf *packet)
{
	struct interface *interface = interfaces_of_packet(&router->interfaces, packet);

	/* The frame may be the first sign of a link that has just come up. */
	if (interface && !interface->is_up)
		link_follow(router, interface);
	if (!interface || !interface->is_up)
		output_drop(router, packet, DROP_INTERFACE_DOWN);
	else if (packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_ARP))
		arp_input(router, interface, packet);
	else
		route(router, packet);
}

bool slow_path_serve(struct router *router)
{
	struct rte_mbuf *packets[PACKETS_PER_SERVING];
	bool is_more = false;

	for (unsigned i = 0; i < router->crew.count; i++) {
		unsigned n_left, count = rte_ring_sc_dequeue_burst(
					 router->crew.workers[i]->exceptions, (void **)packets,
					 PACKETS_PER_SERVING, &n_left);
		for (unsigned n = 0; n < count; n++)
			serve(router, packets[n]);
		is_more |= n_left > 0;
	}
	return is_more;
}

static void solicit(void *router, const struct neighbor *neighbor, bool unicast)
{
	arp_solicit(router, neighbor, unicast);
}

static void changed(void *router, struct neighbor *neighbor)
{
	resolver_publish(router, neighbor);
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
