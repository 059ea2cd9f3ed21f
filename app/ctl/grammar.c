#include "grammar.h"

#include <stdio.h>

#include "commands/commands.h"

/* clang-format off */
const struct parameter parameters[PARAMETER_COUNT] = {
	[ARG_ROUTE] = {{NULL}, VALUE_ROUTE, "ROUTE",
		"[blackhole|unreachable|prohibit] PREFIX|default|LABEL, then any of:", .bare = true},
	[ARG_ROUTE_VIA] = {{"via", "v"}, VALUE_WORD, "ADDRESS", /* "v" despite vrf */
		"the gateway", .in_route = true},
	[ARG_ROUTE_DEV] = {{"dev"}, VALUE_INTERFACE, "NAME",
		"the interface, by default the gateway's; or a VRF to go on in", .in_route = true},
	[ARG_ROUTE_METRIC] = {{"metric"}, VALUE_WORD, "NUMBER",
		"the lowest wins; by default 0", .in_route = true},
	[ARG_ROUTE_EXPIRES] = {{"expires", "e"}, VALUE_WORD, "SECONDS", /* "e" despite encap */
		"remove the route after this time", .in_route = true},
	[ARG_ROUTE_ONLINK] = {{"onlink"}, VALUE_NONE, NULL,
		"the gateway is on the link, whatever its address", .in_route = true},
	[ARG_ROUTE_NEXTHOP] = {{"nexthop"}, VALUE_NONE, NULL,
		"starts each path of a multipath route", .in_route = true},
	[ARG_ROUTE_WEIGHT] = {{"weight"}, VALUE_WORD, "NUMBER",
		"a path's share of the flows", .in_route = true},
	[ARG_ROUTE_BACKUP] = {{"backup"}, VALUE_NONE, NULL,
		"the path is used only while the others cannot be", .in_route = true},
	[ARG_ROUTE_THROUGH_DEFAULT] = {{"resolve-via-default"}, VALUE_NONE, NULL,
		"the gateway may be reached through a default route", .in_route = true},
	[ARG_ROUTE_VRF] = {{"vrf"}, VALUE_VRF, "NAME",
		"the VRF that the route is in; by default main", .in_route = true},
	[ARG_ROUTE_ENCAP] = {{"encap"}, VALUE_LITERAL, "mpls LABELS",
		"push these labels, as in 100/200", {"mpls"}, .in_route = true},
	[ARG_ROUTE_AS] = {{"as"}, VALUE_LITERAL, "to LABELS",
		"swap a route's LABEL for these; by default it is popped", {"to"}, .in_route = true},

	[ARG_EXACT_PREFIX] = {{"exact", "to"}, VALUE_NETWORK, "PREFIX",
		"only this prefix, or label", .bare = true, .may_be_label = true, .rival = ARG_ROOT_PREFIX},
	[ARG_ROOT_PREFIX] = {{"root"}, VALUE_NETWORK, "PREFIX",
		"this prefix and all within it", .rival = ARG_EXACT_PREFIX},
	[ARG_IPV4] = {{"ipv4", "inet"}, VALUE_NONE, NULL, "only IPv4", .rival = ARG_IPV6},
	[ARG_IPV6] = {{"ipv6", "inet6"}, VALUE_NONE, NULL, "only IPv6", .rival = ARG_LABEL_ROUTES},
	[ARG_LABEL_ROUTES] = {{"mpls"}, VALUE_NONE, NULL, "only the routes of labels", .rival = ARG_IPV4},
	[ARG_DESTINATION] = {{"to"}, VALUE_ADDRESS, "ADDRESS", "an IP address, or a label",
		.bare = true, .may_be_label = true},
	[ARG_SOURCE] = {{"source"}, VALUE_SOURCE, "NAME",
		"whose routes; changes go to \"api\" by default"},
	[ARG_VRF] = {{"vrf"}, VALUE_VRF, "NAME", "in this VRF alone"},
	[ARG_VRF_NAME] = {{"name"}, VALUE_VRF, "NAME", "the VRF", .bare = true},
	[ARG_NEW_VRF] = {{"name"}, VALUE_NEW_INTERFACE, "NAME", "the new VRF's name", .bare = true},
	[ARG_TABLE] = {{"table"}, VALUE_NUMBER, "NUMBER", "the number of its table in Linux"},
	[ARG_MASTER] = {{"vrf"}, VALUE_VRF, "NAME", "the VRF that it is in; by default main"},
	[ARG_ADDRESS] = {{"to"}, VALUE_ADDRESS, "ADDRESS", "an IP address", .bare = true},
	[ARG_FILE] = {{NULL}, VALUE_FILE, "FILE", "a file, or - for standard input", .bare = true},
	[ARG_REPLACE] = {{"replace"}, VALUE_NONE, NULL,
		"also remove the source's routes that the file lacks"},
	[ARG_PEER] = {{"peer"}, VALUE_ADDRESS, "ADDRESS", "for MRT: take this peer's view"},
	[ARG_VIA] = {{"via", "v"}, VALUE_ADDRESS, "ADDRESS", "for MRT: use this as every next hop"},
	[ARG_VIA6] = {{"via6"}, VALUE_ADDRESS, "ADDRESS",
		"for MRT: use this as the next hop of IPv6 routes"},
	[ARG_LINK_LOCAL_DEV] = {{"dev"}, VALUE_INTERFACE, "NAME",
		"for MRT: the interface of link-local next hops"},

	[ARG_FILTER_NAME] = {{"name"}, VALUE_FILTER_NAME, "NAME", "the filter", .bare = true},
	[ARG_FILTER_DEFAULT] = {{"default"}, VALUE_LITERAL, "accept|drop|reject",
		"what becomes of a packet that no rule fits", {"accept", "drop", "reject"}},
	[ARG_RULE_NUMBER] = {{"rule"}, VALUE_NUMBER, "NUMBER", "the rule, counted from 1", .bare = true},
	[ARG_RULE_ACTION] = {{"action"}, VALUE_LITERAL, "ACTION", "accept, drop, reject or rate-limit",
		{"accept", "drop", "reject", "rate-limit"}, .bare = true},
	[ARG_RULE_FAMILY] = {{"family"}, VALUE_LITERAL, "ipv4|ipv6", "only this family", {"ipv4", "ipv6"}},
	[ARG_RULE_PROTOCOL] = {{"protocol", "proto"}, VALUE_WORD, "PROTOCOLS",
		"such as tcp,udp or 47; any plural takes a list like that"},
	[ARG_RULE_SOURCE] = {{"source", "from"}, VALUE_WORD, "PREFIXES", "where the packet is from"},
	[ARG_RULE_SOURCE_PORT] = {{"source_port", "sport"}, VALUE_WORD, "PORTS", "such as 53,1024-65535"},
	[ARG_RULE_DESTINATION] = {{"destination", "to"}, VALUE_WORD, "PREFIXES", "where it is going"},
	[ARG_RULE_DESTINATION_PORT] = {{"destination_port", "dport"}, VALUE_WORD, "PORTS",
		"such as 53,1024-65535"},
	[ARG_RULE_TCP_FLAGS] = {{"tcp_flags"}, VALUE_WORD, "TESTS", "such as 'syn !ack' or ack,rst"},
	[ARG_RULE_ICMP_TYPE] = {{"icmp_type"}, VALUE_WORD, "TYPES", "such as echo-request or 3"},
	[ARG_RULE_ICMP_CODE] = {{"icmp_code"}, VALUE_WORD, "CODES", "numbers or ranges"},
	[ARG_RULE_FRAGMENT] = {{"fragment"}, VALUE_LITERAL, "none|first|later|any",
		"only whole packets, or such fragments", {"none", "first", "later", "any"}},
	[ARG_RULE_DSCP] = {{"dscp"}, VALUE_WORD, "DSCPS", "such as ef,cs6 or 0-7"},
	[ARG_RULE_RATE] = {{"rate"}, VALUE_WORD, "RATE", "for rate-limit: such as 20kpps or 2.5gbit"},
	[ARG_RULE_BURST] = {{"burst"}, VALUE_NUMBER, "NUMBER",
		"the packets or bytes that may pass at once"},
	[ARG_RULE_DESCRIPTION] = {{"description"}, VALUE_WORD, "TEXT", "a note"},
	[ARG_RULE_POSITION] = {{"position"}, VALUE_NUMBER, "NUMBER",
		"the number that it gets; by default the last"},

	[ARG_LIST] = {{"name"}, VALUE_BLOCKLIST, "NAME", "the list", .bare = true},
	[ARG_LIST_FILE] = {{"file"}, VALUE_WORD, "PATH|none",
		"a file on the router, which hopd reads at each start and reload"},
	[ARG_LIST_ENTRY] = {{"prefix"}, VALUE_NETWORK, "PREFIX", "an address or a prefix", .bare = true},
	[ARG_LIST_EXPIRES] = {{"expires"}, VALUE_NUMBER, "SECONDS", "remove it after this time"},
	[ARG_LIST_SOURCE] = {{"source"}, VALUE_LITERAL, "file|api|removed",
		"only the file's, those that were added, or the file's that were removed",
		{"file", "api", "removed"}},
	[ARG_LIST_REPLACE] = {{"replace"}, VALUE_NONE, NULL,
		"also remove what was added earlier, and the file lacks"},

	[ARG_INTERFACE] = {{"dev"}, VALUE_INTERFACE, "NAME", "the interface", .bare = true},
	[ARG_NEW_INTERFACE] = {{"name"}, VALUE_NEW_INTERFACE, "NAME",
		"the new interface's name", .bare = true},
	[ARG_DEV] = {{"dev"}, VALUE_INTERFACE, "NAME", "the interface"},
	[ARG_DEVICE] = {{"device"}, VALUE_WORD, "DEVICE",
		"a PCI address, or a DPDK virtual device such as net_tap0,iface=wan0",
		.rival = ARG_MEMBERS},
	[ARG_MEMBERS] = {{"members"}, VALUE_INTERFACES, "PORTS",
		"all of an aggregate's ports, as in p0,p1", .rival = ARG_PARENT},
	[ARG_PARENT] = {{"parent"}, VALUE_INTERFACE, "NAME",
		"the port, aggregate or VLAN that a VLAN is on", .rival = ARG_BRIDGE},
	[ARG_LACP] = {{"lacp"}, VALUE_LITERAL, "active|passive|off",
		"whether an aggregate starts LACP, answers it, or does without",
		{"active", "passive", "off"}},
	[ARG_LACP_RATE] = {{"lacp_rate"}, VALUE_LITERAL, "fast|slow",
		"ask the partner to speak every second, or every 30 s", {"fast", "slow"}},
	[ARG_MIN_LINKS] = {{"min_links"}, VALUE_NUMBER, "COUNT",
		"with fewer usable members, an aggregate is down"},
	[ARG_VLAN] = {{"vlan", "id"}, VALUE_NUMBER, "ID", "a VLAN's id, from 1 to 4094"},
	[ARG_VLAN_PROTOCOL] = {{"vlan_protocol"}, VALUE_LITERAL, "802.1q|802.1ad",
		"the type of a VLAN's tag", {"802.1q", "802.1ad"}},
	[ARG_BRIDGE] = {{"bridge"}, VALUE_INTERFACES, "MEMBERS",
		"all that a bridge joins, as in p0,p1.10,bond0", .rival = ARG_LOOPBACK},
	[ARG_AGEING] = {{"ageing"}, VALUE_NUMBER, "SECONDS",
		"a bridge forgets a station that is silent for this long"},
	[ARG_MAX_STATIONS] = {{"max_stations"}, VALUE_NUMBER, "COUNT",
		"the most stations that a bridge learns"},
	[ARG_BRIDGE_NAME] = {{"dev", "br"}, VALUE_INTERFACE, "NAME", "the bridge", .bare = true},
	[ARG_BRIDGE_MEMBER] = {{"member", "brport"}, VALUE_INTERFACE, "NAME",
		"only the stations behind this member"},
	[ARG_STATION] = {{"mac"}, VALUE_MAC, "MAC", "only this station"},
	[ARG_LOOPBACK] = {{"loopback"}, VALUE_NONE, NULL,
		"instead of a device: addresses that depend on no link", .rival = ARG_DEVICE},
	[ARG_MAC] = {{"mac", "address", "lladdr"}, VALUE_MAC, "MAC", "the interface's MAC address"},
	[ARG_MTU] = {{"mtu"}, VALUE_NUMBER, "BYTES", "the largest IP packet that is sent"},
	[ARG_DESCRIPTION] = {{"description"}, VALUE_WORD, "TEXT", "a note; \"\" removes it"},
	[ARG_UP] = {{"up"}, VALUE_NONE, NULL, "enable the interface", .rival = ARG_DOWN},
	[ARG_DOWN] = {{"down"}, VALUE_NONE, NULL, "disable the interface", .rival = ARG_UP},
	[ARG_SPEED] = {{"speed"}, VALUE_NUMBER, "MBPS|auto",
		"the only speed that is offered, or all; a change restarts the port", {"auto"}},
	[ARG_PAUSE] = {{"pause"}, VALUE_LITERAL, "off|rx|tx|both",
		"obey pause frames (rx), send them (tx), or both", {"off", "rx", "tx", "both"}},
	[ARG_DISTRIBUTE] = {{"distribute"}, VALUE_LITERAL, "on|off",
		"spread received frames over all workers in software", {"on", "off"}},
	[ARG_USE_IPV6] = {{"ipv6"}, VALUE_LITERAL, "on|off", "use IPv6 on the interface", {"on", "off"}},
	[ARG_USE_MPLS] = {{"mpls"}, VALUE_LITERAL, "on|off", "accept labelled frames", {"on", "off"}},
	[ARG_RA] = {{"ra", "router_advertisement"}, VALUE_LITERAL, "on|off",
		"send router advertisements", {"on", "off"}},
	[ARG_HOST] = {{"host"}, VALUE_LITERAL, "on|off", "show the interface to Linux", {"on", "off"}},
	[ARG_HOST_ALLOW] = {{"host_allow"}, VALUE_WORD, "SERVICES|all|none",
		"what else of Linux can be reached, as in tcp/22,udp/161", {"all", "none"}},
	[ARG_FILTER_IN] = {{"filter_in"}, VALUE_FILTER_NAME, "NAME|none",
		"the filter for what comes in"},
	[ARG_FILTER_OUT] = {{"filter_out"}, VALUE_FILTER_NAME, "NAME|none",
		"the filter for what is routed out"},
	[ARG_USE_BLOCKLIST] = {{"blocklist"}, VALUE_BLOCKLIST, "NAME|none",
		"drop what comes in from or for this list's addresses"},
	[ARG_URPF] = {{"urpf"}, VALUE_LITERAL, "off|loose|strict",
		"a source needs any route, or one through this interface", {"off", "loose", "strict"}},
	[ARG_URPF_DEFAULT] = {{"urpf_allow_default"}, VALUE_LITERAL, "on|off",
		"for urpf, a default route counts too", {"on", "off"}},
	[ARG_OWN_ADDRESS] = {{"local"}, VALUE_ADDRESS_WITH_LENGTH, "PREFIX",
		"the router's address and its network's length, as in 192.0.2.1/24", .bare = true},

	[ARG_FROM] = {{"from"}, VALUE_ADDRESS, "ADDRESS", "the flow's source"},
	[ARG_TO] = {{"to"}, VALUE_ADDRESS, "ADDRESS", "the flow's destination"},
	[ARG_PROTOCOL] = {{"proto", "ipproto", "protocol"}, VALUE_NUMBER, "PROTOCOL",
		"tcp, udp, sctp, a number, or by default icmp", {"tcp", "udp", "sctp", "icmp"}},
	[ARG_SOURCE_PORT] = {{"sport"}, VALUE_NUMBER, "PORT", "the source port"},
	[ARG_DESTINATION_PORT] = {{"dport"}, VALUE_NUMBER, "PORT", "the destination port"},
	[ARG_FRAGMENT] = {{"fragment"}, VALUE_NONE, NULL, "a fragment, whose ports do not count"},
	[ARG_BUCKETS] = {{"buckets"}, VALUE_BUCKETS, "BUCKETS",
		"numbers and ranges, as in 3,8-15", .bare = true},
	[ARG_QUEUE] = {{"queue"}, VALUE_NUMBER, "NUMBER", "the receive queue that gets them"},
	[ARG_SECONDS] = {{"seconds"}, VALUE_NUMBER, "NUMBER",
		"how long to measure: up to 60, by default 1"},

	[ARG_FILTER] = {{NULL}, VALUE_FILTER, "FILTER",
		"which packets, in tcpdump's syntax; by default all", .bare = true},
	[ARG_ON_INTERFACE] = {{"interface", "dev"}, VALUE_INTERFACE, "NAME",
		"a port, aggregate, VLAN or bridge; by default all ports"},
	[ARG_IN] = {{"in"}, VALUE_NONE, NULL, "only what comes in", .rival = ARG_OUT},
	[ARG_OUT] = {{"out"}, VALUE_NONE, NULL, "only what goes out", .rival = ARG_IN},
	[ARG_DROPS] = {{"drops"}, VALUE_NONE, NULL,
		"only what is dropped, with the reason as a comment"},
	[ARG_CAPTURE_COUNT] = {{"count"}, VALUE_NUMBER, "NUMBER",
		"stop after this many packets; by default Ctrl-C stops it"},
	[ARG_TRACE_COUNT] = {{"count"}, VALUE_NUMBER, "NUMBER",
		"how many packets: up to 1000, by default 10"},
	[ARG_SNAPLEN] = {{"snaplen"}, VALUE_NUMBER, "BYTES", "keep only this much of each frame"},
	[ARG_OUTPUT] = {{"file"}, VALUE_FILE, "FILE", "write to this file, not to standard output"},

	[ARG_LLADDR] = {{"lladdr", "mac"}, VALUE_MAC, "MAC", "the neighbor's MAC address"},
	[ARG_NUD] = {{"nud"}, VALUE_LITERAL, "permanent", "the default, and the only choice",
		{"permanent"}},
	[ARG_ALL] = {{"all"}, VALUE_NONE, NULL, "on every interface; the default", .rival = ARG_DEV},

	[ARG_LINK_EVENTS] = {{"link", "interface"}, VALUE_NONE, NULL,
		"interfaces that come, go, change, or go up or down"},
	[ARG_ADDRESS_EVENTS] = {{"address"}, VALUE_NONE, NULL, "the router's own addresses"},
	[ARG_NEIGHBOR_EVENTS] = {{"neighbor", "neighbour"}, VALUE_NONE, NULL,
		"neighbors that are found, change their MAC, fail or go"},
	[ARG_LACP_EVENTS] = {{"lacp"}, VALUE_NONE, NULL, "the members of aggregates"},
	[ARG_ROUTE_EVENTS] = {{"route"}, VALUE_NONE, NULL, "the routes of every source"},

	[ARG_EXACT] = {{"exact"}, VALUE_NONE, NULL,
		"also undo the API's changes to the config, and so return to the file"},
	[ARG_CONFIRM] = {{"confirm"}, VALUE_NUMBER, "SECONDS",
		"undo the change unless \"config confirm\" follows in time"},
	[ARG_DRY_RUN] = {{"dry-run"}, VALUE_NONE, NULL, "show what would change, and change nothing"},
};

