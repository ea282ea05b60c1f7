// SPDX-License-Identifier: MIT
#include "corpus/corpus.h"

struct corpus *corpus;

struct stored store_program(const struct program *program)
{
	struct stored stored = { corpus->stored_bytes, program->count };

	if (stored.offset + MAX_PACKED_BYTES > STORE_BYTES - SHARED_BYTES) {
		session->progress.overflows++;
		return (struct stored){};
	}
	corpus->stored_bytes += pack_program((char *)corpus->store + stored.offset, program);
	return stored;
}

void load_program(struct program *program, struct stored stored)
{
	unpack_program(program, (char *)corpus->store + stored.offset, stored.count);
}

bool is_newest_that(bool (*quality)(const struct entry *entry), const struct entry *entry)
{
	if (!quality(entry))
		return false;
	for (const struct entry *later = entry + 1; later < corpus->entries + corpus->entry_count;
	     later++)
		if (later->key == entry->key && quality(later))
			return false;
	return true;
}

/* SplitMix64. */
uint64_t random_below(uint64_t limit)
{
	uint64_t bits = corpus->random += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return limit ? (bits ^ bits >> 31) % limit : 0;
}

/* The slot that has this value, or the empty one where it belongs. */
static uint64_t *slot_for(uint64_t value)
{
	uint64_t *marks = corpus->marks, slot = (value >> 8) % MARKS;

	while (marks[slot] && marks[slot] != value)
		slot = (slot + 1) % MARKS;
	return &marks[slot];
}

static uint64_t marked(enum mark mark, uint64_t hash)
{
	/* After a fresh start, a change that failed may work. */
	return mix(mix(mark, mark == MARK_TRIED ? corpus->fresh_starts << 8 : 0), hash) | 1;
}

bool has_mark(enum mark mark, uint64_t hash)
{
	return *slot_for(marked(mark, hash));
}

bool set_mark(enum mark mark, uint64_t hash)
{
	/* Forgetting a change only wastes calls, so those leave room for the other marks. */
	unsigned int limit = mark == MARK_TRIED ? MARKS / 2 : MARKS * 3 / 4;
	uint64_t *slot = slot_for(marked(mark, hash));

	if (*slot)
		return false;
	if (corpus->mark_count < limit) {
		*slot = marked(mark, hash);
		corpus->mark_count++;
	}
	return true;
}
