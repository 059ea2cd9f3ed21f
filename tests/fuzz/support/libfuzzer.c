/* Hands a target to libFuzzer. Its seeds are written into the folder HOPD_FUZZ_SEEDS, if given. */
#include <limits.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_seed(const void *data, size_t size)
{
	static unsigned n_seeds;
	const char *folder = getenv("HOPD_FUZZ_SEEDS");
	char path[PATH_MAX];

	if (!folder)
		return;
	snprintf(path, sizeof(path), "%s/seed-%u", folder, ++n_seeds);
	FILE *file = fopen(path, "we");
	require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "%s: %m", path);
}

int LLVMFuzzerInitialize(int *argc __attribute__((unused)), char ***argv __attribute__((unused)))
{
	fuzz_start();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one(data, size);
	return 0;
}
