#include "ctrl/netlink.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/nexthop.h>

#include "base/array.h"

struct mnl_socket *netlink_open(unsigned groups, struct error *error)
{
	struct mnl_socket *socket =
		mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC | (groups ? SOCK_NONBLOCK : 0));
	int on = 1;

	if (socket && mnl_socket_bind(socket, groups, MNL_SOCKET_AUTOPID) == 0 &&
	    mnl_socket_setsockopt(socket, NETLINK_GET_STRICT_CHK, &on, sizeof(on)) == 0)
		return socket;
	error_set(error, ERROR_SYSTEM, "cannot open a netlink socket: %s", strerror(errno));
	netlink_close(socket);
	return NULL;
}

void netlink_close(struct mnl_socket *socket)
{
	if (socket)
		mnl_socket_close(socket);
}

struct nlmsghdr *netlink_begin(struct netlink_request *room, uint16_t type, uint16_t flags,
			       const void *header, size_t size)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(memset(room, 0, sizeof(*room)));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	memcpy(mnl_nlmsg_put_extra_header(request, size), header, size);
	return request;
}

struct answer {
	bool is_complete;
	int failure;
};

static bool has_header(const struct nlmsghdr *message)
{
	static const uint8_t sizes[] = {
		[NLMSG_ERROR... NLMSG_DONE] = sizeof(int),
		[RTM_NEWLINK... RTM_DELLINK] = sizeof(struct ifinfomsg),
		[RTM_NEWADDR... RTM_DELADDR] = sizeof(struct ifaddrmsg),
		[RTM_NEWROUTE... RTM_DELROUTE] = sizeof(struct rtmsg),
		[RTM_NEWRULE... RTM_DELRULE] = sizeof(struct fib_rule_hdr),
		[RTM_NEWNEXTHOP... RTM_DELNEXTHOP] = sizeof(struct nhmsg),
	};

	return message->nlmsg_type >= COUNT_OF(sizes) ||
	       mnl_nlmsg_get_payload_len(message) >= sizes[message->nlmsg_type];
}

/* mnl_cb_run would leave the rest of an interrupted dump in the socket. */
static int receive(struct mnl_socket *socket, netlink_reader *reader, void *context,
		   struct answer *answer)
{
	_Alignas(struct nlmsghdr) char room[NETLINK_BUFFER_SIZE];
	int size = (int)TEMP_FAILURE_RETRY(mnl_socket_recvfrom(socket, room, sizeof(room)));

	if (size < 0)
		return errno;
	for (const struct nlmsghdr *message = (void *)room; mnl_nlmsg_ok(message, size);
	     message = mnl_nlmsg_next(message, &size)) {
		if (message->nlmsg_flags & NLM_F_DUMP_INTR)
			answer->failure = EINTR;
		if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
			if (has_header(message))
				answer->failure =
					-*(int *)mnl_nlmsg_get_payload(message) ?: answer->failure;
			answer->is_complete = true;
		} else if (reader && has_header(message)) {
			reader(message, context);
		}
	}
	return 0;
}

int netlink_ask_in_parts(struct mnl_socket *socket, struct nlmsghdr *request,
			 netlink_reader *reader, void (*begin_datagram)(void *context),
			 void *context)
{
	struct answer answer = {0};
	int failure = 0;

	request->nlmsg_flags |= NLM_F_ACK; /* which Linux ignores for a dump */
	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		return errno;
	while (!failure && !answer.is_complete) {
		if (begin_datagram)
			begin_datagram(context);
		failure = receive(socket, reader, context, &answer);
	}
	return failure ?: answer.failure;
}

int netlink_ask(struct mnl_socket *socket, struct nlmsghdr *request, netlink_reader *reader,
		void *context)
{
	return netlink_ask_in_parts(socket, request, reader, NULL, context);
}

int netlink_read(struct mnl_socket *socket, netlink_reader *reader, void *context)
{
	return receive(socket, reader, context, &(struct answer){0});
}

static void sort_attributes(const void *start, size_t size, const struct nlattr **table,
			    unsigned count)
{
	const struct nlattr *attr; /* the macro knows it by this name */

	for (unsigned type = 0; type < count; type++)
		table[type] = NULL;
	mnl_attr_for_each_payload(start, size) if (mnl_attr_get_type(attr) < count)
		table[mnl_attr_get_type(attr)] = attr;
}

void netlink_attributes(const struct nlmsghdr *message, size_t header_size,
			const struct nlattr **table, unsigned count)
{
	const char *start = mnl_nlmsg_get_payload_offset(message, header_size);

	sort_attributes(start, (const char *)mnl_nlmsg_get_payload_tail(message) - start, table,
			count);
}

void netlink_nested(const struct nlattr *nest, const struct nlattr **table, unsigned count)
{
	if (nest)
		sort_attributes(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), table,
				count);
	else
		sort_attributes("", 0, table, count);
}

uint8_t netlink_u8(const struct nlattr *attribute)
{
	return attribute && mnl_attr_validate(attribute, MNL_TYPE_U8) == 0
		       ? mnl_attr_get_u8(attribute)
		       : 0;
}

uint32_t netlink_u32(const struct nlattr *attribute)
{
	return attribute && mnl_attr_validate(attribute, MNL_TYPE_U32) == 0
		       ? mnl_attr_get_u32(attribute)
		       : 0;
}

const char *netlink_text(const struct nlattr *attribute)
{
	return attribute && mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) == 0
		       ? mnl_attr_get_str(attribute)
		       : "";
}

struct ip_addr netlink_address(const struct nlattr *attribute)
{
	size_t size = attribute ? mnl_attr_get_payload_len(attribute) : 0;
	struct ip_addr address = {.family = size == 4 ? IP_V4 : size == 16 ? IP_V6 : IP_NONE};

	if (address.family)
		memcpy(address.bytes, mnl_attr_get_payload(attribute), size);
	return address;
}

struct ip_prefix netlink_prefix(const struct nlattr *attribute, uint8_t len)
{
	struct ip_prefix prefix = {netlink_address(attribute), len};

	return len <= ip_family_bits(prefix.addr.family) ? prefix : (struct ip_prefix){0};
}

void netlink_put_address(struct nlmsghdr *message, uint16_t type, const struct ip_addr *address)
{
	mnl_attr_put(message, type, ip_family_bits(address->family) / 8, address->bytes);
}
