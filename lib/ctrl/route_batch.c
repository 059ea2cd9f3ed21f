#include "ctrl/route_batch.h"

#include <stdlib.h>
#include <time.h>

enum { SORT_BITS = 8, SORT_BINS = 1 << SORT_BITS, FEW_CHANGES = 48 };

struct route_batch *route_batch_create(void)
{
	struct route_batch *batch = calloc(1, sizeof(*batch));

	if (!batch)
		return NULL;
	batch->now = time(NULL);
	if (keyset_add(&batch->vrfs, VRF_MAIN_NAME, sizeof(VRF_MAIN_NAME)) != KEYSET_NONE)
		return batch;
	route_batch_free(batch);
	return NULL;
}

void route_batch_free(struct route_batch *batch)
{
	if (!batch)
		return;
	array_foreach(origin, &batch->origins)
		free(*origin);
	free(batch->origins.items);
	free(batch->changes.items);
	keyset_clear(&batch->nexthops);
	keyset_clear(&batch->vrfs);
	free(batch);
}

bool route_batch_set_origin(struct route_batch *batch, const char *origin, struct error *error)
{
	if (batch->origins.count == ROUTE_BATCH_MAX_ORIGINS)
		return error_fail(error, ERROR_LIMIT, "more than %d route files",
				  ROUTE_BATCH_MAX_ORIGINS - 1);
	char *copy = strdup(origin);
	if (copy && array_push(&batch->origins, copy))
		return true;
	free(copy);
	return error_no_memory(error);
}

bool route_batch_confine(struct route_batch *batch, const char *vrf, struct error *error)
{
	keyset_clear(&batch->vrfs);
	batch->is_confined = true;
	return keyset_add(&batch->vrfs, vrf, strlen(vrf) + 1) != KEYSET_NONE ||
	       error_no_memory(error);
}

bool route_batch_vrf(struct route_batch *batch, const char *name, uint16_t *number,
		     struct error *error)
{
	uint32_t id = keyset_add(&batch->vrfs, name, strlen(name) + 1);

	if (id == KEYSET_NONE)
		return error_no_memory(error);
	if (id && batch->is_confined)
		return error_invalid(error, "the route is in VRF %s, but the request is for VRF %s",
				     name, route_batch_vrf_name(batch, 0));
	if (id >= VRF_LIMIT)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d VRFs beside main",
				  VRF_LIMIT - 1);
	*number = id;
	return true;
}

static uint16_t *recent_slot(struct route_batch *batch, const struct nexthop *nexthop)
{
	ip_bits gateway = nexthop->n_paths ? ip_addr_bits(&nexthop->paths[0].gateway) : 0;
	uint64_t halves = gateway >> 64 ^ (uint64_t)gateway;
	uint32_t folded = halves >> 32 ^ halves ^ nexthop->vrf;

	return &batch->recent[(folded * 0x9e3779b1) >> (32 - ROUTE_BATCH_RECENT_BITS)];
}

static bool has_at(const struct route_batch *batch, uint32_t number, const struct nexthop *nexthop)
{
	if (number >= batch->nexthops.count)
		return false;
	const struct nexthop *known = route_batch_nexthop(batch, number);
	return known->n_paths == nexthop->n_paths &&
	       memcmp(known, nexthop, nexthop_size(nexthop)) == 0;
}

bool route_batch_intern(struct route_batch *batch, struct nexthop *nexthop, uint32_t *number,
			struct error *error)
{
	uint16_t *recent = recent_slot(batch, nexthop);

	*number = *recent;
	if (has_at(batch, *number, nexthop))
		return true;
	if (!nexthop_normalize(nexthop, error))
		return false;
	*number = keyset_add(&batch->nexthops, nexthop, nexthop_size(nexthop));
	if (*number == KEYSET_NONE)
		return error_no_memory(error);
	if (batch->nexthops.count > NEXTHOP_LIMIT)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d distinct next hops",
				  NEXTHOP_LIMIT);
	*recent = *number;
	return true;
}

