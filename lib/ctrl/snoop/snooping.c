#include "ctrl/snoop/snooping.h"

#include <rte_mbuf_dyn.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/bridge/state.h"
#include "ctrl/inlets.h"
#include "forward/snoop/choose.h"

static void aim(struct snoop *snoop, const struct interfaces *interfaces)
{
	const struct interface *named = interfaces_find(interfaces, snoop->interface);
	uint8_t frame[HEADER_ROOM + sizeof(rte_be16_t)] = {0};

	if (snoop->interface[0] && !(named && named->base))
		publish(&snoop->has_lost_interface, true);
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++) {
		const struct interface *port = interfaces->by_port[id];
		bool is_watched = port && !snoop->has_lost_interface &&
				  (!named || named == port ||
				   interface_passes_through(interfaces, named, port));
		if (port)
			store_whole(&snoop->inlets[id], inlets_word(port->member_of ?: port));
		store_whole(&snoop->serials[id], is_watched ? (named ?: port)->serial : 0);
	}
	store_whole(&snoop->bridge, named && named->bridge ? &named->bridge->bridge : NULL);
	if (named)
		memcpy(frame + MACS_SIZE, named->tags.bytes, named->tags.size);
	for (size_t depth = 0; depth < MOST_VLAN_TAGS; depth++)
		store_whole(&snoop->tags[depth],
			    snoop_tag_at(frame, sizeof(frame), depth * VLAN_TAG_SIZE));
}

void snooping_aim(struct snoops *snoops, const struct interfaces *interfaces)
{
	bool follows_fates = false;

	for (unsigned slot = 0; slot < SNOOP_SLOTS; slot++) {
		struct snoop *snoop = snoops->slots[slot];
		if (!snoop)
			continue;
		aim(snoop, interfaces);
		follows_fates |= snoop->kind == SNOOP_DROPS || snoop->kind == SNOOP_TRACE;
	}
	store_whole(&snoops->follows_fates, follows_fates);
}

static bool check_interface(const struct router *router, const char *name, struct error *error)
{
	const struct interface *interface = interfaces_find(&router->interfaces, name);

	if (!interface)
		return error_fail(error, ERROR_NOT_FOUND, "there is no interface \"%s\"", name);
	return interface->kind != INTERFACE_LOOPBACK ||
	       error_invalid(
		       error,
		       "no frame passes the loopback %s; name a port, aggregate, VLAN or bridge",
		       name);
}

static bool find_room_for_marks(struct snoops *snoops, struct error *error)
{
	static const struct rte_mbuf_dynfield mark = {
		.name = "hopd_trace_mark", .size = sizeof(uint64_t), .align = _Alignof(uint64_t)};
	int offset = snoops->mark_offset ?: rte_mbuf_dynfield_register(&mark);

	if (offset < 0)
		return error_fail(error, ERROR_SYSTEM,
				  "the drivers have left no room in a buffer for a trace's mark");
	if (!snoops->mark_offset)
		snoops->mark_offset = offset;
	return true;
}

static void deal(struct router *router)
{
	crew_deal(&router->crew, &router->interfaces, &router->plane.rcu);
}

bool snooping_start(struct router *router, struct snoop *snoop, struct error *error)
{
	struct snoops *snoops = &router->plane.snoops;
	unsigned slot = 0;

	while (slot < MOST_SNOOPS && snoops->slots[slot])
		slot++;
	if (slot == MOST_SNOOPS)
		return error_fail(error, ERROR_CONFLICT,
				  "%d captures and traces are running, which is the limit; end one",
				  MOST_SNOOPS);
	if ((snoop->interface[0] && !check_interface(router, snoop->interface, error)) ||
	    (snoop->kind == SNOOP_TRACE && !find_room_for_marks(snoops, error)))
		return false;
	/* A trace chooses no packet before every thread is ready to follow it. */
	uint64_t limit = snoop->limit;
	snoop->limit = 0;
	snoop->plane = &router->plane;
	publish(&snoops->slots[slot], snoop);
	deal(router);
	store_whole(&snoop->limit, limit);
	return true;
}

void snooping_stop(struct router *router, const struct snoop *snoop)
{
	for (unsigned slot = 0; slot < SNOOP_SLOTS; slot++)
		if (router->plane.snoops.slots[slot] == snoop)
			publish(&router->plane.snoops.slots[slot], NULL);
	deal(router);
}

const struct interface *snooping_interface(const struct router *router, uint32_t serial)
{
	uint32_t index = serial % INTERFACE_LIMIT;

	if (!serial || keyset_next(&router->interfaces.by_name, index) != index)
		return NULL;
	const struct interface *interface = interfaces_at(&router->interfaces, index);
	return interface_exists(interface) ? interface : NULL;
}
