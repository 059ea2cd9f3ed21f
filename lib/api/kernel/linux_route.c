#include "api/kernel/linux_route.h"

#include <linux/lwtunnel.h>
#include <linux/mpls_iptunnel.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"

enum { LOOPBACK_IFINDEX = 1 };

/* A leg on its way: what an encapsulation is of may be said after it. */
struct leg_draft {
	struct linux_leg leg;
	const struct nlattr *encap_type, *encap;
};

int linux_leg_compare(const void *first, const void *second)
{
	return memcmp(first, second, offsetof(struct linux_leg, flags));
}

/* IP_NONE for any other kind of gateway, such as a MAC. */
static struct ip_addr read_via(const struct nlattr *attribute)
{
	const struct rtvia *via = mnl_attr_get_payload(attribute);

	for (enum ip_family family = IP_V4; family <= IP_V6; family++) {
		struct ip_addr address = {.family = family};
		size_t size = ip_family_bits(family) / 8;
		if (mnl_attr_get_payload_len(attribute) == sizeof(*via) + size &&
		    via->rtvia_family == netlink_family(family)) {
			memcpy(address.bytes, via->rtvia_addr, size);
			return address;
		}
	}
	return (struct ip_addr){0};
}

/* Linux gives labels as they stand in a frame. */
static uint32_t label_of_entry(uint32_t entry)
{
	return be32toh(entry) >> LABEL_SHIFT;
}

static void read_labels(struct linux_leg *leg, const struct nlattr *attribute)
{
	const uint32_t *entries = mnl_attr_get_payload(attribute);
	struct error ignored;

	for (size_t i = 0; i < mnl_attr_get_payload_len(attribute) / sizeof(uint32_t); i++)
		if (!label_stack_add(&leg->labels, label_of_entry(entries[i]), &ignored))
			leg->flags |= LEG_ODD;
}

void linux_leg_read_encap(struct linux_leg *leg, const struct nlattr *type,
			  const struct nlattr *encap)
{
	const struct nlattr *has[MPLS_IPTUNNEL_TTL + 1] = {0};

	if (!encap)
		return;
	if (type && mnl_attr_validate(type, MNL_TYPE_U16) == 0 &&
	    mnl_attr_get_u16(type) == LWTUNNEL_ENCAP_MPLS)
		netlink_nested(encap, has, COUNT_OF(has));
	/* A TTL of 0 asks for the packet's own, which is what hopd sends. */
	if (!has[MPLS_IPTUNNEL_DST] || netlink_u8(has[MPLS_IPTUNNEL_TTL]))
		leg->flags |= LEG_ODD;
	else
		read_labels(leg, has[MPLS_IPTUNNEL_DST]);
}

static struct linux_leg finish_leg(struct leg_draft *draft)
{
	linux_leg_read_encap(&draft->leg, draft->encap_type, draft->encap);
	return draft->leg;
}

static uint8_t leg_flags(unsigned flags)
{
	return (flags & RTNH_F_ONLINK ? LEG_ONLINK : 0) | (flags & RTNH_F_DEAD ? LEG_DEAD : 0);
}

static void read_leg_attribute(struct leg_draft *draft, const struct nlattr *attribute)
{
	struct linux_leg *leg = &draft->leg;

	switch (mnl_attr_get_type(attribute)) {
	case RTA_OIF:
		leg->ifindex = netlink_u32(attribute);
		break;
	case RTA_GATEWAY:
		leg->gateway = netlink_address(attribute);
		break;
	case RTA_VIA:
		leg->gateway = read_via(attribute);
		leg->flags |= leg->gateway.family ? 0 : LEG_ODD;
		break;
	case RTA_NEWDST:
		read_labels(leg, attribute);
		break;
	case RTA_ENCAP_TYPE:
		draft->encap_type = attribute;
		break;
	case RTA_ENCAP:
		draft->encap = attribute;
		break;
	default:
		break;
	}
}

