#include "ctrl/nd/mld.h"

#include <netinet/ip6.h>

#include "ctrl/shortage.h"

/* The defaults of RFC 3810, section 9. */
#define REPORT_INTERVAL SECOND
#define V1_QUERIER_TIMEOUT (260 * SECOND)
enum { ROBUSTNESS = 2 };

enum { MLDV2_REPORT = 143, V1_SIZE = 24, V2_QUERY_SIZE = 28, AT_DELAY = 4, AT_GROUP = 8 };
enum { AT_N_RECORDS = 6, REPORT_HEADER_SIZE = 8, RECORD_SIZE = 20 };

/* With no sources, "exclude" is a member and "include" is not. */
enum record_type { IS_EXCLUDE = 2, CHANGE_TO_INCLUDE, CHANGE_TO_EXCLUDE };

struct group {
	uint64_t answer_at; /* 0: no query waits */
	uint8_t n_changes_left;
	bool is_member, is_needed;
};

static struct group *find_group(const struct mld_state *mld, const struct ip_addr *address)
{
	uint32_t id = keyset_find(&mld->groups, address, sizeof(*address));

	return id == KEYSET_NONE ? NULL : keyset_value(&mld->groups, id);
}

bool mld_is_member(const struct interface *interface, const struct ip_addr *group)
{
	const struct group *found = find_group(&interface->nd.mld, group);

	return found && found->is_member;
}

static void need_group(struct router *router, struct mld_state *mld, struct ip_addr address)
{
	uint32_t id = keyset_add(&mld->groups, &address, sizeof(address));

	if (id != KEYSET_NONE)
		((struct group *)keyset_value(&mld->groups, id))->is_needed = true;
	else
		shortage_note(router);
}

void mld_refresh(struct router *router, struct interface *interface)
{
	struct mld_state *mld = &interface->nd.mld;
	struct ip_addr anycast;

	if (!interface_carries(interface, IP_V6)) {
		keyset_clear(&mld->groups);
		*mld = (struct mld_state){0};
		return;
	}
	mld->groups.value_size = sizeof(struct group);
	need_group(router, mld, *ALL_ROUTERS);
	array_foreach(own, &interface->addresses) {
		if (own->prefix.addr.family == IP_V6)
			need_group(router, mld, solicited_node_group(&own->prefix.addr));
		if (subnet_router_anycast(&own->prefix, &anycast))
			need_group(router, mld, solicited_node_group(&anycast));
	}
	keyset_foreach(id, &mld->groups) {
		struct group *group = keyset_value(&mld->groups, id);
		if (group->is_member != group->is_needed) {
			*group = (struct group){.n_changes_left = ROBUSTNESS,
						.is_member = group->is_needed};
			mld->next_change_report = router->now;
		}
		group->is_needed = false;
	}
}

struct report {
	struct router *router;
	const struct interface *interface;
	const struct ip_addr *source;
	struct draft draft;
};

static void send_records(struct report *report)
{
	struct draft *draft = &report->draft;

	if (!draft->size)
		return;
	draft->bytes[AT_N_RECORDS + 1] = (draft->size - REPORT_HEADER_SIZE) / RECORD_SIZE;
	draft_send(draft, report->router, report->interface, report->source, ALL_MLDV2_ROUTERS,
		   NULL);
	draft->size = 0;
}

static void send_v1(struct report *report, const struct ip_addr *group, bool is_member)
{
	struct draft *draft = &report->draft;
	uint8_t header[AT_GROUP] = {is_member ? MLD_LISTENER_REPORT : MLD_LISTENER_REDUCTION};

	draft_add(draft, header, sizeof(header));
	draft_add_address(draft, group);
	draft_send(draft, report->router, report->interface, report->source,
		   is_member ? group : ALL_ROUTERS, NULL);
	draft->size = 0;
}

static void add_record(struct report *report, enum record_type type, const struct ip_addr *group)
{
	struct draft *draft = &report->draft;

	if (report->router->now < report->interface->nd.mld.v1_querier_until) {
		send_v1(report, group, type != CHANGE_TO_INCLUDE);
		return;
	}
	if (!draft_has_room(draft, RECORD_SIZE))
		send_records(report);
	if (!draft->size)
		draft_add(draft, (uint8_t[REPORT_HEADER_SIZE]){MLDV2_REPORT}, REPORT_HEADER_SIZE);
	draft_add(draft, (uint8_t[4]){type}, 4);
	draft_add_address(draft, group);
}

