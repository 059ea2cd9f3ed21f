/* A route as Linux has it, and its form in netlink messages. Any thread. */
#pragma once

#include "base/label.h"
#include "ctrl/netlink.h"

enum { LINUX_MAX_LEGS = 256 };

enum leg_flag {
	LEG_ONLINK = 1,
	LEG_DEAD = 2, /* its device is shut down, or has no address */
	LEG_ODD = 4,  /* it has an encapsulation that hopd lacks, or is more than can be read */
	LEG_POPS = 8, /* a label's route to the loopback */
};

/* One path. Neither type has padding, so both can be compared as bytes. */
struct linux_leg {
	uint32_t ifindex;
	struct ip_addr gateway;
	struct label_stack labels;
	uint8_t flags;
	uint16_t weight;
};

struct linux_route {
	uint32_t metric;
	uint32_t selector; /* not 0 if it is only for some TOS or sources, or keeps the TTL */
	uint32_t rest;	   /* a hash of what else tells two IPv4 routes apart */
	uint32_t object;   /* its nexthop object's id, or 0. With one it has no legs */
	uint32_t serial;   /* which of the objects that have had that id; see objects.h */
	uint16_t n_legs;
	uint8_t type; /* RTN_UNICAST and so on */
	bool joins;   /* IPv6 makes one multipath route of all such routes with one metric */
	struct linux_leg legs[];
};

_Static_assert(sizeof(struct linux_leg) == 40 && sizeof(struct linux_route) == 24, "no padding");

struct route_message {
	uint32_t table;
	struct ip_prefix prefix;
	uint8_t protocol;
	union {
		struct linux_route route;
		uint8_t room[sizeof(struct linux_route) +
			     LINUX_MAX_LEGS * sizeof(struct linux_leg)];
	};
};

static inline size_t linux_route_size(const struct linux_route *route)
{
	return sizeof(*route) + route->n_legs * sizeof(struct linux_leg);
}

/* From a route's or an object's attributes, which are NULL if absent. */
void linux_leg_read_encap(struct linux_leg *leg, const struct nlattr *type,
			  const struct nlattr *encap);

/* By device, gateway and labels. */
int linux_leg_compare(const void *first, const void *second);

/* False for what is no route of a prefix or a label, or is one that Linux only caches. */
bool route_message_read(struct route_message *message, const struct nlmsghdr *header);

/* The request that sets a unicast route of plain legs, or without legs deletes one. */
struct nlmsghdr *route_message_write(const struct route_message *message,
				     struct netlink_request *room);
