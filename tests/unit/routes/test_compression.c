#include "support.h"

#include <archive.h>
#include <archive_entry.h>

#include "api/routes/route_line.h"

#define A "10.0.0.0/8 via 192.0.2.1"
#define B "172.16.0.0/12 via 192.0.2.2"
#define CUT_OFF "error: the file is cut off"

/* A, as the zstd program packs it: with a checksum, which libarchive does not write. */
static const char zstd_with_checksum[] =
	"28b52ffd0458c9000031302e302e302e302f3820766961203139322e302e322e310a8c763bd0";

static const int filters[] = {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ,
			      ARCHIVE_FILTER_ZSTD};
static struct bytes file;

/* Appends to `file` a member that holds `data`, so many times over. */
static void add_member(int filter, const void *data, size_t size, size_t times)
{
	struct archive *archive = archive_write_new();
	struct archive_entry *entry = archive_entry_new();
	size_t written = 0;

	assert_int_equal(archive_write_add_filter(archive, filter), ARCHIVE_OK);
	if (filter == ARCHIVE_FILTER_ZSTD || filter == ARCHIVE_FILTER_XZ)
		archive_write_set_options(archive, "compression-level=1");
	archive_write_set_format_raw(archive);
	archive_write_open_memory(archive, file.data + file.size, sizeof(file.data) - file.size,
				  &written);
	archive_entry_set_filetype(entry, AE_IFREG);
	assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
	while (times--)
		assert_int_equal(archive_write_data(archive, data, size), size);
	assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
	archive_entry_free(entry);
	file.size += written;
}

static void add_text(int filter, const char *text)
{
	add_member(filter, text, strlen(text), *text != '\0');
}

static const char *read_first(size_t size)
{
	return outcome(file.data, size, (struct route_input){0});
}

TEST(reads_members_one_after_another)
{
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		file.size = 0;
		add_text(filters[i], "");
		expect_outcome(read_first(file.size), "");
		add_text(filters[i], A "\n172.16.");
		add_text(filters[i], "0.0/12 via 192.0.2.2\n");
		expect_outcome(read_first(file.size), A "; " B);
	}
}

TEST(refuses_a_cut_anywhere)
{
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		file.size = 0;
		add_text(filters[i], A "\n");
		size_t first = file.size;
		add_text(filters[i], B "\n");
		for (size_t size = 1; size < file.size; size++)
			expect_outcome(read_first(size), size == first ? A
							 : size < 5    ? "error: "
								       : CUT_OFF);
	}
}

TEST(damage_never_changes_a_route)
{
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		file.size = 0;
		if (filters[i] == ARCHIVE_FILTER_ZSTD)
			bytes_add_hex(&file, zstd_with_checksum);
		else
			add_text(filters[i], A "\n");
		for (size_t at = 0; at < file.size; at++) {
			file.data[at] ^= 1;
			const char *result = read_first(file.size);
			if (strcmp(result, A) != 0)
				expect_outcome(result, "error: ");
			file.data[at] ^= 1;
		}
	}
}

TEST(verifies_the_crc_of_gzip)
{
	file.size = 0;
	add_text(ARCHIVE_FILTER_GZIP, A "\n");
	file.data[file.size - 8] ^= 1;
	expect_outcome(read_first(file.size), CUT_OFF ", or its gzip data is damaged");
}

TEST(refuses_bombs)
{
	static char comments[1 << 20];

	memset(comments, '#', sizeof(comments));
	for (size_t i = 0; i < sizeof(comments); i += ROUTE_LINE_LIMIT)
		comments[i] = '\n';
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		file.size = 0;
		add_member(filters[i], comments, sizeof(comments), 4);
		for (size_t member = file.size, copies = 1; copies < 16; copies++)
			bytes_add(&file, file.data, member);
		const char *result = read_first(file.size);
		if (!strstr(result, "expands over the limit"))
			fail_msg("filter %d, %zu bytes: %s", filters[i], file.size, result);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_members_one_after_another),
		cmocka_unit_test(refuses_a_cut_anywhere),
		cmocka_unit_test(damage_never_changes_a_route),
		cmocka_unit_test(verifies_the_crc_of_gzip),
		cmocka_unit_test(refuses_bombs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