#define SHOW {"show", "list", "ls", "lst"}
#define DEL {"del", "delete"}
#define ROUTE_WORDS ARG_ROUTE_VIA, ARG_ROUTE_DEV, ARG_ROUTE_METRIC, ARG_ROUTE_EXPIRES, \
	ARG_ROUTE_ONLINK, ARG_ROUTE_NEXTHOP, ARG_ROUTE_WEIGHT, ARG_ROUTE_BACKUP, \
	ARG_ROUTE_THROUGH_DEFAULT, ARG_ROUTE_VRF, ARG_ROUTE_ENCAP, ARG_ROUTE_AS
#define PORT_SETTINGS ARG_UP, ARG_DOWN, ARG_MTU, ARG_MAC, ARG_SPEED, ARG_PAUSE, ARG_DISTRIBUTE, \
	ARG_USE_IPV6, ARG_USE_MPLS, ARG_RA, ARG_MASTER, ARG_DESCRIPTION, ARG_HOST, ARG_HOST_ALLOW, \
	ARG_FILTER_IN, ARG_FILTER_OUT, ARG_USE_BLOCKLIST, ARG_URPF, ARG_URPF_DEFAULT
#define LAYER_SETTINGS ARG_LACP, ARG_LACP_RATE, ARG_MIN_LINKS, ARG_VLAN, ARG_VLAN_PROTOCOL, \
	ARG_AGEING, ARG_MAX_STATIONS
