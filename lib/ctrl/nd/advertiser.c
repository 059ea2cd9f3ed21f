#include "ctrl/nd/advertiser.h"

#include "ctrl/shortage.h"

/* RFC 4861, section 10. */
#define LONGEST_INITIAL_INTERVAL (16 * SECOND)
#define LEAST_GAP (3 * SECOND)
#define LONGEST_ANSWER_DELAY (500 * MILLISECOND)
enum { INITIAL_ADVERTISEMENTS = 3 };

/* In seconds. Far below the RFC's weeks, which hosts would have to sit out after a crash. */
enum { VALID_LIFETIME = 24 * 3600, PREFERRED_LIFETIME = 4 * 3600 };

enum { HOST_HOP_LIMIT = 64, AUTOCONFIGURED_LENGTH = 64, MOST_WITHDRAWN = 256 };

static void add_dns_servers(struct draft *draft, const struct advertisement_settings *settings,
			    bool is_final)
{
	struct {
		uint8_t type, length;
		uint16_t reserved;
		rte_be32_t lifetime;
	} option = {ND_OPT_DNS_SERVERS, 1 + 2 * settings->n_dns_servers, 0,
		    rte_cpu_to_be_32(is_final ? 0 : 3 * settings->interval)}; /* RFC 8106 */

	draft_add(draft, &option, sizeof(option));
	for (unsigned i = 0; i < settings->n_dns_servers; i++)
		draft_add_address(draft, &settings->dns_servers[i]);
}

static void begin(struct draft *draft, const struct interface *interface, bool is_final)
{
	static const uint8_t preference_bits[PREFERENCES] = {
		[PREFERENCE_HIGH] = 0x08, [PREFERENCE_LOW] = 0x18};
	const struct advertisement_settings *settings = &interface->advertisement;
	uint16_t lifetime = is_final ? 0 : settings->lifetime;
	struct nd_router_advert header = {.nd_ra_hdr.icmp6_type = ND_ROUTER_ADVERT};
	struct nd_opt_mtu mtu = {ND_OPT_MTU, 1, 0, rte_cpu_to_be_32(interface->mtu)};

	header.nd_ra_curhoplimit = HOST_HOP_LIMIT;
	/* One that is no default router has no preference (RFC 4191, section 2.2). */
	header.nd_ra_flags_reserved = (settings->managed ? ND_RA_FLAG_MANAGED : 0) |
				      (settings->other ? ND_RA_FLAG_OTHER : 0) |
				      (lifetime ? preference_bits[settings->preference] : 0);
	header.nd_ra_router_lifetime = rte_cpu_to_be_16(lifetime);
	draft->size = 0;
	draft_add(draft, &header, sizeof(header));
	draft_add_option(draft, ND_OPT_SOURCE_LINKADDR, interface_mac(interface)->bytes);
	draft_add(draft, &mtu, sizeof(mtu));
	if (settings->n_dns_servers)
		add_dns_servers(draft, settings, is_final);
}

static void add_prefix(struct draft *draft, const struct ip_prefix *prefix, bool is_withdrawn)
{
	struct nd_opt_prefix_info option = {
		.nd_opt_pi_type = ND_OPT_PREFIX_INFORMATION,
		.nd_opt_pi_len = sizeof(option) / ND_OPTION_UNIT,
		.nd_opt_pi_prefix_len = prefix->len,
		.nd_opt_pi_flags_reserved =
			ND_OPT_PI_FLAG_ONLINK |
			(prefix->len == AUTOCONFIGURED_LENGTH ? ND_OPT_PI_FLAG_AUTO : 0),
		.nd_opt_pi_valid_time = rte_cpu_to_be_32(is_withdrawn ? 0 : VALID_LIFETIME),
		.nd_opt_pi_preferred_time = rte_cpu_to_be_32(is_withdrawn ? 0 : PREFERRED_LIFETIME),
	};

	memcpy(&option.nd_opt_pi_prefix, prefix->addr.bytes, sizeof(prefix->addr.bytes));
	draft_add(draft, &option, sizeof(option));
}

static uint64_t *withdrawn_until(const struct keyset *prefixes, uint32_t id)
{
	return keyset_value(prefixes, id);
}

/* In several messages, if the prefixes need them. */
static void advertise(struct router *router, struct interface *interface, bool is_final)
{
	struct advertiser *advertiser = &interface->nd.advertiser;
	struct keyset *prefixes = &advertiser->prefixes;
	struct draft draft;

	begin(&draft, interface, is_final);
	keyset_foreach(id, prefixes) {
		uint64_t until = *withdrawn_until(prefixes, id);
		if (until && until <= router->now) {
			keyset_remove(prefixes, id);
			continue;
		}
		if (!draft_has_room(&draft, sizeof(struct nd_opt_prefix_info))) {
			draft_send(&draft, router, interface, &advertiser->source, ALL_NODES, NULL);
			begin(&draft, interface, is_final);
		}
		add_prefix(&draft, keyset_key(prefixes, id), until != 0);
	}
	draft_send(&draft, router, interface, &advertiser->source, ALL_NODES, NULL);
	advertiser->not_before = router->now + LEAST_GAP;
}

