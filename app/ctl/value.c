#include "value.h"

#include <ctype.h>
#include <stdio.h>

#include "base/label.h"
#include "base/text.h"
#include "buckets.h"

/* Such a name is also safe as a segment of a URL. */
static bool check_name(const char *word, const char *whose, size_t longest, struct error *error)
{
	size_t length = 0;

	while (isalnum((unsigned char)word[length]) ||
	       (length && word[length] && strchr("._-", word[length])))
		length++;
	if (word[length] || length > longest)
		return error_invalid(error,
				     "\"%.60s\" is not %s name, which has 1 to %zu "
				     "letters, digits, dots, underscores and hyphens",
				     word, whose, longest);
	return true;
}

static bool check_interface_name(const char *word, struct error *error)
{
	return check_name(word, "an interface's", 15, error);
}

static bool check_interface_names(const char *word, struct error *error)
{
	for (const char *rest = word;; rest++) {
		char name[64];
		int length = (int)strcspn(rest, ",");
		if (length == 0)
			return error_invalid(error, "\"%.60s\" is not a list such as p0,p1", word);
		snprintf(name, sizeof(name), "%.*s", length, rest);
		if (!check_interface_name(name, error))
			return false;
		rest += length;
		if (!*rest)
			return true;
	}
}

/* The one literal that `word` spells or abbreviates, or NULL. */
static const char *find_literal(const struct parameter *parameter, const char *word)
{
	const char *found = NULL;

	for (const char *const *literal = parameter->literals; *literal; literal++) {
		if (strncasecmp(*literal, word, strlen(word)) != 0)
			continue;
		if (found)
			return NULL;
		found = *literal;
	}
	return found;
}

static bool refuse(const struct parameter *parameter, const char *word, struct error *error)
{
	bool is_first = parameter->kind == VALUE_LITERAL;

	error_set(error, ERROR_INVALID, "\"%s\" %s", parameter->names[0],
		  is_first ? "can only be " : "needs a number");
	for (const char *const *literal = parameter->literals; *literal; literal++) {
		const char *joint = literal[1] ? ", " : " or ";
		error_append(error, "%s\"%s\"", is_first ? "" : joint, *literal);
		is_first = false;
	}
	error_append(error, ", not \"%.60s\"", word);
	return false;
}

static bool check_word(const struct parameter *parameter, const char *word, struct error *error)
{
	uint64_t number;

	switch (parameter->kind) {
	case VALUE_NUMBER:
		return text_to_number(word, UINT32_MAX, &number) || refuse(parameter, word, error);
	case VALUE_LITERAL:
		return refuse(parameter, word, error);
	case VALUE_BUCKETS:
		return buckets_parse(word, &(struct buckets){0}, error);
	case VALUE_FILTER_NAME:
		return check_name(word, "a filter's", 31, error);
	case VALUE_BLOCKLIST:
		return check_name(word, "a blocklist's", 31, error);
	case VALUE_INTERFACES:
		return check_interface_names(word, error);
	case VALUE_INTERFACE:
	case VALUE_NEW_INTERFACE:
	case VALUE_VRF:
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

	if (parameter->may_be_label && label_is_meant(word))
		return label_prefix_parse(word, &prefix, error) ? word : NULL;
	switch (parameter->kind) {
	case VALUE_ADDRESS:
		if (!ip_addr_parse(word, &prefix.addr, error))
			return NULL;
		*room = ip_addr_text(&prefix.addr);
		return room->s;
	case VALUE_NETWORK:
		if (strcasecmp(word, "default") == 0)
			return "default";
		if (!ip_network_parse(word, &prefix, error))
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
		return find_literal(parameter, word)
			       ?: (check_word(parameter, word, error) ? word : NULL);
	}
}
