#include "nhop/nexthop.h"

#include <stdlib.h>

const char *const nexthop_type_names[NEXTHOP_TYPES] = {
	[NEXTHOP_UNICAST] = "unicast",
	[NEXTHOP_BLACKHOLE] = "blackhole",
	[NEXTHOP_UNREACHABLE] = "unreachable",
	[NEXTHOP_PROHIBIT] = "prohibit",
	[NEXTHOP_LOCAL] = "local",
	[NEXTHOP_BROADCAST] = "broadcast",
	[NEXTHOP_CHAIN] = "chain",
};

static int compare_paths(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct path, onlink));
}

static bool check_path(const struct path *path, struct error *error)
{
	if (!path->gateway.family && !path->interface[0])
		return error_invalid(error, "the route has no next hop; add \"via ADDRESS\" or "
					    "\"dev INTERFACE\"");
	if (path->gateway.family && !ip_addr_is_unicast(&path->gateway))
		return error_invalid(error, "%s cannot be a gateway: it is not a host's address",
				     ip_addr_text(&path->gateway).s);
	if (ip_addr_is_link_local(&path->gateway) && !path->interface[0])
		return error_invalid(error,
				     "the gateway %s is link-local, so it could be on any link; "
				     "add \"dev INTERFACE\"",
				     ip_addr_text(&path->gateway).s);
	if (path->labels.count && !path->gateway.family)
		return error_invalid(error,
				     "labels need a gateway to be sent to; add \"via ADDRESS\"");
	if (path->onlink && !(path->gateway.family && path->interface[0]))
		return error_invalid(error, "\"onlink\" needs both \"via\" and \"dev\"");
	if (path->through_default && (!path->gateway.family || path->interface[0]))
		return error_invalid(error,
				     "\"resolve-via-default\" needs \"via\" without \"dev\"");
	if (path->weight < 1 || path->weight > NEXTHOP_MAX_WEIGHT)
		return error_invalid(error, "a weight must be from 1 to %d", NEXTHOP_MAX_WEIGHT);
	return true;
}

bool nexthop_normalize(struct nexthop *nexthop, struct error *error)
{
	struct path *paths = nexthop->paths;
	unsigned n_backups = 0;

	if (nexthop->type != NEXTHOP_UNICAST) {
		if (nexthop->n_paths)
			return error_invalid(error, "a route of type %s takes no next hop",
					     nexthop_type_names[nexthop->type]);
		return true;
	}
	if (!nexthop->n_paths)
		return check_path(&(struct path){0}, error);
	if (nexthop->n_paths > 1)
		qsort(paths, nexthop->n_paths, sizeof(*paths), compare_paths);
	for (unsigned i = 0; i < nexthop->n_paths; i++) {
		if (!check_path(&paths[i], error))
			return false;
		n_backups += paths[i].backup;
		if (i > 0 && compare_paths(&paths[i - 1], &paths[i]) == 0)
			return error_invalid(error, "next hop %s is given twice; use a weight",
					     paths[i].gateway.family
						     ? ip_addr_text(&paths[i].gateway).s
						     : paths[i].interface);
	}
	if (n_backups == nexthop->n_paths)
		return error_invalid(error, "a backup needs a next hop to stand in for; write "
					    "\"nexthop via A nexthop via B backup\"");
	if (nexthop->n_paths == 1)
		paths[0].weight = 1;
	return true;
}
