/* hopctl interface, and hopctl address */
#include <ctype.h>

#include "commands/change.h"

/* {"interfaces": [...]}, even if the command names one, so that scripts see one shape. */
static json_t *ask_for_interfaces(const struct call *call, struct error *error)
{
	const char *name = call->values[ARG_INTERFACE];

	if (!name)
		return client_ask(call->client, &(struct request){.path = "/interfaces"}, error);
	struct path_text path = path_under("interfaces", name, "");
	json_t *interface = client_ask(call->client, &(struct request){.path = path.s}, error);
	return interface ? json_pack("{s:[o]}", "interfaces", interface) : NULL;
}

static void add_link_cells(struct table *table, const json_t *interface)
{
	const json_t *state = json_object_get(interface, "state");
	bool is_8021ad = strcmp(text_of(interface, "vlan_protocol"), "802.1ad") == 0;

	if (json_object_get(interface, "device")) {
		table_cell(table, "%lld/%lld", number_of(state, "rx_queues"),
			   number_of(state, "tx_queues"));
		table_cell(table, "%s", text_of(interface, "device"));
		return;
	}
	table_cell(table, "-");
	if (json_object_get(interface, "parent"))
		table_cell(table, "%s %lld on %s", is_8021ad ? "802.1ad VLAN" : "VLAN",
			   number_of(interface, "vlan"), text_of(interface, "parent"));
	else if (json_object_get(interface, "bridge"))
		table_cell(table, "bridge");
	else
		table_cell(table, json_object_get(interface, "members") ? "aggregate" : "loopback");
}

static void add_member_row(struct table *table, const json_t *aggregate, const json_t *member)
{
	const json_t *lacp = json_object_get(member, "lacp");
	const json_t *partner = json_object_get(lacp, "partner");

	table_cell(table, "%s", text_of(aggregate, "name"));
	table_cell(table, "%s", text_of(member, "name"));
	table_cell(table, "%s", text_of(member, "status"));
	table_list_cell(table, json_object_get(json_object_get(lacp, "actor"), "flags"));
	if (json_is_object(partner))
		table_cell(table, "%s key %lld port %lld", text_of(partner, "system"),
			   number_of(partner, "key"), number_of(partner, "port"));
	else
		table_cell(table, "-");
}

static void print_members(const json_t *answer)
{
	struct table table = table_with_headings("AGGREGATE,MEMBER,STATUS,LACP,PARTNER");
	const json_t *interface, *member;
	size_t i, n;

	json_array_foreach(json_object_get(answer, "interfaces"), i, interface)
		json_array_foreach(json_object_get(json_object_get(interface, "state"), "members"),
				   n, member)
			add_member_row(&table, interface, member);
	if (table.row)
		output_blank_line();
	table_print(&table);
}

static void print_taps(const json_t *answer)
{
	struct table table = table_with_headings("IN LINUX,ALSO ALLOWS");
	const json_t *interface;
	size_t i;

	json_array_foreach(json_object_get(answer, "interfaces"), i, interface) {
		const json_t *allowed = json_object_get(interface, "host_allow");
		if (!flag_of(interface, "host"))
			continue;
		table_cell(&table, "%s", text_of(interface, "name"));
		if (json_is_string(allowed))
			table_cell(&table, "%s", json_string_value(allowed));
		else
			table_list_cell(&table, allowed);
	}
	if (table.row)
		output_blank_line();
	table_print(&table);
}

static void print_mpls(const json_t *answer)
{
	struct table table = table_with_headings("ACCEPTS LABELS");
	const json_t *interface;
	size_t i;

	json_array_foreach(json_object_get(answer, "interfaces"), i, interface)
		if (flag_of(interface, "mpls"))
			table_cell(&table, "%s", text_of(interface, "name"));
	if (table.row)
		output_blank_line();
	table_print(&table);
}

static void print_screens(const json_t *answer)
{
	struct table table = table_with_headings("SCREENED,FILTER IN,FILTER OUT,BLOCKLIST,URPF");
	const json_t *interface;
	size_t i;

	json_array_foreach(json_object_get(answer, "interfaces"), i, interface) {
		const json_t *filter = json_object_get(interface, "filter");
		const char *urpf = json_string_value(json_object_get(interface, "urpf")) ?: "off";
		if (!json_object_size(filter) && !json_object_get(interface, "blocklist") &&
		    strcmp(urpf, "off") == 0)
			continue;
		table_cell(&table, "%s", text_of(interface, "name"));
		table_cell(&table, "%s", text_of(filter, "in"));
		table_cell(&table, "%s", text_of(filter, "out"));
		table_cell(&table, "%s", text_of(interface, "blocklist"));
		table_cell(&table, "%s%s", urpf,
			   flag_of(interface, "urpf_allow_default") ? ", with default" : "");
	}
	if (table.row)
		output_blank_line();
	table_print(&table);
}

static bool has_descriptions(const json_t *answer)
{
	const json_t *interface;
	size_t i;

	json_array_foreach(json_object_get(answer, "interfaces"), i, interface)
		if (json_object_get(interface, "description"))
			return true;
	return false;
}

