/* Turns a document that fits the schema into settings, and checks what a schema cannot say. */
#pragma once

#include "api/config/config.h"
#include "api/config/places.h"

/* Fills config->settings, which need settings_free even after a failure. */
bool settings_read(struct config *config, struct error *error);
void settings_free(struct settings *settings);

/* The part of settings_read that reads interfaces and neighbors. */
bool settings_read_network(struct config *config, const json_t *schema, struct error *error);

/* Ties members to their aggregates and VLANs to their parents, once all have names and kinds. */
bool settings_read_layers(struct config *config, const json_t *interface_schema,
			  struct error *error);

/* The interface that the value at `place` names. NULL, and an error, if there is none. */
struct interface_settings *settings_named_interface(const struct settings *settings,
						    const struct config_places *places,
						    const char *name, const struct place *place,
						    struct error *error);

/* The part that reads VRFs, and checks the interfaces against them. */
bool settings_read_vrfs(struct config *config, struct error *error);

/* The part that reads "host" and "host_allow", once interfaces and VRFs are known. */
bool settings_read_host(struct config *config, struct error *error);

/* The part that reads what interfaces refuse. It does not look the names up. */
bool settings_read_screens(struct config *config);

/* The part that reads "blocklists", and checks the interfaces against them. It opens no file. */
bool settings_read_blocklists(struct config *config, struct error *error);

/* The part that reads "filters", and checks the interfaces against them. */
bool settings_read_filters(struct config *config, struct error *error);

/* The part that reads "sflow", after the interfaces. */
bool settings_read_sflow(struct config *config, const json_t *schema, struct error *error);

/* The part that reads kernel_routes, after the interfaces and VRFs. */
bool settings_read_kernel_routes(struct config *config, struct error *error);

/* The cores that an item of cores.workers stands for. */
bool settings_read_core_item(const json_t *item, int *first, int *last, struct error *error);

/* The position of an enum's checked word among its names. */
int settings_index_of(const json_t *word, const char *const names[], int count);

bool settings_has_interface(const struct settings *settings, const char *name);

/* The main one aside. */
bool settings_has_vrf(const struct settings *settings, const char *name);
