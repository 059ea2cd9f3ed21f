/* Help at each level, made from the grammar. */
#pragma once

#include "grammar.h"

/* Describes the command; without one the object; without that, hopctl. */
void help_print(const struct object *object, const struct command *command, bool json);
