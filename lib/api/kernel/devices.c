#include "api/kernel/devices.h"

#include <linux/if.h>

void devices_init(struct devices *devices, const struct plan *plan)
{
	*devices = (struct devices){.plan = plan,
				    .by_index.value_size = sizeof(struct device),
				    .addresses.value_size = sizeof(bool)};
}

void devices_destroy(struct devices *devices)
{
	keyset_clear(&devices->by_index);
	keyset_clear(&devices->addresses);
}

struct device *devices_find(const struct devices *devices, uint32_t ifindex)
{
	uint32_t number = keyset_find(&devices->by_index, &ifindex, sizeof(ifindex));

	return number == KEYSET_NONE ? NULL : keyset_value(&devices->by_index, number);
}

const char *devices_interface(const struct devices *devices, const struct device *device)
{
	if (device && device->facts.kind == DEVICE_VRF)
		return plan_table_of(devices->plan, device->facts.name) ? device->facts.name : NULL;
	if (device && device->facts.kind == DEVICE_MACVLAN)
		device = devices_find(devices, device->facts.parent);
	return device && device->facts.kind == DEVICE_TAP &&
			       plan_has_interface(devices->plan, device->facts.name)
		       ? device->facts.name
		       : NULL;
}

static enum device_kind read_kind(const struct nlattr *link_info)
{
	static const char *const names[DEVICE_KINDS] = {"", "tun", "macvlan", "vrf"};
	const struct nlattr *info[IFLA_INFO_KIND + 1];

	netlink_nested(link_info, info, COUNT_OF(info));
	for (int kind = 0; kind < DEVICE_KINDS; kind++)
		if (strcmp(netlink_text(info[IFLA_INFO_KIND]), names[kind]) == 0)
			return kind;
	return DEVICE_OTHER;
}

static struct device_facts read_facts(const struct nlmsghdr *message)
{
	const struct ifinfomsg *head = mnl_nlmsg_get_payload(message);
	const struct nlattr *has[IFLA_PROTO_DOWN + 1];

	netlink_attributes(message, sizeof(*head), has, COUNT_OF(has));
	struct device_facts facts = {
		/* An index in another namespace means nothing here. */
		.parent = has[IFLA_LINK_NETNSID] ? 0 : netlink_u32(has[IFLA_LINK]),
		.master = netlink_u32(has[IFLA_MASTER]),
		.flags = head->ifi_flags & (IFF_UP | IFF_RUNNING | IFF_LOWER_UP),
		.kind = read_kind(has[IFLA_LINKINFO]),
		.is_protodown = netlink_u8(has[IFLA_PROTO_DOWN])};
	strncpy(facts.name, netlink_text(has[IFLA_IFNAME]), sizeof(facts.name) - 1);
	if (has[IFLA_ADDRESS] && mnl_attr_get_payload_len(has[IFLA_ADDRESS]) == sizeof(facts.mac))
		memcpy(&facts.mac, mnl_attr_get_payload(has[IFLA_ADDRESS]), sizeof(facts.mac));
	return facts;
}

static void note_change(struct devices *devices, const struct device *device)
{
	bool is_hopds = devices_interface(devices, device) != NULL;

	devices->have_new_addresses |= is_hopds;
	devices->have_shaken_routes |= is_hopds || device->is_used;
}

static void forget_link(struct devices *devices, uint32_t number)
{
	const struct device *device = keyset_value(&devices->by_index, number);

	note_change(devices, device);
	devices->have_new_names |= devices_interface(devices, device) != NULL;
	keyset_remove(&devices->by_index, number);
}

bool devices_read_link(struct devices *devices, const struct nlmsghdr *message)
{
	const struct ifinfomsg *head = mnl_nlmsg_get_payload(message);
	uint32_t ifindex = head->ifi_index;

	if (head->ifi_family != AF_UNSPEC) /* news of a bridge's port */
		return true;
	uint32_t number = keyset_add(&devices->by_index, &ifindex, sizeof(ifindex));
	if (number == KEYSET_NONE)
		return false;
	if (message->nlmsg_type == RTM_DELLINK) {
		forget_link(devices, number);
		return true;
	}
	struct device *device = keyset_value(&devices->by_index, number);
	struct device_facts facts = read_facts(message);
	device->is_marked = true;
	if (memcmp(&facts, &device->facts, sizeof(facts)) == 0)
		return true;
	bool is_renamed = strcmp(facts.name, device->facts.name) != 0;
	devices->have_new_names |= is_renamed && devices_interface(devices, device);
	note_change(devices, device);
	device->facts = facts;
	devices->have_new_names |= is_renamed && devices_interface(devices, device);
	note_change(devices, device);
	return true;
}

static bool is_added(const struct device *device, const struct ifaddrmsg *head,
		     const struct nlattr *protocol)
{
	unsigned maker = netlink_u8(protocol);

	if (!device || head->ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED))
		return false;
	/* A macvlan's own link-local address is the virtual router's. */
	return device->facts.kind == DEVICE_MACVLAN ||
	       (device->facts.kind == DEVICE_TAP && maker != PROTOCOL_HOPD &&
		maker != IFAPROT_KERNEL_LL && maker != IFAPROT_KERNEL_RA);
}

bool devices_read_address(struct devices *devices, const struct nlmsghdr *message)
{
	const struct ifaddrmsg *head = mnl_nlmsg_get_payload(message);
	struct device *device = (struct device *)devices_find(devices, head->ifa_index);
	bool is_new = message->nlmsg_type == RTM_NEWADDR;
	const struct nlattr *has[IFA_PROTO + 1];

	netlink_attributes(message, sizeof(*head), has, COUNT_OF(has));
	struct added_address address = {
		.ifindex = head->ifa_index,
		.prefix = netlink_prefix(has[IFA_LOCAL] ?: has[IFA_ADDRESS], head->ifa_prefixlen)};
	/* A route goes with its preferred source, wherever that is. A first address revives legs.
	 */
	if (!(message->nlmsg_flags & NLM_F_MULTI) && head->ifa_family == AF_INET)
		devices->have_shaken_routes |=
			!is_new || (device && device->is_used && !device->has_ipv4);
	if (device && head->ifa_family == AF_INET)
		device->has_ipv4 = is_new;
	uint32_t number = keyset_find(&devices->addresses, &address, sizeof(address));
	if (!is_new || !address.prefix.addr.family || !is_added(device, head, has[IFA_PROTO])) {
		if (number != KEYSET_NONE)
			keyset_remove(&devices->addresses, number);
		devices->have_new_addresses |= number != KEYSET_NONE;
		return true;
	}
	devices->have_new_addresses |= number == KEYSET_NONE;
	number = keyset_add(&devices->addresses, &address, sizeof(address));
	if (number != KEYSET_NONE)
		*(bool *)keyset_value(&devices->addresses, number) = true;
	return number != KEYSET_NONE;
}

void devices_unmark(struct devices *devices)
{
	keyset_foreach(number, &devices->by_index) {
		struct device *device = keyset_value(&devices->by_index, number);
		device->is_marked = device->has_ipv4 = false;
	}
	keyset_foreach(number, &devices->addresses)
		*(bool *)keyset_value(&devices->addresses, number) = false;
}

void devices_sweep(struct devices *devices)
{
	keyset_foreach(number, &devices->by_index)
		if (!((struct device *)keyset_value(&devices->by_index, number))->is_marked)
			forget_link(devices, number);
	keyset_foreach(number, &devices->addresses)
		if (!*(bool *)keyset_value(&devices->addresses, number)) {
			keyset_remove(&devices->addresses, number);
			devices->have_new_addresses = true;
		}
}
