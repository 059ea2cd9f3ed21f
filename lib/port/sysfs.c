#include "port/sysfs.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_PATH(full, path)                                                                    \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, path);                                                         \
		vsnprintf(full, sizeof(full), path, arguments);                                    \
		va_end(arguments);                                                                 \
	} while (0)

struct sysfs_name sysfs_line(const char *path, ...)
{
	struct sysfs_name line = {0};
	char full[PATH_MAX];

	FORMAT_PATH(full, path);
	FILE *file = fopen(full, "re");
	if (!file)
		return line;
	if (fgets(line.s, sizeof(line.s), file))
		*strchrnul(line.s, '\n') = '\0';
	fclose(file);
	return line;
}

long sysfs_number(long otherwise, const char *path, ...)
{
	char full[PATH_MAX], *end;

	FORMAT_PATH(full, path);
	struct sysfs_name line = sysfs_line("%s", full);
	long number = strtol(line.s, &end, 0);
	return end == line.s ? otherwise : number;
}

struct sysfs_name sysfs_link(const char *path, ...)
{
	struct sysfs_name name = {0};
	char full[PATH_MAX], target[PATH_MAX] = "";

	FORMAT_PATH(full, path);
	if (readlink(full, target, sizeof(target) - 1) > 0)
		snprintf(name.s, sizeof(name.s), "%s", basename(target));
	return name;
}

bool sysfs_exists(const char *path, ...)
{
	char full[PATH_MAX];

	FORMAT_PATH(full, path);
	return access(full, F_OK) == 0;
}

cpu_set_t sysfs_cores(const char *path, ...)
{
	char full[PATH_MAX], *end;
	cpu_set_t cores;

	FORMAT_PATH(full, path);
	CPU_ZERO(&cores);
	struct sysfs_name line = sysfs_line("%s", full);
	for (const char *item = line.s; isdigit(*item); item = end + (*end == ',')) {
		long first = strtol(item, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
		for (long core = first; core <= last && core < CPU_SETSIZE; core++)
			CPU_SET(core, &cores);
	}
	return cores;
}

glob_t sysfs_list(const char *pattern, ...)
{
	char full[PATH_MAX];
	glob_t paths = {0};

	FORMAT_PATH(full, pattern);
	glob(full, GLOB_BRACE, NULL, &paths);
	return paths;
}
