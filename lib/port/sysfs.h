/* Reads what Linux says about the machine. Paths are printf formats. */
#pragma once

#include <glob.h>
#include <sched.h>
#include <stdbool.h>

struct sysfs_name {
	char s[256];
};

/* The number at the start of a file, or `otherwise`. */
long sysfs_number(long otherwise, const char *path, ...) __attribute__((format(printf, 2, 3)));

/* The first line of a file, or "". */
struct sysfs_name sysfs_line(const char *path, ...) __attribute__((format(printf, 1, 2)));

/* The last part of what a link points to, or "". */
struct sysfs_name sysfs_link(const char *path, ...) __attribute__((format(printf, 1, 2)));

bool sysfs_exists(const char *path, ...) __attribute__((format(printf, 1, 2)));

/* A file that lists cores, such as "0-3,8"; none if it is missing. */
cpu_set_t sysfs_cores(const char *path, ...) __attribute__((format(printf, 1, 2)));

/* The paths that match a shell pattern, for globfree. */
glob_t sysfs_list(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
