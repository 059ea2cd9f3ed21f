#include <errno.h>

#include "api/kernel/follower.h"
#include "api/routes/route_draft.h"

enum {
	/*
	 * Linux doubles it, and takes memory only for what waits: about 150,000 messages then fit,
	 * which is what a daemon sends while the control thread is busy with a whole table.
	 */
	EVENT_BUFFER_SIZE = 64 << 20,
};

bool follower_listen(struct follower *follower, struct error *error)
{
	unsigned groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
			  RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE | 1U << (RTNLGRP_NEXTHOP - 1) |
			  1U << (RTNLGRP_MPLS_ROUTE - 1);
	int size = EVENT_BUFFER_SIZE;

	if (follower->events)
		return true;
	if (!(follower->requests = netlink_open(0, error)) ||
	    !(follower->events = netlink_open(groups, error))) {
		follower_hang_up(follower);
		return false;
	}
	/* In a user namespace only the first is allowed, and gives what net.core.rmem_max does. */
	int fd = mnl_socket_get_fd(follower->events);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size));
	return true;
}

void follower_hang_up(struct follower *follower)
{
	netlink_close(follower->events);
	netlink_close(follower->requests);
	follower->events = follower->requests = NULL;
}

void follower_read_context(const struct nlmsghdr *message, void *context)
{
	struct follower *follower = context;
	bool is_read = true;

	if (message->nlmsg_type == RTM_NEWLINK || message->nlmsg_type == RTM_DELLINK)
		is_read = devices_read_link(&follower->devices, message);
	else if (message->nlmsg_type == RTM_NEWADDR || message->nlmsg_type == RTM_DELADDR)
		is_read = devices_read_address(&follower->devices, message);
	else if (message->nlmsg_type == RTM_NEWNEXTHOP || message->nlmsg_type == RTM_DELNEXTHOP)
		is_read = objects_read(&follower->objects, message);
	follower->is_doubtful |= !is_read;
}

struct mirror_table *follower_place_route(struct follower *follower, struct route_message *message)
{
	/* Linux makes its own routes from addresses, as hopd does. */
	if (message->protocol == RTPROT_KERNEL || message->protocol == PROTOCOL_HOPD ||
	    route_prefix_is_unroutable(&message->prefix) ||
	    !objects_bind(&follower->objects, &message->route))
		return NULL;
	struct mirror_table *table = mirror_table(&follower->mirror, message->table);
	if (!table || message->prefix.addr.family != IP_LABEL)
		return table;
	return label_prefix_is_routable(&message->prefix) && strcmp(table->vrf, VRF_MAIN_NAME) == 0
		       ? table
		       : NULL;
}

static enum list_edit edit_of(const struct nlmsghdr *header, enum ip_family family)
{
	if (header->nlmsg_type == RTM_DELROUTE)
		return LIST_DELETE;
	if (header->nlmsg_flags & NLM_F_REPLACE)
		return LIST_REPLACE;
	return family == IP_V6 || header->nlmsg_flags & NLM_F_APPEND ? LIST_APPEND : LIST_PREPEND;
}

static void read_route(struct follower *follower, const struct nlmsghdr *header)
{
	struct route_message message;

	if (!route_message_read(&message, header))
		return;
	enum list_edit edit = edit_of(header, message.prefix.addr.family);
	follower->n_upsets += message.prefix.addr.family == IP_V6 && edit != LIST_APPEND;
	if (header->nlmsg_pid != mnl_socket_get_portid(follower->requests))
		giver_note_event(&follower->giver, &message);
	struct mirror_table *table = follower_place_route(follower, &message);
	if (table && !mirror_edit(&follower->mirror, table, &message.prefix, edit, &message.route,
				  &follower->is_doubtful))
		follower->is_doubtful = true;
}

void follower_read_event(const struct nlmsghdr *message, void *follower)
{
	if (message->nlmsg_type == RTM_NEWROUTE || message->nlmsg_type == RTM_DELROUTE)
		read_route(follower, message);
	else
		follower_read_context(message, follower);
}

size_t follower_drain(struct follower *follower)
{
	uint64_t now = clock_now();
	size_t count = 0;

	for (; follower->events && count < MOST_EVENTS_AT_ONCE; count++) {
		int failure = netlink_read(follower->events, follower_read_event, follower);
		if (failure == ENOBUFS) {
			follower->n_overruns++;
			follower->n_upsets++;
			follower->is_doubtful = true;
		} else if (failure) {
			break;
		}
	}
	follower->n_upsets += count == MOST_EVENTS_AT_ONCE;
	if (count && !follower->oldest_unflushed)
		follower->oldest_unflushed = now;
	follower->is_doubtful |= follower->devices.have_shaken_routes;
	follower->devices.have_shaken_routes = false;
	return count;
}

void follower_flush(struct follower *follower)
{
	struct devices *devices = &follower->devices;

	if (devices->have_new_addresses) {
		devices->have_new_addresses = false;
		follower_mirror_addresses(follower);
		follower->giver.due = 0;
	}
	if (devices->have_new_names || follower->objects.have_changed) {
		devices->have_new_names = follower->objects.have_changed = false;
		follower->is_doubtful |= !mirror_retranslate(&follower->mirror);
	}
	bool has_changes = feed_count(&follower->feed) > 0;
	follower->feed.arrival = follower->oldest_unflushed;
	feed_flush(&follower->feed);
	if (has_changes && follower->oldest_unflushed)
		follower->lag = clock_now() - follower->oldest_unflushed;
	follower->feed.arrival = follower->oldest_unflushed = 0;
	follower->on_flush(follower->owner);
}

size_t follower_serve(struct follower *follower)
{
	size_t n_events = follower_drain(follower);

	follower_flush(follower);
	if (follower->requests && clock_now() >= follower->giver.due)
		giver_run(&follower->giver, follower->control, follower->requests);
	return n_events;
}