#define CONFIG_CHANGE ARG_CONFIRM, ARG_DRY_RUN

static const struct command status_commands[] = {
	{SHOW, status_show, .summary = "Show the router at a glance"},
	{.run = NULL},
};

static const struct command route_commands[] = {
	{SHOW, route_show, "List routes, as lines that load back",
		.optional = {ARG_EXACT_PREFIX, ARG_ROOT_PREFIX, ARG_IPV4, ARG_IPV6, ARG_LABEL_ROUTES,
			ARG_SOURCE, ARG_VRF}},
	{{"get"}, route_get, "Explain what happens to packets for an address or a label",
		{ARG_DESTINATION}, {ARG_VRF}},
	{{"count"}, route_count, "Print the number of routes", .optional = {ARG_SOURCE, ARG_VRF}},
	{{"add"}, route_add, "Add a route, unless a different one is in its place",
		{ARG_ROUTE}, {ROUTE_WORDS, ARG_SOURCE}},
	{{"replace"}, route_replace, "Add a route, or replace the one in its place",
		{ARG_ROUTE}, {ROUTE_WORDS, ARG_SOURCE}},
	{DEL, route_del, "Remove a route; its prefix is enough",
		{ARG_ROUTE}, {ROUTE_WORDS, ARG_SOURCE}},
	{{"load"}, route_load, "Load route lines, JSON or MRT, compressed or not: all or nothing",
		{ARG_FILE},
		{ARG_SOURCE, ARG_VRF, ARG_REPLACE, ARG_PEER, ARG_VIA, ARG_VIA6, ARG_LINK_LOCAL_DEV}},
	{{"flush"}, route_flush, "Remove all routes of a source", {ARG_SOURCE}, {ARG_VRF}},
	{.run = NULL},
};

