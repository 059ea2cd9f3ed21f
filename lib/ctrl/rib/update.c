#include "ctrl/rib/update.h"

#include <stdlib.h>
#include <sys/param.h>

enum { CHANGES_BETWEEN_FLUSHES = 256 }; /* their nodes are then still in cache */

static size_t count_hops(const struct route_batch *batch)
{
	return 2 * batch->nexthops.entries.count;
}

static struct update_hop *hop_of(const struct rib_update *update, const struct route_change *change)
{
	return &update->hops[2 * change->nexthop + (change->prefix.addr.family == IP_V6)];
}

static bool add_part(struct rib_update *update, struct vrf *vrf, struct error *error)
{
	uint32_t number = keyset_add(&update->parts, vrf->name, strlen(vrf->name) + 1);

	if (number == KEYSET_NONE)
		return error_no_memory(error);
	if (!rib_update_part(update, number)->vrf) {
		*rib_update_part(update, number) = (struct update_part){vrf, FIB_NOTHING};
		vrf_hold(vrf);
	}
	return true;
}

static bool find_parts(struct rib_update *update, struct error *error)
{
	const struct rib *rib = update->rib;
	size_t n_elsewhere = rib->sources.n_routes[update->source];

	keyset_foreach(number, &update->batch->vrfs) {
		struct vrf *vrf =
			vrf_require(rib, route_batch_vrf_name(update->batch, number), error);
		if (!vrf || !add_part(update, vrf, error))
			return false;
		n_elsewhere -= vrf->n_of_source[update->source];
	}
	if (update->replace && !update->batch->is_confined && n_elsewhere)
		vrf_foreach(vrf, rib) if (vrf->n_of_source[update->source] &&
					  !add_part(update, vrf, error)) return false;
	return true;
}

static struct vrf *planned_vrf(const struct rib_update *update)
{
	return rib_update_part(update, update->n_parts_planned)->vrf;
}

static void begin_part(struct rib_update *update)
{
	update->n_unseen = update->replace ? planned_vrf(update)->n_of_source[update->source] : 0;
	update->census = (struct fib_census){0};
	update->last_added = NULL;
	trie_cursor_init(&update->cursor, NULL);
}

bool rib_update_begin(struct rib_update *update, struct rib *rib, const char *source,
		      const struct route_batch *batch, bool replace, struct error *error)
{
	*update = (struct rib_update){.rib = rib,
				      .batch = batch,
				      .replace = replace,
				      .parts.value_size = sizeof(struct update_part)};
	if (!sources_hold(&rib->sources, source, &update->source, error))
		return false;
	update->hops = calloc(count_hops(batch) + 1, sizeof(*update->hops));
	if (!(update->hops || error_no_memory(error)) || !find_parts(update, error)) {
		rib_update_end(update);
		return false;
	}
	begin_part(update);
	return true;
}

void rib_update_end(struct rib_update *update)
{
	for (size_t i = 0; update->hops && i < count_hops(update->batch); i++)
		if (update->hops[i].hop != HOP_NONE)
			nhop_release(update->rib->nhops, update->hops[i].hop);
	keyset_foreach(number, &update->parts)
		vrf_release(update->rib, rib_update_part(update, number)->vrf);
	keyset_clear(&update->parts);
	update->rib->n_promised -= update->n_promised;
	sources_release(&update->rib->sources, update->source);
	free(update->hops);
	free(update->difference.items);
}

static bool add_difference(struct rib_update *update, const struct route_change *change,
			   struct error *error)
{
	fib_span_add(&rib_update_part(update, change->vrf)->span, &change->prefix);
	if (!array_push(&update->difference, *change))
		return error_no_memory(error);
	/* A withdrawal at any metric comes first, and may have taken a route that sorts later. */
	struct route_change *items = update->difference.items;
	for (size_t i = update->difference.count - 1;
	     i > 0 && items[i - 1].metric > change->metric &&
	     route_change_compare(&items[i - 1], change) > 0;
	     i--) {
		items[i] = items[i - 1];
		items[i - 1] = *change;
	}
	return true;
}

