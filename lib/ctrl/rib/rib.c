#include "ctrl/rib/rib.h"

bool rib_init(struct rib *rib, enum fib_kind kind, struct nhop_table *nhops, struct error *error)
{
	*rib = (struct rib){.vrfs.value_size = sizeof(struct vrf *), .nhops = nhops};
	if (!arena_init(&rib->forest.arena, 0, false) || !sources_init(&rib->sources))
		return error_no_memory(error);
	rib->main = vrf_obtain(rib, VRF_MAIN_NAME, kind, error);
	if (rib->main)
		rib->main->is_configured = true;
	return rib->main != NULL;
}

void rib_destroy(struct rib *rib)
{
	vrf_destroy_all(rib);
	arena_destroy(&rib->forest.arena);
	sources_destroy(&rib->sources);
	watch_clear(&rib->watch);
}

bool rib_reserve(struct rib *rib, size_t n_puts)
{
	return arena_reserve(&rib->forest.arena, (rib->n_promised + n_puts) * RIB_PUT_BYTES);
}

struct vrf *rib_find_dirty(struct rib *rib)
{
	struct vrf *vrf;

	while ((vrf = LIST_FIRST(&rib->dirty)) && !fib_is_dirty(&vrf->fib, FIB_EVERYTHING)) {
		LIST_REMOVE(vrf, dirty_link);
		vrf->may_be_dirty = false;
	}
	return vrf;
}

bool rib_hop_is_own(const struct rib *rib, hop_id hop)
{
	enum nexthop_type type = nhop_describe(rib->nhops, hop)->type;

	return type == NEXTHOP_LOCAL || type == NEXTHOP_BROADCAST;
}

bool rib_hop_is_link(const struct rib *rib, hop_id hop)
{
	const struct nexthop *nexthop = nhop_describe(rib->nhops, hop);

	return rib_hop_is_own(rib, hop) ||
	       (nexthop->n_paths == 1 && nexthop->paths[0].gateway.family == IP_NONE);
}

const struct rib_route *rib_selected(const struct rib *rib, const struct trie_node *node)
{
	rib_foreach_route(route, rib, node)
		if (nhop_is_usable(rib->nhops, route->hop))
			return route;
	return NULL;
}

/*
 * With several routes the FIB gets the chain of their next hops, usable or not, so that a failure
 * and its repair change that one entry. Comes with a reference.
 */
static hop_id hop_for_fib(struct rib *rib, const struct trie_node *node, hop_id best)
{
	hop_id hops[NHOP_MAX_CHAIN], chain = HOP_NONE;
	unsigned count = 0;
	bool has_best = false;

	rib_foreach_route(route, rib, node) {
		if (count && hops[count - 1] == route->hop)
			continue;
		if (count == NHOP_MAX_CHAIN && has_best)
			break;
		count %= NHOP_MAX_CHAIN;
		hops[count++] = route->hop;
		has_best |= route->hop == best;
		if (!nhop_describe(rib->nhops, route->hop)->n_paths)
			break; /* it never fails */
	}
	if (count > 1)
		chain = nhop_intern_chain(rib->nhops, hops, count);
	if (chain == HOP_NONE)
		nhop_hold(rib->nhops, best);
	return chain ?: best;
}

void rib_select(struct rib *rib, struct vrf *vrf, struct trie_node *node)
{
	const struct rib_route *best = rib_selected(rib, node);
	hop_id old = node->hop;

	if (best)
		nhop_succeed(rib->nhops, best->hop, old);
	node->hop = best ? hop_for_fib(rib, node, best->hop) : HOP_NONE;
	if (old != HOP_NONE)
		nhop_release(rib->nhops, old);
	if (node->hop == old)
		return;
	vrf->n_selected[node->family] += (node->hop != HOP_NONE) - (old != HOP_NONE);
	fib_update(&vrf->fib, node->family, node->bits, node->len, node->hop);
	if (!vrf->may_be_dirty)
		LIST_INSERT_HEAD(&rib->dirty, vrf, dirty_link);
	vrf->may_be_dirty = true;
}

