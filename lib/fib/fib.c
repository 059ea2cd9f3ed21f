#include "fib/fib.h"

#include <sys/param.h>

bool fib_init(struct fib *fib, enum fib_kind kind, struct rcu *rcu, struct fib_source source,
	      bool may_stay_small, struct error *error)
{
	*fib = (struct fib){.kind = kind, .trie6 = trie6_create(rcu, source, may_stay_small)};
	if (!fib->trie6)
		return error_fail(error, ERROR_EXHAUSTED, "no memory for the IPv6 table");
	fib->trie6_table = trie6_table(fib->trie6);
	if (kind == FIB_DXR && (fib->dxr = dxr_create(rcu, source, may_stay_small)))
		fib->dxr_table = dxr_table(fib->dxr);
	else if (kind == FIB_LPM && lpm_init(&fib->lpm, rcu))
		fib->lpm_table = fib->lpm.table;
	else
		return error_fail(error, ERROR_EXHAUSTED, "no memory for the %s table",
				  fib_kind_names[kind]);
	return true;
}

bool fib_add_labels(struct fib *fib, struct error *error)
{
	if (!label_table_init(&fib->labels))
		return error_fail(error, ERROR_EXHAUSTED, "no memory for the label table");
	fib->label_hops = fib->labels.hops;
	return true;
}

void fib_destroy(struct fib *fib)
{
	label_table_destroy(&fib->labels);
	if (fib->dxr)
		dxr_destroy(fib->dxr);
	if (fib->trie6)
		trie6_destroy(fib->trie6);
	lpm_destroy(&fib->lpm);
	*fib = (struct fib){0};
}

size_t fib_heap_needed(enum fib_kind kind)
{
	return kind == FIB_LPM ? LPM_MEMORY : 0;
}

bool fib_check_room(const struct fib *fib, const struct fib_census *present,
		    const struct fib_census *more, struct error *error)
{
	bool too_many = present->n_routes[IP_V4] + more->n_routes[IP_V4] > LPM_MAX_ROUTES;

	if (more->n_routes[IP_LABEL] && !fib->label_hops)
		return error_invalid(error, "a label's route belongs to no VRF");
	if (present->n_routes[IP_V6] + more->n_routes[IP_V6] > TRIE6_MAX_ROUTES)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d IPv6 routes",
				  TRIE6_MAX_ROUTES);
	if (fib->kind == FIB_DXR ||
	    (!too_many && present->n_long + more->n_long <= LPM_MAX_LONG_ROUTES))
		return true;
	return error_fail(error, ERROR_LIMIT,
			  "over the lpm table's limit of %d routes%s; use fib: {ipv4: dxr}",
			  too_many ? LPM_MAX_ROUTES : LPM_MAX_LONG_ROUTES,
			  too_many ? "" : " longer than /24");
}

static hop_id default_hop(const struct fib *fib, enum ip_family family)
{
	return fib->default_routes[family] % HOP_IDS;
}

static bool default_changes(const struct fib *fib, enum ip_family family)
{
	return fib->next_defaults[family] != default_hop(fib, family);
}

static void set_backdrop(struct fib *fib, enum ip_family family, hop_id hop)
{
	if (family == IP_V6)
		trie6_set_backdrop(fib->trie6, hop);
	else if (fib->dxr)
		dxr_set_backdrop(fib->dxr, hop);
}

static void publish_default(struct fib *fib, enum ip_family family)
{
	uint64_t n_changes = fib->default_routes[family] / HOP_IDS + 1;

	publish(&fib->default_routes[family], n_changes * HOP_IDS + fib->next_defaults[family]);
	set_backdrop(fib, family, HOP_NONE);
}

/*
 * The old default has to serve until the routes that take over from it are in, and the new one from
 * when those that it takes over from go. So it changes between rte_lpm's additions and withdrawals,
 * and after all rebuilding of the other tables, which meanwhile have the new one built in.
 */
static void update_default(struct fib *fib, enum ip_family family, hop_id hop)
{
	fib->next_defaults[family] = hop;
	if (default_hop(fib, family) == HOP_NONE)
		publish_default(fib, family);
	else
		set_backdrop(fib, family, default_changes(fib, family) ? hop : HOP_NONE);
}

void fib_update(struct fib *fib, enum ip_family family, ip_bits bits, unsigned len, hop_id hop)
{
	if (len == 0)
		update_default(fib, family, hop);
	else if (family == IP_LABEL)
		label_table_update(&fib->labels, label_of_bits(bits), hop);
	else if (family == IP_V6)
		trie6_mark_dirty(fib->trie6, bits, len);
	else if (fib->dxr)
		dxr_mark_dirty(fib->dxr, fib_range_of(bits, len));
	else
		lpm_update(&fib->lpm, (struct fib_route){bits >> 96, hop, len});
}

