/* hopctl fib */
#include "commands/call.h"

static void add_bytes(struct table *table, long long bytes)
{
	if (bytes < 1 << 20)
		table_cell(table, "%.1f KiB", (double)bytes / (1 << 10));
	else
		table_cell(table, "%.1f MiB", (double)bytes / (1 << 20));
}

static void add_sizes(struct table *table, const json_t *sizes, const char *entries)
{
	table_cell(table, "%lld", number_of(sizes, entries));
	add_bytes(table, number_of(sizes, "bytes_used"));
	add_bytes(table, number_of(sizes, "bytes_held"));
}

static void add_fib(struct table *table, const json_t *fib, const char *family)
{
	table_cell(table, "%s FIB (%s)", family, text_of(fib, "kind"));
	add_sizes(table, fib, "prefixes");
}

static void print_sizes(const json_t *answer)
{
	struct table table = table_with_headings("TABLE,>ENTRIES,>USED,>HELD");

	add_fib(&table, json_object_get(answer, "ipv4"), "IPv4");
	add_fib(&table, json_object_get(answer, "ipv6"), "IPv6");
	if (number_of(json_object_get(answer, "mpls"), "bytes_used"))
		add_fib(&table, json_object_get(answer, "mpls"), "MPLS");
	table_cell(&table, "RIB");
	add_sizes(&table, json_object_get(answer, "rib"), "routes");
	table_cell(&table, "next hops");
	table_cell(&table, "%lld", number_of(answer, "nexthops"));
	table_cell(&table, "-");
	table_cell(&table, "-");
	table_print(&table);
}

bool fib_show(const struct call *call, struct error *error)
{
	return call_show(
		call, &(struct request){.path = "/fib", .query = {{"vrf", call->values[ARG_VRF]}}},
		print_sizes, error);
}

static void print_examples(const json_t *answer, const char *headings, const char *place)
{
	struct table table = table_with_headings(headings);
	const json_t *example;
	size_t i;

	json_array_foreach(json_object_get(answer, "examples"), i, example) {
		table_cell(&table, "%s", text_of(example, place));
		table_cell(&table, "%s", text_of(example, "vrf"));
		table_cell(&table, "%s", text_of(example, "expected"));
		table_cell(&table, "%s", text_of(example, "found"));
	}
	table_print(&table);
}

static void print_verdict(const json_t *answer)
{
	const json_t *kernel = json_object_get(answer, "kernel");

	print_examples(answer, "ADDRESS,VRF,EXPECTED,FOUND", "address");
	if (!number_of(answer, "mismatches"))
		output_line("The FIB agrees with the RIB at all %lld addresses checked.",
			    number_of(answer, "checked"));
	if (!json_is_object(kernel))
		return;
	print_examples(kernel, "PREFIX,VRF,LINUX HAS,HOPD HAD", "prefix");
	if (!number_of(kernel, "differences") && !number_of(kernel, "refused"))
		output_line("The RIB agrees with Linux in all %lld routes followed.",
			    number_of(kernel, "checked"));
}

static bool check_kernel(const json_t *kernel, struct error *error)
{
	long long n_refused = number_of(kernel, "refused");
	long long n_mended = number_of(kernel, "differences");

	if (n_refused)
		return error_fail(
			error, ERROR_CONFLICT,
			"the RIB lacks %lld of Linux's routes; \"hopctl status\" says why",
			n_refused);
	return !n_mended ||
	       error_fail(error, ERROR_CONFLICT, "mended %lld difference%s from Linux's routes",
			  n_mended, plural(n_mended));
}

bool fib_verify(const struct call *call, struct error *error)
{
	struct request request = {.path = "/fib/verify", .query = {{"vrf", call->values[ARG_VRF]}}};
	json_auto_t *answer = client_ask(call->client, &request, error);

	if (!call_print(call, answer, print_verdict))
		return false;
	if (!number_of(answer, "mismatches"))
		return check_kernel(json_object_get(answer, "kernel"), error);
	return error_fail(error, ERROR_CONFLICT,
			  "the FIB differs from the RIB at %lld of %lld addresses checked",
			  number_of(answer, "mismatches"), number_of(answer, "checked"));
}
