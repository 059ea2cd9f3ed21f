/*
 * Preloaded, it makes a program's allocations fail, its libraries' too. The orders are in the file
 * SCARCITY_ORDERS, which rig/scarcity.py maps as well.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEEPEST = 32, PLACES = 1 << 20 };

static struct orders {
	_Atomic int64_t to_grant, to_refuse; /* first the one, then the other */
	_Atomic int64_t depth; /* if set, it starts at no chain of so many calls twice */
	_Atomic int64_t n_asked, first_refused;
} * orders;

static bool has_failed_at[PLACES];
static _Thread_local bool is_exempt __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void map_orders(void)
{
	const char *path = getenv("SCARCITY_ORDERS");
	int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	backtrace((void *[1]){0}, 1); /* the first call loads a library */
	if (file >= 0)
		orders = mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
}

static bool is_new_place(void)
{
	void *calls[DEEPEST];
	uint64_t hash = 0;

	is_exempt = true;
	for (int i = backtrace(calls, (int)orders->depth); i--;)
		hash = (hash ^ (uintptr_t)calls[i]) * 0x9e3779b97f4a7c15;
	is_exempt = false;
	bool *has_failed = &has_failed_at[(hash >> 32) % PLACES];
	return !*has_failed && (*has_failed = true);
}

static bool is_refused(void)
{
	if (!orders || orders->to_refuse <= 0 || is_exempt)
		return false;
	int64_t number = ++orders->n_asked;
	if (!orders->first_refused) {
		if (number <= orders->to_grant || (orders->depth && !is_new_place()))
			return false;
		orders->first_refused = number;
	}
	orders->to_refuse--;
	errno = ENOMEM;
	return true;
}

#define WRAP(type, name, parameters, arguments, failure)                                           \
	type name parameters                                                                       \
	{                                                                                          \
		static __typeof__(name) *real;                                                     \
		if (!real)                                                                         \
			real = dlsym(RTLD_NEXT, #name);                                            \
		return is_refused() ? (failure) : real arguments;                                  \
	}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
WRAP(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size),
     ENOMEM)
WRAP(void *, mmap64, (void *at, size_t size, int protection, int flags, int file, off64_t offset),
     (at, size, protection, flags, file, offset), MAP_FAILED)

/* LeakSanitizer misses the pointers to what the loader keeps for DPDK's drivers. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) /* NOLINT */
{
	return "leak:ld-linux";
}

/* It calls this for each new thread, and cannot do without. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
	is_exempt = true;
	__typeof__(pthread_getattr_np) *real = dlsym(RTLD_NEXT, "pthread_getattr_np");
	int result = real(thread, attributes);
	is_exempt = false;
	return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
