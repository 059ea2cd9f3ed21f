/* Checks the form of a parameter's value. Whether it makes sense is for hopd to say. */
#pragma once

#include "grammar.h"

/* The value as the API takes it, which is `word` or lies in `room`; or NULL. */
const char *value_check(const struct parameter *parameter, const char *word, struct addr_text *room,
			struct error *error);