static bool plan_removal(struct rib_update *update, const struct ip_prefix *prefix, uint32_t metric,
			 struct error *error)
{
	struct route_change removal = {.prefix = *prefix,
				       .flags = ROUTE_WITHDRAW,
				       .vrf = update->n_parts_planned,
				       .nexthop = ROUTE_ANY_NEXTHOP,
				       .metric = metric};

	update->tally.removed++;
	return add_difference(update, &removal, error);
}

/* As in iproute2, a withdrawal need not repeat a route's interfaces, labels or weights. */
static bool names_nexthop(const struct nexthop *named, const struct nexthop *actual)
{
	if (named->type != actual->type || named->n_paths != actual->n_paths)
		return false;
	for (unsigned i = 0; i < named->n_paths; i++) {
		const struct path *a = &named->paths[i], *b = &actual->paths[i];
		if ((a->gateway.family && !ip_addr_equal(&a->gateway, &b->gateway)) ||
		    (a->labels.count && memcmp(&a->labels, &b->labels, sizeof(a->labels)) != 0) ||
		    (a->interface[0] && strcmp(a->interface, b->interface) != 0))
			return false;
	}
	return true;
}

/* A withdrawal at any metric sorts first, and may take the route that a later change names. */
static bool is_withdrawn(const struct rib_update *update, const struct ip_prefix *prefix,
			 uint32_t metric)
{
	for (size_t i = update->difference.count; i-- > 0;) {
		const struct route_change *earlier = &update->difference.items[i];
		if (earlier->vrf != update->n_parts_planned ||
		    memcmp(&earlier->prefix, prefix, sizeof(*prefix)) != 0)
			break;
		if (earlier->metric == metric)
			return earlier->flags & ROUTE_WITHDRAW;
	}
	return false;
}

static const struct rib_route *find_subject(const struct rib_update *update,
					    const struct trie_node *node,
					    const struct route_change *change)
{
	bool by_nexthop = change->flags & ROUTE_WITHDRAW && change->nexthop != ROUTE_ANY_NEXTHOP;

	if (!node)
		return NULL;
	rib_foreach_route(route, update->rib, node)
		if (route->source == update->source &&
		    (route->metric == change->metric || change->flags & ROUTE_ANY_METRIC) &&
		    !is_withdrawn(update, &change->prefix, route->metric) &&
		    (!by_nexthop ||
		     names_nexthop(route_batch_nexthop(update->batch, change->nexthop),
				   nhop_describe(update->rib->nhops, route->hop))))
			return route;
	return NULL;
}

static bool count_at_prefix(struct rib_update *update, const struct route_change *change,
			    const struct trie_node *node, struct error *error)
{
	if (!update->last_added ||
	    ip_prefix_compare(&update->last_added->prefix, &change->prefix) != 0) {
		update->n_at_prefix = 0;
		if (node && !update->replace)
			rib_foreach_route(route, update->rib, node)
				update->n_at_prefix += route->source == update->source;
	}
	update->last_added = change;
	if (++update->n_at_prefix <= RIB_MAX_METRICS || update->source == SOURCE_CONNECTED)
		return true;
	error_set(error, ERROR_LIMIT, "over the limit of %d routes for one prefix in one source",
		  RIB_MAX_METRICS);
	route_batch_blame(update->batch, change, error);
	return false;
}

/* An interface's IPv6 networks prove that IPv6 is on, so they share the next hop of its others. */
static bool needs_ipv6(const struct rib_update *update, const struct route_change *change,
		       const struct nexthop *nexthop)
{
	return change->prefix.addr.family == IP_V6 && update->source != SOURCE_CONNECTED &&
	       nexthop_has_bare_link(nexthop);
}

/* Next hops that lost their routes a moment ago must not count against the limit. */
static bool intern(struct rib_update *update, const struct route_change *change, hop_id *hop,
		   struct error *error)
{
	const struct nexthop *given = route_batch_nexthop(update->batch, change->nexthop);
	struct rib *rib = update->rib;
	union nexthop_room room;
	struct nexthop *nexthop = memcpy(&room, given, nexthop_size(given));

