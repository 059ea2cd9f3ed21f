#include "ctrl/doctor/placement.h"

#include <stdio.h>

#include "ctrl/cores.h"
#include "port/sysfs.h"

#define CPUS "/sys/devices/system/cpu/"

struct core_list {
	char s[400];
};

/* Such as "2-5,8", which both the config and Linux read. */
static struct core_list format_cores(cpu_set_t cores)
{
	struct core_list list = {0};
	size_t length = 0;

	for (int core = 0; core < CPU_SETSIZE && length + 16 < sizeof(list.s); core++) {
		int first = core;
		if (!CPU_ISSET(core, &cores))
			continue;
		while (core + 1 < CPU_SETSIZE && CPU_ISSET(core + 1, &cores))
			core++;
		length += sprintf(list.s + length, "%s%d", length ? "," : "", first);
		if (core > first)
			length += sprintf(list.s + length, "-%d", core);
	}
	return list;
}

static cpu_set_t workers_of(const struct layout *layout)
{
	cpu_set_t cores;

	CPU_ZERO(&cores);
	for (unsigned i = 0; i < layout->n_workers; i++)
		CPU_SET(layout->worker_cores[i], &cores);
	return cores;
}

static void append_setting(struct finding *finding, const struct layout *layout)
{
	finding_append(finding, "; in the config, write cores: {control: %d, workers: [%s]}",
		       layout->control_core, format_cores(workers_of(layout)).s);
}

/* Suggests as many workers as there are now, or as many as fit. */
static void append_better_cores(struct finding *finding, const struct layout *layout,
				const struct settings *settings)
{
	struct layout better = {.control_core = CORE_UNSET};

	cores_choose(&better, sysfs_cores(CPUS "online"), machine_nic_nodes(settings),
		     layout->n_workers);
	cpu_set_t now = workers_of(layout), then = workers_of(&better);
	if (!CPU_EQUAL(&now, &then) || better.control_core != layout->control_core)
		append_setting(finding, &better);
}

struct finding placement_examine_cores(const struct layout *layout, const struct settings *settings)
{
	cpu_set_t workers = workers_of(layout);
	struct finding finding = finding_fine(
		"control on %d, workers on %s%s", layout->control_core, format_cores(workers).s,
		settings->worker_cores.count ? "" : " (hopd's choice)");

	if (CPU_ISSET(layout->control_core, &workers)) {
		finding.severity = SEVERITY_ADVICE;
		finding_append(&finding, "; a worker loses packets while the control thread has "
					 "its core");
		append_better_cores(&finding, layout, settings);
	}
	return finding;
}

struct finding placement_examine_siblings(const struct layout *layout,
					  const struct settings *settings)
{
	cpu_set_t used = workers_of(layout);

	CPU_SET(layout->control_core, &used);
	for (unsigned i = 0; i < layout->n_workers; i++) {
		cpu_set_t siblings = sysfs_cores(CPUS "cpu%d/topology/thread_siblings_list",
						 layout->worker_cores[i]);
		CPU_AND(&siblings, &siblings, &used);
		if (CPU_COUNT(&siblings) < 2)
			continue;
		struct finding finding =
			finding_advice("cores %s are threads of one physical core, and slow each "
				       "other down",
				       format_cores(siblings).s);
		append_better_cores(&finding, layout, settings);
		return finding;
	}
	return finding_fine("no two of these are threads of one physical core");
}

static cpu_set_t workers_off_nodes(const struct layout *layout, uint64_t nodes)
{
	cpu_set_t far = workers_of(layout);

	for (unsigned i = 0; i < layout->n_workers; i++)
		if (cores_is_on_nodes(layout->worker_cores[i], nodes))
			CPU_CLR(layout->worker_cores[i], &far);
	return far;
}

struct finding placement_examine_locality(const struct layout *layout,
					  const struct settings *settings)
{
	uint64_t nodes = machine_nic_nodes(settings);
	cpu_set_t far = workers_off_nodes(layout, nodes);

	if (!nodes)
		return finding_fine("the NICs are on no particular NUMA node");
	if (CPU_COUNT(&far)) {
		struct finding finding = finding_advice(
			"no NIC is on the NUMA node of the workers on %s", format_cores(far).s);
		append_better_cores(&finding, layout, settings);
		return finding;
	}
	if (__builtin_popcountll(nodes) > 1)
		return finding_advice("the NICs are on %d NUMA nodes, and every worker serves all "
				      "of them; slots of one processor are faster",
				      __builtin_popcountll(nodes));
	return finding_fine("the NICs and the workers are on NUMA node %d", __builtin_ctzll(nodes));
}

/* The workers' cores with their siblings. Linux itself needs the control thread's. */
static cpu_set_t cores_to_isolate(const struct layout *layout)
{
	cpu_set_t cores = workers_of(layout);

	for (unsigned i = 0; i < layout->n_workers; i++) {
		cpu_set_t siblings = sysfs_cores(CPUS "cpu%d/topology/thread_siblings_list",
						 layout->worker_cores[i]);
		CPU_OR(&cores, &cores, &siblings);
	}
	CPU_CLR(layout->control_core, &cores);
	return cores;
}

/* Isolated cores are outside the affinity mask that hopd chooses from. */
static struct finding advise_using(cpu_set_t isolated, const struct layout *layout,
				   const struct settings *settings)
{
	struct layout better = {.control_core = layout->control_core};
	struct finding finding =
		finding_advice("cores %s are isolated, but hopd takes such cores only if told to",
			       format_cores(isolated).s);

	cores_choose(&better, isolated, machine_nic_nodes(settings), MOST_CHOSEN_WORKERS);
	append_setting(&finding, &better);
	return finding;
}

struct finding placement_examine_isolation(const struct layout *layout,
					   const struct settings *settings)
{
	cpu_set_t isolated = sysfs_cores(CPUS "isolated"), wanted = cores_to_isolate(layout);
	cpu_set_t all, missing;
	char arguments[2 * sizeof(struct core_list) + 32];

	CPU_OR(&all, &isolated, &wanted);
	CPU_XOR(&missing, &all, &isolated);
	if (!CPU_COUNT(&wanted))
		return finding_advice("there is no core to spare for the worker alone");
	if (!CPU_COUNT(&missing))
		return finding_fine("Linux keeps other tasks off cores %s", format_cores(wanted).s);
	if (!settings->worker_cores.count && CPU_COUNT(&isolated))
		return advise_using(isolated, layout, settings);

	struct finding finding =
		finding_advice("Linux may run other tasks on cores %s, which costs packets at "
			       "high rates",
			       format_cores(missing).s);
	if (!settings->worker_cores.count)
		append_setting(&finding, layout);
	sprintf(arguments, "isolcpus=%s nohz_full=%s", format_cores(all).s, format_cores(all).s);
	finding_add_boot_arguments(&finding, "cores", arguments);
	return finding;
}