static int compare_preference(const struct rib *rib, const struct rib_route *a,
			      const struct rib_route *b)
{
	if (a->metric != b->metric &&
	    (a->source == SOURCE_CONNECTED) == (b->source == SOURCE_CONNECTED))
		return a->metric < b->metric ? -1 : 1;
	return sources_compare(&rib->sources, a->source, b->source);
}

/* The link to the route of `like`'s source and metric, or to where that would go. */
static uint32_t *find_link(const struct rib *rib, struct trie_node *node,
			   const struct rib_route *like, bool *found)
{
	uint32_t *link = &node->routes;
	int order = 1;

	while (*link && (order = compare_preference(rib, rib_route_at(rib, *link), like)) < 0)
		link = &rib_route_at(rib, *link)->next;
	*found = *link && order == 0;
	return link;
}

static void count_route(struct rib *rib, struct vrf *vrf, const struct trie_node *node,
			const struct rib_route *route, int change)
{
	rib->n_routes += change;
	vrf->n_routes += change;
	if (route->source == SOURCE_CONNECTED && rib_hop_is_own(rib, route->hop)) {
		rib->n_own += change;
		vrf->n_own += change;
	}
	fib_census_add(&vrf->census, node->family, node->len, change);
	rib->sources.n_routes[route->source] += change;
	vrf->n_of_source[route->source] += change;
	if (node->family != IP_LABEL)
		rib->links_changed = rib->links_changed || rib_hop_is_link(rib, route->hop) ||
				     watch_covers(&rib->watch, node);
}

static void unlink_route(struct rib *rib, struct vrf *vrf, struct trie_node *node, uint32_t *link)
{
	uint32_t offset = *link;
	struct rib_route route = *rib_route_at(rib, offset);

	*link = route.next;
	arena_free(&rib->forest.arena, offset);
	count_route(rib, vrf, node, &route, -1);
	nhop_release(rib->nhops, route.hop);
}

void rib_put(struct rib *rib, struct vrf *vrf, const struct ip_prefix *prefix,
	     struct rib_route route)
{
	struct trie_node *node = trie_insert(&vrf->trie, prefix);
	bool found;
	uint32_t *link = find_link(rib, node, &route, &found);

	nhop_hold(rib->nhops, route.hop);
	if (found)
		unlink_route(rib, vrf, node, link);
	route.next = *link;
	*link = arena_alloc(&rib->forest.arena, sizeof(route));
	memcpy(arena_at(&rib->forest.arena, *link), &route, sizeof(route));
	count_route(rib, vrf, node, &route, 1);
	rib_note_expiry(rib, route.expires);
	rib_select(rib, vrf, node);
	if (rib->observer)
		rib->observer(rib, vrf, prefix, &route, found ? RIB_REPLACED : RIB_ADDED);
}

static void show_removal(const struct rib *rib, const struct vrf *vrf,
			 const struct ip_prefix *prefix, const struct rib_route *route)
{
	bool is_due = route->expires && route->expires <= time(NULL);

	rib->observer(rib, vrf, prefix, route, is_due ? RIB_EXPIRED : RIB_REMOVED);
}

void rib_delete(struct rib *rib, struct vrf *vrf, const struct ip_prefix *prefix, source_id source,
		uint32_t metric)
{
	struct trie_node *node = trie_find(&vrf->trie, prefix);
	struct rib_route like = {.metric = metric, .source = source};
	bool found = false;
	uint32_t *link = node ? find_link(rib, node, &like, &found) : NULL;

	if (!found)
		return;
	if (rib->observer)
		show_removal(rib, vrf, prefix, rib_route_at(rib, *link));
	unlink_route(rib, vrf, node, link);
	sources_tidy(&rib->sources, source);
	rib_select(rib, vrf, node);
	if (!node->routes)
		trie_prune(&vrf->trie, prefix);
}
