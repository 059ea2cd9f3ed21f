/*
 * Mark and sweep. A dump of a whole table takes a while and is no snapshot, so events are served
 * between its datagrams, and a prefix that one of them touches is left as the events have it.
 *
 * When its tree grows, and also when an address becomes ready or a path MTU is learnt, Linux
 * resumes an IPv6 dump by counting nodes from the root. If others were deleted meanwhile, it skips
 * some. That can happen only where a datagram ends, so after a deletion a prefix that is missing
 * there proves nothing.
 */
#include <errno.h>
#include <linux/nexthop.h>
#include <stdlib.h>

#include "api/kernel/follower.h"

enum {
	FULL_DATAGRAM = 2048, /* a shorter one has ended because the routes did */
	CHANGES_BETWEEN_FLUSHES = 65536,
	MOST_SUSPECTS = 64,
	MOST_INTERRUPTIONS = 4,
};

/* IPv6 is dumped in the order of each prefix's last address, of which this has the upper half. */
struct position {
	uint32_t table;
	uint64_t address;
};

struct seam {
	struct position before, after;
};

struct resync {
	struct follower *follower;
	uint64_t n_upsets; /* before it began */
	bool is_explained, is_unsure, has_failed;

	bool is_new_datagram; /* no route of it has been read */
	size_t datagram_size;
	struct position position;
	ARRAY(struct seam) seams;

	/* The prefix whose routes are being gathered, if `table` is not NULL. */
	struct mirror_table *table;
	struct ip_prefix prefix;
	bool is_at_seam;
	route_list routes, merged;

	/* Differences, unless an event for them is still to come. */
	unsigned n_suspects;
	struct suspect {
		const struct prefix_map *map;
		struct kernel_difference difference;
	} suspects[MOST_SUSPECTS];
};

static bool may_have_skipped(const struct resync *resync)
{
	return resync->follower->n_upsets != resync->n_upsets;
}

static struct position position_of(uint32_t table, const struct ip_prefix *prefix)
{
	return (struct position){table,
				 (ip_addr_bits(&prefix->addr) | ~ip_bits_mask(prefix->len)) >> 64};
}

static bool is_in_seam(const struct resync *resync, struct position position)
{
	array_foreach(seam, &resync->seams) {
		bool is_after = seam->before.table == position.table &&
				seam->before.address <= position.address;
		bool is_before = seam->after.table == position.table &&
				 seam->after.address >= position.address;
		if (seam->before.table == seam->after.table ? is_after && is_before
							    : is_after || is_before)
			return true;
	}
	return false;
}

static void mend(struct resync *resync, struct mirror_table *table, struct prefix_map *map,
		 struct prefix_entry *entry, const route_list *routes)
{
	struct mirror *mirror = &resync->follower->mirror;
	const struct translation *found = mirror_translation(mirror, entry);
	struct translation expected = {0};

	/* Without a verdict to give, as at the start, nothing need be compared. */
	if (!resync->is_explained &&
	    translation_make(&expected, routes->items, routes->count, mirror->devices,
			     mirror->objects) &&
	    !translation_equal(&expected, found)) {
		struct ip_prefix prefix = prefix_map_key(map, entry);
		entry->flags |= ENTRY_MENDED;
		if (resync->n_suspects < MOST_SUSPECTS)
			resync->suspects[resync->n_suspects++] = (struct suspect){
				map, translation_describe(table->vrf, &prefix, &expected, found)};
	}
	translation_clear(&expected);
	resync->has_failed |= !mirror_set(mirror, table, map, entry, routes);
}

static const route_list *merge(struct resync *resync, const struct prefix_entry *entry)
{
	resync->has_failed |= !mirror_copy(&resync->follower->mirror, entry, &resync->merged);
	route_list_foreach(route, resync->routes.items, resync->routes.count)
		resync->has_failed |= !route_list_edit(&resync->merged, LIST_APPEND, route);
	return &resync->merged;
}

