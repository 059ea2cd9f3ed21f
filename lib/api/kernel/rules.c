#include "api/kernel/rules.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <stdlib.h>

#include "base/array.h"

enum { PRIORITY = 32765 }; /* at which Linux keeps rules in the order of their making */

/* The first rule, which is for all sources, goes by an address of no family. */
static const struct ip_addr any_source;

struct census {
	ARRAY(struct ip_addr) sources;
	bool lacks_memory;
};

static void count_rule(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *has[FRA_PROTOCOL + 1];
	struct census *census = context;

	netlink_attributes(message, sizeof(struct fib_rule_hdr), has, COUNT_OF(has));
	if (netlink_u8(has[FRA_PROTOCOL]) == PROTOCOL_HOPD)
		census->lacks_memory |=
			!array_push(&census->sources, netlink_address(has[FRA_SRC]));
}

static int send_rule(struct mnl_socket *requests, uint16_t type, enum ip_family family,
		     const struct ip_addr *source)
{
	struct fib_rule_hdr head = {.family = netlink_family(family),
				    .src_len = source->family ? ip_family_bits(family) : 0,
				    .action = FR_ACT_TO_TBL};
	struct netlink_request room;
	struct nlmsghdr *request = netlink_begin(
		&room, type, type == RTM_NEWRULE ? NLM_F_CREATE : 0, &head, sizeof(head));

	mnl_attr_put_u32(request, FRA_PRIORITY, PRIORITY);
	mnl_attr_put_u8(request, FRA_PROTOCOL, PROTOCOL_HOPD);
	mnl_attr_put_u32(request, FRA_TABLE, source->family ? RULES_TABLE : RT_TABLE_MAIN);
	if (source->family)
		netlink_put_address(request, FRA_SRC, source);
	else
		mnl_attr_put_u32(request, FRA_SUPPRESS_PREFIXLEN, 0);
	return netlink_ask(requests, request, NULL, NULL);
}

static int apply(struct mnl_socket *requests, enum ip_family family, const struct census *census,
		 struct keyset *missing)
{
	bool is_wanted = missing->count > 0;
	/* Without the rule that must come first, all are made anew. */
	bool keeps = is_wanted && census->sources.count && !census->sources.items[0].family;
	int failure = 0;

	for (size_t i = census->sources.count; !failure && i-- > (size_t)keeps;) {
		const struct ip_addr *source = &census->sources.items[i];
		uint32_t id = keeps ? keyset_find(missing, source, sizeof(*source)) : KEYSET_NONE;
		if (id != KEYSET_NONE)
			keyset_remove(missing, id);
		else
			failure = send_rule(requests, RTM_DELRULE, family, source);
	}
	if (!failure && is_wanted && !keeps)
		failure = send_rule(requests, RTM_NEWRULE, family, &any_source);
	keyset_foreach(id, missing)
		if (!failure)
			failure = send_rule(requests, RTM_NEWRULE, family, keyset_key(missing, id));
	return failure;
}

int rules_mend(struct mnl_socket *requests, enum ip_family family, struct keyset *sources)
{
	struct fib_rule_hdr head = {.family = netlink_family(family)};
	struct netlink_request room;
	struct census census = {0};
	int failure = netlink_ask(
		requests, netlink_begin(&room, RTM_GETRULE, NLM_F_DUMP, &head, sizeof(head)),
		count_rule, &census);

	if (!failure)
		failure = census.lacks_memory ? ENOMEM : apply(requests, family, &census, sources);
	free(census.sources.items);
	return failure;
}
