#include "ctrl/machine.h"

#include <sched.h>
#include <sys/param.h>

#include "ctrl/cores.h"
#include "ctrl/filters.h"
#include "ctrl/neighbor.h"
#include "forward/worker.h"
#include "port/eal.h"
#include "port/pci.h"
#include "port/port.h"

#define OTHER_MEMORY ((size_t)32 << 20) /* rings, workers, drivers and the host table */

enum { SPARE_PORTS = 2 }; /* that can be added without a restart */

static bool is_nic(const struct interface_settings *interface)
{
	return interface->kind == INTERFACE_PORT && pci_is_address(interface->device);
}

uint64_t machine_nic_nodes(const struct settings *settings)
{
	uint64_t nodes = 0;

	array_foreach(interface, &settings->interfaces) {
		int node = is_nic(interface) ? pci_node(interface->device) : -1;
		if (node >= 0 && node < 64)
			nodes |= UINT64_C(1) << node;
	}
	return nodes;
}

bool machine_has_nic(const struct settings *settings)
{
	array_foreach(interface, &settings->interfaces)
		if (is_nic(interface))
			return true;
	return false;
}

static void choose_cores(struct layout *layout, const struct settings *settings)
{
	/* Virtual devices are slower than one worker. */
	unsigned most = machine_has_nic(settings) ? MOST_CHOSEN_WORKERS : 1;
	cpu_set_t allowed;

	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	array_foreach(core, &settings->worker_cores)
		layout->worker_cores[layout->n_workers++] = *core;
	layout->control_core = settings->control_core;
	cores_choose(layout, allowed, machine_nic_nodes(settings), most);
}

struct layout machine_plan(const struct settings *settings)
{
	struct layout layout = {
		.n_pools = MAX(__builtin_popcountll(machine_nic_nodes(settings)), 1),
		.max_ports = MIN(settings_count_ports(settings) + SPARE_PORTS, MAX_PORTS),
	};

	choose_cores(&layout, settings);
	/* Every place where a buffer can wait, so that none of them can starve the receive rings.
	 */
	layout.pool_sizes.n_buffers =
		layout.max_ports * port_buffers_needed(layout.n_workers) +
		layout.n_workers * (policer_largest_backlog() + POOL_CACHED_BUFFERS + BURST) +
		POOL_CACHED_BUFFERS + NEIGHBORS_MAX_HELD;
	array_foreach(interface, &settings->interfaces)
		layout.pool_sizes.largest_mtu = MAX(layout.pool_sizes.largest_mtu,
						    MAX(interface->mtu, interface->tagged_mtu));
	return layout;
}

struct memory_needs machine_memory(const struct layout *layout, const struct settings *settings)
{
	return (struct memory_needs){.nodes = machine_nic_nodes(settings),
				     .pool = pools_memory(layout->pool_sizes),
				     .other = fib_heap_needed(settings->fib_ipv4) +
					      filters_heap_needed(settings) + OTHER_MEMORY};
}

bool machine_start(const struct layout *layout, const struct settings *settings,
		   struct error *error)
{
	struct eal_needs needs = {
		.control_core = layout->control_core,
		.worker_cores = layout->worker_cores,
		.n_workers = layout->n_workers,
		.memory = machine_memory(layout, settings),
		.extra_arguments = settings->eal.items,
		.n_extra_arguments = settings->eal.count,
	};

	array_foreach(interface, &settings->interfaces)
		needs.physical_addresses |=
			is_nic(interface) && pci_needs_physical_addresses(interface->device);
	return eal_start(&needs, error);
}
