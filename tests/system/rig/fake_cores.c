/* Preloaded, it lets a program believe that it may run on the first FAKE_CORES cores. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cores)
{
	const char *count = getenv("FAKE_CORES");

	(void)pid;
	CPU_ZERO_S(size, cores);
	for (long core = count ? strtol(count, NULL, 10) : 1; core--;)
		CPU_SET_S(core, size, cores);
	return 0;
}

int pthread_attr_setaffinity_np(pthread_attr_t *attributes, size_t size, const cpu_set_t *cores)
{
	(void)attributes, (void)size, (void)cores;
	return 0;
}
