#include "port/eal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <rte_eal.h>
#include <rte_errno.h>

#include "port/dpdk_log.h"

#define MEGABYTE ((size_t)1 << 20)

enum {
	MOST_OWN_ARGUMENTS = 16,
	/* Without hugepages the heap cannot grow, but what is not touched costs nothing. */
	GROWTH_MEGABYTES = 384,
};

static struct finding hugepages, lock_limit; /* as they were when the runtime started */

static bool has_extra(const struct eal_needs *needs, const char *option)
{
	for (size_t i = 0; i < needs->n_extra_arguments; i++)
		if (strncmp(needs->extra_arguments[i], option, strlen(option)) == 0)
			return true;
	return false;
}

/* The EAL prints some errors, and its whole usage text, past its own log. */
static bool init_quietly(int argc, char **argv, bool verbose, struct error *error)
{
	FILE *out = stdout, *err = stderr, *log = dpdk_log_open(verbose);

	if (!log)
		return error_no_memory(error);
	dpdk_log_begin_attempt();
	if (!verbose)
		stdout = stderr = log;
	int parsed = rte_eal_init(argc, argv);
	stdout = out;
	stderr = err;
	if (parsed < 0)
		error_set(error, ERROR_SYSTEM, "DPDK did not start: %s", rte_strerror(rte_errno));
	else if (parsed != argc - 1)
		error_set(error, ERROR_INVALID, "\"%s\" is no EAL option", argv[argc - 1]);
	dpdk_log_end_attempt(parsed == argc - 1 ? NULL : error);
	return parsed == argc - 1;
}

bool eal_start(const struct eal_needs *needs, struct error *error)
{
	char lcores[RTE_MAX_LCORE * 12], megabytes[24];
	char **argv = calloc(MOST_OWN_ARGUMENTS + needs->n_extra_arguments, sizeof(*argv));
	int argc = 0, length = sprintf(lcores, "--lcores=0@%d", needs->control_core);

	if (!argv)
		return error_no_memory(error);
	for (size_t i = 0; i < needs->n_workers; i++)
		length += sprintf(lcores + length, ",%zu@%d", i + 1, needs->worker_cores[i]);
	argv[argc++] = "hopd";
	argv[argc++] = lcores;
	argv[argc++] = "--no-telemetry";
	/* An allow list with no real device on it: ports are probed later, one by one. */
	if (!has_extra(needs, "--no-pci"))
		argv[argc++] = "--allow=ffff:ff:1f.7";
	hugepages = memory_examine_hugepages(&needs->memory, 0);
	lock_limit = memory_examine_lock_limit(&needs->memory);
	if (hugepages.severity != SEVERITY_FAULT && !has_extra(needs, "--no-huge")) {
		argv[argc++] = "--in-memory";
		if (needs->physical_addresses)
			argv[argc++] = "--iova-mode=pa";
	} else {
		sprintf(megabytes, "-m%zu",
			memory_total(&needs->memory) / MEGABYTE + GROWTH_MEGABYTES);
		argv[argc++] = "--no-huge";
		argv[argc++] = "--no-shconf";
		argv[argc++] = "--iova-mode=va";
		argv[argc++] = megabytes;
	}
	for (size_t i = 0; i < needs->n_extra_arguments; i++)
		argv[argc++] = needs->extra_arguments[i];

	/* net_tap asks for a signal per frame, and gets SIGIO when too many are pending. */
	signal(SIGIO, SIG_IGN);
	bool started = init_quietly(argc, argv, has_extra(needs, "--log-level"), error);
	if (!started && needs->n_extra_arguments)
		error_append(error, "; check \"eal\" in the config");
	free(argv);
	return started;
}

void eal_stop(void)
{
	dpdk_log_begin_attempt();
	rte_eal_cleanup();
	dpdk_log_end_attempt(NULL);
}

bool eal_check_hugepages(struct error *error)
{
	if (!finding_passes(hugepages, ERROR_EXHAUSTED, error)) {
		error_append(error, "; then restart hopd");
		return false;
	}
	if (!rte_eal_has_hugepages())
		return error_fail(
			error, ERROR_CONFLICT,
			"a NIC needs hugepages; take --no-huge out of \"eal\" in the config");
	return finding_passes(lock_limit, ERROR_EXHAUSTED, error);
}
