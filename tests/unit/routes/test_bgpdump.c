/* Compares the MRT reader with bgpdump, event by event, on real dumps kept beside the project. */
#include "support.h"

#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/routes/decompress.h"
#include "api/routes/mrt.h"

#define DATA SOURCE_ROOT "/../shared/data/mrt"

enum { SKIPPED = 77, FIELDS = 10, EVENT_SIZE = 256 };

/* The columns of `bgpdump -m`. A path ID follows the prefix, and moves the later ones along. */
enum { FORMAT, KIND = 2, PEER, PREFIX = 5, OLD_STATE = 5, PATH_ID, GATEWAY = 8 };

struct oracle {
	pid_t pid;
	FILE *output;
	char *line;
	size_t capacity;
};

/* Returns 0, or an error number. */
static int oracle_start(struct oracle *oracle, const char *path)
{
	char *arguments[] = {"bgpdump", "-v", "-m", (char *)path, NULL};
	posix_spawn_file_actions_t actions;
	int ends[2];

	*oracle = (struct oracle){0};
	assert_int_equal(pipe(ends), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addclose(&actions, ends[0]);
	int failure = posix_spawnp(&oracle->pid, arguments[0], &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	oracle->output = fdopen(ends[0], "r");
	assert_non_null(oracle->output);
	return failure;
}

static void oracle_stop(struct oracle *oracle)
{
	fclose(oracle->output);
	if (oracle->pid)
		waitpid(oracle->pid, NULL, 0);
	free(oracle->line);
}

static void describe(char text[EVENT_SIZE], const struct mrt_event *event)
{
	snprintf(text, EVENT_SIZE, "kind %d peer %s prefix %s path %u via %s", event->kind,
		 ip_addr_text(&event->peer).s, ip_prefix_text(&event->prefix).s, event->path_id,
		 ip_addr_text(&event->gateway).s);
}

/* False for a line that is no event. */
static bool parse_line(char *line, struct mrt_event *event)
{
	const char *fields[FIELDS];
	struct error error;

	for (int i = 0; i < FIELDS; i++)
		fields[i] = line ? strsep(&line, "|\n") : "";
	*event = (struct mrt_event){.kind = MRT_SESSION_DOWN, .peer = address(fields[PEER])};
	if (strcmp(fields[KIND], "STATE") == 0)
		return strcmp(fields[OLD_STATE], "6") == 0;
	bool add_path = strstr(fields[FORMAT], "_AP") != NULL;
	event->kind = strcmp(fields[KIND], "W") == 0 ? MRT_WITHDRAWAL : MRT_ROUTE;
	event->path_id = add_path ? strtoul(fields[PATH_ID], NULL, 10) : 0;
	assert_true(ip_prefix_parse(fields[PREFIX], &event->prefix, &error));
	event->prefix = ip_prefix_network(&event->prefix);
	if (event->kind == MRT_ROUTE && strcmp(fields[GATEWAY + add_path], "255.255.255.255") != 0)
		event->gateway = address(fields[GATEWAY + add_path]);
	return true;
}

static bool oracle_next(struct oracle *oracle, struct mrt_event *event)
{
	while (getline(&oracle->line, &oracle->capacity, oracle->output) > 0)
		if (parse_line(oracle->line, event))
			return true;
	return false;
}

static bool is_same(const struct mrt_event *a, const struct mrt_event *b)
{
	return a->kind == b->kind && a->path_id == b->path_id &&
	       ip_addr_equal(&a->peer, &b->peer) && ip_addr_equal(&a->gateway, &b->gateway) &&
	       ip_prefix_compare(&a->prefix, &b->prefix) == 0;
}

static bool compare_event(void *context, const struct mrt_event *event, struct error *error)
{
	char ours[EVENT_SIZE], theirs[EVENT_SIZE] = "the end";
	struct mrt_event expected;

	if (oracle_next(context, &expected)) {
		if (is_same(event, &expected))
			return true;
		describe(theirs, &expected);
	}
	describe(ours, event);
	return error_invalid(error, "%s, but bgpdump has %s", ours, theirs);
}

static void compare_file(const char *path)
{
	struct error error = {0};
	struct mrt_event extra;
	struct oracle oracle;
	struct stream *stream = stream_open_file(path, &error);

	assert_non_null(stream);
	assert_int_equal(oracle_start(&oracle, path), 0);
	bool whole = decompress_push(&stream, &error) &&
		     mrt_read(stream, compare_event, &oracle, &error);
	bool missed = whole && oracle_next(&oracle, &extra);
	oracle_stop(&oracle);
	stream_close(stream);
	if (missed)
		fail_msg("%s: bgpdump finds more", path);
	if (strstr(path, "firstMB") ? !strstr(error.text, "cut off") : !whole)
		fail_msg("%s: %s", path, whole ? "not refused" : error.text);
}

TEST(finds_what_bgpdump_finds)
{
	glob_t files;

	assert_int_equal(glob(DATA "/*", 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		if (strcmp(files.gl_pathv[i], DATA "/bird_bgp") != 0)
			compare_file(files.gl_pathv[i]);
	globfree(&files);
}

static bool list_route(void *context, const struct mrt_event *event, struct error *error)
{
	(void)error;
	if (event->kind == MRT_ROUTE)
		fprintf(context, "%s#%u ", ip_prefix_text(&event->prefix).s, event->path_id);
	return true;
}

/* bgpdump takes this file's unmarked path IDs for prefixes, and reports default routes. */
TEST(reads_the_add_path_session_of_bird)
{
#define SESSION                                                                                    \
	"172.17.0.0/24#2 172.17.1.0/24#2 172.17.2.0/24#2 "                                         \
	"172.17.0.0/24#1 172.17.1.0/24#1 172.17.2.0/24#1 192.168.16.0/24#1 "
	char routes[1024] = "";
	struct error error;
	struct stream *stream = stream_open_file(DATA "/bird_bgp", &error);
	FILE *out = fmemopen(routes, sizeof(routes), "w");

	assert_true(stream && out && mrt_read(stream, list_route, out, &error));
	fclose(out);
	stream_close(stream);
	assert_string_equal(routes, SESSION SESSION);
}

static bool has_bgpdump(void)
{
	struct oracle oracle;
	int failure = oracle_start(&oracle, "/dev/null");

	oracle_stop(&oracle);
	return !failure;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_what_bgpdump_finds),
		cmocka_unit_test(reads_the_add_path_session_of_bird),
	};
	const char *missing = access(DATA, R_OK) != 0 ? DATA : !has_bgpdump() ? "bgpdump" : NULL;

	if (missing) {
		printf("This test needs %s, which is missing.\n", missing);
		return getenv("CI") ? EXIT_FAILURE : SKIPPED;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