static const struct command fib_commands[] = {
	{SHOW, fib_show, "Show the tables' sizes", .optional = {ARG_VRF}},
	{{"verify"}, fib_verify, "Check the workers' tables against the routes",
		.optional = {ARG_VRF}},
	{.run = NULL},
};

static const struct command vrf_commands[] = {
	{SHOW, vrf_show, "List VRFs", .optional = {ARG_VRF_NAME}},
	{{"add"}, vrf_add, "Add a VRF", {ARG_NEW_VRF}, {ARG_TABLE, CONFIG_CHANGE}},
	{{"set"}, vrf_set, "Change a VRF", {ARG_VRF_NAME, ARG_TABLE}, {CONFIG_CHANGE}},
	{DEL, vrf_del, "Remove a VRF that has no interfaces or routes",
		{ARG_VRF_NAME}, {CONFIG_CHANGE}},
	{.run = NULL},
};

static const struct command filter_commands[] = {
	{SHOW, filter_show, "List filters, or one's rules with their counters",
		.optional = {ARG_FILTER_NAME}},
	{{"add"}, filter_add, "Add a rule to a filter", {ARG_FILTER_NAME, ARG_RULE_ACTION},
		{ARG_RULE_FAMILY, ARG_RULE_PROTOCOL, ARG_RULE_SOURCE, ARG_RULE_SOURCE_PORT,
			ARG_RULE_DESTINATION, ARG_RULE_DESTINATION_PORT, ARG_RULE_TCP_FLAGS,
			ARG_RULE_ICMP_TYPE, ARG_RULE_ICMP_CODE, ARG_RULE_FRAGMENT, ARG_RULE_DSCP,
			ARG_RULE_RATE, ARG_RULE_BURST, ARG_RULE_DESCRIPTION, ARG_RULE_POSITION,
			CONFIG_CHANGE}},
	{DEL, filter_del, "Remove a rule", {ARG_FILTER_NAME, ARG_RULE_NUMBER}, {CONFIG_CHANGE}},
	{{"load"}, filter_load, "Make or replace a filter, from YAML or JSON",
		{ARG_FILTER_NAME, ARG_FILE}, {CONFIG_CHANGE}},
	{{"create"}, filter_create, "Make a filter without rules",
		{ARG_FILTER_NAME}, {ARG_FILTER_DEFAULT, CONFIG_CHANGE}},
	{{"set"}, filter_set, "Change a filter's default",
		{ARG_FILTER_NAME, ARG_FILTER_DEFAULT}, {CONFIG_CHANGE}},
	{{"destroy"}, filter_destroy, "Remove a filter that no interface uses",
		{ARG_FILTER_NAME}, {CONFIG_CHANGE}},
	{.run = NULL},
};

