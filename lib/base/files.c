#include "base/files.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool files_make_folders(const char *path, mode_t mode)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return true;
	char *copy = errno == ENOENT ? strdup(path) : NULL;
	bool made = copy && files_make_folders(dirname(copy), 0755) &&
		    (mkdir(path, mode) == 0 || errno == EEXIST);
	free(copy);
	return made;
}
