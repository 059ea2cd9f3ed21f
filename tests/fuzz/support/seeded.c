/*
 * Runs a target without libFuzzer, and so with any compiler.
 *
 *   TARGET ROUNDS    its seeds, and then so many variations of them, which are always the same
 *   TARGET FILE...   these inputs
 */
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "../../unit/core/support/random.h"
#include "base/text.h"
#include "fuzz.h"

enum { LONGEST_INPUT = 8192, MOST_CHANGES = 4, LONGEST_STRETCH = 48 };

struct input {
	size_t size;
	uint8_t bytes[LONGEST_INPUT];
};

static ARRAY(struct input) seeds;
static uint64_t state = 1;

void fuzz_seed(const void *data, size_t size)
{
	struct input seed = {.size = MIN(size, LONGEST_INPUT)};

	memcpy(seed.bytes, data, seed.size);
	require(!size || array_push(&seeds, seed), "out of memory");
}

static size_t below(size_t limit)
{
	return random_below(&state, limit);
}

static void insert_stretch(struct input *input, size_t at)
{
	const struct input *other = &seeds.items[below(seeds.count)];
	size_t from = below(other->size),
	       size = 1 + below(MIN(other->size - from, LONGEST_STRETCH));

	size = MIN(size, LONGEST_INPUT - input->size);
	memmove(input->bytes + at + size, input->bytes + at, input->size - at);
	memcpy(input->bytes + at, other->bytes + from, size);
	input->size += size;
}

static void cut_stretch(struct input *input, size_t at)
{
	size_t size = below(MIN(input->size - at, LONGEST_STRETCH));

	input->size -= size;
	memmove(input->bytes + at, input->bytes + at + size, input->size - at);
}

static void change(struct input *input)
{
	static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff, ' ', '\n', '"', '9'};
	size_t at = below(input->size);

	switch (below(6)) {
	case 0:
		input->bytes[at] ^= 1 << below(CHAR_BIT);
		break;
	case 1:
		input->bytes[at] += below(9) - 4;
		break;
	case 2:
		input->bytes[at] = edges[below(COUNT_OF(edges))];
		break;
	case 3:
		input->bytes[at] = below(256);
		break;
	case 4:
		insert_stretch(input, at);
		break;
	default:
		cut_stretch(input, at);
	}
}

/* In an allocation of its own size, where ASan sees a read past its end. */
static void run(const void *data, size_t size)
{
	uint8_t *copy = malloc(size ?: 1);

	require(copy, "out of memory");
	fuzz_one(memcpy(copy, data, size), size);
	free(copy);
}

/* However the program ends, the input that it was working on is then in TARGET.failed. */
static void run_variations(const char *program, uint64_t n_rounds)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s.failed", program);
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	require(fd >= 0, "%s: %m", path);
	require(seeds.count, "there are no seeds");
	for (uint64_t round = 0; round < seeds.count + n_rounds; round++) {
		struct input input = seeds.items[round % seeds.count];
		for (size_t n = round < seeds.count ? 0 : 1 + below(MOST_CHANGES); n > 0; n--)
			change(&input);
		require(pwrite(fd, input.bytes, input.size, 0) >= 0 &&
				ftruncate(fd, (off_t)input.size) == 0,
			"%s: %m", path);
		run(input.bytes, input.size);
	}
	close(fd);
	unlink(path);
}

int main(int argc, char **argv)
{
	uint64_t n_rounds;
	size_t size;

	require(argc > 1, "usage: %s ROUNDS | FILE...", argv[0]);
	fuzz_start();
	if (text_to_number(argv[1], UINT32_MAX, &n_rounds)) {
		run_variations(argv[0], n_rounds);
		return 0;
	}
	for (int i = 1; i < argc; i++) {
		char *data = fuzz_read_file(argv[i], &size);
		run(data, size);
		free(data);
	}
	return 0;
}
