#include "api/store/page.h"

#include <sys/param.h>

enum { FAMILY_BITS = 3, HAS_METRIC = 4, HAS_EXPIRY = 8, LONGEST_ROUTE = 28, LONGEST_PATH = 52 };

enum { PATH_ONLINK = 1, PATH_BACKUP = 2, PATH_THROUGH_DEFAULT = 4, PATH_LABELS = 8 };

_Static_assert(IP_V4 == 1 && IP_V6 == 2 && IP_LABEL == 3 && NEXTHOP_BLACKHOLE == 1 &&
		       NEXTHOP_UNREACHABLE == 2 && NEXTHOP_PROHIBIT == 3,
	       "these numbers are on disk");

struct page_key page_key_of(const struct route_change *route)
{
	struct page_key key = {.prefix = route->prefix};
	uint32_t metric = htobe32(route->metric);

	memcpy(key.metric, &metric, sizeof(metric));
	return key;
}

static uint8_t flags_of(const struct path *path)
{
	return path->onlink * PATH_ONLINK | path->backup * PATH_BACKUP |
	       path->through_default * PATH_THROUGH_DEFAULT |
	       (path->labels.count ? PATH_LABELS : 0);
}

int page_format_for(const struct nexthop *nexthop)
{
	unsigned flags = 0;

	for (unsigned i = 0; i < nexthop->n_paths; i++)
		flags |= flags_of(&nexthop->paths[i]);
	return flags & PATH_LABELS ? 3 : flags & ~PATH_ONLINK ? 2 : 1;
}

struct route_batch *page_create_batch(void)
{
	struct route_batch *batch = route_batch_create();

	/* While a page is encoded: one more than the next hop's number in it, or 0. */
	if (batch)
		batch->nexthops.value_size = sizeof(uint16_t);
	return batch;
}

static size_t address_size(enum ip_family family)
{
	return family == IP_NONE ? 0 : ip_family_bits(family) / 8;
}

static uint8_t *put_number(uint8_t *out, uint32_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*out++ = number >> 8 * i;
	return out;
}

static bool put_nexthop(page_bytes *bytes, const struct nexthop *nexthop)
{
	if (!array_reserve(bytes, 2 + (size_t)nexthop->n_paths * LONGEST_PATH))
		return false;
	uint8_t *out = bytes->items + bytes->count;
	*out++ = nexthop->type;
	*out++ = nexthop->n_paths;
	for (const struct path *path = nexthop->paths; path < nexthop->paths + nexthop->n_paths;
	     path++) {
		*out++ = path->gateway.family;
		out = mempcpy(out, path->gateway.bytes, address_size(path->gateway.family));
		*out++ = strlen(path->interface);
		out = mempcpy(out, path->interface, strlen(path->interface));
		*out++ = flags_of(path);
		out = put_number(out, path->weight, 2);
		if (path->labels.count)
			*out++ = path->labels.count;
		for (unsigned i = 0; i < path->labels.count; i++)
			out = put_number(out, label_stack_at(&path->labels, i), 3);
	}
	bytes->count = out - bytes->items;
	return true;
}

static uint8_t *put_route(uint8_t *out, const struct route_change *route, uint16_t nexthop)
{
	*out++ = route->prefix.addr.family | (route->metric ? HAS_METRIC : 0) |
		 (route->expires ? HAS_EXPIRY : 0);
	*out++ = route->prefix.len;
	memcpy(out, route->prefix.addr.bytes, sizeof(route->prefix.addr.bytes));
	out = put_number(out + howmany(route->prefix.len, 8), nexthop, 2);
	if (route->metric)
		out = put_number(out, route->metric, 4);
	return route->expires ? put_number(out, route->expires, 4) : out;
}

bool page_encode(page_bytes *bytes, struct route_batch *batch, const struct route_change *routes,
		 size_t count)
{
	uint16_t numbers[PAGE_MAX_ROUTES], *used[PAGE_MAX_ROUTES], n_used = 0;

	bytes->count = 0;
	bool done = array_reserve(bytes, 2);
	bytes->count = 2;
	for (size_t i = 0; done && i < count; i++) {
		uint16_t *number = keyset_value(&batch->nexthops, routes[i].nexthop);
		if (!*number) {
			used[n_used++] = number;
			*number = n_used;
			done = put_nexthop(bytes, route_batch_nexthop(batch, routes[i].nexthop));
		}
		numbers[i] = *number - 1;
	}
	for (size_t i = 0; i < n_used; i++)
		*used[i] = 0;
	if (!done || !array_reserve(bytes, count * LONGEST_ROUTE))
		return false;
	uint8_t *out = bytes->items + bytes->count;
	put_number(bytes->items, n_used, 2);
	for (size_t i = 0; i < count; i++)
		out = put_route(out, &routes[i], numbers[i]);
	bytes->count = out - bytes->items;
	return true;
}

