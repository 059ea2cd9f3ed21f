#include "ctrl/steer.h"

#include <rte_tcp.h>

#include "ctrl/bridge/bridges.h"
#include "port/steering.h"

#define SESSION_RULE_LIFE (300 * SECOND) /* five of BGP's usual keepalives */
#define SWEEP_INTERVAL (10 * SECOND)

#define GROUP4(number)                                                                             \
	{                                                                                          \
		.destination = { IP_V4, {224, 0, 0, number} }                                      \
	}
#define GROUP6(number)                                                                             \
	{                                                                                          \
		.destination = { IP_V6, {0xff, 0x02, [15] = (number)} }                            \
	}

/* A VRRP backup only listens, so these cannot wait for their protocols to speak. */
static const struct steering_rule link_rules[] = {
	{.ethertype = RTE_ETHER_TYPE_ARP},
	/* OSPF's routers and designated routers, and VRRP. */
	GROUP4(5),
	GROUP4(6),
	GROUP4(18),
	GROUP6(5),
	GROUP6(6),
	GROUP6(18),
	/* IS-IS's levels 1 and 2, and its point-to-point links. */
	{.mac = {{0x01, 0x80, 0xc2, 0x00, 0x00, 0x14}}},
	{.mac = {{0x01, 0x80, 0xc2, 0x00, 0x00, 0x15}}},
	{.mac = {{0x09, 0x00, 0x2b, 0x00, 0x00, 0x05}}},
};

static void keep(struct router *router, struct port *port, const struct steering_rule *rule,
		 uint64_t until)
{
	bool was_used = port->uses_control_queue;

	steering_keep(port, rule, until);
	router->crew.is_stale |= port->uses_control_queue != was_used;
}

/* Each attempt to connect has another port, and so gets no rule. BFD's peer picks its own. */
static bool rule_for_answers(const struct rte_mbuf *frame, const struct transport *transport,
			     struct steering_rule *rule)
{
	bool is_tcp = transport->protocol == IPPROTO_TCP;

	*rule = (struct steering_rule){.source = packet_destination(frame),
				       .destination = packet_source(frame),
				       .protocol = transport->protocol,
				       .source_port = is_tcp ? transport->destination_port : 0,
				       .destination_port = is_tcp ? transport->source_port
								  : transport->destination_port};
	return !is_tcp ||
	       !(((const struct rte_tcp_hdr *)transport->header)->tcp_flags & RTE_TCP_SYN_FLAG);
}

void steer_answers(struct router *router, const struct interface *departure,
		   const struct rte_mbuf *frame, const struct transport *transport, bool is_session)
{
	const struct interfaces *interfaces = &router->interfaces;
	struct steering_rule rule;
	bool has_rule = is_session && rule_for_answers(frame, transport, &rule);

	for (unsigned i = 0; i < interfaces->n_with_device; i++) {
		struct port *port = interfaces->with_device[i]->port;
		if (!port || !port->has_control_queue ||
		    !interface_passes_through(interfaces, departure, interfaces->with_device[i]))
			continue;
		for (size_t n = 0; !port->has_link_rules && n < COUNT_OF(link_rules); n++)
			keep(router, port, &link_rules[n], NO_DEADLINE);
		port->has_link_rules = true;
		if (has_rule)
			keep(router, port, &rule, router->now + SESSION_RULE_LIFE);
	}
}

void steer_lacp(struct router *router, struct port *port)
{
	keep(router, port, &(struct steering_rule){.ethertype = RTE_ETHER_TYPE_SLOW}, NO_DEADLINE);
}

void steer_poll(struct router *router)
{
	if (router->now < router->next_steering_sweep)
		return;
	router->next_steering_sweep = router->now + SWEEP_INTERVAL;
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (router->interfaces.by_port[id])
			steering_expire(router->interfaces.by_port[id]->port, router->now);
}
