#include "choices.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"

void choices_add(struct choices *choices, const char *const *names, int meaning)
{
	assert(choices->count < MAX_CHOICES);
	choices->items[choices->count++] = (struct choice){names, meaning};
}

const struct choice *choices_exact(const struct choices *choices, const char *word)
{
	for (size_t i = 0; i < choices->count; i++)
		for (const char *const *name = choices->items[i].names; *name; name++)
			if (strcasecmp(*name, word) == 0)
				return &choices->items[i];
	return NULL;
}

struct choices choices_starting(const struct choices *choices, const char *word)
{
	struct choices found = {0};

	for (size_t i = 0; i < choices->count; i++) {
		const char *const *name = choices->items[i].names;
		while (*name && strncasecmp(*name, word, strlen(word)) != 0)
			name++;
		if (*name)
			choices_add(&found, name, choices->items[i].meaning);
	}
	return found;
}

const char *choices_suggest(const struct choices *choices, const char *word)
{
	struct suggestion suggestion = {.typed = word};

	for (size_t i = 0; i < choices->count; i++)
		for (const char *const *name = choices->items[i].names; *name; name++)
			suggestion_offer(&suggestion, *name);
	return suggestion_is_close(&suggestion) ? suggestion.best : NULL;
}

void choices_list(const struct choices *choices, struct error *error)
{
	for (size_t i = 0; i < choices->count; i++) {
		const char *joint = i + 1 < choices->count ? ", " : " or ";
		error_append(error, "%s%s", i ? joint : "", choices->items[i].names[0]);
	}
}