/* Past the end, or past a bound, it gives zeros and remembers that the page is broken. */
struct reader {
	const uint8_t *next, *end;
	bool broken;
};

static void take_bytes(struct reader *reader, void *to, size_t size)
{
	reader->broken |= size > (size_t)(reader->end - reader->next);
	for (size_t i = 0; !reader->broken && i < size; i++)
		((uint8_t *)to)[i] = *reader->next++;
}

static uint32_t take_number(struct reader *reader, size_t size, uint32_t most)
{
	uint32_t number = 0;

	take_bytes(reader, &number, size);
	reader->broken |= le32toh(number) > most;
	return reader->broken ? 0 : le32toh(number);
}

static void take_labels(struct reader *reader, struct path *path)
{
	struct error ignored;

	for (unsigned count = take_number(reader, 1, LABEL_STACK_LIMIT); count > 0; count--) {
		uint32_t label = take_number(reader, 3, LABEL_COUNT - 1);
		reader->broken |= !label_stack_add(&path->labels, label, &ignored);
	}
	reader->broken |= !path->gateway.family;
}

static uint32_t take_nexthop(struct reader *reader, struct route_batch *batch)
{
	union nexthop_room room;
	struct nexthop *nexthop = &room.nexthop;

	*nexthop = (struct nexthop){.type = take_number(reader, 1, NEXTHOP_PROHIBIT)};
	nexthop->n_paths = take_number(reader, 1, NEXTHOP_MAX_PATHS);
	for (struct path *path = nexthop->paths; path < nexthop->paths + nexthop->n_paths; path++) {
		*path = (struct path){.gateway.family = take_number(reader, 1, IP_V6)};
		take_bytes(reader, path->gateway.bytes, address_size(path->gateway.family));
		size_t length = take_number(reader, 1, INTERFACE_NAME_SIZE - 1);
		take_bytes(reader, path->interface, length);
		reader->broken |= strlen(path->interface) != length;
		unsigned flags = take_number(
			reader, 1, PATH_ONLINK | PATH_BACKUP | PATH_THROUGH_DEFAULT | PATH_LABELS);
		path->onlink = flags & PATH_ONLINK;
		path->backup = flags & PATH_BACKUP;
		path->through_default = flags & PATH_THROUGH_DEFAULT;
		path->weight = take_number(reader, 2, NEXTHOP_MAX_WEIGHT);
		if (flags & PATH_LABELS)
			take_labels(reader, path);
		reader->broken |= !path->weight || (!path->gateway.family && !path->interface[0]);
	}
	reader->broken |= (nexthop->type == NEXTHOP_UNICAST) != (nexthop->n_paths > 0);
	return keyset_add(&batch->nexthops, nexthop, nexthop_size(nexthop));
}

static struct route_change take_route(struct reader *reader, const uint32_t *nexthops,
				      uint32_t n_nexthops)
{
	unsigned head = take_number(reader, 1, FAMILY_BITS | HAS_METRIC | HAS_EXPIRY);
	struct route_change route = {.prefix.addr.family = head & FAMILY_BITS};

	reader->broken |= route.prefix.addr.family == IP_NONE;
	route.prefix.len = take_number(reader, 1, ip_family_bits(route.prefix.addr.family));
	take_bytes(reader, route.prefix.addr.bytes, howmany(route.prefix.len, 8));
	reader->broken |= (ip_addr_bits(&route.prefix.addr) & ~ip_bits_mask(route.prefix.len)) != 0;
	if (route.prefix.addr.family == IP_LABEL)
		reader->broken |= !label_prefix_is_routable(&route.prefix);
	route.nexthop = nexthops[take_number(reader, 2, n_nexthops - 1)];
	route.metric = head & HAS_METRIC ? take_number(reader, 4, UINT32_MAX) : 0;
	route.expires = head & HAS_EXPIRY ? take_number(reader, 4, UINT32_MAX) : 0;
	return route;
}

bool page_decode(struct route_batch *batch, const uint8_t *bytes, size_t size, struct error *error)
{
	struct reader reader = {bytes, bytes + size, false};
	uint32_t nexthops[PAGE_MAX_ROUTES] = {0},
		 n_nexthops = take_number(&reader, 2, PAGE_MAX_ROUTES);

	reader.broken |= n_nexthops == 0;
	for (uint32_t i = 0; i < n_nexthops; i++)
		if ((nexthops[i] = take_nexthop(&reader, batch)) == KEYSET_NONE)
			return error_no_memory(error);
	while (!reader.broken && reader.next < reader.end) {
		struct route_change route = take_route(&reader, nexthops, n_nexthops);
		if ((!route.expires || route.expires > batch->now) &&
		    !array_push(&batch->changes, route))
			return error_no_memory(error);
	}
	return !reader.broken || error_invalid(error, "a page of routes is malformed");
}