/* Routers discard reports from no address, so all are sent again once there is one (RFC 3590). */
static void follow_source(struct mld_state *mld, bool has_source, uint64_t now)
{
	if (has_source && !mld->has_source) {
		keyset_foreach(id, &mld->groups)
			((struct group *)keyset_value(&mld->groups, id))->n_changes_left =
				ROBUSTNESS;
		mld->next_change_report = now;
	}
	mld->has_source = has_source;
}

uint64_t mld_run(struct router *router, struct interface *interface)
{
	const struct ip_addr *link_local = interface_link_local(interface);
	struct report report = {router, interface,
				.source = link_local ? link_local : UNSPECIFIED_IPV6};
	struct mld_state *mld = &interface->nd.mld;
	uint64_t now = router->now, next = NO_DEADLINE;

	follow_source(mld, link_local != NULL, now);
	bool reports_changes = now >= mld->next_change_report;
	if (reports_changes)
		mld->next_change_report = now + 1 + nd_random_delay(REPORT_INTERVAL);
	keyset_foreach(id, &mld->groups) {
		const struct ip_addr *address = keyset_key(&mld->groups, id);
		struct group *group = keyset_value(&mld->groups, id);
		if (reports_changes && group->n_changes_left) {
			add_record(&report,
				   group->is_member ? CHANGE_TO_EXCLUDE : CHANGE_TO_INCLUDE,
				   address);
			group->n_changes_left--;
		}
		if (group->answer_at && now >= group->answer_at) {
			add_record(&report, IS_EXCLUDE, address);
			group->answer_at = 0;
		}
		if (group->answer_at)
			next = RTE_MIN(next, group->answer_at);
		if (group->n_changes_left)
			next = RTE_MIN(next, mld->next_change_report);
		else if (!group->is_member)
			keyset_remove(&mld->groups, id);
	}
	send_records(&report);
	return next;
}

/* The hop-by-hop header is known to be well formed. */
static bool has_router_alert(const struct rte_ipv6_hdr *ip)
{
	const uint8_t *header = (const uint8_t *)(ip + 1);
	size_t end = ip->proto == IPPROTO_HOPOPTS ? ((size_t)header[1] + 1) * 8 : 0;

	for (size_t at = 2; at + 1 < end; at += header[at] == IP6OPT_PAD1 ? 1 : 2 + header[at + 1])
		if (header[at] == IP6OPT_ROUTER_ALERT)
			return true;
	return false;
}

/* RFC 3810, sections 6.2 and 8.1. Other listeners may report before they have an address. */
enum drop_reason mld_check(const struct nd_message *message)
{
	bool is_query = message->type == MLD_LISTENER_QUERY;
	size_t size = message->size;

	if (message->ip->hop_limits != 1 || !has_router_alert(message->ip) ||
	    size < (message->type == MLDV2_REPORT ? REPORT_HEADER_SIZE : V1_SIZE))
		return DROP_BAD_MLD;
	if (is_query &&
	    (!ip_addr_is_link_local(&message->source) || (size > V1_SIZE && size < V2_QUERY_SIZE)))
		return DROP_BAD_MLD;
	return DROP_NONE;
}

/* In version 2 the larger ones are floating-point numbers (section 5.1.3). */
static uint64_t longest_delay(const struct nd_message *query)
{
	uint64_t code = query->bytes[AT_DELAY] << 8 | query->bytes[AT_DELAY + 1];

	if (query->size > V1_SIZE && code >= 0x8000)
		code = ((code & 0xfff) | 0x1000) << ((code >> 12 & 7) + 3);
	return code * MILLISECOND;
}

static bool answer_by(struct group *group, uint64_t time)
{
	if (!group || !group->is_member || (group->answer_at && group->answer_at <= time))
		return false;
	group->answer_at = time;
	return true;
}

/* A query that names sources gets the group's whole state, which includes them all. */
bool mld_take(struct router *router, struct interface *interface, const struct nd_message *message)
{
	struct mld_state *mld = &interface->nd.mld;
	bool is_sooner = false;

	if (message->type != MLD_LISTENER_QUERY)
		return false;
	if (message->size == V1_SIZE)
		mld->v1_querier_until = router->now + V1_QUERIER_TIMEOUT;
	uint64_t time = router->now + nd_random_delay(longest_delay(message));
	struct ip_addr asked = ip_addr_from_header(IP_V6, message->bytes + AT_GROUP);
	if (!ip_addr_equal(&asked, UNSPECIFIED_IPV6))
		return answer_by(find_group(mld, &asked), time);
	keyset_foreach(id, &mld->groups)
		is_sooner |= answer_by(keyset_value(&mld->groups, id), time);
	return is_sooner;
}
