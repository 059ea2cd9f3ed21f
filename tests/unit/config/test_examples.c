/* Every config that the project shows is accepted, and survives being written out. */
#include "support.h"

#include <glob.h>

#define FENCE "\n```"

static void assert_reads_back(struct config *config)
{
	char *text = config_format_yaml(config->document);
	struct config *again = accept_text(text);

	assert_true(json_equal(again->document, config->document));
	config_free(again);
	config_free(config);
	free(text);
}

static void example_files_are_accepted(void **state)
{
	glob_t found;

	(void)state;
	assert_int_equal(glob(SOURCE_ROOT "/config/*.yaml", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		assert_reads_back(accept_file(found.gl_pathv[i]));
	globfree(&found);
}

static void documented_configs_are_accepted(void **state)
{
	FILE *file = fopen(SOURCE_ROOT "/docs/config.md", "r");
	static char page[1 << 16];
	size_t blocks = 0;

	(void)state;
	assert_non_null(file);
	assert_in_range(fread(page, 1, sizeof(page), file), 1, sizeof(page) - 1);
	fclose(file);
	for (const char *block = page; (block = strstr(block, FENCE "yaml\n")); blocks++) {
		block += strlen(FENCE "yaml\n");
		write_file("hopd.yaml", block, strstr(block, FENCE) - block);
		assert_reads_back(accept_file("hopd.yaml"));
	}
	assert_true(blocks > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(example_files_are_accepted),
		cmocka_unit_test(documented_configs_are_accepted),
	};

	return run_in_scratch_folder(tests);
}