	nexthop->vrf = planned_vrf(update)->number;
	nexthop->needs_ipv6 = needs_ipv6(update, change, given);
	if (nhop_intern(rib->nhops, nexthop, hop, error))
		return true;
	/* A group's members are free only after the group is. */
	do {
		if (!rib_find_dirty(rib))
			nhop_collect(rib->nhops);
		rcu_drain(rib->nhops->rcu);
	} while (rib->nhops->n_unreferenced && !rib_find_dirty(rib));
	return nhop_intern(rib->nhops, nexthop, hop, error);
}

static bool plan_put(struct rib_update *update, const struct route_change *change,
		     const struct rib_route *old, struct error *error)
{
	struct update_hop *hop = hop_of(update, change);

	if (hop->hop == HOP_NONE && !intern(update, change, &hop->hop, error)) {
		route_batch_blame(update->batch, change, error);
		return false;
	}
	hop->n_routes++;
	if (old && old->hop == hop->hop && old->expires == change->expires) {
		update->tally.unchanged++;
		return true;
	}
	if (old && !update->first_changed)
		update->first_changed = change;
	++*(old ? &update->tally.changed : &update->tally.added);
	fib_census_add(&update->census, change->prefix.addr.family, change->prefix.len, !old);
	return add_difference(update, change, error);
}

static bool plan_change(struct rib_update *update, const struct trie_node *node,
			struct error *error)
{
	const struct route_change *change = &update->batch->changes.items[update->n_read++];
	const struct rib_route *old = find_subject(update, node, change);

	if (!(change->flags & ROUTE_WITHDRAW))
		return ((old && !update->replace) ||
			count_at_prefix(update, change, node, error)) &&
		       plan_put(update, change, old, error);
	if (old)
		return plan_removal(update, &change->prefix, old->metric, error);
	if (update->tally.missing++ == 0)
		update->first_missing = change;
	return true;
}

/* Orders the batch's next change against a place; with none left, it comes after. */
static int compare_next(const struct rib_update *update, const struct ip_prefix *prefix,
			uint32_t metric)
{
	if (update->n_read == update->batch->changes.count)
		return 1;
	return route_change_compare(&update->batch->changes.items[update->n_read],
				    &(struct route_change){.prefix = *prefix,
							   .vrf = update->n_parts_planned,
							   .metric = metric});
}

/* Merges the batch with the source's routes at the cursor's node. Both are sorted alike. */
static enum progress plan_replacement_at(struct rib_update *update, const struct trie_node *node,
					 struct slice *slice, struct error *error)
{
	struct ip_prefix prefix = update->cursor.position;

	while (compare_next(update, &prefix, 0) < 0) {
		if (!slice_step(slice)) {
			trie_cursor_init(&update->cursor, &prefix);
			return PROGRESS_MORE;
		}
		if (!plan_change(update, NULL, error))
			return PROGRESS_FAILED;
	}
	rib_foreach_route(route, update->rib, node) {
		if (route->source != update->source)
			continue;
		update->n_unseen--;
		while (compare_next(update, &prefix, route->metric) < 0)
			if (!plan_change(update, NULL, error))
				return PROGRESS_FAILED;
		bool is_kept =
			compare_next(update, &prefix, route->metric) == 0 &&
			!(update->batch->changes.items[update->n_read].flags & ROUTE_WITHDRAW);
		if (is_kept ? !plan_change(update, node, error)
			    : !plan_removal(update, &prefix, route->metric, error))
			return PROGRESS_FAILED;
	}
	return PROGRESS_DONE;
}

static bool check_fib_room(const struct rib_update *update, const struct vrf *vrf,
			   struct error *error)
{
	const size_t *n_added = update->census.n_routes;
	struct fib_census expected = vrf->census;

	for (int family = IP_V4; family < IP_FAMILIES; family++)
		expected.n_routes[family] += n_added[family] ? update->rib->n_promised : 0;
	return !(n_added[IP_V4] + n_added[IP_V6] + n_added[IP_LABEL]) ||
	       fib_check_room(&vrf->fib, &expected, &update->census, error);
}

