#include "scarcity.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <rte_acl.h>
#include <rte_errno.h>
#include <rte_malloc.h>
#include <rte_mempool.h>
#include <rte_ring.h>

enum { PAGE = 4096, FEW_BUFFERS = 255 };

static size_t to_grant, to_refuse;
static bool has_refused;
static long n_held;

void scarcity_begin(size_t n_granted, size_t n_refused)
{
	to_grant = n_granted;
	to_refuse = n_refused;
	has_refused = false;
}

bool scarcity_end(void)
{
	to_grant = to_refuse = 0;
	return has_refused;
}

long scarcity_held(void)
{
	struct rte_malloc_socket_stats heap = {0};

	rte_malloc_get_socket_stats(0, &heap);
	return n_held + heap.alloc_count;
}

static bool is_refused(void)
{
	if (to_grant || !to_refuse) {
		to_grant -= to_grant > 0;
		return false;
	}
	to_refuse--;
	errno = rte_errno = ENOMEM;
	return has_refused = true;
}

/* `taken` is what a success adds to the things held. */
#define WRAP(name, parameters, arguments, failure, taken)                                          \
	__typeof__(name) __real_##name, __wrap_##name;                                             \
	__typeof__(failure) __wrap_##name parameters                                               \
	{                                                                                          \
		__typeof__(failure) result = is_refused() ? (failure) : __real_##name arguments;   \
		n_held += result == (failure) ? 0 : (long)(taken);                                 \
		return result;                                                                     \
	}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
WRAP(malloc, (size_t size), (size), NULL, 1)
WRAP(calloc, (size_t count, size_t size), (count, size), NULL, 1)
WRAP(realloc, (void *old, size_t size), (old, size), NULL, !old)
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL, !old)
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL, 1)
WRAP(strdup, (const char *text), (text), (char *)NULL, 1)
WRAP(strndup, (const char *text, size_t size), (text, size), (char *)NULL, 1)
WRAP(mmap64, (void *at, size_t size, int protection, int flags, int file, off64_t offset),
     (at, size, protection, flags, file, offset), MAP_FAILED, at ? 0 : howmany(size, PAGE))
WRAP(mprotect, (void *at, size_t size, int protection), (at, size, protection), -1, 0)
WRAP(rte_zmalloc, (const char *type, size_t size, unsigned alignment), (type, size, alignment),
     NULL, 0)
WRAP(rte_zmalloc_socket, (const char *type, size_t size, unsigned alignment, int node),
     (type, size, alignment, node), NULL, 0)
WRAP(rte_ring_create, (const char *name, unsigned count, int node, unsigned flags),
     (name, count, node, flags), (struct rte_ring *)NULL, 0)
WRAP(rte_acl_create, (const struct rte_acl_param *parameters), (parameters),
     (struct rte_acl_ctx *)NULL, 0)
WRAP(rte_acl_build, (struct rte_acl_ctx * context, const struct rte_acl_config *config),
     (context, config), -ENOMEM, 0)

/* A smaller pool, since filling it is most of what starting a router costs. */
WRAP(rte_mempool_create_empty,
     (const char *name, unsigned count, unsigned size, unsigned cache, unsigned private, int node,
      unsigned flags),
     (name, MIN(count, FEW_BUFFERS), size, MIN(cache, FEW_BUFFERS / 8), private, node, flags),
     (struct rte_mempool *)NULL, 0)

__typeof__(asprintf) __wrap_asprintf;
__typeof__(free) __real_free, __wrap_free;
__typeof__(munmap) __real_munmap, __wrap_munmap;

int __wrap_asprintf(char **text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = is_refused() ? -1 : vasprintf(text, format, arguments);
	va_end(arguments);
	n_held += length >= 0;
	return length;
}

void __wrap_free(void *block)
{
	n_held -= block != NULL;
	__real_free(block);
}

int __wrap_munmap(void *at, size_t size)
{
	n_held -= (long)howmany(size, PAGE);
	return __real_munmap(at, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