#define HEADINGS "NAME,LINK,MAC,>MTU,RX/TX QUEUES,DEVICE,ADDRESSES"

static void print_interfaces(const json_t *answer)
{
	bool describes = has_descriptions(answer);
	struct table table = table_with_headings(describes ? HEADINGS ",DESCRIPTION" : HEADINGS);
	const json_t *interface;
	size_t i;

	json_array_foreach(json_object_get(answer, "interfaces"), i, interface) {
		const json_t *state = json_object_get(interface, "state");
		table_cell(&table, "%s", text_of(interface, "name"));
		table_cell(&table, "%s", text_of(state, "link"));
		table_cell(&table, "%s", text_of(state, "mac"));
		if (json_object_get(interface, "mtu"))
			table_cell(&table, "%lld", number_of(interface, "mtu"));
		else
			table_cell(&table, "-");
		add_link_cells(&table, interface);
		table_list_cell(&table, json_object_get(interface, "addresses"));
		if (describes)
			table_cell(&table, "%s", text_of(interface, "description"));
	}
	table_print(&table);
	print_members(answer);
	print_taps(answer);
	print_screens(answer);
	print_mpls(answer);
}

bool interface_show(const struct call *call, struct error *error)
{
	json_auto_t *answer = ask_for_interfaces(call, error);

	return call_print(call, answer, print_interfaces);
}

static json_t *switch_as_json(const char *word)
{
	return word ? json_boolean(strcmp(word, "on") == 0) : NULL;
}

static json_t *list_as_json(const char *words)
{
	json_t *list = words ? json_array() : NULL;

	while (words && *words) {
		size_t length = strcspn(words, ",");
		need_memory(json_array_append_new(list, json_stringn(words, length)) == 0);
		words += length + (words[length] == ',');
	}
	return list;
}

static json_t *layer_settings(const char *const *values)
{
	return json_pack("{s:o*, s:s*, s:s*, s:o*, s:s*, s:o*, s:s*}", "members",
			 list_as_json(values[ARG_MEMBERS]), "lacp", values[ARG_LACP], "lacp_rate",
			 values[ARG_LACP_RATE], "min_links", value_as_json(values[ARG_MIN_LINKS]),
			 "parent", values[ARG_PARENT], "vlan", value_as_json(values[ARG_VLAN]),
			 "vlan_protocol", values[ARG_VLAN_PROTOCOL]);
}

static json_t *bridge_settings(const char *const *values)
{
	return json_pack("{s:o*, s:o*, s:o*}", "bridge", list_as_json(values[ARG_BRIDGE]), "ageing",
			 value_as_json(values[ARG_AGEING]), "max_stations",
			 value_as_json(values[ARG_MAX_STATIONS]));
}

static bool add_host_settings(json_t *settings, const char *const *values, struct error *error)
{
	const char *services = values[ARG_HOST_ALLOW];

	for (const char *c = services; c && *c; c++)
		if (!isgraph((unsigned char)*c))
			return error_invalid(error, "the services are not a list such as "
						    "tcp/22,udp/161");
	json_t *allowed = list_as_json(services && strcmp(services, "none") == 0 ? "" : services);
	need_memory(json_object_update_new(settings, json_pack("{s:o*, s:o*}", "host",
							       switch_as_json(values[ARG_HOST]),
							       "host_allow", allowed)) == 0);
	return true;
}

/* An empty one is null, which removes it in a patch. */
static bool add_text(json_t *settings, const char *key, const char *text, bool is_patch,
		     struct error *error)
{
	if (!text || (!*text && !is_patch))
		return true;
	return json_object_set_new(settings, key, *text ? json_string(text) : json_null()) == 0 ||
	       error_invalid(error, "the value for \"%s\" is not UTF-8 text", key);
}

static bool add_screen(json_t *settings, const char *key, const char *name, bool is_patch,
		       struct error *error)
{
	return add_text(settings, key, name && strcmp(name, "none") == 0 ? "" : name, is_patch,
			error);
}

static bool add_screens(json_t *settings, const char *const *values, bool is_patch,
			struct error *error)
{
	json_auto_t *filter = json_object();

	need_memory(filter);
	if (!add_screen(filter, "in", values[ARG_FILTER_IN], is_patch, error) ||
	    !add_screen(filter, "out", values[ARG_FILTER_OUT], is_patch, error))
		return false;
	need_memory(json_object_update_new(
			    settings, json_pack("{s:O*, s:s*, s:o*}", "filter",
						json_object_size(filter) ? filter : NULL, "urpf",
						values[ARG_URPF], "urpf_allow_default",
						switch_as_json(values[ARG_URPF_DEFAULT]))) == 0);
	return add_screen(settings, "blocklist", values[ARG_USE_BLOCKLIST], is_patch, error);
}

