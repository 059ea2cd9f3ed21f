#include "port/memory.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "port/sysfs.h"

#define MEGABYTE ((size_t)1 << 20)

enum { ANY_NODE = -1, SMALL_PAGE_MEGABYTES = 2 };

size_t memory_total(const struct memory_needs *needs)
{
	return needs->pool * MAX(__builtin_popcountll(needs->nodes), 1) + needs->other;
}

static struct sysfs_name folder_of(int node, size_t page_megabytes)
{
	struct sysfs_name folder;
	int length = node == ANY_NODE ? sprintf(folder.s, "/sys/kernel/mm")
				      : sprintf(folder.s, "/sys/devices/system/node/node%d", node);

	sprintf(folder.s + length, "/hugepages/hugepages-%zukB", page_megabytes * 1024);
	return folder;
}

static size_t free_megabytes(int node)
{
	static const size_t page_megabytes[] = {SMALL_PAGE_MEGABYTES, 32, 512, 1024};
	size_t megabytes = 0;

	for (size_t i = 0; i < COUNT_OF(page_megabytes); i++) {
		struct sysfs_name folder = folder_of(node, page_megabytes[i]);
		long pages = sysfs_number(0, "%s/free_hugepages", folder.s) -
			     sysfs_number(0, "%s/resv_hugepages", folder.s);
		megabytes += page_megabytes[i] * MAX(pages, 0);
	}
	return megabytes;
}

/* A line of numa_maps ends like "huge dirty=3 N0=1 N1=2 kernelpagesize_kB=2048". */
static size_t mapped_megabytes(const char *line, int node)
{
	const char *word = strstr(line, " huge "), *page_size = strrchr(line, '=');
	size_t pages = 0;

	if (!word || !page_size)
		return 0;
	for (char *end; (word = strstr(word, " N")); word = end) {
		long on_node = strtol(word + 2, &end, 10);
		if (*end == '=' && (node == ANY_NODE || node == on_node))
			pages += strtoul(end + 1, NULL, 10);
	}
	return pages * strtoul(page_size + 1, NULL, 10) / 1024;
}

static size_t held_megabytes(pid_t holder, int node)
{
	char path[40], line[1024];
	size_t megabytes = 0;

	sprintf(path, "/proc/%d/numa_maps", holder);
	FILE *maps = holder ? fopen(path, "re") : NULL;
	if (!maps)
		return 0;
	while (fgets(line, sizeof(line), maps))
		megabytes += mapped_megabytes(line, node);
	fclose(maps);
	return megabytes;
}

static size_t whole_page_megabytes(size_t bytes)
{
	return roundup(howmany(bytes, MEGABYTE), SMALL_PAGE_MEGABYTES);
}

static void examine_node(struct finding *finding, int node, size_t bytes, pid_t holder)
{
	size_t needed = whole_page_megabytes(bytes), held = held_megabytes(holder, node);
	size_t unused = free_megabytes(node);
	struct sysfs_name folder = folder_of(node, SMALL_PAGE_MEGABYTES);

	finding_append(finding, "%zu MB of hugepages", needed);
	if (node != ANY_NODE)
		finding_append(finding, " on node %d", node);
	finding_append(finding, " (%zu MB are free", unused);
	if (held)
		finding_append(finding, ", and the running hopd has %zu MB", held);
	finding_append(finding, ")");
	if (unused + held >= needed)
		return;
	finding->severity = SEVERITY_ADVICE;
	finding_add_command(finding, "echo %zu > %s/nr_hugepages",
			    sysfs_number(0, "%s/nr_hugepages", folder.s) +
				    howmany(needed - unused - held, SMALL_PAGE_MEGABYTES),
			    folder.s);
}

struct finding memory_examine_hugepages(const struct memory_needs *needs, pid_t holder)
{
	struct finding finding = finding_fine("hopd needs ");

	if (!needs->nodes)
		examine_node(&finding, ANY_NODE, memory_total(needs), holder);
	for (uint64_t left = needs->nodes; left; left &= left - 1) {
		bool is_first = left == needs->nodes;
		finding_append(&finding, "%s", is_first ? "" : " and ");
		examine_node(&finding, __builtin_ctzll(left),
			     needs->pool + (is_first ? needs->other : 0), holder);
	}
	if (free_megabytes(ANY_NODE) + held_megabytes(holder, ANY_NODE) <
	    whole_page_megabytes(memory_total(needs)))
		finding.severity = SEVERITY_FAULT;
	else if (finding.severity == SEVERITY_ADVICE)
		finding_append(&finding, "; it makes do with another node's, which are slower");
	return finding;
}

static bool may_lock_any_amount(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

struct finding memory_examine_lock_limit(const struct memory_needs *needs)
{
	size_t needed = whole_page_megabytes(memory_total(needs));
	struct rlimit limit;

	if (may_lock_any_amount() || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
	    limit.rlim_cur / MEGABYTE >= needed)
		return finding_fine("%zu MB may be locked for the NICs", needed);
	struct finding finding =
		finding_fault("%zu MB must be locked for the NICs, but the limit is %zu MB; a "
			      "service needs LimitMEMLOCK=infinity, and a shell a higher limit",
			      needed, (size_t)limit.rlim_cur / MEGABYTE);
	finding_add_command(&finding, "sudo prlimit --memlock=unlimited --pid $$");
	return finding;
}