static const struct command blocklist_commands[] = {
	{SHOW, blocklist_show, "List blocklists, with their sizes and drops", .optional = {ARG_LIST}},
	{{"entries"}, blocklist_entries, "List a blocklist's entries, as lines that load back",
		{ARG_LIST}, {ARG_LIST_SOURCE}},
	{{"get"}, blocklist_get, "Tell which entries block an address",
		.required = {ARG_LIST, ARG_ADDRESS}},
	{{"add"}, blocklist_add, "Block an address or a prefix",
		{ARG_LIST, ARG_LIST_ENTRY}, {ARG_LIST_EXPIRES}},
	{DEL, blocklist_del, "Remove an entry, even one of the list's file",
		.required = {ARG_LIST, ARG_LIST_ENTRY}},
	{{"load"}, blocklist_load, "Add a published list, compressed or not: all or nothing",
		{ARG_LIST, ARG_FILE}, {ARG_LIST_REPLACE, ARG_LIST_EXPIRES}},
	{{"flush"}, blocklist_flush, "Take back all that was added or removed",
		.required = {ARG_LIST}},
	{{"create"}, blocklist_create, "Make a blocklist", {ARG_LIST}, {ARG_LIST_FILE, CONFIG_CHANGE}},
	{{"set"}, blocklist_set, "Change a blocklist's file", {ARG_LIST, ARG_LIST_FILE}, {CONFIG_CHANGE}},
	{{"destroy"}, blocklist_destroy, "Remove a blocklist that no interface uses",
		{ARG_LIST}, {CONFIG_CHANGE}},
	{.run = NULL},
};

