/* Text as Windows saves it. One thread at a time. */
#pragma once

#include "api/routes/stream.h"

/* Skips a byte-order mark. If it is UTF-16's, puts a conversion to UTF-8 on top of `*top`. */
bool unicode_push(struct stream **top, struct error *error);
