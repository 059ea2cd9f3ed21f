/* Prepares text for libyaml, and words libyaml's complaints about it. */
#pragma once

#include <yaml.h>

#include "base/error.h"

#define YAML_NO_BREAK_SPACE "\xc2\xa0" /* comes with text that is copied from a web page */

/*
 * UTF-8 text, to be freed, with the same lines and values as `data`. What YAML 1.2 and JSON allow
 * but libyaml refuses is spelled another way.
 */
char *yaml_text_prepare(const char *data, size_t *size, struct error *error);

/* Undoes that spelling in a scalar of such a text. */
void yaml_text_restore(char *scalar);

/* Says why the parser of such a text stopped, and returns the line. */
size_t yaml_text_explain(const yaml_parser_t *parser, const char *text, struct error *error);

/* Whether YAML reads this scalar as null when it has no quotes. */
bool yaml_text_is_null(const char *scalar);

/* Reads true, yes, on and their opposites, in any case. */
bool yaml_text_to_boolean(const char *scalar, bool *value);

bool yaml_text_to_number(const char *scalar, double *value);
