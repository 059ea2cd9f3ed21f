#include "ctrl/interface.h"

void interfaces_init(struct interfaces *interfaces)
{
	*interfaces = (struct interfaces){.by_name.value_size = sizeof(struct interface)};
}

struct interface *interfaces_find(const struct interfaces *interfaces, const char *name)
{
	uint32_t index = keyset_find(&interfaces->by_name, name, strlen(name));

	return index == KEYSET_NONE ? NULL : interfaces_at(interfaces, index);
}

struct interface *interfaces_of_packet(const struct interfaces *interfaces,
				       const struct rte_mbuf *packet)
{
	return packet->port < RTE_MAX_ETHPORTS ? interfaces->by_port[packet->port] : NULL;
}

bool interface_has_address(const struct interface *interface, const struct ip_addr *address)
{
	array_foreach(own, &interface->addresses)
		if (ip_addr_equal(&own->addr, address))
			return true;
	return false;
}

const struct ip_prefix *interface_network_of(const struct interface *interface,
					     const struct ip_addr *peer)
{
	const struct ip_prefix *best = NULL;

	array_foreach(own, &interface->addresses)
		if (ip_prefix_contains(own, peer) && (!best || own->len > best->len))
			best = own;
	return best;
}

static const struct ip_addr *first_address(const struct interface *interface, enum ip_family family)
{
	array_foreach(own, &interface->addresses)
		if (own->addr.family == family && interface->enabled)
			return &own->addr;
	return NULL;
}

const struct ip_addr *interfaces_source_for(const struct interfaces *interfaces,
					    const struct interface *interface,
					    const struct ip_addr *peer)
{
	const struct ip_prefix *shared = interface ? interface_network_of(interface, peer) : NULL;
	const struct ip_addr *source = interface ? first_address(interface, peer->family) : NULL;

	if (shared)
		return &shared->addr;
	keyset_foreach(index, &interfaces->by_name) {
		if (source)
			break;
		source = first_address(interfaces_at(interfaces, index), peer->family);
	}
	return source;
}
