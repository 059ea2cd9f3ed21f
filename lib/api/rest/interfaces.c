/* /v1/interfaces, and their addresses. Each change is an edit of the running config. */
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "ctrl/aggregate.h"

struct view {
	const char *name; /* NULL for all */
	const json_t *document;
	json_t *interfaces;
};

static json_t *describe_addresses(const struct interface *interface)
{
	json_t *addresses = json_array();

	array_foreach(own, &interface->addresses)
		if (own->prefix.addr.family)
			json_collect(&addresses,
				     json_pack("{ss ss sb sb ss?}", "address",
					       ip_prefix_text(&own->prefix).s, "state",
					       address_state_names[own->state], "automatic",
					       own->is_automatic, "virtual", own->is_virtual,
					       "virtual_mac",
					       mac_addr_is_unicast(&own->virtual_mac)
						       ? mac_addr_text(&own->virtual_mac).s
						       : NULL));
	return addresses;
}

static json_t *describe_end(const struct lacp_end *end)
{
	static const char *const bits[] = {"active",	 "fast",	 "aggregatable", "in_sync",
					   "collecting", "distributing", "defaulted",	 "expired"};
	json_t *flags = json_array();

	for (size_t bit = 0; bit < COUNT_OF(bits); bit++)
		if (end->state >> bit & 1)
			json_collect(&flags, json_string(bits[bit]));
	return json_pack("{ss si si si so}", "system", mac_addr_text(&end->system).s,
			 "system_priority", end->system_priority, "key", end->key, "port",
			 end->port, "flags", flags);
}

static json_t *describe_lacp(const struct lacp_status *status)
{
	const struct lacp_counters *counters = &status->counters;
	bool has_partner = mac_addr_is_unicast(&status->partner.system);

	return json_pack("{so so? sI sI sI sI}", "actor", describe_end(&status->actor), "partner",
			 has_partner ? describe_end(&status->partner) : NULL, "received",
			 (json_int_t)counters->pdus_received, "sent",
			 (json_int_t)counters->pdus_sent, "malformed",
			 (json_int_t)counters->malformed, "timeouts",
			 (json_int_t)counters->timeouts);
}

static json_t *describe_member(const struct interface *member)
{
	struct lacp_status status = {.condition = LACP_LINK_DOWN};
	bool runs_lacp = aggregate_member_status(member, &status) &&
			 member->member_of->aggregation.mode != LACP_OFF;

	return json_pack("{ss ss ss sb sb so?}", "name", member->name, "status",
			 lacp_condition_name(status.condition), "reason",
			 lacp_condition_explanation(status.condition), "collecting",
			 status.collecting, "distributing", status.distributing, "lacp",
			 runs_lacp ? describe_lacp(&status) : NULL);
}

static json_t *describe_members(const struct interfaces *interfaces,
				const struct interface *aggregate)
{
	json_t *members = json_array();

	for (unsigned i = 0; i < interfaces->n_with_device; i++)
		if (interfaces->with_device[i]->member_of == aggregate)
			json_collect(&members, describe_member(interfaces->with_device[i]));
	return members;
}

static json_t *describe_state(const struct interfaces *interfaces,
			      const struct interface *interface)
{
	const struct mac_addr *mac = interface_mac(interface);
	const struct port *port = interface->port;

	return json_pack("{ss ss? ss? si si sb so ss* so* ss*}", "link",
			 interface_link_word(interface), "mac", mac ? mac_addr_text(mac).s : NULL,
			 "driver", port ? port->driver : NULL, "rx_queues",
			 port ? port->n_rx_queues : 0, "tx_queues", port ? port->n_tx_queues : 0,
			 "ipv6", interface->has_ipv6, "addresses", describe_addresses(interface),
			 "member_of", interface->member_of ? interface->member_of->name : NULL,
			 "members",
			 interface->aggregate ? describe_members(interfaces, interface) : NULL,
			 "bridged_by", interface->bridged_by ? interface->bridged_by->name : NULL);
}