static const struct command interface_commands[] = {
	{SHOW, interface_show, "List interfaces", .optional = {ARG_INTERFACE}},
	{{"hardware"}, interface_hardware, "Show a port's driver, link and optic",
		.required = {ARG_INTERFACE}},
	{{"add"}, interface_add, "Add an interface",
		{ARG_NEW_INTERFACE, ARG_DEVICE},
		{ARG_MEMBERS, ARG_PARENT, ARG_BRIDGE, ARG_LOOPBACK, PORT_SETTINGS, LAYER_SETTINGS, CONFIG_CHANGE}},
	{{"set"}, interface_set, "Change an interface",
		{ARG_INTERFACE},
		{PORT_SETTINGS, LAYER_SETTINGS, ARG_DEVICE, ARG_MEMBERS, ARG_PARENT, ARG_BRIDGE, CONFIG_CHANGE}},
	{DEL, interface_del, "Remove an interface and its static neighbors",
		{ARG_INTERFACE}, {CONFIG_CHANGE}},
	{.run = NULL},
};

static const struct command bridge_commands[] = {
	{SHOW, bridge_show, "List bridges and their members", .optional = {ARG_BRIDGE_NAME}},
	{{"stations", "fdb"}, bridge_stations, "List the stations that a bridge has learned",
		{ARG_BRIDGE_NAME}, {ARG_BRIDGE_MEMBER, ARG_STATION}},
	{{"flush"}, bridge_forget, "Forget a bridge's stations", {ARG_BRIDGE_NAME}, {ARG_BRIDGE_MEMBER}},
	{.run = NULL},
};