static void finish_prefix(struct resync *resync)
{
	struct prefix_map *map = &resync->table->maps[resync->prefix.addr.family];
	struct prefix_entry *entry = prefix_map_add(map, &resync->prefix);
	const route_list *routes = &resync->routes;

	if (!entry) {
		resync->has_failed = true;
		return;
	}
	/* Then the dump may have given only some of its routes. */
	if (entry->flags & ENTRY_MARKED || (resync->is_at_seam && may_have_skipped(resync)))
		routes = merge(resync, entry);
	entry->flags |= ENTRY_MARKED;
	if (mirror_has(&resync->follower->mirror, entry, routes))
		return;
	if (entry->flags & ENTRY_TOUCHED)
		resync->is_unsure = true;
	else
		mend(resync, resync->table, map, entry, routes);
}

static void note_seam(struct resync *resync, struct position next)
{
	if (resync->position.table && resync->datagram_size >= FULL_DATAGRAM) {
		resync->has_failed |=
			!array_push(&resync->seams, (struct seam){resync->position, next});
		resync->is_at_seam = true;
	}
	resync->datagram_size = 0;
}

static void serve_events(struct follower *follower)
{
	if (follower_drain(follower) || feed_count(&follower->feed) >= CHANGES_BETWEEN_FLUSHES)
		follower_flush(follower);
}

static void begin_datagram(void *context)
{
	struct resync *resync = context;

	resync->is_new_datagram = true;
}

static void read_route(const struct nlmsghdr *header, void *context)
{
	struct resync *resync = context;
	struct follower *follower = resync->follower;
	struct route_message message;

	resync->has_failed |= observe(&follower->is_stopping);
	if (resync->has_failed || !route_message_read(&message, header))
		return;
	struct position position = {0};
	if (message.prefix.addr.family == IP_V6)
		position = position_of(message.table, &message.prefix);
	if (resync->is_new_datagram) {
		note_seam(resync, position);
		serve_events(follower);
	}
	resync->is_new_datagram = false;
	resync->datagram_size += header->nlmsg_len;
	resync->position = position;
	giver_note_dumped(&follower->giver, &message);
	struct mirror_table *table = follower_place_route(follower, &message);
	if (!table)
		return;
	if (table != resync->table ||
	    memcmp(&message.prefix, &resync->prefix, sizeof(resync->prefix)) != 0) {
		if (resync->table)
			finish_prefix(resync);
		resync->table = table;
		resync->prefix = message.prefix;
		resync->routes.count = 0;
		resync->is_at_seam = false;
	}
	resync->has_failed |= !route_list_edit(&resync->routes, LIST_APPEND, &message.route);
}

static int dump_routes(struct resync *resync, enum ip_family family)
{
	struct rtmsg head = {.rtm_family = netlink_family(family)};
	struct netlink_request room;
	int failure = netlink_ask_in_parts(
		resync->follower->requests,
		netlink_begin(&room, RTM_GETROUTE, NLM_F_DUMP, &head, sizeof(head)), read_route,
		begin_datagram, resync);

	note_seam(resync, (struct position){0});
	follower_drain(resync->follower);
	if (resync->table)
		finish_prefix(resync);
	resync->table = NULL;
	return failure;
}

/* Asked for the routes of a family that it lacks, Linux would dump those of all the others. */
static int dump_label_routes(struct resync *resync)
{
	struct rtmsg head = {.rtm_family = AF_MPLS};
	struct netlink_request room;
	int answer =
		netlink_ask(resync->follower->requests,
			    netlink_begin(&room, RTM_GETROUTE, 0, &head, sizeof(head)), NULL, NULL);

	return answer == EOPNOTSUPP ? 0 : dump_routes(resync, IP_LABEL);
}

/* Linux answers under the lock that it holds for a change, with its messages and its silent part.
 */
static int await_changes(struct follower *follower)
{
	struct ifinfomsg loopback = {.ifi_index = 1};
	struct netlink_request room;

	return netlink_ask(follower->requests,
			   netlink_begin(&room, RTM_GETLINK, 0, &loopback, sizeof(loopback)), NULL,
			   NULL);
}

static int dump(struct follower *follower, uint16_t type, size_t header_size)
{
	struct netlink_request room;
	struct nlmsghdr *request =
		netlink_begin(&room, type, NLM_F_DUMP, &(struct ifinfomsg){0}, header_size);

	if (type == RTM_GETLINK)
		mnl_attr_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	return netlink_ask(follower->requests, request, follower_read_context, follower);
}

