#include "fuzz.h"

#include <glob.h>
#include <limits.h>

#include "base/text.h"

static const uint8_t mark[] = {0xde, 0xad, 0xbe, 0xef};

static ARRAY(uint8_t) seed;

void require_sound_error(const struct error *error)
{
	struct error clean = *error;

	require(error->text[0] && memchr(error->text, '\0', sizeof(error->text)),
		"a refusal has no text");
	text_sanitize(clean.text);
	require(strcmp(clean.text, error->text) == 0, "not one line of UTF-8: %s", error->text);
}

char *fuzz_text(const uint8_t *data, size_t size)
{
	char *text = strndup(size ? (const char *)data : "", size);

	require(text, "out of memory");
	return text;
}

char *fuzz_read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");

	require(file && fseek(file, 0, SEEK_END) == 0, "%s: %m", path);
	*size = ftell(file);
	char *data = calloc(*size + 1, 1);
	require(data && fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, *size, file) == *size,
		"%s: %m", path);
	fclose(file);
	return data;
}

void fuzz_each_file(const char *pattern, void (*take)(const char *text, size_t size))
{
	char path[PATH_MAX];
	glob_t found;
	size_t size;

	snprintf(path, sizeof(path), "%s/%s", SOURCE_ROOT, pattern);
	require(glob(path, 0, NULL, &found) == 0, "there is no %s", path);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *text = fuzz_read_file(found.gl_pathv[i], &size);
		take(text, size);
		free(text);
	}
	globfree(&found);
}

static struct {
	const char *opening, *closing;
} stretch;

static void seed_stretches(const char *text, size_t size __attribute__((unused)))
{
	for (const char *end; (text = strstr(text, stretch.opening)); text = end) {
		text += strlen(stretch.opening);
		if (!(end = strstr(text, stretch.closing)))
			return;
		fuzz_seed(text, end - text);
	}
}

void fuzz_seed_from_docs(const char *opening, const char *closing)
{
	stretch.opening = opening;
	stretch.closing = closing;
	fuzz_each_file("docs/*.md", seed_stretches);
}

bool fuzz_next_piece(struct piece *rest, struct piece *piece)
{
	if (!rest->size)
		return false;
	const uint8_t *end = memmem(rest->data, rest->size, mark, sizeof(mark));
	*piece = (struct piece){rest->data, end ? (size_t)(end - rest->data) : rest->size};
	size_t taken = piece->size + (end ? sizeof(mark) : 0);
	*rest = (struct piece){rest->data + taken, rest->size - taken};
	return true;
}

void seed_add(const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		require(array_push(&seed, ((const uint8_t *)data)[i]), "out of memory");
}

void seed_add_hex(const char *hex)
{
	for (; *(hex += strspn(hex, " ")); hex += 2)
		seed_add_number(strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16), 1);
}

void seed_add_number(uint32_t number, size_t size)
{
	while (size--)
		seed_add(&(uint8_t){number >> 8 * size}, 1);
}

void seed_end_piece(void)
{
	seed_add(mark, sizeof(mark));
}

void seed_finish(void)
{
	fuzz_seed(seed.items, seed.count);
	seed.count = 0;
}

size_t hex_size(const char *hex)
{
	size_t digits = 0;

	for (; *hex; hex++)
		digits += *hex != ' ';
	return digits / 2;
}