static const struct command rss_commands[] = {
	{SHOW, rss_show, "Show keys, buckets, queues and cores", .optional = {ARG_INTERFACE}},
	{{"flow"}, rss_flow, "Tell which queue and core get a flow",
		{ARG_INTERFACE, ARG_FROM, ARG_TO},
		{ARG_PROTOCOL, ARG_SOURCE_PORT, ARG_DESTINATION_PORT, ARG_FRAGMENT}},
	{{"move"}, rss_move, "Give buckets to a queue",
		{ARG_INTERFACE, ARG_BUCKETS, ARG_QUEUE}, {CONFIG_CHANGE}},
	{{"rebalance"}, rss_rebalance, "Measure each bucket's load, then even out the queues",
		{ARG_INTERFACE}, {ARG_SECONDS, CONFIG_CHANGE}},
	{{"reset"}, rss_reset, "Deal the buckets to the queues in turn again",
		{ARG_INTERFACE}, {CONFIG_CHANGE}},
	{.run = NULL},
};

static const struct command address_commands[] = {
	{SHOW, address_show, "List the router's addresses", .optional = {ARG_INTERFACE}},
	{{"add"}, address_add, "Give an interface an address",
		{ARG_OWN_ADDRESS, ARG_DEV}, {CONFIG_CHANGE}},
	{DEL, address_del, "Take an address from an interface",
		{ARG_OWN_ADDRESS, ARG_DEV}, {CONFIG_CHANGE}},
	{.run = NULL},
};

static const struct command neighbor_commands[] = {
	{SHOW, neighbor_show, "List static and learned neighbors", .optional = {ARG_ADDRESS, ARG_DEV}},
	{{"add"}, neighbor_add, "Add a static neighbor",
		{ARG_ADDRESS, ARG_LLADDR, ARG_DEV}, {ARG_NUD, CONFIG_CHANGE}},
	{{"replace"}, neighbor_replace, "Add a static neighbor, or change its MAC address",
		{ARG_ADDRESS, ARG_LLADDR, ARG_DEV}, {ARG_NUD, CONFIG_CHANGE}},
	{DEL, neighbor_del, "Remove a static neighbor, or forget a learned one",
		{ARG_ADDRESS, ARG_DEV}, {CONFIG_CHANGE}},
	{{"flush"}, neighbor_flush, "Forget learned neighbors", .optional = {ARG_DEV, ARG_ALL}},
	{.run = NULL},
};

