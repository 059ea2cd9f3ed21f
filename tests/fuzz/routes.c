/* Route lines and JSON, in any encoding and compression. Every other size is of withdrawals. */
#include "support/routes.h"

#include <arpa/inet.h>
#include <zlib.h>

static const char *const examples[] = {
	"198.51.100.0/24 via 192.0.2.7\ndefault via inet6 fe80::1 dev eth0 metric 20\n",
	"ip -6 route replace to unreachable 2001:db8::/32 expires 59sec pref high vrf blue",
	"ip route del 10.0.0.0/8 via 192.0.2.7 onlink dev eth1 table main src 10.0.0.1 # why",
	"10.0.0.0/8 proto bird \\\n metric 5\n\tnexthop via 192.0.2.7 weight 3\r\n"
	"\tnexthop via 2001:db8::7 resolve-via-default backup\n\tnexthop dev eth0 linkdown\n",
	"blackhole 0.0.0.0/0 dev lo\nprohibit ::/0\nlocal ::1 dev lo proto kernel\n",
	"fe80::/64 dev eth0 proto ra mtu lock 1400 hoplimit 64 pref medium nhid 4 nh_info id 4",
	"10.1.0.0/16 encap mpls 100/200 via 192.0.2.7 dev eth0\n10.2.0.0/16 tos 4 from 1.1.1.1",
	"ip -f mpls route add 100 as 200/300 via inet 192.0.2.7 dev eth0\n",
	"\xef\xbb\xbfsep=;\nnext hop;prefix\n\"192.0.2.7\";\"10.0.0.0/8\"\xc2\xa0\n",
	"network,gateway\n10.0.0.0/255.0.0.0,192.0.2.7\n::ffff:1.2.3.4/128,2001:db8::1\n",
	"[{\"prefix\": \"10.0.0.0/8\", \"via\": \"192.0.2.7\", \"dev\": \"eth0\", \"onlink\": true,"
	" \"metric\": 20.0, \"expires\": 600, \"vrf\": null}, \"11.0.0.0/8 dev eth1\"]",
	"{\"routes\": [{\"prefix\": \"default\", \"nexthops\": [{\"via\": \"2001:db8::7\", "
	"\"weight\": 256, \"resolve_via_default\": true}, {\"dev\": \"eth0\", \"backup\": true}], "
	"\"source\": \"api\"}], \"next\": null, \"total\": 1}",
	"{\"prefix\": \"::/0\", \"type\": \"blackhole\", \"vrf\": \"blue\"}\n{\"dst\": "
	"\"\\u0031\"}",
};

static void seed_utf16(const char *text)
{
	seed_add_hex("feff");
	for (; *text; text++)
		seed_add_number(*text, 2);
	seed_finish();
}

/* Its one block is stored, so that a change reaches the text. */
static void seed_gzip(const char *text)
{
	uint16_t size = strlen(text);
	uint32_t trailer[] = {htole32(crc32(0, (const Bytef *)text, size)), htole32(size)};

	seed_add_hex("1f8b 08 00 00000000 00 03 01");
	seed_add((uint16_t[]){htole16(size), htole16(~size)}, 4);
	seed_add(text, size);
	seed_add(trailer, sizeof(trailer));
	seed_finish();
}

static void seed_zstd(const char *text)
{
	seed_add_hex("28b52ffd 00 00");
	seed_add(&(uint32_t){htole32(strlen(text) << 3 | 1)}, 3);
	seed_add(text, strlen(text));
	seed_finish();
}

void fuzz_start(void)
{
	for (size_t i = 0; i < COUNT_OF(examples); i++)
		for (size_t n_blanks = 0; n_blanks < 2; n_blanks++) {
			seed_add(examples[i], strlen(examples[i]));
			seed_add(" ", n_blanks);
			seed_finish();
		}
	fuzz_seed_from_docs("hopctl route add ", "\n");
	seed_utf16(examples[0]);
	seed_gzip(examples[0]);
	seed_zstd(examples[0]);
}

/* hopd reads and prints addresses by itself, for speed. */
static void compare_with_libc(const char *word)
{
	struct ip_addr own, again, expected = {.family = strchr(word, ':') ? IP_V6 : IP_V4};
	bool is_address =
		inet_pton(expected.family == IP_V6 ? AF_INET6 : AF_INET, word, expected.bytes) == 1;
	struct error error;

	require(ip_addr_parse(word, &own, &error) == is_address, "inet_pton differs on %s", word);
	require(!is_address || (ip_addr_equal(&own, &expected) &&
				ip_addr_parse(ip_addr_text(&own).s, &again, &error) &&
				ip_addr_equal(&own, &again)),
		"%s is read or printed as %s", word, ip_addr_text(&own).s);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size), *rest = text;

	for (const char *word; (word = strsep(&rest, " /\n\""));)
		if (strpbrk(word, ".:"))
			compare_with_libc(word);
	free(text);
	try_route_input(data, size, (struct route_input){.withdraw = size % 2});
}
