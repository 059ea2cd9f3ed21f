#include "ctrl/inlets.h"

inlet inlets_word(const struct interface *interface)
{
	unsigned flags = (interface->has_ipv6 ? 0 : INLET_LACKS_IPV6) |
			 (interface->vlans ? INLET_HAS_VLANS : 0);

	if (interface->parent)
		flags |= interface->vlan.is_8021ad ? INLET_FOR_8021AD : INLET_FOR_8021Q;
	return inlet_of(interface->index, interface->vrf, flags);
}

/* No tag leads to it. It is not zero, so that its parent's bridge leaves its frames alone. */
static inlet disabled_word(const struct interface *vlan)
{
	return inlet_of(vlan->index, vlan->vrf, INLET_LACKS_IPV6);
}

void inlets_publish(struct plane *plane, const struct interface *interface)
{
	publish(&plane->inlets[interface->index].vlans, interface->vlans);
	store_whole(&plane->inlets[interface->index].has_host, interface->has_host);
	store_whole(&plane->inlets[interface->index].has_mpls, interface->has_mpls);
	if (interface->parent)
		publish(&interface->parent->vlans[interface->vlan.id],
			interface->enabled ? inlets_word(interface) : disabled_word(interface));
}

void inlets_close(const struct interface *vlan)
{
	publish(&vlan->parent->vlans[vlan->vlan.id], disabled_word(vlan));
}

void inlets_withdraw(struct plane *plane, const struct interface *interface)
{
	if (interface->parent)
		publish(&interface->parent->vlans[interface->vlan.id], 0);
	publish(&plane->inlets[interface->index].vlans, NULL);
}

void inlets_renew_serial(struct plane *plane, struct interface *interface)
{
	uint32_t *serial = &plane->inlets[interface->index].serial;

	interface->serial = (*serial | interface->index) + INTERFACE_LIMIT;
	store_whole(serial, interface->serial);
}

void inlets_choose_entrances(struct plane *plane, const struct interfaces *interfaces)
{
	const struct interface *chosen[VRF_LIMIT] = {0};

	keyset_foreach(index, &interfaces->by_name) {
		const struct interface *interface = interfaces_at(interfaces, index);
		const struct interface **best = &chosen[interface->vrf];
		if (interface->is_up && !interface->member_of && !interface->bridged_by &&
		    (!*best || (interface->kind == INTERFACE_LOOPBACK &&
				(*best)->kind != INTERFACE_LOOPBACK)))
			*best = interface;
	}
	for (size_t vrf = 0; vrf < VRF_LIMIT; vrf++)
		store_whole(&plane->vrf_entrances[vrf], chosen[vrf] ? chosen[vrf]->serial : 0);
}
