#include "value.h"

#include <ctype.h>

#include "base/text.h"

/* Such a name is also safe as a segment of a URL. */
static bool check_interface_name(const char *word, struct error *error)
{
	size_t length = 0;

	while (isalnum((unsigned char)word[length]) ||
	       (length && word[length] && strchr("._-", word[length])))
		length++;
	if (word[length] || length > 15)
		return error_invalid(error,
				     "\"%.60s\" is not an interface's name, which has 1 to 15 "
				     "letters, digits, dots, underscores and hyphens",
				     word);
	return true;
}

static bool check_word(const struct parameter *parameter, const char *word, struct error *error)
{
	uint64_t number;

	switch (parameter->kind) {
	case VALUE_NUMBER:
		return text_to_number(word, UINT32_MAX, &number) ||
		       error_invalid(error, "\"%s\" needs a number, not \"%.60s\"",
				     parameter->names[0], word);
	case VALUE_LITERAL:
		return strncasecmp(word, parameter->placeholder, strlen(word)) == 0 ||
		       error_invalid(error, "\"%s\" can only be \"%s\"", parameter->names[0],
				     parameter->placeholder);
	case VALUE_INTERFACE:
	case VALUE_NEW_INTERFACE:
		return check_interface_name(word, error);
	default:
		return true;
	}
}

const char *value_check(const struct parameter *parameter, const char *word, struct addr_text *room,
			struct error *error)
{
	struct ip_prefix prefix;
	struct mac_addr mac;

	switch (parameter->kind) {
	case VALUE_ADDRESS:
		if (!ip_addr_parse(word, &prefix.addr, error))
			return NULL;
		*room = ip_addr_text(&prefix.addr);
		return room->s;
	case VALUE_NETWORK:
		if (!ip_network_parse(strcasecmp(word, "default") ? word : "0.0.0.0/0", &prefix,
				      error))
			return NULL;
		*room = ip_prefix_text(&prefix);
		return room->s;
	case VALUE_ADDRESS_WITH_LENGTH:
		if (!ip_prefix_parse(word, &prefix, error))
			return NULL;
		*room = ip_prefix_text(&prefix);
		return room->s;
	case VALUE_MAC:
		if (!mac_addr_parse(word, &mac, error))
			return NULL;
		*room = mac_addr_text(&mac);
		return room->s;
	default:
		return check_word(parameter, word, error) ? word : NULL;
	}
}
