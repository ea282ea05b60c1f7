// SPDX-License-Identifier: MIT
/* After a call that changed the driver's state: reads what prints that, and brings what uses it. */
#include "mutate/mutate.h"

#define MAX_OBSERVERS 24

/* It keeps only the calls that its last needs. */
static void load_bare(struct program *program, struct stored stored)
{
	load_program(program, stored);
	for (unsigned int i = program->count - 1; i--;)
		remove_call(program, i);
}

static bool is_observer(const struct entry *entry)
{
	return entry->shows_state;
}

/* As many as fit go in one program, since its start may be slow. */
static void observe(const struct program *program)
{
	unsigned int count = corpus->entry_count, first = random_below(count), observers = 0;
	struct program joined, added;

	copy_program(&joined, program);
	for (unsigned int i = 0; i < count && observers < MAX_OBSERVERS; i++) {
		const struct entry *entry = &corpus->entries[(first + i) % count];

		if (!is_newest_that(is_observer, entry))
			continue;
		observers++;
		load_bare(&added, entry->program);
		if (joined.count + added.count > PROGRAM_CALLS && joined.count > program->count) {
			attempt(&joined);
			copy_program(&joined, program);
		}
		if (joined.count + added.count <= PROGRAM_CALLS)
			append_program(&joined, &added, false);
	}
	if (joined.count > program->count)
		attempt(&joined);
}

void try_effects(struct entry *entry, const struct recording *recording)
{
	const struct program *program = &recording->program;
	const struct node *own = node_at(last_call(program), argument_field(DESCRIPTOR));

	observe(program);
	if (own && set_mark(MARK_TRIED, mix(entry->key, DO_DESCRIBE)))
		try_call(program, *own, new_call(DO_DESCRIBE, PAGE, 0, 0));
	if (*session->settings.stand_in && last_call(program)->syscall != DO_INTERRUPT)
		try_call(program, FIRST_RESULT, new_call(DO_INTERRUPT, 0, 0, 0));
	try_packets(program);
	if (entry->signature)
		try_transfers_after(program);
	/* Closing would cancel the work that it has queued. */
	if (own && last_call(program)->syscall != DO_AWAIT_WORKERS)
		try_call(program, *own, new_call(DO_AWAIT_WORKERS, 0, 0, 0));
}
