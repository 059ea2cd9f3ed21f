/* The half of links.h that can fail, and its undoing. */
#include <stdlib.h>

#include "base/log.h"
#include "ctrl/connected.h"
#include "ctrl/link_state.h"
#include "ctrl/links.h"
#include "port/port_link.h"

static const struct interface *find_by_device(const struct router *router, const char *device)
{
	keyset_foreach(index, &router->interfaces.by_name) {
		const struct interface *interface = interfaces_at(&router->interfaces, index);
		if (interface->device && is_same_device(interface->device, device))
			return interface;
	}
	return NULL;
}

/* The worker after the last one to get a receive queue, so that small ports spread over all. */
static unsigned next_worker(const struct links_change *change)
{
	unsigned n_queues = 0;

	for (unsigned i = 0; i < change->n_staged; i++)
		if (change->staged[i].next.port)
			n_queues += change->staged[i].next.port->n_rx_queues;
	return n_queues;
}

static bool stage_port(struct links_change *change, struct router *router,
		       struct staged_interface *staged, const struct interface_settings *wanted,
		       struct error *error)
{
	const struct interface *holder = find_by_device(router, wanted->device);
	uint32_t speed_flag;

	if (holder && holder->port) {
		if (strcmp(holder->device, wanted->device) != 0)
			return error_fail(error, ERROR_CONFLICT,
					  "it is running with other arguments; delete interface %s "
					  "first, or restart hopd",
					  holder->name);
		staged->next.port = holder->port;
		staged->old_device_mtu = holder->port->mtu;
		staged->old_pause = holder->port->pause;
		return port_check_speed(holder->port, wanted->tuning.speed, &speed_flag, error) &&
		       port_set_mtu(holder->port, wanted->mtu, &router->pools, error) &&
		       port_set_pause(holder->port, wanted->tuning.pause, error);
	}
	staged->next.port = link_open_port(router, &staged->next, next_worker(change), error);
	staged->has_new_port = staged->next.port != NULL;
	if (!staged->has_new_port)
		staged->next.last_failure = link_failure_hash(error);
	return staged->has_new_port;
}

/* A new interface takes its name now, as one that is down and has nothing. */
static bool stage_interface(struct staged_interface *staged, struct router *router,
			    const struct interface_settings *wanted)
{
	struct interface *next = &staged->next;
	struct adjacency *connected = aligned_alloc(sizeof(*connected), sizeof(*connected));

	*next = (struct interface){.device = strdup(wanted->device),
				   .mac = wanted->mac,
				   .tuning = wanted->tuning,
				   .mtu = wanted->mtu,
				   .enabled = wanted->enabled,
				   .connected = connected};
	memcpy(next->name, wanted->name, sizeof(next->name));
	array_foreach(address, &wanted->addresses)
		if (!array_push(&next->addresses, *address))
			return false;
	if (!connected || !next->device)
		return false;
	bool is_new = !interfaces_find(&router->interfaces, next->name);
	next->index = keyset_add(&router->interfaces.by_name, next->name, strlen(next->name));
	staged->is_new = is_new && next->index != KEYSET_NONE;
	*connected = (struct adjacency){.action = ACTION_CONNECTED, .interface = next->index};
	return next->index != KEYSET_NONE;
}

static bool stage_all(struct links_change *change, struct router *router, bool starting,
		      struct error *error)
{
	const struct settings *settings = change->settings;
	bool any_started = false;

	if (settings->interfaces.count > router->layout.max_ports)
		return error_fail(
			error, ERROR_LIMIT,
			"the packet buffers were sized for %u ports; put the interfaces in "
			"the config file and restart hopd",
			router->layout.max_ports);
	array_foreach(wanted, &settings->interfaces) {
		const struct interface *holder = find_by_device(router, wanted->device);
		bool has_failed =
			holder && !holder->port && strcmp(holder->device, wanted->device) == 0;
		bool is_last_hope =
			!any_started && change->n_staged + 1 == settings->interfaces.count;
		struct staged_interface *staged = &change->staged[change->n_staged++];
		if (!stage_interface(staged, router, wanted))
			return error_no_memory(error);
		if (stage_port(change, router, staged, wanted, error)) {
			any_started = true;
			continue;
		}
		if (error->kind != ERROR_EXHAUSTED)
			error->kind = ERROR_CONFLICT;
		error_prepend(error,
			      "%s%sinterface %s: device %s: ", wanted->place ? wanted->place : "",
			      wanted->place ? ": " : "", wanted->name, wanted->device);
		if (starting ? is_last_hope : !has_failed)
			return false;
		if (starting)
			log_error("%s; the interface stays down", error->text);
	}
	return true;
}

static bool plan_routes(struct links_change *change, struct router *router, struct error *error)
{
	change->connected = connected_routes(change->settings, router->connected, error);
	change->has_update =
		change->connected && rib_update_begin(&change->update, &router->rib, "connected",
						      change->connected, false, error);
	return change->has_update &&
	       rib_update_plan(&change->update, &(struct slice){.deadline = NO_DEADLINE}, error) ==
		       PROGRESS_DONE;
}

bool links_prepare(struct links_change *change, struct router *router,
		   const struct settings *settings, bool starting, struct error *error)
{
	*change = (struct links_change){.settings = settings};
	router->has_prepared_links = true;
	if (plan_routes(change, router, error) && stage_all(change, router, starting, error))
		return true;
	links_abort(change, router);
	return false;
}

void links_abort(struct links_change *change, struct router *router)
{
	struct error ignored;

	while (change->n_staged) {
		struct staged_interface *staged = &change->staged[--change->n_staged];
		if (staged->has_new_port) {
			port_close(staged->next.port);
		} else if (staged->next.port) {
			port_set_mtu(staged->next.port, staged->old_device_mtu, &router->pools,
				     &ignored);
			port_set_pause(staged->next.port, staged->old_pause, &ignored);
		}
		if (staged->is_new)
			keyset_remove(&router->interfaces.by_name, staged->next.index);
		free(staged->next.device);
		free(staged->next.addresses.items);
		free((void *)staged->next.connected);
	}
	if (change->has_update)
		rib_update_end(&change->update);
	route_batch_free(change->connected);
	router->has_prepared_links = false;
}
