/* Reads YAML or JSON text, within the limits of config.h, and leaves its scalars untyped. */
#pragma once

#include "api/config/places.h"

/* The text's values and their lines. `file` is for messages, and may be NULL. */
struct config_places *yaml_read(const char *data, size_t size, const char *file,
				struct error *error);
