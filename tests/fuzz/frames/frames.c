#include "frames.h"

#include <sanitizer/asan_interface.h>
#include <sys/param.h>

#include "ctrl/slow/queues.h"
#include "forward/label_stack.h"
#include "support/random.h"

enum { LARGEST_FRAME = 1522, MOST_STEPS = 32, MOST_COPIES = 40, MOST_TICKS = 40 };

static uint64_t random_state;
static queues_serve_fn *real_serve;

/* In the place of libc's, so that an input has the same delays and identifiers each time. */
uint32_t arc4random(void)
{
	return random_next(&random_state);
}

uint32_t arc4random_uniform(uint32_t upper_bound)
{
	return random_below(&random_state, upper_bound);
}

/*
 * To ASan a pool is one allocation, so it is told where the frame ends. The second reference keeps
 * the buffer from being used again meanwhile.
 */
static void serve_guarded(struct router *router, struct rte_mbuf *packet, enum exception kind)
{
	enum { GUARD = 256 };
	/* Padding writes a whole minimum behind a frame that is short, or that pops make so. */
	size_t size = packet_is_labelled(packet) ? packet->data_len + MIN_FRAME_SIZE
						 : MAX(packet->data_len, 2 * MIN_FRAME_SIZE);
	char *end = rte_pktmbuf_mtod_offset(packet, char *, size);

	rte_mbuf_refcnt_update(packet, 1);
	ASAN_POISON_MEMORY_REGION(end, GUARD);
	real_serve(router, packet, kind);
	ASAN_UNPOISON_MEMORY_REGION(end, GUARD);
	rte_pktmbuf_free(packet);
}

__typeof__(queues_serve) __wrap_queues_serve, __real_queues_serve;

bool __wrap_queues_serve(struct router *router, queues_serve_fn *serve)
{
	real_serve = serve;
	return __real_queues_serve(router, serve_guarded);
}

void fuzz_start(void)
{
	setenv("CMOCKA_TEST_ABORT", "1", true); /* or the rig's assertions fail without a word */
	network_start();
	seed_frames();
}

static struct frame make_frame(const struct step *step, struct piece bytes)
{
	const struct place *place = &places[step->place % n_places];
	const struct network *network = &place->network;
	struct frame frame = {.link = network->link,
			      .tags = {network->tags[0], network->tags[1]},
			      .are_tags_stripped = step->flags & IS_STRIPPED,
			      .rss_hash = step->flags & HAS_HASH ? arc4random() : 0,
			      .size = MIN(bytes.size + (size_t)8 * step->growth, LARGEST_FRAME)};

	memcpy(frame.bytes, bytes.data, MIN(bytes.size, frame.size));
	if (!(step->flags & KEEPS_MAC) && !(frame.bytes[0] & 1) && place->interface)
		frame = frame_to(frame, *interface_mac(interfaces_find(&rig.router->interfaces,
								       place->interface)));
	return frame;
}

static void put_frames(const struct step *step, struct piece bytes)
{
	struct frame frame = make_frame(step, bytes);
	size_t ip = frame_find_ip(&frame);

	for (unsigned n = 0; n <= step->count % MOST_COPIES; n++) {
		repair(&frame, step->flags);
		judge_note(&frame, false);
		rig_put(&frame);
		frame.bytes[AT_ETHERTYPE - 1]++;
		if (ip)
			frame.bytes[ip + (is_ipv4_at(&frame, ip) ? 19 : 39)]++;
	}
}

static void take_step(const struct step *step, struct piece bytes)
{
	struct frame frame;

	switch (step->kind % STEP_KINDS) {
	case STEP_FRAME:
		put_frames(step, bytes);
		break;
	case STEP_FRAME_FROM_LINUX:
		frame = make_frame(step, bytes);
		repair(&frame, step->flags);
		judge_note(&frame, true);
		network_send_as_linux(&frame);
		break;
	case STEP_WAIT:
		network_wait(step->count % MOST_TICKS);
		break;
	case STEP_LEAP:
		rig.now += step->count * SECOND;
		break;
	default:
		network_flap(places[step->place % n_places].network.link);
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct piece rest = {data, size}, piece;
	struct step step;

	random_state = 1;
	rig_use_pipeline(size % rig.n_pipelines);
	judge_begin(data, size);
	for (unsigned n = 0; n < MOST_STEPS && fuzz_next_piece(&rest, &piece); n++) {
		if (piece.size < sizeof(step))
			continue;
		memcpy(&step, piece.data, sizeof(step));
		take_step(&step,
			  (struct piece){piece.data + sizeof(step), piece.size - sizeof(step)});
		if (!(step.flags & JOINS_NEXT))
			network_run();
	}
	network_run();
	network_recover();
	rig_expect_balance();
}