bool route_batch_add(struct route_batch *batch, const struct route_change *change,
		     struct error *error)
{
	if (batch->changes.count == ROUTE_LIMIT)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d routes", ROUTE_LIMIT);
	if (!array_push(&batch->changes, *change))
		return error_no_memory(error);
	batch->changes.items[batch->changes.count - 1].origin = batch->origins.count - 1;
	return true;
}

void route_batch_blame(const struct route_batch *batch, const struct route_change *change,
		       struct error *error)
{
	if (change->origin < batch->origins.count)
		error_prepend(error, "%s%u: ", batch->origins.items[change->origin], change->line);
}

static bool is_sorted(const struct route_change *changes, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (route_change_compare(&changes[i - 1], &changes[i]) > 0)
			return false;
	return true;
}

/* Stable, unlike qsort, so that changes to one place keep their order. Overwrites `scratch`. */
static void merge_sort(struct route_change *changes, struct route_change *scratch, size_t count)
{
	size_t half = count / 2, left = 0, right = half;

	if (count < 2)
		return;
	merge_sort(changes, scratch, half);
	merge_sort(changes + half, scratch, count - half);
	memcpy(scratch, changes, half * sizeof(*changes));
	for (size_t out = 0; left < half; out++)
		changes[out] =
			right < count && route_change_compare(&changes[right], &scratch[left]) < 0
				? changes[right++]
				: scratch[left++];
}

/* The changes are told apart by the bits from `shift` up: of their table, or else their address. */
struct digit {
	bool is_of_table;
	unsigned shift;
};

static unsigned table_of(const struct route_change *change)
{
	return change->vrf * ROUTE_FAMILIES + change->prefix.addr.family;
}

static size_t bin_of(const struct route_change *change, struct digit digit)
{
	return (digit.is_of_table ? table_of(change) >> digit.shift
				  : (size_t)(ip_addr_bits(&change->prefix.addr) >> digit.shift)) %
	       SORT_BINS;
}

/* The first bits in which the changes differ. False if all have one address in one VRF. */
static bool choose_digit(const struct route_change *changes, size_t count, struct digit *digit)
{
	const struct ip_addr *first = &changes->prefix.addr;
	unsigned differing_tables = 0;
	ip_bits differing = 0;

	for (size_t i = 1; i < count; i++) {
		differing_tables |= table_of(&changes[i]) ^ table_of(changes);
		differing |= ip_addr_bits(&changes[i].prefix.addr) ^ ip_addr_bits(first);
	}
	*digit = (struct digit){.is_of_table = differing_tables != 0};
	differing = differing_tables ?: differing;
	while (differing >> digit->shift >= SORT_BINS)
		digit->shift++;
	return differing != 0;
}

/*
 * Deals the changes into bins, back and forth between the two arrays, until few share one. So it is
 * as quick when all crowd under one prefix. They end in `home`, which is one of the two.
 */
static void sort_by_bins(struct route_change *from, struct route_change *to, size_t count,
			 struct route_change *home)
{
	uint32_t next[SORT_BINS + 1];
	struct digit digit;

	if (count <= FEW_CHANGES || !choose_digit(from, count, &digit)) {
		merge_sort(from, to, count);
		if (from != home)
			memcpy(home, from, count * sizeof(*home));
		return;
	}
	memset(next, 0, sizeof(next));
	for (size_t i = 0; i < count; i++)
		next[bin_of(&from[i], digit) + 1]++;
	for (size_t bin = 1; bin < SORT_BINS; bin++)
		next[bin] += next[bin - 1];
	for (size_t i = 0; i < count; i++)
		to[next[bin_of(&from[i], digit)]++] = from[i];
	for (size_t bin = 0, start = 0; bin < SORT_BINS; start = next[bin++])
		if (next[bin] > start)
			sort_by_bins(to + start, from + start, next[bin] - start, home + start);
}

