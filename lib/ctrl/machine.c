#include "ctrl/machine.h"

#include <sched.h>
#include <sys/param.h>

#include "ctrl/neighbor.h"
#include "forward/worker.h"
#include "port/eal.h"
#include "port/pci.h"
#include "port/port.h"
#include "port/sysfs.h"

#define CPU "/sys/devices/system/cpu/cpu%d"
#define OTHER_MEMORY ((size_t)32 << 20) /* rings, workers, drivers and the host table */

enum {
	SPARE_PORTS = 2,	  /* that can be added without a restart */
	MOST_CHOSEN_WORKERS = 16, /* as many as ixgbe's RSS reaches */
};

/* A bit for each NUMA node that has one of the NICs. */
static uint64_t nic_nodes(const struct settings *settings)
{
	uint64_t nodes = 0;

	array_foreach(interface, &settings->interfaces) {
		int node = pci_is_address(interface->device) ? pci_node(interface->device) : -1;
		if (node >= 0 && node < 64)
			nodes |= UINT64_C(1) << node;
	}
	return nodes;
}

static bool has_nic(const struct settings *settings)
{
	array_foreach(interface, &settings->interfaces)
		if (pci_is_address(interface->device))
			return true;
	return false;
}

static bool is_on_nodes(int core, uint64_t nodes)
{
	for (int node = 0; node < 64; node++)
		if (nodes >> node & 1 && sysfs_exists(CPU "/node%d", core, node))
			return true;
	return nodes == 0;
}

/* The first of the hardware threads that share a physical core with this one. */
static int physical_core(int core)
{
	return sysfs_number(core, CPU "/topology/thread_siblings_list", core) % CPU_SETSIZE;
}

static void choose_workers(struct layout *layout, const cpu_set_t *allowed, uint64_t nodes,
			   unsigned most)
{
	cpu_set_t taken;

	CPU_ZERO(&taken);
	CPU_SET(physical_core(layout->control_core), &taken);
	for (int core = 0; core < CPU_SETSIZE && layout->n_workers < most; core++)
		if (CPU_ISSET(core, allowed) && is_on_nodes(core, nodes) &&
		    !CPU_ISSET(physical_core(core), &taken)) {
			CPU_SET(physical_core(core), &taken);
			layout->worker_cores[layout->n_workers++] = core;
		}
}

/* The first allowed core that is no worker's, or else the first worker's. */
static int choose_control(const struct layout *layout, cpu_set_t allowed)
{
	for (unsigned i = 0; i < layout->n_workers; i++)
		CPU_CLR(layout->worker_cores[i], &allowed);
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &allowed))
			return core;
	return layout->worker_cores[0];
}

static void choose_cores(struct layout *layout, const struct settings *settings)
{
	/* Virtual devices are slower than one worker. */
	unsigned most = has_nic(settings) ? MOST_CHOSEN_WORKERS : 1;
	cpu_set_t allowed;

	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	array_foreach(core, &settings->worker_cores)
		layout->worker_cores[layout->n_workers++] = *core;
	layout->control_core = settings->control_core == CORE_UNSET
				       ? choose_control(layout, allowed)
				       : settings->control_core;
	if (!layout->n_workers)
		choose_workers(layout, &allowed, nic_nodes(settings), most);
	if (!layout->n_workers)
		choose_workers(layout, &allowed, 0, most);
	if (!layout->n_workers) {
		CPU_CLR(layout->control_core, &allowed);
		layout->worker_cores[0] = layout->control_core;
		layout->worker_cores[0] = choose_control(layout, allowed);
		layout->n_workers = 1;
	}
}

struct layout machine_plan(const struct settings *settings)
{
	struct layout layout = {
		.n_pools = MAX(__builtin_popcountll(nic_nodes(settings)), 1),
		.max_ports = MIN(settings->interfaces.count + SPARE_PORTS, MAX_PORTS),
	};

	choose_cores(&layout, settings);
	/* Every place where a buffer can wait, so that none of them can starve the receive rings.
	 */
	layout.pool_sizes.n_buffers =
		layout.max_ports * port_buffers_needed(layout.n_workers) +
		layout.n_workers * (POLICER_LARGEST_BACKLOG + POOL_CACHED_BUFFERS + BURST) +
		POOL_CACHED_BUFFERS + NEIGHBORS_MAX_HELD;
	array_foreach(interface, &settings->interfaces)
		layout.pool_sizes.largest_mtu = MAX(layout.pool_sizes.largest_mtu, interface->mtu);
	return layout;
}

bool machine_start(const struct layout *layout, const struct settings *settings,
		   struct error *error)
{
	struct eal_needs needs = {
		.control_core = layout->control_core,
		.worker_cores = layout->worker_cores,
		.n_workers = layout->n_workers,
		.memory = layout->n_pools * pools_memory(layout->pool_sizes) +
			  fib_heap_needed(settings->fib_ipv4) + OTHER_MEMORY,
		.extra_arguments = settings->eal.items,
		.n_extra_arguments = settings->eal.count,
	};

	array_foreach(interface, &settings->interfaces)
		needs.physical_addresses |= pci_is_address(interface->device) &&
					    pci_needs_physical_addresses(interface->device);
	return eal_start(&needs, error);
}