static json_t *describe(const struct interfaces *interfaces, const struct interface *interface,
			json_t *written)
{
	json_t *addresses = json_array();

	array_foreach(own, &interface->addresses)
		if (!own->is_automatic && !own->is_virtual)
			json_collect(&addresses, json_string(ip_prefix_text(&own->prefix).s));
	json_t *description = json_pack(
		"{ss ss* so* sb so so}", "name", interface->name, "device", interface->device,
		"mtu", interface->kind == INTERFACE_LOOPBACK ? NULL : json_integer(interface->mtu),
		"enabled", interface->enabled, "addresses", addresses, "state",
		describe_state(interfaces, interface));
	json_object_update_missing(description, written);
	return description;
}

static bool describe_all(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct view *view = argument;
	json_t *written;
	size_t i;

	json_array_foreach(json_object_get(view->document, "interfaces"), i, written) {
		const char *name = json_text(written, "name");
		const struct interface *interface = interfaces_find(&router->interfaces, name);
		if (interface && interface_exists(interface) &&
		    (!view->name || strcmp(view->name, name) == 0))
			json_collect(&view->interfaces,
				     describe(&router->interfaces, interface, written));
	}
	return true;
}

static json_t *list(struct request *request, const char *name)
{
	json_t *document = running_document(request->running);
	struct view view = {name, document, json_array()};

	if (!name || document_interface(document, name, NULL, &request->error))
		control_call(request->control, describe_all, &view);
	json_decref(document);
	return view.interfaces;
}

json_t *get_interfaces(struct request *request)
{
	return json_pack("{so}", "interfaces", list(request, NULL));
}

json_t *get_interface(struct request *request)
{
	json_t *found = list(request, request->segments[0]);
	json_t *interface = json_incref(json_array_get(found, 0));

	if (found && !interface && request->error.kind != ERROR_NOT_FOUND)
		error_set(&request->error, ERROR_NOT_FOUND, "the interface is being deleted");
	json_decref(found);
	return interface;
}

/* Takes over `value`, and returns it as the schema spells it. What GET adds is left out. */
static json_t *checked(json_t *value, struct error *error)
{
	json_object_del(value, "state");
	json_t *interface = value ? config_check_json(value, "/$defs/interface", error) : NULL;
	json_decref(value);
	return interface;
}

static bool add(json_t *document, const struct edit *edit, struct error *error)
{
	json_t *interface = checked(json_incref(edit->body), error);

	if (interface && document_interface(document, json_text(interface, "name"), NULL, error)) {
		error_set(error, ERROR_CONFLICT, "interface %s exists already",
			  json_text(interface, "name"));
		json_decref(interface);
		return false;
	}
	return interface &&
	       (json_array_append_new(json_list(document, "interfaces"), interface) == 0 ||
		error_no_memory(error));
}

static bool replace(json_t *document, const struct edit *edit, struct error *error)
{
	size_t index;

	if (!document_agree(edit->body, "name", edit->segments[0], error))
		return false;
	if (!document_interface(document, edit->segments[0], &index, error))
		return add(document, edit, error);
	return json_array_set_new(json_list(document, "interfaces"), index,
				  checked(json_incref(edit->body), error)) == 0;
}

static bool patch(json_t *document, const struct edit *edit, struct error *error)
{
	json_t *interface = document_interface(document, edit->segments[0], NULL, error);

	return interface && document_patch(interface, edit->body, error) &&
	       replace(document, &(struct edit){.segments = edit->segments, .body = interface},
		       error);
}