static const struct command config_commands[] = {
	{SHOW, config_show, .summary = "Print the running config as a file"},
	{{"diff"}, config_diff, .summary = "Show how the running config differs from hopd's file"},
	{{"apply"}, config_apply, "Make a file the running config", {ARG_FILE}, {CONFIG_CHANGE}},
	{{"reload"}, config_reload, "Apply what has changed in hopd's file",
		.optional = {ARG_EXACT, CONFIG_CHANGE}},
	{{"confirm"}, config_confirm, .summary = "Keep a change that would undo itself"},
	{.run = NULL},
};

static const struct command counters_commands[] = {
	{SHOW, counters_show, .summary = "Count packets by interface, worker and drop reason"},
	{{"queues"}, counters_queues, .summary = "Count packets by queue, and bursts by size"},
	{{"nexthops"}, counters_nexthops, .summary = "Count packets by next hop"},
	{{"tables"}, counters_tables, .summary = "Count routes, prefixes, neighbors and updates"},
	{{"memory"}, counters_memory, .summary = "Show the memory and packet buffers in use"},
	{.run = NULL},
};

static const struct command top_commands[] = {
	{SHOW, top_show, .summary = "Watch rates, loads and drops, with graphs of the last minute"},
	{.run = NULL},
};

static const struct command monitor_commands[] = {
	{SHOW, monitor_show, "Print changes as they happen: all, or those named",
		.optional = {ARG_LINK_EVENTS, ARG_ADDRESS_EVENTS, ARG_NEIGHBOR_EVENTS, ARG_LACP_EVENTS,
			ARG_ROUTE_EVENTS}},
	{.run = NULL},
};

static const struct command trace_commands[] = {
	{SHOW, trace_show, "Show the paths that the next packets take",
		.optional = {ARG_FILTER, ARG_ON_INTERFACE, ARG_TRACE_COUNT}},
	{.run = NULL},
};

static const struct command capture_commands[] = {
	{SHOW, capture_show, "Write packets as pcapng, to a file or a pipe",
		.optional = {ARG_FILTER, ARG_ON_INTERFACE, ARG_IN, ARG_OUT, ARG_DROPS,
			ARG_CAPTURE_COUNT, ARG_SNAPLEN, ARG_OUTPUT}},
	{.run = NULL},
};

const struct object objects[] = {
	{{"status"}, "the router at a glance", status_commands},
	{{"route", "r"}, "the routing table", route_commands}, /* as in "ip r", despite rss */
	{{"fib", "f", "fi"}, "the workers' lookup tables", fib_commands}, /* despite filter */
	{{"vrf"}, "routing tables that are kept apart", vrf_commands},
	{{"interface", "link"}, "the router's ports and loopbacks", interface_commands},
	{{"bridge"}, "what the bridges have learned", bridge_commands},
	{{"rss"}, "which worker gets which flow", rss_commands},
	{{"address"}, "the router's own addresses", address_commands},
	{{"neighbor", "neighbour"}, "the MAC addresses of other hosts", neighbor_commands},
	{{"filter"}, "rules that accept, drop or limit packets", filter_commands},
	{{"blocklist"}, "addresses that nothing may come from or go to", blocklist_commands},
	{{"config"}, "the running config and its file", config_commands},
	{{"counters"}, "where the packets went", counters_commands},
	{{"top"}, "rates, loads and drops, live", top_commands},
	{{"monitor"}, "changes, as they happen", monitor_commands},
	{{"trace"}, "the path of a packet", trace_commands},
	{{"capture"}, "packets, for Wireshark or tcpdump", capture_commands},
	{.commands = NULL},
};
/* clang-format on */

enum parameter_id parameter_given_rival(enum parameter_id id, const char *const *values)
{
	for (enum parameter_id rival = parameters[id].rival; rival && rival != id;
	     rival = parameters[rival].rival)
		if (values[rival])
			return rival;
	return NO_PARAMETER;
}

struct syntax_text parameter_syntax(enum parameter_id id)
{
	const struct parameter *parameter = &parameters[id];
	struct syntax_text text;

	if (parameter->bare || !parameter->placeholder)
		snprintf(text.s, sizeof(text.s), "%s",
			 parameter->bare ? parameter->placeholder : parameter->names[0]);
	else
		snprintf(text.s, sizeof(text.s), "%s %s", parameter->names[0],
			 parameter->placeholder);
	return text;
}
