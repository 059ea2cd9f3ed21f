/* Aggregates and VLANs in the config. */
#include "support.h"

/* What follows starts on line 5. */
#define PORTS                                                                                      \
	"interfaces:\n- {name: p0, device: net_null0}\n- {name: p1, device: net_null1}\n"          \
	"- {name: lo, loopback: true}\n"
#define BOND "- {name: b, members: [p0]}\n"

static void layers_inherit_in_any_order(void **state)
{
	struct config *config = accept_text(
		"interfaces:\n"
		"- {name: inner, parent: outer, vlan: 4094, addresses: ['2001:db8::1/64']}\n"
		"- {name: small, parent: b, vlan: 2, mtu: 1000}\n"
		"- {name: outer, parent: b, vlan: 1, vlan_protocol: 802.1ad}\n"
		"- {name: p0, device: net_null0}\n"
		"- {name: b, members: [p0, p1], mtu: 9000, lacp: passive, lacp_rate: slow, "
		"min_links: 2}\n"
		"- {name: p1, device: net_null1, mtu: 9000}\n"
		"- {name: p2, device: net_null2}\n- {name: c, members: [p2]}\n");
	const struct interface_settings *all = config->settings.interfaces.items;

	(void)state;
	assert_string_equal(all[0].parent, "outer");
	assert_int_equal(all[0].vlan.id, 4094);
	assert_int_equal(all[0].mtu, 9000);
	assert_false(all[0].vlan.is_8021ad);
	assert_false(all[1].ipv6);
	assert_true(all[2].vlan.is_8021ad);
	assert_string_equal(all[3].member_of, "b");
	assert_int_equal(all[3].mtu, 9000);
	assert_int_equal(all[3].tagged_mtu, 9008);
	assert_false(all[3].ipv6);
	assert_int_equal(all[4].aggregation.mode, LACP_PASSIVE);
	assert_false(all[4].aggregation.is_fast);
	assert_int_equal(all[4].aggregation.min_links, 2);
	assert_int_equal(all[7].aggregation.mode, LACP_ACTIVE);
	assert_true(all[7].aggregation.is_fast);
	config_free(config);
}

static void impossible_aggregates_are_refused(void **state)
{
	static const struct refusal refusals[] = {
		{PORTS "- {name: b, members: [p0, lo]}\n",
		 "hopd.yaml:5: lo has no device, and only a port can be a member"},
		{PORTS "- {name: b, members: [elsewhere]}\n",
		 "hopd.yaml:5: there is no interface \"elsewhere\"; name one of the interfaces"},
		{PORTS BOND "- {name: c, members: [p1, p0]}\n",
		 "hopd.yaml:6: p0 is already a member of b; list it once"},
		{PORTS "- {name: b, members: [p0, p1], min_links: 3}\n",
		 "hopd.yaml:5: b could never come up; ask for at most its 2 members"},
		{PORTS "- {name: b, members: [p0], speed: 1000}\n",
		 "hopd.yaml:5: an aggregate has members, and so no \"speed\"; leave it out"},
		{PORTS "- {name: p, device: net_null2, lacp: active}\n",
		 "hopd.yaml:5: a port has a device, and so no \"lacp\"; leave it out"},
		{PORTS "- {name: p, device: net_null2, addresses: [10.0.0.1/8]}\n"
		       "- {name: b, members: [p]}\n",
		 "hopd.yaml:5: p is a member of b, and so has no \"addresses\" of its own; move "
		 "that to b"},
		{PORTS "- {name: p, device: net_null2, mtu: 9000}\n- {name: b, members: [p]}\n",
		 "hopd.yaml:5: p is a member of b, and so has its MTU of 1500; give the MTU there "
		 "alone"},
		{PORTS BOND
		 "neighbors: [{address: 10.0.0.2, interface: p0, mac: 02:00:00:00:00:02}]\n",
		 "hopd.yaml:6: p0 is a member of b, and so has no neighbors; name the aggregate"},
	};

	(void)state;
	assert_all_refused(refusals);
}