bool advertiser_say_farewell(struct router *router, struct interface *interface)
{
	struct advertiser *advertiser = &interface->nd.advertiser;
	bool is_heard = advertiser->source.family && interface_carries(interface, IP_V6);

	if (is_heard)
		advertise(router, interface, true);
	advertiser->source = (struct ip_addr){0};
	return is_heard;
}

/*
 * A prefix that has gone is advertised with lifetimes of zero until any host that missed that has
 * deprecated it by itself. True if one has come or gone.
 */
static bool follow_prefixes(struct router *router, struct interface *interface)
{
	struct keyset *prefixes = &interface->nd.advertiser.prefixes;
	const uint64_t unconfirmed = NO_DEADLINE;
	unsigned n_withdrawn = 0;
	bool has_changed = false;

	prefixes->value_size = sizeof(uint64_t);
	keyset_foreach(id, prefixes)
		if (!*withdrawn_until(prefixes, id))
			*withdrawn_until(prefixes, id) = unconfirmed;
		else if (++n_withdrawn > MOST_WITHDRAWN)
			keyset_remove(prefixes, id);
	array_foreach(own, &interface->addresses) {
		struct ip_prefix network = ip_prefix_network(&own->prefix);
		if (network.addr.family != IP_V6 || network.len == 128 || own->is_virtual ||
		    ip_addr_is_link_local(&network.addr))
			continue;
		uint32_t n_known = prefixes->count,
			 id = keyset_add(prefixes, &network, sizeof(network));
		if (id == KEYSET_NONE) {
			shortage_note(router);
			continue;
		}
		uint64_t *until = withdrawn_until(prefixes, id);
		has_changed |= prefixes->count > n_known || (*until && *until != unconfirmed);
		*until = 0;
	}
	keyset_foreach(id, prefixes)
		if (*withdrawn_until(prefixes, id) == unconfirmed) {
			*withdrawn_until(prefixes, id) = router->now + PREFERRED_LIFETIME * SECOND;
			has_changed = true;
		}
	return has_changed;
}

static bool has_same_options(const struct interface *a, const struct interface *b)
{
	return a->mtu == b->mtu &&
	       memcmp(&a->advertisement, &b->advertisement, sizeof(a->advertisement)) == 0;
}

void advertiser_refresh(struct router *router, struct interface *interface,
			const struct interface *old)
{
	struct advertiser *advertiser = &interface->nd.advertiser;

	/* Hosts know a router by its link-local address (section 6.2.8). */
	if (!interface_carries(interface, IP_V6) ||
	    !interface_accepts(interface, &advertiser->source))
		advertiser_say_farewell(router, interface);
	if (!interface->advertisement.enabled) {
		keyset_clear(&advertiser->prefixes);
		return;
	}
	if (follow_prefixes(router, interface) || !advertiser->source.family || !old ||
	    !has_same_options(interface, old)) {
		advertiser->n_initial_left = INITIAL_ADVERTISEMENTS;
		advertiser->next = RTE_MAX(router->now, advertiser->not_before);
	}
}

/* Section 6.2.4. */
static uint64_t choose_interval(struct advertiser *advertiser, uint64_t longest)
{
	uint64_t shortest = RTE_MAX(longest / 3, LEAST_GAP);
	uint64_t interval = shortest + nd_random_delay(longest - shortest);

	if (advertiser->n_initial_left && --advertiser->n_initial_left)
		return RTE_MIN(interval, LONGEST_INITIAL_INTERVAL - WHEEL_TICK);
	return interval;
}

uint64_t advertiser_run(struct router *router, struct interface *interface)
{
	struct advertiser *advertiser = &interface->nd.advertiser;
	const struct ip_addr *link_local = interface_link_local(interface);

	if (!interface->advertisement.enabled || !link_local)
		return NO_DEADLINE;
	if (router->now < advertiser->next)
		return advertiser->next;
	if (!advertiser->source.family)
		advertiser->source = *link_local;
	advertise(router, interface, false);
	advertiser->is_solicited = false;
	advertiser->next = router->now +
			   choose_interval(advertiser, interface->advertisement.interval * SECOND);
	return advertiser->next;
}

/* Section 6.2.6. The first of several solicitations sets the time. */
bool advertiser_take_solicitation(struct router *router, struct interface *interface)
{
	struct advertiser *advertiser = &interface->nd.advertiser;

	if (!interface->advertisement.enabled || advertiser->is_solicited)
		return false;
	uint64_t time = RTE_MAX(router->now, advertiser->not_before) +
			nd_random_delay(LONGEST_ANSWER_DELAY);
	advertiser->next = RTE_MIN(advertiser->next, time);
	advertiser->is_solicited = true;
	return true;
}