/* The settings that the command gives, and no others. */
static bool send_settings(const struct call *call, struct request request, json_t *advertisement,
			  struct error *error)
{
	const char *const *values = call->values;
	bool is_patch = !values[ARG_NEW_INTERFACE];
	json_t *enabled = values[ARG_UP] || values[ARG_DOWN] ? json_boolean(values[ARG_UP]) : NULL;
	json_t *settings = json_pack(
		"{s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:o*, s:s*, s:o*, s:s*, s:s*, s:s*}", "mtu",
		value_as_json(values[ARG_MTU]), "speed", value_as_json(values[ARG_SPEED]),
		"distribute", switch_as_json(values[ARG_DISTRIBUTE]), "ipv6",
		switch_as_json(values[ARG_USE_IPV6]), "mpls", switch_as_json(values[ARG_USE_MPLS]),
		"router_advertisement", advertisement, "loopback",
		values[ARG_LOOPBACK] ? json_true() : NULL, "pause", values[ARG_PAUSE], "enabled",
		enabled, "name", values[ARG_NEW_INTERFACE], "mac", values[ARG_MAC], "device",
		values[ARG_DEVICE]);

	if (!settings || (values[ARG_DEVICE] && !json_object_get(settings, "device"))) {
		json_decref(settings);
		return error_invalid(error, "the device is not UTF-8 text");
	}
	if (!add_text(settings, "description", values[ARG_DESCRIPTION], is_patch, error) ||
	    !add_screens(settings, values, is_patch, error)) {
		json_decref(settings);
		return false;
	}
	if (values[ARG_MASTER])
		need_memory(json_object_set_new(settings, "vrf", json_string(values[ARG_MASTER])) ==
			    0);
	need_memory(json_object_update_new(settings, layer_settings(values)) == 0);
	need_memory(json_object_update_new(settings, bridge_settings(values)) == 0);
	if (add_host_settings(settings, values, error))
		return change_send(call, request, settings, error);
	json_decref(settings);
	return false;
}

bool interface_add(const struct call *call, struct error *error)
{
	return send_settings(call, (struct request){"POST", .path = "/interfaces"},
			     switch_as_json(call->values[ARG_RA]), error);
}

bool interface_set(const struct call *call, struct error *error)
{
	struct path_text path = path_under("interfaces", call->values[ARG_INTERFACE], "");
	json_t *advertisement = switch_as_json(call->values[ARG_RA]);

	/* Turning on what is on already must not wipe its settings. */
	if (json_is_true(advertisement)) {
		json_auto_t *old =
			client_ask(call->client, &(struct request){.path = path.s}, error);
		if (!old)
			return false;
		if (json_is_object(json_object_get(old, "router_advertisement")))
			advertisement = NULL;
	}
	return send_settings(call, (struct request){"PATCH", .path = path.s}, advertisement, error);
}

bool interface_del(const struct call *call, struct error *error)
{
	struct path_text path = path_under("interfaces", call->values[ARG_INTERFACE], "");

	return change_send(call, (struct request){"DELETE", .path = path.s}, NULL, error);
}

static json_t *addresses_of(const json_t *interfaces)
{
	json_t *list = json_array();
	const json_t *interface;
	json_t *address;
	size_t i, j;

	json_array_foreach(json_object_get(interfaces, "interfaces"), i, interface)
		json_array_foreach(
			json_object_get(json_object_get(interface, "state"), "addresses"), j,
			address) {
			json_object_set(address, "interface", json_object_get(interface, "name"));
			json_array_append(list, address);
		}
	return json_pack("{s:o}", "addresses", list);
}

static void print_addresses(const json_t *answer)
{
	struct table table = table_with_headings("ADDRESS,INTERFACE,STATE");
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(answer, "addresses"), i, item) {
		const char *mac = json_string_value(json_object_get(item, "virtual_mac"));
		table_cell(&table, "%s", text_of(item, "address"));
		table_cell(&table, "%s", text_of(item, "interface"));
		table_cell(&table, "%s%s%s%s%s", text_of(item, "state"),
			   flag_of(item, "automatic") ? ", automatic" : "",
			   flag_of(item, "virtual") ? ", virtual" : "", mac ? ", at " : "",
			   mac ? mac : "");
	}
	table_print(&table);
}

bool address_show(const struct call *call, struct error *error)
{
	json_auto_t *interfaces = ask_for_interfaces(call, error);
	json_auto_t *addresses = addresses_of(interfaces);

	need_memory(addresses);
	return interfaces && call_print(call, addresses, print_addresses);
}

bool address_add(const struct call *call, struct error *error)
{
	struct path_text path = path_under("interfaces", call->values[ARG_DEV], "/addresses");
	json_t *body = json_pack("{s:s}", "address", call->values[ARG_OWN_ADDRESS]);

	return change_send(call, (struct request){"POST", .path = path.s}, body, error);
}

bool address_del(const struct call *call, struct error *error)
{
	struct path_text path = path_under("interfaces", call->values[ARG_DEV], "/addresses");
	struct request request = {"DELETE", path.s,
				  .query = {{"address", call->values[ARG_OWN_ADDRESS]}}};

	return change_send(call, request, NULL, error);
}
