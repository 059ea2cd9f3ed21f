/*
 * Capture filters, against libpcap's interpreter. An input's first piece is the filter's text, and
 * the others are a burst of frames.
 */
#include <netdb.h>
#include <netinet/ether.h>
#include <pcap.h>

#include "forward/snoop/matcher.h"
#include "support/fuzz.h"

enum { MACS = 12, SHORTEST_FRAME = 14, WORD = 4 };

static const char *const filters[] = {
	"host 10.0.0.1 or src net 2001:db8::/32",
	"udp portrange 1-300 && !(port 53)",
	"tcp[tcpflags] & (tcp-syn|tcp-ack) != 0",
	"ip[2:2] - ((ip[0] & 0xf) << 2) > 20",
	"ether[20] / ether[21] == 1 or ether[23] % ether[22] >= 2 * len",
	"-ether[20] ^ ether[21] | 4 > ether[10:4] >> ether[25]",
	"ether[ether[14] + 2:2] == 0 or less 40",
	"vlan 10 and icmp6 or arp",
	"mpls 100 and ip",
	"ether multicast or ether src 2:0:0:0:0:1",
};

#define TO_FROM "020000000002 020000000001"

static const char *const frames[] = {
	TO_FROM "0800 45000028 00000000 40060000 0a000001 0a000002 00b30101 00000001 00000000 5012",
	TO_FROM "8100000a 86dd 60000000 00083a40 20010db8000000000000000000000001"
		"20010db8000000000000000000000002 80000000",
	TO_FROM "0800 46000020 00002000 01110000 0a000003 e0000001 94040000 01010035",
	TO_FROM "8847 00064140 45000014",
};

/* libpcap looks names up. No input may reach a resolver, so none but a numeric address is known. */
int getaddrinfo(const char *name, const char *service __attribute__((unused)),
		const struct addrinfo *req __attribute__((unused)), struct addrinfo **pai)
{
	struct answer {
		struct addrinfo head;
		struct sockaddr_in6 address;
	} * answer;
	struct in6_addr address;

	if (!name || inet_pton(AF_INET6, name, &address) != 1 ||
	    !(answer = malloc(sizeof(*answer))))
		return EAI_NONAME;
	*answer = (struct answer){{.ai_family = AF_INET6,
				   .ai_addrlen = sizeof(answer->address),
				   .ai_addr = (struct sockaddr *)&answer->address},
				  {.sin6_family = AF_INET6, .sin6_addr = address}};
	*pai = &answer->head;
	return 0;
}

struct hostent *gethostbyname(const char *name __attribute__((unused)))
{
	return NULL;
}

int getnetbyname_r(const char *name __attribute__((unused)),
		   struct netent *result_buf __attribute__((unused)),
		   char *buf __attribute__((unused)), size_t buflen __attribute__((unused)),
		   struct netent **result, int *h_errnop __attribute__((unused)))
{
	*result = NULL;
	return 0;
}

int ether_hostton(const char *hostname __attribute__((unused)),
		  struct ether_addr *addr __attribute__((unused)))
{
	return -1;
}

void fuzz_start(void)
{
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		seed_add(filters[i], strlen(filters[i]));
		for (size_t n = 0; n < COUNT_OF(frames); n++) {
			seed_end_piece();
			seed_add_hex(frames[n]);
		}
		seed_finish();
	}
}

struct sample {
	struct frame_list list;
	uint8_t *starts[MATCHER_MOST_FRAMES], *bodies[MATCHER_MOST_FRAMES];
	uint32_t sizes[MATCHER_MOST_FRAMES];
	uint8_t matches[MATCHER_MOST_FRAMES];
	size_t n_matches;
};

/* Some frames have a gap after their MACs, as where a tag is hidden. */
static void add_frame(struct sample *sample, struct piece frame, const struct bpf_program *program)
{
	size_t i = sample->list.count++, gap = i % 3 * WORD;

	sample->sizes[i] = frame.size;
	sample->starts[i] = calloc(gap + frame.size + WORD - 1, 1);
	sample->bodies[i] = sample->starts[i] + gap;
	memcpy(sample->starts[i], frame.data, MACS);
	memcpy(sample->bodies[i] + MACS, frame.data + MACS, frame.size - MACS);
	if (bpf_filter(program->bf_insns, frame.data, frame.size, frame.size))
		sample->matches[sample->n_matches++] = i;
}

static void compare(const char *text, const struct matcher *matcher, struct piece rest)
{
	pcap_t *compiler = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	struct sample sample = {.list = {0, sample.starts, sample.bodies, sample.sizes, false}};
	uint8_t found[MATCHER_MOST_FRAMES];
	struct bpf_program program;

	require(pcap_compile(compiler, &program, text, true, PCAP_NETMASK_UNKNOWN) == 0,
		"libpcap refuses \"%s\"", text);
	for (struct piece frame;
	     sample.list.count < MATCHER_MOST_FRAMES && fuzz_next_piece(&rest, &frame);)
		if (frame.size >= SHORTEST_FRAME)
			add_frame(&sample, frame, &program);
	size_t n_found = sample.list.count ? matcher->run(matcher, &sample.list, found) : 0;
	require(n_found == sample.n_matches && memcmp(found, sample.matches, n_found) == 0,
		"\"%s\" matches %zu frames, and in libpcap %zu", text, n_found, sample.n_matches);
	for (size_t i = 0; i < sample.list.count; i++)
		free(sample.starts[i]);
	pcap_freecode(&program);
	pcap_close(compiler);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct piece rest = {data, size}, filter;
	enum simd simd = SIMD_BASELINE + size % (SIMD_KINDS - SIMD_BASELINE);
	struct error error = {0};

	if (!fuzz_next_piece(&rest, &filter))
		return;
	char *text = fuzz_text(filter.data, filter.size);
	struct matcher *matcher =
		matcher_compile(text, simd_is_supported(simd) ? simd : SIMD_BASELINE, &error);
	if (matcher)
		compare(text, matcher, rest);
	else
		require_sound_error(&error);
	free(matcher);
	free(text);
}
