#include "ctrl/screens.h"

#include "ctrl/blocklists.h"
#include "ctrl/filters.h"

static void describe(struct screen *screen, const struct router *router,
		     const struct interface *interface)
{
	const struct screen_settings *wanted = &interface->screening;

	memset(screen, 0, sizeof(*screen)); /* its bytes are a key */
	screen->filter_in = filters_find(router, wanted->filter_in);
	screen->filter_out = filters_find(router, wanted->filter_out);
	screen->blocklist = blocklists_find(router, wanted->blocklist);
	if (wanted->reverse_path.mode) {
		screen->reverse_path = wanted->reverse_path;
		screen->vrf = interface->vrf;
	}
}

void screens_compile(struct router *router)
{
	struct crew *crew = &router->crew;
	struct screens *screens = &crew->screen_tables[crew->screens == &crew->screen_tables[0]];
	struct keyset numbers = {.value_size = sizeof(uint16_t)};
	uint16_t last = NO_SCREEN;

	screens->has_input = screens->has_output = false;
	memset(screens->of_interface, NO_SCREEN, sizeof(screens->of_interface));
	keyset_foreach(index, &router->interfaces.by_name) {
		struct screen *screen = &screens->by_number[last + 1];
		describe(screen, router, interfaces_at(&router->interfaces, index));
		if (!screen_has_input(screen) && !screen->filter_out)
			continue;
		screens->has_input |= screen_has_input(screen);
		screens->has_output |= screen->filter_out != NULL;
		/* Without memory it has a number of its own, which is only slower. */
		uint32_t id = keyset_add(&numbers, screen, sizeof(*screen));
		uint16_t *number = id == KEYSET_NONE ? &(uint16_t){0} : keyset_value(&numbers, id);
		screens->of_interface[index] = *number = *number ?: ++last;
	}
	keyset_clear(&numbers);
	crew->screens = last == NO_SCREEN ? NULL : screens;
}
