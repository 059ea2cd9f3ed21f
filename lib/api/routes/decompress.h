/* Undoes gzip, bzip2, xz or zstd compression. One thread at a time. */
#pragma once

#include "api/routes/stream.h"

/*
 * If `*top` is compressed, puts its decompression on top. Reading that fails on data that is cut
 * off or damaged, or that expands as no list of routes does.
 */
bool decompress_push(struct stream **top, struct error *error);
