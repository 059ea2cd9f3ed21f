#include "port/extra_macs.h"

#include "port/dpdk_log.h"

struct extra_mac {
	bool is_wanted, has_filter;
};

static bool add_filter(struct port *port, struct mac_addr mac)
{
	dpdk_log_begin_attempt();
	bool is_added = rte_eth_dev_mac_addr_add(port->id, (struct rte_ether_addr *)&mac, 0) == 0;
	dpdk_log_end_attempt(NULL);
	if (!is_added)
		port_stop_filtering(port);
	return is_added;
}

bool extra_macs_want(struct port *port, const struct mac_addr *mac)
{
	struct keyset *macs = &port->extra_macs;
	uint32_t n_known = macs->count;

	macs->value_size = sizeof(struct extra_mac);
	uint32_t id = keyset_add(macs, mac, sizeof(*mac));
	if (id == KEYSET_NONE)
		return false;
	struct extra_mac *extra = keyset_value(macs, id);
	extra->is_wanted = true;
	if (macs->count > n_known && !port->mac_is_far_ends)
		extra->has_filter = add_filter(port, *mac);
	return true;
}

void extra_macs_sweep(struct port *port)
{
	keyset_foreach(id, &port->extra_macs) {
		struct extra_mac *extra = keyset_value(&port->extra_macs, id);
		struct rte_ether_addr mac;
		if (extra->is_wanted) {
			extra->is_wanted = false;
			continue;
		}
		memcpy(&mac, keyset_key(&port->extra_macs, id), sizeof(mac));
		if (extra->has_filter)
			rte_eth_dev_mac_addr_remove(port->id, &mac);
		keyset_remove(&port->extra_macs, id);
	}
}
