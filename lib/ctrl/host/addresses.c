#include "ctrl/host/addresses.h"

#include <errno.h>
#include <net/if.h>
#include <stdlib.h>

struct survey {
	const struct tap_wish *wish;
	bool *is_there; /* for each of the wish's */
	ARRAY(struct ip_prefix) surplus;
	bool lacks_memory;
};

int addresses_compare(const void *a, const void *b)
{
	return ip_prefix_compare(a, b);
}

static void survey_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *has[IFA_MAX + 1];
	struct survey *survey = context;
	const struct tap_wish *wish = survey->wish;

	netlink_attributes(message, sizeof(*header), has, IFA_MAX + 1);
	struct ip_prefix prefix =
		netlink_prefix(has[IFA_LOCAL] ?: has[IFA_ADDRESS], header->ifa_prefixlen);
	uint8_t maker = netlink_u8(has[IFA_PROTO]);
	const struct ip_prefix *wanted = bsearch(&prefix, wish->addresses, wish->n_addresses,
						 sizeof(prefix), addresses_compare);
	/* Linux makes a link-local one when the MTU has just become enough for IPv6. */
	if (wanted && maker != IFAPROT_KERNEL_LL)
		survey->is_there[wanted - wish->addresses] = true;
	else if (prefix.addr.family && (maker == PROTOCOL_HOPD || maker == IFAPROT_KERNEL_LL))
		survey->lacks_memory |= !array_push(&survey->surplus, prefix);
}

static struct nlmsghdr *begin(struct netlink_request *room, uint16_t type, uint16_t flags,
			      unsigned ifindex, const struct ip_prefix *prefix)
{
	struct ifaddrmsg header = {.ifa_family = netlink_family(prefix->addr.family),
				   .ifa_prefixlen = prefix->len,
				   .ifa_index = ifindex};
	struct nlmsghdr *request = netlink_begin(room, type, flags, &header, sizeof(header));

	netlink_put_address(request, IFA_LOCAL, &prefix->addr);
	netlink_put_address(request, IFA_ADDRESS, &prefix->addr);
	return request;
}

/* hopd checks for duplicates itself. A loopback's networks lead nowhere. */
static int add(struct mnl_socket *netlink, unsigned ifindex, const struct ip_prefix *prefix,
	       bool is_loopback)
{
	struct netlink_request room;
	struct nlmsghdr *request =
		begin(&room, RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, ifindex, prefix);
	struct ip_addr broadcast;

	if (!is_loopback && ip_prefix_broadcast(prefix, &broadcast))
		netlink_put_address(request, IFA_BROADCAST, &broadcast);
	mnl_attr_put_u32(request, IFA_FLAGS,
			 (prefix->addr.family == IP_V6 ? IFA_F_NODAD : 0) |
				 (is_loopback ? IFA_F_NOPREFIXROUTE : 0));
	mnl_attr_put_u8(request, IFA_PROTO, PROTOCOL_HOPD);
	return netlink_ask(netlink, request, NULL, NULL);
}

static int remove_surplus(struct mnl_socket *netlink, unsigned ifindex, const struct survey *survey,
			  enum ip_family family)
{
	struct netlink_request room;
	int failure = 0;

	array_foreach(prefix, &survey->surplus)
		if (!failure && prefix->addr.family == family)
			failure = netlink_ask(
				netlink, begin(&room, RTM_DELADDR, 0, ifindex, prefix), NULL, NULL);
	return failure;
}

/*
 * Linux drops all IPv4 routes of a device with its last address, so the new ones come first.
 * In IPv6 an address must go before it can return with another length.
 */
static int apply(struct mnl_socket *netlink, const struct linux_link *link,
		 const struct survey *survey)
{
	const struct tap_wish *wish = survey->wish;
	int failure = remove_surplus(netlink, link->ifindex, survey, IP_V6);

	for (size_t i = 0; !failure && i < wish->n_addresses; i++) {
		const struct ip_prefix *prefix = &wish->addresses[i];
		if (survey->is_there[i] ||
		    (prefix->addr.family == IP_V6 && !(link->flags & IFF_UP)))
			continue;
		failure = add(netlink, link->ifindex, prefix, wish->is_loopback);
	}
	return failure ?: remove_surplus(netlink, link->ifindex, survey, IP_V4);
}

int addresses_mend(struct mnl_socket *netlink, const struct linux_link *link,
		   const struct tap_wish *wish)
{
	struct survey survey = {wish, .is_there = calloc(wish->n_addresses + 1, sizeof(bool))};
	int failure = survey.is_there ? 0 : ENOMEM;

	for (enum ip_family family = IP_V4; !failure && family <= IP_V6; family++) {
		struct ifaddrmsg header = {netlink_family(family), .ifa_index = link->ifindex};
		struct netlink_request room;
		failure = netlink_ask(
			netlink,
			netlink_begin(&room, RTM_GETADDR, NLM_F_DUMP, &header, sizeof(header)),
			survey_address, &survey);
		/* If the change was to this TAP, its event leads to another visit. */
		failure = failure == EINTR ? 0 : failure;
	}
	if (!failure)
		failure = survey.lacks_memory ? ENOMEM : apply(netlink, link, &survey);
	free(survey.is_there);
	free(survey.surplus.items);
	return failure;
}

void addresses_repeat(struct mnl_socket *netlink, const struct linux_link *link,
		      const struct tap_wish *wish)
{
	for (size_t i = 0; i < wish->n_addresses; i++)
		if (wish->addresses[i].addr.family == IP_V4 || link->flags & IFF_UP)
			add(netlink, link->ifindex, &wish->addresses[i], wish->is_loopback);
}
