/*
 * The packets of a burst that have one screen. A packet that is refused becomes odd, with the
 * reason in `refusals`, and exception.c disposes of it.
 */
#pragma once

#include "forward/filter/judge.h"
#include "forward/screen.h"
#include "forward/stages/positions.h"
#include "forward/worker.h"

struct batch {
	const struct screen *screen;
	size_t count;
	uint8_t positions[BURST + 8];
	bool is_run; /* they follow each other in the burst */
	uint8_t *const *frames, *gathered[BURST + MAX_LANES];
};

static inline void batch_choose(struct batch *batch, const struct burst *burst,
				const uint8_t are_taken[BURST])
{
	const uint8_t *positions = batch->positions;
	size_t count = find_positions(batch->positions, are_taken, burst->count, true);

	batch->count = count;
	batch->is_run = !count || positions[count - 1] + 1u == positions[0] + count;
	batch->frames = batch->is_run ? burst->frames + positions[0] : batch->gathered;
	if (batch->is_run)
		return;
	for (size_t first = 0; first < count; first += 8)
		for (size_t n = 0; n < 8; n++)
			batch->gathered[first + n] = burst->frames[positions[first + n]];
	for (size_t n = 0; n < LANES; n++)
		batch->gathered[count + n] = burst->frames[0];
}

/* Takes the packets that have the first number from `*next` on, and sets theirs to NO_SCREEN. */
static inline bool next_batch(struct batch *batch, const struct burst *burst,
			      const struct screens *screens, uint16_t numbers[BURST], size_t *next)
{
	uint8_t are_taken[BURST];
	uint16_t in_any = 0;

	for (size_t i = 0; i < BURST; i++)
		in_any |= numbers[i];
	if (in_any == NO_SCREEN)
		return false;
	while (numbers[*next] == NO_SCREEN)
		++*next;
	uint16_t number = numbers[*next];
	for (size_t i = 0; i < BURST; i++) {
		are_taken[i] = numbers[i] == number;
		numbers[i] = numbers[i] == number ? NO_SCREEN : numbers[i];
	}
	batch->screen = &screens->by_number[number];
	batch_choose(batch, burst, are_taken);
	return true;
}

static inline void refuse(struct burst *burst, size_t position, enum drop_reason reason)
{
	burst->sizes[position] = SIZE_ODD;
	burst->refusals[position] = reason;
}

/* Leaves only those that the filter refuses in the batch. */
static inline void filter_batch(struct worker *worker, const struct filter *filter,
				struct batch *batch, enum ip_family family)
{
	uint8_t fates[BURST] = {0}, are_refused[BURST], refused[BURST + 8];

	judge_burst(filter, worker->index, family, batch->frames, batch->count, fates);
	for (size_t n = 0; n < BURST; n++)
		are_refused[n] = fates[n] != DROP_NONE;
	batch->count = find_positions(refused, are_refused, batch->count, true);
	for (size_t n = 0; n < batch->count; n++) {
		batch->positions[n] = batch->positions[refused[n]];
		refuse(&worker->burst, batch->positions[n], fates[refused[n]]);
	}
}
