/* Turns a document that fits the schema into settings, and checks what a schema cannot say. */
#pragma once

#include "api/config/config.h"
#include "api/config/places.h"

/* Fills config->settings, which need settings_free even after a failure. */
bool settings_read(struct config *config, struct error *error);
void settings_free(struct settings *settings);

/* The part of settings_read that reads interfaces and neighbors. */
bool settings_read_network(struct config *config, const json_t *schema, struct error *error);

/* The cores that an item of cores.workers stands for. */
bool settings_read_core_item(const json_t *item, int *first, int *last, struct error *error);

/* The position of an enum's checked word among its names. */
int settings_index_of(const json_t *word, const char *const names[], int count);

bool settings_has_interface(const struct settings *settings, const char *name);