static void read_legs(struct linux_route *route, const struct nlattr *multipath)
{
	const struct rtnexthop *hop = mnl_attr_get_payload(multipath);
	const struct nlattr *attr;

	for (int left = mnl_attr_get_payload_len(multipath);
	     left >= (int)sizeof(*hop) && RTNH_OK(hop, left);
	     left -= RTNH_ALIGN(hop->rtnh_len), hop = RTNH_NEXT(hop)) {
		if (route->n_legs == LINUX_MAX_LEGS) {
			route->legs[0].flags |= LEG_ODD;
			return;
		}
		struct leg_draft draft = {.leg = {.ifindex = hop->rtnh_ifindex,
						  .flags = leg_flags(hop->rtnh_flags),
						  .weight = hop->rtnh_hops + 1}};
		mnl_attr_for_each_payload((void *)RTNH_DATA(hop), hop->rtnh_len - sizeof(*hop))
			read_leg_attribute(&draft, attr);
		route->legs[route->n_legs++] = finish_leg(&draft);
	}
}

static uint32_t hash_attribute(uint32_t seed, const struct nlattr *attribute)
{
	return hash_bytes(seed, attribute, mnl_attr_get_len(attribute));
}

static void read_attribute(struct route_message *message, struct leg_draft *only,
			   const struct nlattr *attribute)
{
	struct linux_route *route = &message->route;

	switch (mnl_attr_get_type(attribute)) {
	case RTA_TABLE:
		message->table = netlink_u32(attribute);
		break;
	case RTA_DST:
		message->prefix.addr =
			message->prefix.addr.family == IP_LABEL
				? label_prefix(label_of_entry(netlink_u32(attribute))).addr
				: netlink_address(attribute);
		break;
	case RTA_TTL_PROPAGATE:
		route->selector |= !netlink_u8(attribute); /* which has it left out */
		break;
	case RTA_SRC:
		route->selector = hash_attribute(route->selector, attribute) | 1;
		break;
	case RTA_PRIORITY:
		route->metric = netlink_u32(attribute);
		break;
	case RTA_NH_ID:
		route->object = netlink_u32(attribute);
		break;
	case RTA_MULTIPATH:
		read_legs(route, attribute);
		break;
	case RTA_PREFSRC:
	case RTA_METRICS:
	case RTA_FLOW:
		route->rest = hash_attribute(route->rest, attribute);
		break;
	default:
		read_leg_attribute(only, attribute);
	}
}

static bool is_network(const struct ip_prefix *prefix, enum ip_family family)
{
	return prefix->addr.family == family && prefix->len <= ip_family_bits(family) &&
	       !(ip_addr_bits(&prefix->addr) & ~ip_bits_mask(prefix->len));
}

static enum ip_family family_of(const struct rtmsg *head)
{
	for (int family = IP_V4; family < ROUTE_FAMILIES; family++)
		if (head->rtm_family == netlink_family(family))
			return family;
	return IP_NONE;
}

bool route_message_read(struct route_message *message, const struct nlmsghdr *header)
{
	const struct rtmsg *head = mnl_nlmsg_get_payload(header);
	struct linux_route *route = &message->route;
	struct leg_draft only = {.leg = {.flags = leg_flags(head->rtm_flags), .weight = 1}};
	enum ip_family family = family_of(head);
	const struct nlattr *attribute;

	if (!family || head->rtm_flags & RTM_F_CLONED)
		return false;
	message->table = head->rtm_table;
	message->prefix = (struct ip_prefix){{.family = family}, head->rtm_dst_len};
	message->protocol = head->rtm_protocol;
	*route = (struct linux_route){.selector = head->rtm_tos | head->rtm_src_len << 8,
				      .rest = head->rtm_protocol | head->rtm_scope << 8,
				      .type = head->rtm_type};
	mnl_attr_for_each(attribute, header, sizeof(*head))
		read_attribute(message, &only, attribute);
	if (!is_network(&message->prefix, family))
		return false;
	/* Whether an object's legs are spelled out depends on net.ipv4.nexthop_compat_mode. */
	if (route->object)
		route->n_legs = 0;
	else if (!route->n_legs)
		route->legs[route->n_legs++] = finish_leg(&only);
	for (unsigned i = 0; family == IP_LABEL && i < route->n_legs; i++)
		if (route->legs[i].ifindex == LOOPBACK_IFINDEX && !route->legs[i].gateway.family)
			route->legs[i].flags |= LEG_POPS;
	if (family == IP_V6) {
		route->rest = 0;
		route->joins = route->n_legs && route->legs[0].gateway.family &&
			       head->rtm_protocol != RTPROT_RA;
		/* A message starts with whichever leg was added last. */
		if (route->n_legs > 1)
			qsort(route->legs, route->n_legs, sizeof(only.leg), linux_leg_compare);
	}
	return true;
}