static bool check_unused(const json_t *document, const char *name, struct error *error)
{
	json_t *other, *member;
	size_t i, n;

	json_array_foreach(json_object_get(document, "interfaces"), i, other) {
		const char *parent = json_string_value(json_object_get(other, "parent"));
		if (parent && strcmp(parent, name) == 0)
			return error_fail(error, ERROR_CONFLICT,
					  "%s is the parent of %s; delete its VLANs first", name,
					  json_text(other, "name"));
		const json_t *members =
			json_object_get(other, "members") ?: json_object_get(other, "bridge");
		json_array_foreach(members, n, member)
			if (strcmp(json_string_value(member), name) == 0)
				return error_fail(error, ERROR_CONFLICT,
						  "%s is a member of %s; take it out first", name,
						  json_text(other, "name"));
	}
	return true;
}

static bool remove_interface(json_t *document, const struct edit *edit, struct error *error)
{
	json_t *neighbors = json_object_get(document, "neighbors"), *kept = json_array(), *neighbor;
	size_t index, i;

	json_array_foreach(neighbors, i, neighbor)
		if (strcmp(json_text(neighbor, "interface"), edit->segments[0]) != 0)
			json_collect(&kept, json_incref(neighbor));
	if (!neighbors)
		json_decref(kept);
	else if (json_object_set_new(document, "neighbors", kept) != 0)
		return error_no_memory(error);
	if (!document_interface(document, edit->segments[0], &index, error) ||
	    !check_unused(document, edit->segments[0], error))
		return false;
	json_array_remove(json_list(document, "interfaces"), index);
	return json_array_size(json_list(document, "interfaces")) > 0 ||
	       error_fail(error, ERROR_CONFLICT,
			  "the last interface cannot be deleted; disable it instead");
}

/* Sets `index` to the address's place among the interface's, or past their end. */
static json_t *find_address(json_t *document, const char *name, const char *text, size_t *index,
			    struct error *error)
{
	json_t *interface = document_interface(document, name, NULL, error), *address;
	struct ip_prefix prefix;
	size_t i;

	if (!interface || !ip_prefix_parse(text, &prefix, error))
		return NULL;
	json_array_foreach(json_object_get(interface, "addresses"), i, address)
		if (strcmp(json_string_value(address), ip_prefix_text(&prefix).s) == 0)
			break;
	*index = i;
	return json_list(interface, "addresses");
}

static bool add_address(json_t *document, const struct edit *edit, struct error *error)
{
	const json_t *given = json_object_get(edit->body, "address");
	size_t index;

	if (!given || json_object_size(edit->body) != 1)
		return error_invalid(error,
				     "the body must be like {\"address\": \"192.0.2.1/24\"}");
	json_t *address = config_check_json(given, "/$defs/address_prefix", error);
	json_t *addresses = address ? find_address(document, edit->segments[0],
						   json_string_value(address), &index, error)
				    : NULL;
	bool done = addresses &&
		    (index == json_array_size(addresses) ||
		     error_fail(error, ERROR_CONFLICT, "interface %s has %s already",
				edit->segments[0], json_string_value(address))) &&
		    (json_array_append(addresses, address) == 0 || error_no_memory(error));
	json_decref(address);
	return done;
}

static bool remove_address(json_t *document, const struct edit *edit, struct error *error)
{
	size_t index;
	json_t *addresses =
		find_address(document, edit->segments[0], edit->parameter, &index, error);

	return addresses && (json_array_remove(addresses, index) == 0 ||
			     error_fail(error, ERROR_NOT_FOUND, "interface %s has no address %s",
					edit->segments[0], edit->parameter));
}

json_t *post_interface(struct request *request)
{
	return request_edit(request, add, NULL);
}

json_t *put_interface(struct request *request)
{
	return request_edit(request, replace, NULL);
}

json_t *patch_interface(struct request *request)
{
	return request_edit(request, patch, NULL);
}

json_t *delete_interface(struct request *request)
{
	return request_edit(request, remove_interface, NULL);
}

json_t *post_address(struct request *request)
{
	return request_edit(request, add_address, NULL);
}

json_t *delete_address(struct request *request)
{
	const char *address = request_required(request, "address");

	return address ? request_edit(request, remove_address, address) : NULL;
}
