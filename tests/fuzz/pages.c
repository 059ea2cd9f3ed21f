/* Pages of saved routes. One that opens has nothing that the tables cannot take, and saves again.
 */
#include "api/store/page.h"
#include "support/routes.h"

static const char *const examples[] = {
	"0100 0001 01c0000207 00 00 0100  01 18 c63364 0000  05 00 0000 14000000",
	("0200 0100 0002 02fe800000000000000000000000000001 04 65746830 01 0001 00 02 7631 02 0300"
	 "0e 20 20010db8 0100 01000000 ffffffff  09 20 0a000001 0000 01000000"),
	"0300 0200 0300 0001 01c0000207 00 04 0100  01 08 0a 0000  01 08 0b 0100  02 00 0200",
	"0100 0001 01c0000207 00 08 0100 02 640000 c80000  03 14 000640 0000",

	/* Malformed: a type that does not fit the paths; a weight; a way; a name; host bits. */
	"0100 0000  01 00 0000",
	"0100 0101 01c0000207 00 00 0100  01 00 0000",
	"0100 0001 01c0000207 00 00 0000  01 00 0000",
	"0100 0001 00 00 00 0100  01 00 0000",
	"0100 0001 00 03 650068 00 0100  01 00 0000",
	"0100 0100  01 07 0b 0000",
};

void fuzz_start(void)
{
	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		seed_add_hex(examples[i]);
		seed_finish();
	}
}

static void require_usable(const struct nexthop *nexthop)
{
	require(nexthop->type == NEXTHOP_UNICAST ? nexthop->n_paths : !nexthop->n_paths,
		"a next hop of type %d has %d paths", nexthop->type, nexthop->n_paths);
	for (const struct path *path = nexthop->paths; path < nexthop->paths + nexthop->n_paths;
	     path++) {
		require(path->gateway.family || path->interface[0], "a path leads nowhere");
		require(path->weight >= 1 && path->weight <= NEXTHOP_MAX_WEIGHT,
			"a path has weight %d", path->weight);
	}
}

static void save_again(struct route_batch *batch)
{
	size_t count = batch->changes.count;
	page_bytes bytes = {0};
	struct error error;

	require(page_encode(&bytes, batch, batch->changes.items, count), "out of memory");
	require(page_decode(batch, bytes.items, bytes.count, &error), "%s", error.text);
	require(batch->changes.count == 2 * count, "the page has another number of routes");
	for (const struct route_change *was = batch->changes.items, *is = was + count;
	     was < batch->changes.items + count; was++, is++)
		require(route_change_compare(was, is) == 0 && was->nexthop == is->nexthop &&
				was->expires == is->expires,
			"%s has changed", ip_prefix_text(&was->prefix).s);
	free(bytes.items);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct route_batch *batch = page_create_batch();
	struct error error = {0};

	batch->now = 1000;
	if (page_decode(batch, data, size, &error)) {
		array_foreach(route, &batch->changes) {
			require_sound_prefix(&route->prefix);
			require_usable(route_batch_nexthop(batch, route->nexthop));
		}
		if (batch->changes.count && batch->changes.count <= PAGE_MAX_ROUTES)
			save_again(batch);
	} else {
		require_sound_error(&error);
	}
	route_batch_free(batch);
}