static bool secure_room(struct rib_update *update, struct error *error)
{
	struct rib *rib = update->rib;
	size_t n_puts = update->tally.added + update->tally.changed;
	/* At its largest, should all additions come before the removals. */
	size_t most = rib->n_routes + rib->n_promised + update->tally.added;

	if (!n_puts)
		return true;
	if (most - MIN(most, update->tally.removed) > ROUTE_LIMIT)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d routes", ROUTE_LIMIT);
	if (!rib_reserve(rib, n_puts))
		return error_no_memory(error);
	update->n_promised = update->tally.added;
	rib->n_promised += update->n_promised;
	return true;
}

static enum progress plan_part(struct rib_update *update, struct slice *slice, struct error *error)
{
	const struct vrf *vrf = planned_vrf(update);
	const struct route_change *changes = update->batch->changes.items;
	bool all_new = update->replace || !vrf->n_of_source[update->source];

	while (update->n_unseen) {
		if (!slice_step(slice))
			return PROGRESS_MORE;
		const struct trie_node *node = trie_next(&vrf->trie, &update->cursor);
		if (!node) {
			update->n_unseen = 0; /* the rest have expired meanwhile */
			break;
		}
		enum progress progress = plan_replacement_at(update, node, slice, error);
		if (progress != PROGRESS_DONE)
			return progress;
	}
	while (update->n_read < update->batch->changes.count &&
	       changes[update->n_read].vrf == update->n_parts_planned) {
		if (!slice_step(slice))
			return PROGRESS_MORE;
		const struct ip_prefix *prefix = &changes[update->n_read].prefix;
		if (!plan_change(update, all_new ? NULL : trie_find(&vrf->trie, prefix), error))
			return PROGRESS_FAILED;
	}
	return check_fib_room(update, vrf, error) ? PROGRESS_DONE : PROGRESS_FAILED;
}

enum progress rib_update_plan(struct rib_update *update, struct slice *slice, struct error *error)
{
	enum progress progress;

	while ((progress = plan_part(update, slice, error)) == PROGRESS_DONE) {
		if (++update->n_parts_planned == update->parts.count)
			return secure_room(update, error) ? PROGRESS_DONE : PROGRESS_FAILED;
		begin_part(update);
	}
	return progress;
}

bool rib_update_is_blocked(const struct rib_update *update)
{
	keyset_foreach(number, &update->parts) {
		const struct update_part *part = rib_update_part(update, number);
		if (fib_is_dirty(&part->vrf->fib, part->span))
			return true;
	}
	return false;
}

static void apply_change(struct rib_update *update, struct vrf *vrf,
			 const struct route_change *change)
{
	if (change->flags & ROUTE_WITHDRAW)
		rib_delete(update->rib, vrf, &change->prefix, update->source, change->metric);
	else
		rib_put(update->rib, vrf, &change->prefix,
			(struct rib_route){.metric = change->metric,
					   .expires = change->expires,
					   .hop = hop_of(update, change)->hop,
					   .source = update->source});
}

static bool apply_part(struct rib_update *update, struct slice *slice)
{
	const struct update_part *part = rib_update_part(update, update->n_parts_applied);
	struct fib *fib = &part->vrf->fib;

	while (update->n_applied < update->difference.count) {
		const struct route_change *change = &update->difference.items[update->n_applied];
		if (change->vrf != update->n_parts_applied)
			break;
		if (update->n_applied % CHANGES_BETWEEN_FLUSHES == CHANGES_BETWEEN_FLUSHES - 1 &&
		    !fib_flush(fib, fib_span_before(part->span, &change->prefix.addr), slice))
			return false;
		if (!slice_step(slice))
			return false;
		apply_change(update, part->vrf, change);
		update->n_applied++;
	}
	return fib_flush(fib, part->span, slice);
}

bool rib_update_apply(struct rib_update *update, struct slice *slice)
{
	for (; update->n_parts_applied < update->parts.count; update->n_parts_applied++)
		if (!apply_part(update, slice))
			return false;
	return true;
}

size_t rib_update_unresolved(const struct rib_update *update)
{
	size_t count = 0;

	for (size_t i = 0; i < count_hops(update->batch); i++)
		if (!nhop_is_usable(update->rib->nhops, update->hops[i].hop))
			count += update->hops[i].n_routes;
	return count;
}
