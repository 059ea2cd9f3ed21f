#include "ctrl/cores.h"

#include "port/sysfs.h"

#define CPU "/sys/devices/system/cpu/cpu%d"

int cores_physical(int core)
{
	return sysfs_number(core, CPU "/topology/thread_siblings_list", core) % CPU_SETSIZE;
}

bool cores_is_on_nodes(int core, uint64_t nodes)
{
	for (uint64_t left = nodes; left; left &= left - 1)
		if (sysfs_exists(CPU "/node%d", core, __builtin_ctzll(left)))
			return true;
	return nodes == 0;
}

/* The first allowed core that shares no physical core with a worker, nor with `other`; or -1. */
static int find_idle(const struct layout *layout, const cpu_set_t *allowed, uint64_t nodes,
		     int other)
{
	cpu_set_t taken;

	CPU_ZERO(&taken);
	if (other != CORE_UNSET)
		CPU_SET(cores_physical(other), &taken);
	for (unsigned i = 0; i < layout->n_workers; i++)
		CPU_SET(cores_physical(layout->worker_cores[i]), &taken);
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, allowed) && cores_is_on_nodes(core, nodes) &&
		    !CPU_ISSET(cores_physical(core), &taken))
			return core;
	return -1;
}

static bool add_worker(struct layout *layout, const cpu_set_t *allowed, uint64_t nodes)
{
	int core = find_idle(layout, allowed, nodes, layout->control_core);

	if (core >= 0)
		layout->worker_cores[layout->n_workers++] = core;
	return core >= 0;
}

/* The nodes take turns, so that the limit does not leave the last without a worker. */
static void add_workers(struct layout *layout, const cpu_set_t *allowed, uint64_t nodes,
			unsigned most)
{
	for (bool added = true; added;) {
		added = false;
		for (uint64_t left = nodes; left && layout->n_workers < most; left &= left - 1)
			added |= add_worker(layout, allowed, left & -left);
	}
	if (layout->n_workers)
		return;
	while (layout->n_workers < most && add_worker(layout, allowed, 0))
		continue;
}

/* A physical core apart from the workers; or else a sibling of one; or else the first's own. */
static int find_spare(const struct layout *layout, cpu_set_t allowed)
{
	int idle = find_idle(layout, &allowed, 0, CORE_UNSET);

	if (idle >= 0)
		return idle;
	for (unsigned i = 0; i < layout->n_workers; i++)
		CPU_CLR(layout->worker_cores[i], &allowed);
	for (int core = 0; core < CPU_SETSIZE; core++)
		if (CPU_ISSET(core, &allowed))
			return core;
	return layout->worker_cores[0];
}

void cores_choose(struct layout *layout, cpu_set_t allowed, uint64_t nodes, unsigned most)
{
	if (layout->control_core == CORE_UNSET)
		layout->control_core = find_spare(layout, allowed);
	if (!layout->n_workers)
		add_workers(layout, &allowed, nodes, most);
	if (!layout->n_workers) {
		layout->worker_cores[layout->n_workers++] = layout->control_core;
		layout->worker_cores[0] = find_spare(layout, allowed);
	}
}
