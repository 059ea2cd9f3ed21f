/* Small chores on the file system. Any thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Makes a folder with `mode`, and any that are missing above it. False with errno set. */
bool files_make_folders(const char *path, mode_t mode);
