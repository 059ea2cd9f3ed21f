#include "base/label.h"

#include <stdio.h>

#include "base/text.h"

const char *const route_family_names[ROUTE_FAMILIES] = {
	[IP_V4] = "ipv4", [IP_V6] = "ipv6", [IP_LABEL] = "mpls"};

static bool refuse_label(const char *word, struct error *error)
{
	return error_invalid(error, "\"%.60s\" is not a label, which is a number up to %d", word,
			     LABEL_COUNT - 1);
}

void label_stack_append(struct label_stack *stack, uint32_t label)
{
	uint8_t *bytes = stack->bytes[stack->count++];

	bytes[0] = label >> 16;
	bytes[1] = label >> 8;
	bytes[2] = label;
}

bool label_stack_add(struct label_stack *stack, uint32_t label, struct error *error)
{
	if (label == LABEL_IMPLICIT_NULL)
		return true;
	if (label < LABEL_FIRST && label != LABEL_IPV4_NULL && label != LABEL_IPV6_NULL)
		return error_invalid(error,
				     "label %u is reserved; below %d, a route may send 0 and 2 "
				     "(explicit null) and 3 (implicit null)",
				     label, LABEL_FIRST);
	if (stack->count == LABEL_STACK_LIMIT)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d labels for a next hop",
				  LABEL_STACK_LIMIT);
	label_stack_append(stack, label);
	return true;
}

bool label_stack_parse(const char *word, struct label_stack *stack, struct error *error)
{
	for (const char *part = word;; part++) {
		size_t length = strcspn(part, "/");
		char digits[16] = "";
		uint64_t label;

		if (length < sizeof(digits))
			memcpy(digits, part, length);
		if (!text_to_number(digits, LABEL_COUNT - 1, &label)) {
			refuse_label(word, error);
			error_append(error, "; write several as 100/200");
			return false;
		}
		if (!label_stack_add(stack, label, error))
			return false;
		part += length;
		if (!*part)
			return true;
	}
}

struct addr_text label_stack_text(const struct label_stack *stack)
{
	struct addr_text text = {0};
	char *out = text.s;

	for (unsigned i = 0; i < stack->count; i++)
		out += sprintf(out, "%s%u", i ? "/" : "", label_stack_at(stack, i));
	return text;
}

bool label_prefix_parse(const char *word, struct ip_prefix *prefix, struct error *error)
{
	uint64_t label;

	if (!text_to_number(word, LABEL_COUNT - 1, &label))
		return refuse_label(word, error);
	*prefix = label_prefix(label);
	return true;
}

bool route_prefix_parse(const char *word, struct ip_prefix *prefix, struct error *error)
{
	return label_is_meant(word) ? label_prefix_parse(word, prefix, error)
				    : ip_network_parse(word, prefix, error);
}
