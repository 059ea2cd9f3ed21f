#include "table.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include <archive.h>

#include "random.h"

static void require(bool succeeded, const char *what)
{
	if (succeeded)
		return;
	fprintf(stderr, "%s\n", what);
	abort();
}

void table_add(struct table *table, struct entry entry)
{
	require(array_push(table, entry), "out of memory");
}

static ssize_t read_archive(void *archive, char *bytes, size_t size)
{
	return archive_read_data(archive, bytes, size);
}

static bool read_lines(struct table *table, FILE *file, unsigned n_labels, struct error *error)
{
	struct keyset labels = {0};
	uint64_t random = 1;
	bool is_sound = true;

	for (char line[128]; is_sound && fgets(line, sizeof(line), file);) {
		char *rest, *first = strtok_r(line, " \n", &rest);
		const char *second = strtok_r(NULL, " \n", &rest);
		bool is_update = second && (*first == 'A' || *first == 'W');
		struct ip_prefix prefix;
		is_sound = second ? ip_network_parse(is_update ? second : first, &prefix, error)
				  : error_invalid(error, "expected two words on each line");
		if (!is_sound)
			continue;
		uint32_t number = is_update ? random_below(&random, n_labels)
					    : keyset_add(&labels, second, strlen(second));
		table_add(table,
			  (struct entry){prefix, .label = *first == 'W' ? NO_LABEL
									: 1 + number % n_labels});
	}
	keyset_clear(&labels);
	return is_sound && (!ferror(file) || error_invalid(error, "it is damaged"));
}

bool table_read(struct table *table, const char *path, unsigned n_labels, struct error *error)
{
	struct archive *archive = archive_read_new();
	struct archive_entry *header;
	bool is_read;

	archive_read_support_filter_all(archive);
	archive_read_support_format_raw(archive);
	if (archive_read_open_filename(archive, path, 1 << 16) == ARCHIVE_OK &&
	    archive_read_next_header(archive, &header) == ARCHIVE_OK) {
		FILE *file =
			fopencookie(archive, "r", (cookie_io_functions_t){.read = read_archive});
		require(file, "out of memory");
		is_read = read_lines(table, file, n_labels, error);
		fclose(file);
	} else {
		is_read = error_fail(error, ERROR_SYSTEM, "%s", archive_error_string(archive));
	}
	if (!is_read)
		error_prepend(error, "%s: ", path);
	archive_read_free(archive);
	return is_read;
}

void table_shuffle(struct table *table, uint64_t seed)
{
	for (size_t left = table->count; left > 1; left--) {
		struct entry *chosen = &table->items[random_below(&seed, left)], entry = *chosen;
		*chosen = table->items[left - 1];
		table->items[left - 1] = entry;
	}
}

static ip_bits random_bits(uint64_t *random)
{
	ip_bits high = random_next(random);

	return high << 64 | random_next(random);
}

struct ip_addr random_address_in(uint64_t *random, const struct ip_prefix *prefix)
{
	ip_bits host = random_bits(random) & host_bits_of(prefix->len);

	return prefix_at(prefix->addr.family, ip_addr_bits(&prefix->addr) | host,
			 ip_family_bits(prefix->addr.family))
		.addr;
}

struct entry entry_clustered(uint64_t *random, const struct ip_prefix *within)
{
	static const ip_bits places[] = {0, (ip_bits)0x2d10c000 << 96,
					 (ip_bits)0x2d113fff5a5a0001 << 64 | 0x00ff8001fffe7fff,
					 (ip_bits)1 << 127, ~(ip_bits)0};
	enum ip_family family = within->addr.family;
	/* Short prefixes are rare, as each costs a table thousands of entries. */
	unsigned common = MAX(within->len, 14), longest = ip_family_bits(family);
	unsigned len = random_below(random, 64)
			       ? common + random_below(random, longest - common + 1)
			       : random_below(random, common);
	/* The first bit in which it may stray from its place: up to 19 before its own end. */
	int stray = MAX((int)MAX(len, 32) - (int)random_below(random, 20), 0);
	ip_bits place = places[random_below(random, COUNT_OF(places))] >> within->len;
	ip_bits offset = random_bits(random) & host_bits_of(stray);
	ip_bits host = random_below(random, 2) ? place + offset : place - offset;
	ip_bits bits = ip_addr_bits(&within->addr) | (host & host_bits_of(within->len));

	return (struct entry){.prefix = prefix_at(family, bits, len)};
}

static uint32_t intern_label(struct route_batch *batch, enum ip_family family, unsigned label)
{
	union nexthop_room room;
	struct error error;
	uint32_t number;

	room.nexthop = (struct nexthop){.n_paths = 1};
	room.nexthop.paths[0] =
		(struct path){label_gateway_in(family, label), "eth", .onlink = true, .weight = 1};
	room.nexthop.paths[0].interface[3] = '0' + label_link(label);
	require(route_batch_intern(batch, &room.nexthop, &number, &error), error.text);
	return number;
}

struct route_batch *batch_of(const struct entry *entries, size_t count)
{
	struct route_batch *batch = route_batch_create();
	struct error error;

	require(batch && route_batch_set_origin(batch, "entry ", &error), "out of memory");
	for (size_t i = 0; i < count; i++) {
		struct route_change change = {.prefix = entries[i].prefix,
					      .flags = ROUTE_WITHDRAW,
					      .nexthop = ROUTE_ANY_NEXTHOP,
					      .metric = entries[i].metric,
					      .line = i + 1};
		if (entries[i].label != NO_LABEL) {
			change.flags = 0;
			change.nexthop =
				intern_label(batch, change.prefix.addr.family, entries[i].label);
		}
		require(route_batch_add(batch, &change, &error), error.text);
	}
	require(route_batch_seal(batch, REPEATS_LAST_WINS, &error), error.text);
	return batch;
}
