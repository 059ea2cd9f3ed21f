/*
 * MRT files. An input's first byte chooses the options. Each piece after it is a record's type and
 * subtype, in a byte each, and its body; or, if the type is 0, bytes that go in as they are.
 */
#include "support/routes.h"

enum { CHOOSES_PEER = 1, REPLACES_VIA = 2, REPLACES_VIA6 = 4, NAMES_DEV = 8, WITHDRAWS = 16 };
enum { TABLE_DUMP = 12, TABLE_DUMP_V2 = 13, BGP4MP = 16, BGP4MP_ET = 17 };

#define PEER "c0000201"
#define GLOBAL "20010db8 00000000 00000000 00000001"
#define LINK_LOCAL "fe800000 00000000 00000000 00000001"
#define NEXT_HOP "40 03 04 c0000207"
#define SESSION "0000fde8 0000fde8 0000 0001" PEER "c00002fe"

static void add_record(unsigned type, unsigned subtype, const char *body)
{
	seed_add((uint8_t[]){type, subtype}, 2);
	seed_add_hex(body);
	seed_end_piece();
}

static void add_counted(const char *hex)
{
	seed_add_number(hex_size(hex), 2);
	seed_add_hex(hex);
}

static void add_update(unsigned subtype, const char *withdrawn, const char *attributes,
		       const char *announced)
{
	seed_add((uint8_t[]){BGP4MP, subtype}, 2);
	seed_add_hex(SESSION "ffffffff ffffffff ffffffff ffffffff");
	seed_add_number(23 + hex_size(withdrawn) + hex_size(attributes) + hex_size(announced), 2);
	seed_add_hex("02");
	add_counted(withdrawn);
	add_counted(attributes);
	seed_add_hex(announced);
	seed_end_piece();
}

static void seed_tables(uint8_t options)
{
	seed_add(&options, 1);
	add_record(TABLE_DUMP_V2, 1,
		   "00000000 0000 0002 00 00000000" PEER "fde8 03 00000000" GLOBAL "0000fde8");
	add_record(TABLE_DUMP_V2, 2, "00000000 08 0a 0001 0000 00000000 0007" NEXT_HOP);
	add_record(TABLE_DUMP_V2, 8, "00000001 08 0b 0001 0000 00000000 00000005 0007" NEXT_HOP);
	add_record(TABLE_DUMP_V2, 4,
		   "00000002 20 20010db8 0001 0000 00000000 0014 800e11 10" LINK_LOCAL);
	add_record(TABLE_DUMP_V2, 6, "00000003 0001 01 08 0c 0001 0000 00000000 0007" NEXT_HOP);
	seed_finish();

	seed_add(&options, 1);
	add_record(TABLE_DUMP, 1, "0000 0000 0a000000 08 01 00000000" PEER "fde8 0007" NEXT_HOP);
	add_record(TABLE_DUMP, 2, "0000 0001" GLOBAL "20 01 00000000" GLOBAL "fde8 0000");
	seed_finish();
}

static void seed_updates(uint8_t options)
{
	seed_add(&options, 1);
	add_update(4, "", NEXT_HOP, "08 0a 18 c63364 00");
	add_update(4, "08 0a", "900e002a 0002 01 20" GLOBAL LINK_LOCAL "00 20 20010db8", "");
	add_update(9, "", "800f0c 0002 01 00000001 20 20010db8" NEXT_HOP, "00000001 08 0b");
	add_record(BGP4MP_ET, 5, "00000000" SESSION "0006 0001");
	add_update(4, "", NEXT_HOP, "00000002 08 0c");
	seed_finish();
}

void fuzz_start(void)
{
	static const uint8_t options[] = {0, CHOOSES_PEER | NAMES_DEV,
					  REPLACES_VIA | REPLACES_VIA6};

	for (size_t i = 0; i < COUNT_OF(options); i++) {
		seed_tables(options[i]);
		seed_updates(options[i]);
	}
}

static struct route_input input_of(uint8_t options)
{
	static const struct ip_addr none, peer = {IP_V4, {192, 0, 2, 1}},
					  via6 = {IP_V6, {0xfe, 0x80, [15] = 1}};

	return (struct route_input){.format = ROUTE_FORMAT_MRT,
				    .peer = options & CHOOSES_PEER ? peer : none,
				    .via = options & REPLACES_VIA ? peer : none,
				    .via6 = options & REPLACES_VIA6 ? via6 : none,
				    .dev = options & NAMES_DEV ? "eth0" : NULL,
				    .withdraw = options & WITHDRAWS};
}

static void write_record(FILE *file, struct piece piece)
{
	size_t size = piece.size - 2;
	uint8_t header[] = {[5] = piece.data[0], [7] = piece.data[1], [10] = size >> 8, size};

	if (piece.data[0])
		fwrite(header, 1, sizeof(header), file);
	fwrite(piece.data + 2, 1, size, file);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	char *records;
	size_t records_size;

	if (!size)
		return;
	FILE *file = open_memstream(&records, &records_size);
	for (struct piece rest = {data + 1, size - 1}, piece; fuzz_next_piece(&rest, &piece);)
		if (piece.size >= 2)
			write_record(file, piece);
	fclose(file);
	try_route_input((uint8_t *)records, records_size, input_of(data[0]));
	free(records);
}