static int dump_context(struct follower *follower)
{
	int failure = EINTR;

	for (int tries = 0; failure == EINTR && tries < MOST_INTERRUPTIONS; tries++) {
		devices_unmark(&follower->devices);
		objects_unmark(&follower->objects);
		failure = dump(follower, RTM_GETLINK, sizeof(struct ifinfomsg))
				  ?: dump(follower, RTM_GETADDR, sizeof(struct ifaddrmsg))
				  ?: dump(follower, RTM_GETNEXTHOP, sizeof(struct nhmsg));
	}
	if (!failure) {
		devices_sweep(&follower->devices);
		objects_sweep(&follower->objects);
	}
	/* What it has found is about to be dealt with; an interrupted dump is for the next time. */
	follower->devices.have_shaken_routes = false;
	follower->is_doubtful |= failure == EINTR;
	return failure == EINTR ? 0 : failure;
}

static void sweep(struct resync *resync, struct mirror_table *table, struct prefix_map *map)
{
	bool may_lack = map->family == IP_V6 && may_have_skipped(resync);

	resync->is_unsure |= may_lack && resync->seams.count;
	prefix_map_foreach(entry, map) {
		if (!entry->value || entry->flags & ENTRY_MARKED)
			continue;
		struct ip_prefix prefix = prefix_map_key(map, entry);
		if (entry->flags & ENTRY_TOUCHED)
			resync->is_unsure = true;
		else if (!may_lack || !is_in_seam(resync, position_of(table->id, &prefix)))
			mend(resync, table, map, entry, &(route_list){0});
	}
}

static bool is_difference(const struct prefix_entry *entry)
{
	return (entry->flags & (ENTRY_MENDED | ENTRY_TOUCHED)) == ENTRY_MENDED;
}

static void conclude(struct resync *resync, struct kernel_verdict *verdict)
{
	struct mirror *mirror = &resync->follower->mirror;
	bool counts = !resync->is_explained && !resync->follower->is_doubtful;

	for (unsigned i = 0; counts && i < resync->n_suspects; i++) {
		const struct suspect *suspect = &resync->suspects[i];
		if (verdict->n_examples < KERNEL_EXAMPLES &&
		    is_difference(prefix_map_find(suspect->map, &suspect->difference.prefix)))
			verdict->examples[verdict->n_examples++] = suspect->difference;
	}
	mirror_foreach_map(table, map, mirror) {
		prefix_map_foreach(entry, map) {
			verdict->n_differences += counts && is_difference(entry);
			entry->flags = 0;
		}
		prefix_map_tidy(map);
	}
	mirror->is_dumping = false;
}

enum resync_outcome follower_resync(struct follower *follower, bool is_explained,
				    struct kernel_verdict *verdict, struct error *error)
{
	struct resync resync = {
		.follower = follower, .is_explained = is_explained, .n_upsets = follower->n_upsets};

	follower->is_doubtful = false;
	int failure = await_changes(follower) ?: dump_context(follower);
	follower_flush(follower);
	follower->mirror.is_dumping = true;
	giver_unmark(&follower->giver);
	failure = failure ?: dump_routes(&resync, IP_V4) ?: dump_routes(&resync, IP_V6) ?: dump_label_routes(&resync)
		  ?: await_changes(follower) ?: resync.has_failed ? ENOMEM : 0;
	follower_drain(follower);
	follower_flush(follower);
	if (!failure) {
		mirror_foreach_map(table, map, &follower->mirror)
			sweep(&resync, table, map);
		giver_sweep(&follower->giver);
	}
	follower->is_doubtful |= failure || resync.has_failed;
	conclude(&resync, verdict);
	follower_flush(follower);
	free(resync.seams.items);
	free(resync.routes.items);
	free(resync.merged.items);
	if (!failure)
		return resync.is_unsure ? RESYNC_UNSURE : RESYNC_SURE;
	error_set(error, ERROR_SYSTEM, "cannot read Linux's routes: %s", strerror(failure));
	return RESYNC_FAILED;
}