static bool sort_changes(struct route_batch *batch)
{
	size_t count = batch->changes.count;

	if (is_sorted(batch->changes.items, count))
		return true;
	struct route_change *spare = calloc(count, sizeof(*spare));
	if (!spare)
		return false;
	sort_by_bins(batch->changes.items, spare, count, batch->changes.items);
	free(spare);
	return true;
}

static bool refuse_repeat(const struct route_batch *batch, const struct route_change *first,
			  const struct route_change *second, struct error *error)
{
	error_set(error, ERROR_INVALID,
		  "%s already has a different route at %s%u; give one a metric, or join them as "
		  "\"nexthop via A nexthop via B\"",
		  ip_prefix_text(&first->prefix).s, batch->origins.items[first->origin],
		  first->line);
	route_batch_blame(batch, second, error);
	return false;
}

bool route_batch_seal(struct route_batch *batch, enum route_repeats repeats, struct error *error)
{
	size_t kept = 0;

	if (!sort_changes(batch))
		return error_no_memory(error);
	array_foreach(change, &batch->changes) {
		const struct route_change *last = kept ? &batch->changes.items[kept - 1] : NULL;
		if (last && route_change_compare(last, change) == 0) {
			bool same = last->nexthop == change->nexthop &&
				    last->expires == change->expires;
			if (!same && repeats == REPEATS_MUST_AGREE)
				return refuse_repeat(batch, last, change, error);
			/* Withdrawing at any metric includes withdrawing at metric 0. */
			if (same && (change->flags & ROUTE_WITHDRAW))
				change->flags |= last->flags & ROUTE_ANY_METRIC;
			kept--;
		}
		batch->changes.items[kept++] = *change;
	}
	batch->changes.count = kept;
	return true;
}

static bool is_vrf(struct route_names names, const char *name)
{
	return strcmp(name, VRF_MAIN_NAME) == 0 || names.has_vrf(names.context, name);
}

static bool check_vrf(struct route_names names, const char *name, struct error *error)
{
	return is_vrf(names, name) ||
	       error_invalid(error, "there is no VRF \"%s\"; add it to the VRFs first", name);
}

static bool check_path(const struct path *path, const char *own_vrf, struct route_names names,
		       struct error *error)
{
	if (!path->interface[0] || names.has_interface(names.context, path->interface))
		return true;
	if (!is_vrf(names, path->interface))
		return error_invalid(error,
				     "there is no interface \"%s\"; add it to the interfaces, or "
				     "leave \"dev\" out",
				     path->interface);
	if (path->onlink || ip_addr_is_link_local(&path->gateway))
		return error_invalid(error,
				     "%s is a VRF, and has no link; name the interface of %s",
				     path->interface, ip_addr_text(&path->gateway).s);
	return path->gateway.family || strcmp(path->interface, own_vrf) != 0 ||
	       error_invalid(error, "the route leads from VRF %s back into it; name another",
			     own_vrf);
}

static bool check_route(const struct route_batch *batch, const struct route_change *change,
			struct route_names names, struct error *error)
{
	const struct nexthop *nexthop = route_batch_nexthop(batch, change->nexthop);
	const char *vrf = route_batch_vrf_name(batch, change->vrf);
	bool is_label = change->prefix.addr.family == IP_LABEL; /* which may lead to its own VRF */

	for (unsigned i = 0; i < nexthop->n_paths; i++)
		if (!check_path(&nexthop->paths[i], is_label ? "" : vrf, names, error))
			return false;
	return check_vrf(names, vrf, error);
}

bool route_batch_check(const struct route_batch *batch, struct route_names names,
		       struct error *error)
{
	uint8_t checked[NEXTHOP_LIMIT + 1]; /* a bit for each family; a next hop has one VRF */

	memset(checked, 0, batch->nexthops.count);
	array_foreach(change, &batch->changes) {
		uint8_t bit = 1 << change->prefix.addr.family;
		if ((change->flags & ROUTE_WITHDRAW) || checked[change->nexthop] & bit)
			continue;
		checked[change->nexthop] |= bit;
		if (!check_route(batch, change, names, error)) {
			route_batch_blame(batch, change, error);
			return false;
		}
	}
	return true;
}