static void write_gateway(struct nlmsghdr *header, const struct ip_addr *gateway,
			  enum ip_family family)
{
	struct {
		sa_family_t family;
		uint8_t bytes[sizeof(gateway->bytes)];
	} via = {.family = AF_INET6};

	memcpy(via.bytes, gateway->bytes, sizeof(via.bytes));
	if (gateway->family == family)
		netlink_put_address(header, RTA_GATEWAY, gateway);
	else if (gateway->family)
		mnl_attr_put(header, RTA_VIA, sizeof(via), &via);
}

static void write_legs(struct nlmsghdr *header, const struct linux_route *route,
		       enum ip_family family)
{
	struct nlattr *nest = mnl_attr_nest_start(header, RTA_MULTIPATH);

	for (const struct linux_leg *leg = route->legs; leg < route->legs + route->n_legs; leg++) {
		struct rtnexthop *hop = mnl_nlmsg_put_extra_header(header, sizeof(*hop));
		hop->rtnh_flags = leg->flags & LEG_ONLINK ? RTNH_F_ONLINK : 0;
		hop->rtnh_hops = leg->weight - 1;
		hop->rtnh_ifindex = (int)leg->ifindex;
		write_gateway(header, &leg->gateway, family);
		hop->rtnh_len = (char *)mnl_nlmsg_get_payload_tail(header) - (char *)hop;
	}
	mnl_attr_nest_end(header, nest);
}

struct nlmsghdr *route_message_write(const struct route_message *message,
				     struct netlink_request *room)
{
	const struct linux_route *route = &message->route;
	const struct linux_leg *only = route->n_legs == 1 ? route->legs : NULL;
	enum ip_family family = message->prefix.addr.family;
	bool has_gateways = false, has_onlink = false;

	for (unsigned i = 0; i < route->n_legs; i++) {
		has_gateways |= route->legs[i].gateway.family != IP_NONE;
		has_onlink |= route->legs[i].flags & LEG_ONLINK;
	}
	struct rtmsg head = {.rtm_family = netlink_family(family),
			     .rtm_dst_len = message->prefix.len,
			     .rtm_protocol = message->protocol,
			     .rtm_scope = !route->n_legs ? RT_SCOPE_NOWHERE
					  : has_gateways ? RT_SCOPE_UNIVERSE
							 : RT_SCOPE_LINK,
			     .rtm_type = RTN_UNICAST,
			     .rtm_flags = only && has_onlink ? RTNH_F_ONLINK : 0};
	struct nlmsghdr *header = netlink_begin(room, route->n_legs ? RTM_NEWROUTE : RTM_DELROUTE,
						route->n_legs ? NLM_F_CREATE | NLM_F_REPLACE : 0,
						&head, sizeof(head));
	mnl_attr_put_u32(header, RTA_TABLE, message->table);
	netlink_put_address(header, RTA_DST, &message->prefix.addr);
	mnl_attr_put_u32(header, RTA_PRIORITY, route->metric);
	if (only) {
		mnl_attr_put_u32(header, RTA_OIF, only->ifindex);
		write_gateway(header, &only->gateway, family);
	} else if (route->n_legs) {
		write_legs(header, route, family);
	}
	return header;
}
