/*
 * Each page holds blocks of one size. A page that empties can serve any size again, lowest first,
 * and a hugepage that empties goes back to the kernel.
 */
#include "base/arena.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/huge.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* before Linux 6.1 it fails, and khugepaged does the same later */
#endif

#define ARENA_SIZE ((size_t)1 << 32)

enum { PAGES_PER_HUGEPAGE = HUGEPAGE / ARENA_PAGE, NO_BLOCK = UINT16_MAX, FEW_PAGES = 64 };

static const uint16_t block_sizes[ARENA_CLASSES] = {16,	 32,  64,  96,	144,
						    256, 400, 576, 816, ARENA_MAX_BLOCK};

struct arena_page {
	uint32_t next, previous; /* in its list of partial pages; page 0 is the end */
	uint16_t n_used;
	uint16_t freed; /* a list through the freed blocks, by offset in the page */
	uint16_t fresh; /* blocks from here on have never been handed out */
	uint8_t size_class;
	bool is_written; /* for a page of the front */
};

static bool make_room(struct arena *arena, size_t more_pages)
{
	size_t needed = roundup((arena->pages.count + more_pages) * ARENA_PAGE, HUGEPAGE);

	if (needed > ARENA_SIZE || !array_reserve(&arena->pages, more_pages) ||
	    !array_reserve(&arena->pages_in_use, needed / HUGEPAGE))
		return false;
	if (needed > arena->mapped && mprotect(arena->base, needed, PROT_READ | PROT_WRITE) != 0)
		return false;
	for (; arena->mapped < needed; arena->mapped += HUGEPAGE)
		arena->pages_in_use.items[arena->pages_in_use.count++] = 0;
	return true;
}