static void impossible_vlans_are_refused(void **state)
{
	static const struct refusal refusals[] = {
		{PORTS "- {name: v, parent: p0}\n",
		 "hopd.yaml:5: \"parent\" needs \"vlan\" beside it; add that key"},
		{PORTS "- {name: v, parent: lo, vlan: 1}\n",
		 "hopd.yaml:5: lo is a loopback; name a port, an aggregate or another VLAN"},
		{PORTS "- {name: v, parent: v, vlan: 1}\n",
		 "hopd.yaml:5: v is this VLAN itself; name a port, an aggregate or another VLAN"},
		{PORTS "- {name: v, parent: w, vlan: 1}\n- {name: w, parent: v, vlan: 1}\n",
		 "hopd.yaml:5: w is itself on the VLAN v, and a frame has at most two tags"},
		{PORTS "- {name: u, parent: p0, vlan: 1}\n- {name: v, parent: u, vlan: 1}\n"
		       "- {name: w, parent: v, vlan: 1}\n",
		 "hopd.yaml:7: v is itself on the VLAN u, and a frame has at most two tags"},
		{PORTS "- {name: v, parent: p0, vlan: 1}\n" BOND,
		 "hopd.yaml:5: p0 is a member of b; put the VLAN on b"},
		{PORTS "- {name: v, parent: p0, vlan: 1}\n"
		       "- {name: w, parent: p0, vlan: 1, vlan_protocol: 802.1ad}\n",
		 "hopd.yaml:6: v is already VLAN 1 on p0; choose another id"},
		{PORTS "- {name: v, parent: p0, vlan: 1, mtu: 1501}\n",
		 "hopd.yaml:5: 1501 is more than the 1500 of its parent p0; raise that first"},
		{PORTS "- {name: v, parent: p0, vlan: 1, mac: 02:00:00:00:00:02}\n",
		 "hopd.yaml:5: a VLAN has its parent's link, and so no \"mac\"; leave it out"},
	};

	(void)state;
	assert_all_refused(refusals);
}

static void a_bridge_has_its_smallest_members_mtu(void **state)
{
	struct config *config = accept_text(
		"interfaces:\n- {name: br, bridge: [v, b], ageing: 20}\n"
		"- {name: p0, device: net_null0, mtu: 9000}\n- {name: p1, device: net_null1}\n"
		"- {name: v, parent: p0, vlan: 5, mtu: 4000}\n- {name: b, members: [p1], mtu: "
		"5000}\n");
	const struct interface_settings *all = config->settings.interfaces.items;

	(void)state;
	assert_int_equal(all[0].mtu, 4000);
	assert_int_equal(all[0].bridging.ageing, 20);
	assert_int_equal(all[0].bridging.max_stations, 65536);
	assert_true(all[0].ipv6 && all[1].ipv6 && !all[3].ipv6);
	assert_string_equal(all[1].bridged_by, "");
	assert_string_equal(all[4].bridged_by, "br");
	config_free(config);
}

#define BRIDGE "- {name: br, bridge: [p0]}\n"
#define MEMBER_WITH(key, value)                                                                    \
	{                                                                                          \
		PORTS "- {name: br, bridge: [v]}\n- {name: v, parent: p0, vlan: 5, " key           \
		      ": " value "}\n",                                                            \
			"hopd.yaml:6: v is a member of br, and so has no \"" key                   \
			"\" of its own; move that to br"                                           \
	}

static void impossible_bridges_are_refused(void **state)
{
	static const struct refusal refusals[] = {
		{PORTS "- {name: br, bridge: [lo]}\n",
		 "hopd.yaml:5: lo is a loopback; name a port, an aggregate or a VLAN"},
		{PORTS "- {name: br, bridge: [br]}\n",
		 "hopd.yaml:5: br is a bridge; name a port, an aggregate or a VLAN"},
		{PORTS BOND BRIDGE, "hopd.yaml:6: p0 is a member of b; put b into the bridge"},
		{PORTS BRIDGE "- {name: c, bridge: [p0]}\n",
		 "hopd.yaml:6: p0 is already a member of br; list it once"},
		{PORTS "- {name: br, bridge: [p0], mtu: 1501}\n",
		 "hopd.yaml:5: 1501 is more than the 1500 of its member p0; raise that first"},
		{PORTS BRIDGE "- {name: v, parent: br, vlan: 5}\n",
		 "hopd.yaml:6: br is a bridge, which has no VLANs; put the VLAN on each member, "
		 "and those into a bridge of their own"},
		{PORTS "- {name: b, members: [p0], ageing: 5}\n",
		 "hopd.yaml:5: an aggregate has members, and so no \"ageing\"; leave it out"},
		{PORTS BRIDGE
		 "neighbors: [{address: 10.0.0.2, interface: p0, mac: '02:00:00:00:00:09'}]\n",
		 "hopd.yaml:6: p0 is a member of br, and so has no neighbors; name the bridge"},
		MEMBER_WITH("addresses", "[10.0.0.1/24]"),
		MEMBER_WITH("filter", "{in: edge}"),
		MEMBER_WITH("blocklist", "bad"),
		MEMBER_WITH("urpf", "loose"),
		MEMBER_WITH("mpls", "true"),
		MEMBER_WITH("host", "true"),
	};

	(void)state;
	assert_all_refused(refusals);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layers_inherit_in_any_order),
		cmocka_unit_test(a_bridge_has_its_smallest_members_mtu),
		cmocka_unit_test(impossible_bridges_are_refused),
		cmocka_unit_test(impossible_aggregates_are_refused),
		cmocka_unit_test(impossible_vlans_are_refused),
	};

	return run_in_scratch_folder(tests);
}