static bool flush_table(struct fib *fib, enum ip_family family, struct fib_range range,
			bool with_withdrawals, struct slice *slice)
{
	if (family == IP_V6)
		return trie6_flush(fib->trie6, range, slice);
	if (fib->dxr)
		return dxr_flush(fib->dxr, range, slice);
	return with_withdrawals ? lpm_flush(&fib->lpm, slice)
				: lpm_flush_additions(&fib->lpm, slice);
}

static bool flush_family(struct fib *fib, enum ip_family family, struct fib_range range,
			 struct slice *slice)
{
	bool is_everything = fib_range_contains(range, fib_range_of(0, 0));

	if (range.first > range.last)
		return true;
	/* rte_lpm's changes go in together, once none of them reaches beyond the range. */
	if (family == IP_V4 && !fib->dxr &&
	    (default_changes(fib, family) ? !is_everything : fib->lpm.reach > range.last))
		return true;
	if (default_changes(fib, family) && is_everything) {
		if (!flush_table(fib, family, range, false, slice))
			return false;
		publish_default(fib, family);
	}
	return flush_table(fib, family, range, true, slice);
}

bool fib_flush(struct fib *fib, struct fib_span span, struct slice *slice)
{
	label_table_flush(&fib->labels, span.of[IP_LABEL]);
	return flush_family(fib, IP_V4, span.of[IP_V4], slice) &&
	       flush_family(fib, IP_V6, span.of[IP_V6], slice);
}

void fib_span_add(struct fib_span *span, const struct ip_prefix *prefix)
{
	struct fib_range *range = &span->of[prefix->addr.family];
	unsigned len = prefix->addr.family == IP_V4 ? MIN(prefix->len, DXR_CHUNK_LEN) : prefix->len;
	struct fib_range added = fib_range_of(ip_addr_bits(&prefix->addr), len);

	*range = (struct fib_range){MIN(range->first, added.first), MAX(range->last, added.last)};
}

struct fib_span fib_span_before(struct fib_span span, const struct ip_addr *address)
{
	struct fib_range *range = &span.of[address->family];
	ip_bits bits = ip_addr_bits(address);

	for (int later = address->family + 1; later < ROUTE_FAMILIES; later++)
		span.of[later] = FIB_NOTHING.of[later];
	if (bits == 0)
		*range = FIB_NOTHING.of[address->family];
	else
		range->last = MIN(range->last, bits - 1);
	return span;
}

static bool family_is_dirty(const struct fib *fib, enum ip_family family, struct fib_range range)
{
	if (range.first > range.last)
		return false;
	if (default_changes(fib, family))
		return true;
	if (family == IP_V6)
		return trie6_is_dirty(fib->trie6, range);
	return fib->dxr ? dxr_is_dirty(fib->dxr, range) : fib->lpm.pending.count > 0;
}

bool fib_is_dirty(const struct fib *fib, struct fib_span span)
{
	const struct fib_range *labels = &span.of[IP_LABEL];

	return (fib->labels.waiting_label && labels->first <= labels->last) ||
	       family_is_dirty(fib, IP_V4, span.of[IP_V4]) ||
	       family_is_dirty(fib, IP_V6, span.of[IP_V6]);
}

struct fib_memory fib_memory(const struct fib *fib, enum ip_family family)
{
	if (family == IP_LABEL)
		return label_table_memory(&fib->labels);
	if (family == IP_V6)
		return trie6_memory(fib->trie6);
	return fib->dxr ? dxr_memory(fib->dxr) : (struct fib_memory){LPM_MEMORY, LPM_MEMORY};
}

hop_id fib_lookup_one(const struct fib *fib, const struct ip_addr *address, bool takes_default)
{
	uint32_t number = ip_addr_v4(address);
	struct ip6_key key;
	hop_id hop;

	if (address->family == IP_LABEL)
		return fib->label_hops ? fib_lookup_label(fib, label_of_bits(ip_addr_bits(address)))
				       : HOP_NONE;
	memcpy(key.bytes, address->bytes, sizeof(key));
	if (address->family == IP_V6)
		fib_lookup_burst(fib, IP_V6, &key, &hop, 1, takes_default);
	else
		fib_lookup_burst(fib, IP_V4, &number, &hop, 1, takes_default);
	return hop;
}