bool arena_init(struct arena *arena, size_t front, bool may_stay_small)
{
	size_t front_pages = MAX(howmany(front, ARENA_PAGE), 1);
	uint8_t *region =
		mmap(NULL, ARENA_SIZE + HUGEPAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*arena = (struct arena){0};
	if (region == MAP_FAILED)
		return false;
	size_t skipped = -(uintptr_t)region % HUGEPAGE;
	arena->base = region + skipped;
	munmap(region, skipped);
	munmap(arena->base + ARENA_SIZE, HUGEPAGE - skipped);
	arena->front = front_pages * ARENA_PAGE;
	arena->small_pages = may_stay_small ? front_pages + FEW_PAGES : 0;
	madvise(arena->base, ARENA_SIZE, may_stay_small ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
	if (!make_room(arena, front_pages)) {
		arena_destroy(arena);
		return false;
	}
	for (size_t page = 0; page < front_pages; page++) {
		arena->pages.items[arena->pages.count++] = (struct arena_page){.n_used = 1};
		arena->pages_in_use.items[page / PAGES_PER_HUGEPAGE]++;
	}
	return true;
}

void arena_destroy(struct arena *arena)
{
	if (arena->base) {
		ASAN_UNPOISON_MEMORY_REGION(arena->base, arena->pages.count * ARENA_PAGE);
		munmap(arena->base, ARENA_SIZE);
	}
	free(arena->pages.items);
	free(arena->pages_in_use.items);
	*arena = (struct arena){0};
}

void arena_note_store(struct arena *arena, const void *place)
{
	size_t offset = (const uint8_t *)place - arena->base;
	struct arena_page *page = &arena->pages.items[offset / ARENA_PAGE];

	if (offset < arena->front && !page->is_written) {
		page->is_written = true;
		arena->front_written += ARENA_PAGE;
	}
}

size_t arena_used(const struct arena *arena)
{
	return arena->used + (arena->small_pages ? arena->front_written : arena->front);
}

bool arena_reserve(struct arena *arena, size_t bytes)
{
	size_t pages = bytes / ARENA_PAGE + ARENA_CLASSES;

	return pages <= arena->n_empty || make_room(arena, pages - arena->n_empty);
}

static void link_page(struct arena *arena, uint32_t index)
{
	struct arena_page *pages = arena->pages.items;
	uint32_t *head = &arena->partial[pages[index].size_class];

	pages[index].next = *head;
	pages[index].previous = 0;
	pages[*head].previous = index;
	*head = index;
}

static void unlink_page(struct arena *arena, uint32_t index)
{
	struct arena_page *pages = arena->pages.items, *page = &pages[index];

	*(page->previous ? &pages[page->previous].next : &arena->partial[page->size_class]) =
		page->next;
	pages[page->next].previous = page->previous;
}

static bool is_full(const struct arena_page *page)
{
	return page->freed == NO_BLOCK && page->fresh + block_sizes[page->size_class] > ARENA_PAGE;
}

static void move_to_hugepages(struct arena *arena)
{
	arena->small_pages = 0;
	madvise(arena->base, ARENA_SIZE, MADV_HUGEPAGE);
	madvise(arena->base, arena->mapped, MADV_COLLAPSE);
}

static bool open_page(struct arena *arena, uint8_t size_class)
{
	uint32_t index;

	if (arena->n_empty) {
		while (arena->pages.items[arena->lowest_empty].n_used)
			arena->lowest_empty++;
		index = arena->lowest_empty;
		arena->n_empty--;
	} else if (make_room(arena, 1)) {
		index = arena->pages.count++;
		if (index == arena->small_pages)
			move_to_hugepages(arena);
	} else {
		return false;
	}
	arena->pages.items[index] =
		(struct arena_page){.freed = NO_BLOCK, .size_class = size_class};
	arena->pages_in_use.items[index / PAGES_PER_HUGEPAGE]++;
	ASAN_POISON_MEMORY_REGION(arena_at(arena, index * ARENA_PAGE), ARENA_PAGE);
	link_page(arena, index);
	return true;
}

static void close_page(struct arena *arena, uint32_t index)
{
	size_t hugepage = index / PAGES_PER_HUGEPAGE;

	unlink_page(arena, index);
	arena->lowest_empty = arena->n_empty++ ? MIN(arena->lowest_empty, index) : index;
	if (--arena->pages_in_use.items[hugepage] == 0)
		madvise(arena->base + hugepage * HUGEPAGE, HUGEPAGE, MADV_DONTNEED);
}

uint32_t arena_alloc(struct arena *arena, size_t size)
{
	uint8_t size_class = 0;

	while (size_class < ARENA_CLASSES - 1 && block_sizes[size_class] < size)
		size_class++;
	if (!arena->partial[size_class] && !open_page(arena, size_class))
		return 0;
	uint32_t index = arena->partial[size_class];
	struct arena_page *page = &arena->pages.items[index];
	uint32_t offset =
		index * ARENA_PAGE + (page->freed == NO_BLOCK ? page->fresh : page->freed);
	ASAN_UNPOISON_MEMORY_REGION(arena_at(arena, offset), size);
	if (page->freed == NO_BLOCK)
		page->fresh += block_sizes[size_class];
	else
		page->freed = *(uint16_t *)arena_at(arena, offset);
	page->n_used++;
	arena->used += block_sizes[size_class];
	if (is_full(page))
		unlink_page(arena, index);
	return offset;
}

void arena_free(struct arena *arena, uint32_t offset)
{
	uint32_t index = offset / ARENA_PAGE;
	struct arena_page *page = &arena->pages.items[index];

	if (is_full(page))
		link_page(arena, index);
	*(uint16_t *)arena_at(arena, offset) = page->freed;
	page->freed = offset % ARENA_PAGE;
	arena->used -= block_sizes[page->size_class];
	ASAN_POISON_MEMORY_REGION(arena_at(arena, offset), block_sizes[page->size_class]);
	if (--page->n_used == 0)
		close_page(arena, index);
}

size_t arena_held(const struct arena *arena)
{
	size_t bytes = arena->pages.count * sizeof(struct arena_page);

	if (arena->small_pages)
		return bytes + arena->pages.count * ARENA_PAGE - arena->front +
		       arena->front_written;
	array_foreach(in_use, &arena->pages_in_use)
		bytes += *in_use ? HUGEPAGE : 0;
	return bytes;
}

void *sparse_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void sparse_free(void *memory, size_t size)
{
	munmap(memory, size);
}
