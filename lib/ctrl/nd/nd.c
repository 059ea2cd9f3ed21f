#include "ctrl/nd/nd.h"

#include "ctrl/nd/advertiser.h"
#include "ctrl/nd/dad.h"
#include "ctrl/nd/discovery.h"
#include "ctrl/nd/mld.h"
#include "ctrl/slow/output.h"

static void wake(struct router *router, struct interface *interface)
{
	wheel_set(&router->nd_timers, &interface->nd.timer, 0);
}

/* Switches must know the groups before an address is probed (RFC 4862, section 5.4.2). */
static void run(struct router *router, struct interface *interface)
{
	uint64_t next = mld_run(router, interface);
	uint64_t next_check = dad_run(router, interface);
	uint64_t next_advertisement = advertiser_run(router, interface);

	next = RTE_MIN(next, next_check);
	next = RTE_MIN(next, next_advertisement);
	if (next != NO_DEADLINE)
		wheel_set(&router->nd_timers, &interface->nd.timer,
			  next - router->now + WHEEL_TICK - 1);
}

bool nd_run_timer(struct router *router)
{
	struct timer *due = wheel_take_due(&router->nd_timers, router->now);

	if (due)
		run(router, container_of(due, struct interface, nd.timer));
	return due != NULL;
}

static void refresh(struct router *router, struct interface *interface, const struct interface *old)
{
	mld_refresh(router, interface);
	advertiser_refresh(router, interface, old);
	if (interface_carries(interface, IP_V4))
		wake(router, interface);
	else
		timer_cancel(&interface->nd.timer);
}

void nd_follow_link(struct router *router, struct interface *interface)
{
	if (interface->is_up)
		dad_restart(router, interface);
	refresh(router, interface, NULL);
}

void nd_follow_settings(struct router *router, struct interface *interface,
			const struct interface *old, bool has_new_mac)
{
	dad_inherit(router, interface, old, has_new_mac);
	refresh(router, interface, old);
}

void nd_follow_addresses(struct router *router, struct interface *interface)
{
	refresh(router, interface, interface);
}

void nd_release(struct interface *interface)
{
	keyset_clear(&interface->nd.mld.groups);
	keyset_clear(&interface->nd.advertiser.prefixes);
}

static bool is_for_us(const struct interface *interface, const struct ip_addr *destination)
{
	const struct mac_addr *mac = interface_mac(interface);
	struct ip_addr of_mac = mac ? link_local_of_mac(mac) : (struct ip_addr){0};

	/* See solicitation_source for the last. */
	return mld_is_member(interface, destination) || interface_accepts(interface, destination) ||
	       ip_addr_equal(destination, &of_mac);
}

static enum drop_reason take(struct router *router, struct interface *interface,
			     struct nd_message *message)
{
	bool is_mld = is_mld_type(message->type);
	enum drop_reason fault = is_mld ? mld_check(message) : nd_parse(message);

	if (fault != DROP_NONE || !interface->has_ipv6 ||
	    !is_for_us(interface, &message->destination))
		return fault;
	switch (message->type) {
	case ND_NEIGHBOR_SOLICIT:
		discovery_take_solicitation(router, interface, message);
		break;
	case ND_NEIGHBOR_ADVERT:
		discovery_take_advertisement(router, interface, message);
		break;
	case ND_ROUTER_SOLICIT:
		discovery_note_sender(router, interface, message);
		if (advertiser_take_solicitation(router, interface))
			wake(router, interface);
		break;
	default: /* a router believes neither redirects nor other routers' advertisements */
		if (is_mld && mld_take(router, interface, message))
			wake(router, interface);
	}
	return DROP_NONE;
}

void nd_input(struct router *router, struct interface *interface, struct rte_mbuf *packet,
	      const uint8_t *message, size_t size)
{
	struct nd_message received = nd_message_of(packet, message, size);
	enum drop_reason fault = take(router, interface, &received);

	if (fault == DROP_NONE)
		output_consume(router, packet);
	else
		output_drop(router, packet, fault);
}
