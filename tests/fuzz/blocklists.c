/*
 * Blocklists, from their readers to what workers match. An input's first piece is a list's file.
 * Each other one is a byte that names an operation and a request's body, or else a saved log.
 */
#include "api/blocklists/reader.h"
#include "api/blocklists/saved.h"
#include "support/routes.h"

enum { NOW = 1000, MOST_STEPS = 8, MOST_ENTRIES = 300 };
enum { READ_FILE = -1, SAVED_LOG = OPERATION_FLUSH + 1 }; /* beside the operations */

static const char *const examples[] = {
	"# a list\n10.0.0.0/8 ; SBL1\n10.1.2.3\n2001:db8::/32\n192.0.2.9/24\r\n",
	"ip,why\n10.0.0.5-10.0.1.9,scans\n2001:db8::1 - 2001:db8::9\n10.2.0.0\t10.2.0.255\t24\n",
	"10.1.2.3 expires 600\n10.1.0.0/16\n::/0\n",
	"{\"cidr\": \"10.0.0.0/8\", \"sblid\": \"1\"}\n{\"type\": \"metadata\", \"records\": 1}",
	"{\"entries\": [\"10.1.2.3\", {\"prefix\": \"2001:db8::/32\", \"expires\": 5}]}",
};

void fuzz_start(void)
{
	for (size_t first = 0; first < COUNT_OF(examples); first++) {
		seed_add(examples[first], strlen(examples[first]));
		for (size_t n = 1; n <= 3; n++) {
			const char *body = examples[(first + n) % COUNT_OF(examples)];
			seed_end_piece();
			seed_add_number((first + n) % SAVED_LOG, 1);
			seed_add(body, strlen(body));
		}
		seed_end_piece();
		seed_add_number(SAVED_LOG, 1);
		seed_add_hex("01 08 0a  1a 18 0102 ffff0000  05 20 20010db8  30 18");
		seed_finish();
	}
}

struct named {
	struct ip_prefix prefix;
	bool is_in_file, is_added, is_removed;
};

static ARRAY(struct named) model; /* every prefix that the input has named */

static struct named *find_named(const struct ip_prefix *prefix)
{
	array_foreach(named, &model)
		if (ip_prefix_compare(&named->prefix, prefix) == 0)
			return named;
	require(array_push(&model, (struct named){.prefix = *prefix}), "out of memory");
	return &model.items[model.count - 1];
}

static bool is_listed(const struct named *named)
{
	return named->is_added || (named->is_in_file && !named->is_removed);
}

static void follow_in_model(const struct entry_sets *sets, int operation)
{
	array_foreach(named, &model) {
		named->is_added &= operation != OPERATION_REPLACE && operation != OPERATION_FLUSH;
		named->is_removed &= operation != OPERATION_FLUSH;
	}
	family_foreach(family)
		for (size_t i = 0; i < sets->of[family].count; i++) {
			struct entry entry = entries_at(&sets->of[family], i);
			struct ip_prefix prefix = {ip_addr_from_bits(family, entry.bits),
						   entry.len};
			require_sound_prefix(&prefix);
			struct named *named = find_named(&prefix);
			named->is_in_file |= operation == READ_FILE;
			named->is_removed = operation == OPERATION_DELETE;
			named->is_added = operation != READ_FILE && !named->is_removed;
		}
}

static void compare_at(const struct content *content, enum ip_family family, ip_bits bits)
{
	struct ip_addr address =
		ip_addr_from_bits(family, bits & ip_bits_mask(ip_family_bits(family)));
	struct blocklist list = {.tables = &content->tables};
	uint32_t key4 = ip_addr_v4(&address);
	bool is_expected = false;
	struct ip6_key key6;
	uint16_t hit;

	memcpy(key6.bytes, address.bytes, sizeof(key6.bytes));
	array_foreach(named, &model)
		is_expected |= is_listed(named) && ip_prefix_contains(&named->prefix, &address);
	bool is_blocked = family == IP_V4 ? blocklist_match4(&list, &key4, 1, &hit)
					  : blocklist_match6(&list, &key6, 1, &hit);
	require(is_blocked == is_expected, "%s is %s", ip_addr_text(&address).s,
		is_blocked ? "blocked" : "let through");
}

static void compare_with_model(const struct content *content)
{
	uint64_t n_listed = 0;

	array_foreach(named, &model) {
		ip_bits first = ip_addr_bits(&named->prefix.addr);
		ip_bits last = first | ~ip_bits_mask(named->prefix.len);
		const ip_bits edges[] = {first - 1, first, last, last + 1};
		for (size_t i = 0; i < COUNT_OF(edges); i++)
			compare_at(content, named->prefix.addr.family, edges[i]);
		n_listed += is_listed(named);
	}
	require(content->sizes.entries == n_listed, "the number of entries is wrong");
}

static struct entry_sets read_entries(struct piece text, uint32_t now)
{
	struct entry_input input = {.now = now};
	struct error error = {0};

	if (!entry_input_read_memory(&input, text.data, text.size, &error))
		require_sound_error(&error);
	else if (model.count + entry_sets_count(&input.entries) <= MOST_ENTRIES)
		return input.entries;
	entry_sets_free(&input.entries);
	return ENTRY_SETS_EMPTY;
}

static struct content *replace(struct content *old, struct content *next)
{
	require(next, "out of memory");
	content_free(old, next);
	return next;
}

static struct content *change(struct content *content, enum operation operation, struct piece body)
{
	struct entry_sets request =
		operation == OPERATION_FLUSH ? ENTRY_SETS_EMPTY : read_entries(body, NOW);
	struct difference difference;
	struct error error;

	follow_in_model(&request, operation);
	content =
		replace(content, content_change(content, operation, &request, &difference, &error));
	entry_sets_free(&difference.records);
	entry_sets_free(&request);
	return content;
}

static void try_saved_log(struct piece piece)
{
	log_bytes bytes = {(uint8_t *)piece.data, piece.size, piece.size};
	struct entry_sets entries = ENTRY_SETS_EMPTY;
	struct error error = {0};
	size_t n_saved;

	if (!saved_entries_decode(&bytes, NOW, &entries, &n_saved, &error))
		require_sound_error(&error);
	entry_sets_free(&entries);
}

/* As after a restart. It takes over `file`. */
static struct content *restore(const log_bytes *bytes, struct entry_sets file)
{
	struct entry_sets saved = ENTRY_SETS_EMPTY;
	struct error error;
	size_t n_saved;

	require(saved_entries_decode(bytes, NOW, &saved, &n_saved, &error), "%s", error.text);
	struct content *content = content_from_saved(&saved);
	return replace(content, content_with_file(content, &file));
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct piece rest = {data, size}, text, piece;
	log_bytes saved = {0};

	if (!fuzz_next_piece(&rest, &text))
		return;
	model.count = 0;
	require(array_reserve(&saved, 1), "out of memory");
	struct entry_sets file = read_entries(text, 0);
	struct content *content = restore(&saved, read_entries(text, 0));
	follow_in_model(&file, READ_FILE);
	for (unsigned n = 0; n < MOST_STEPS && fuzz_next_piece(&rest, &piece) && piece.size; n++) {
		struct piece body = {piece.data + 1, piece.size - 1};
		if (piece.data[0] >= SAVED_LOG)
			try_saved_log(body);
		else
			content = change(content, piece.data[0], body);
	}
	compare_with_model(content);
	require(saved_entries_encode(&saved, content->layers, false), "out of memory");
	content_free(content, NULL);
	content = restore(&saved, file);
	compare_with_model(content);
	content_free(content, NULL);
	free(saved.items);
}
