/* What hopd adds to libmnl for talking to Linux's rtnetlink. A socket is for one thread at a time.
 */
#pragma once

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "base/addr.h"

/* Marks what hopd has put into Linux: a route's rtm_protocol, and an address's IFA_PROTO. */
enum { PROTOCOL_HOPD = 104 };

enum { NETLINK_BUFFER_SIZE = 32768 }; /* Linux puts no more into one datagram of a dump */

/* For requests if `groups` (RTMGRP_*) is 0; else for events, and reading it never blocks. */
struct mnl_socket *netlink_open(unsigned groups, struct error *error);
void netlink_close(struct mnl_socket *socket); /* NULL will do */

/* Room for a request. */
struct netlink_request {
	_Alignas(struct nlmsghdr) char bytes[4096];
};

/* Starts a request with its fixed header, such as a struct ifinfomsg. */
struct nlmsghdr *netlink_begin(struct netlink_request *room, uint16_t type, uint16_t flags,
			       const void *header, size_t size);

/* A message about a link, address, route, rule or nexthop object has all of its fixed header. */
typedef void netlink_reader(const struct nlmsghdr *message, void *context);

/*
 * Sends a request and waits for all of its answer, which goes to `reader` unless that is NULL.
 * Returns 0 or an errno; EINTR says that a dump has changed meanwhile. Dumps are filtered by what
 * their request gives.
 */
int netlink_ask(struct mnl_socket *socket, struct nlmsghdr *request, netlink_reader *reader,
		void *context);

/* The same, for a reader that must know where each datagram of the answer begins. */
int netlink_ask_in_parts(struct mnl_socket *socket, struct nlmsghdr *request,
			 netlink_reader *reader, void (*begin_datagram)(void *context),
			 void *context);

/* Reads one datagram of events. Returns 0, EAGAIN if none waits, or ENOBUFS if some were lost. */
int netlink_read(struct mnl_socket *socket, netlink_reader *reader, void *context);

/* Sorts attributes by type into `table`, which has `count` places. Absent ones are NULL. */
void netlink_attributes(const struct nlmsghdr *message, size_t header_size,
			const struct nlattr **table, unsigned count);
void netlink_nested(const struct nlattr *nest, const struct nlattr **table, unsigned count);

/* Each gives 0 or "" if the attribute is NULL, or is not of that kind. */
uint8_t netlink_u8(const struct nlattr *attribute);
uint32_t netlink_u32(const struct nlattr *attribute);
const char *netlink_text(const struct nlattr *attribute);

/* IP_NONE if the attribute is NULL, or has the size of neither family. */
struct ip_addr netlink_address(const struct nlattr *attribute);
/* Likewise, and also if `len` is too long for it. */
struct ip_prefix netlink_prefix(const struct nlattr *attribute, uint8_t len);
void netlink_put_address(struct nlmsghdr *message, uint16_t type, const struct ip_addr *address);

static inline uint8_t netlink_family(enum ip_family family)
{
	return family == IP_V4 ? AF_INET : family == IP_LABEL ? AF_MPLS : AF_INET6;
}
