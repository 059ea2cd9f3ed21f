#include "ctrl/host/linux_link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "port/sysfs.h"

static bool says(const struct nlattr *attribute, const char *text)
{
	return strcmp(netlink_text(attribute), text) == 0;
}

static uint32_t vrf_table_of(const struct nlattr *link_info)
{
	const struct nlattr *info[IFLA_INFO_MAX + 1], *data[IFLA_VRF_MAX + 1];

	netlink_nested(link_info, info, IFLA_INFO_MAX + 1);
	if (!says(info[IFLA_INFO_KIND], "vrf"))
		return 0;
	netlink_nested(info[IFLA_INFO_DATA], data, IFLA_VRF_MAX + 1);
	return netlink_u32(data[IFLA_VRF_TABLE]);
}

struct linux_link linux_link_of(const struct nlmsghdr *message)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *has[IFLA_MAX + 1];

	netlink_attributes(message, sizeof(*header), has, IFLA_MAX + 1);
	struct linux_link link = {
		.ifindex = header->ifi_index,
		.flags = header->ifi_flags,
		.mtu = netlink_u32(has[IFLA_MTU]),
		.master = netlink_u32(has[IFLA_MASTER]),
		.has_carrier = netlink_u8(has[IFLA_CARRIER]),
		.vrf_table = vrf_table_of(has[IFLA_LINKINFO]),
		.is_hopds = says(has[IFLA_IFALIAS], LINUX_ALIAS),
	};
	if (has[IFLA_ADDRESS] && mnl_attr_get_payload_len(has[IFLA_ADDRESS]) == sizeof(link.mac))
		memcpy(&link.mac, mnl_attr_get_payload(has[IFLA_ADDRESS]), sizeof(link.mac));
	return link;
}

static void take_link(const struct nlmsghdr *message, void *link)
{
	*(struct linux_link *)link = linux_link_of(message);
}

struct nlmsghdr *linux_link_begin(struct netlink_request *room, uint16_t type, uint16_t flags,
				  unsigned ifindex)
{
	struct ifinfomsg header = {.ifi_index = (int)ifindex};

	return netlink_begin(room, type, flags, &header, sizeof(header));
}

int linux_link_find(struct mnl_socket *netlink, const char *name, struct linux_link *link)
{
	struct netlink_request room;
	struct nlmsghdr *request = linux_link_begin(&room, RTM_GETLINK, 0, 0);

	mnl_attr_put_strz(request, IFLA_IFNAME, name);
	*link = (struct linux_link){0};
	return netlink_ask(netlink, request, take_link, link);
}

int linux_link_set(struct mnl_socket *netlink, unsigned ifindex, uint16_t type, uint32_t value)
{
	struct netlink_request room;
	struct nlmsghdr *request = linux_link_begin(&room, RTM_SETLINK, 0, ifindex);

	mnl_attr_put_u32(request, type, value);
	return netlink_ask(netlink, request, NULL, NULL);
}

int linux_link_raise(struct mnl_socket *netlink, unsigned ifindex, unsigned flags)
{
	struct ifinfomsg header = {
		.ifi_index = (int)ifindex, .ifi_flags = flags, .ifi_change = flags};
	struct netlink_request room;

	return netlink_ask(netlink, netlink_begin(&room, RTM_SETLINK, 0, &header, sizeof(header)),
			   NULL, NULL);
}

bool linux_succeeded(int failure, const char *deed, struct error *error)
{
	return !failure ||
	       error_fail(error, ERROR_SYSTEM, "cannot %s: %s", deed, strerror(failure));
}

bool linux_set_sysctl(const char *path, int value, struct error *error)
{
	if (sysfs_number(value, "%s", path) == value)
		return true;
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int failure = fd < 0 || dprintf(fd, "%d\n", value) < 0 ? errno : 0;
	if (fd >= 0)
		close(fd);
	return !failure ||
	       error_fail(error, ERROR_SYSTEM, "cannot set %s: %s", path, strerror(failure));
}
