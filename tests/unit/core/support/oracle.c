#include "oracle.h"

#include "random.h"
#include "testing.h"

/* A slot's metric says whether it is taken. A withdrawn prefix keeps its slot. */
static struct entry *slot_of(const struct oracle *oracle, uint32_t address, unsigned len)
{
	uint64_t key = (uint64_t)address << 8 | len;

	for (size_t at = random_next(&key);; at++) {
		struct entry *slot = &oracle->slots[at & (oracle->n_slots - 1)];
		if (!slot->metric || (slot->address == address && slot->len == len))
			return slot;
	}
}

static void grow(struct oracle *oracle)
{
	struct oracle old = *oracle;

	oracle->n_slots = old.n_slots ? 2 * old.n_slots : 64;
	oracle->slots = calloc(oracle->n_slots, sizeof(*oracle->slots));
	expect(oracle->slots, "out of memory");
	for (size_t i = 0; i < old.n_slots; i++)
		if (old.slots[i].metric)
			*slot_of(oracle, old.slots[i].address, old.slots[i].len) = old.slots[i];
	free(old.slots);
}

void oracle_set(struct oracle *oracle, struct entry entry)
{
	if (oracle->n_taken >= oracle->n_slots / 2)
		grow(oracle);
	struct entry *slot = slot_of(oracle, entry.address, entry.len);
	oracle->n_taken += !slot->metric;
	oracle->n_of_length[entry.len] += (entry.label != NO_LABEL) - (slot->label != NO_LABEL);
	*slot = entry;
	slot->metric = 1;
}

void oracle_set_all(struct oracle *oracle, const struct table *table)
{
	array_foreach(entry, table)
		oracle_set(oracle, *entry);
}

unsigned oracle_lookup(const struct oracle *oracle, uint32_t address)
{
	unsigned label = NO_LABEL;

	for (int len = 32; len >= 0 && label == NO_LABEL; len--)
		if (oracle->n_of_length[len])
			label = slot_of(oracle, address & mask_of(len), len)->label;
	return label;
}

struct table oracle_routes(const struct oracle *oracle)
{
	struct table table = {0};

	for (const struct entry *slot = oracle->slots;
	     slot && slot < oracle->slots + oracle->n_slots; slot++)
		if (slot->label != NO_LABEL)
			table_add(&table,
				  (struct entry){slot->address, slot->len, .label = slot->label});
	return table;
}

void oracle_clear(struct oracle *oracle)
{
	free(oracle->slots);
	*oracle = (struct oracle){0};
}
