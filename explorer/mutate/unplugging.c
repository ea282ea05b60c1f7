// SPDX-License-Identifier: MIT
/* Removes a device while it is open, and then makes each known request of it. */
#include <fcntl.h>

#include "corpus/findings.h"
#include "exec/machine.h"
#include "mutate/mutate.h"

#define CALLS_TO_LEARN_REQUESTS 10000

static bool has_request(const struct program *program, const struct call *call)
{
	for (const struct call *each = program->calls; each <= last_call(program); each++)
		if (maker_of(each) == 0 && request_of(each) == request_of(call))
			return true;
	return false;
}

static void add_requests(struct program *program, uint64_t target)
{
	struct program other;

	for (const struct entry *entry = corpus->entries + corpus->entry_count;
	     entry-- > corpus->entries;) {
		if (entry->target != target || !entry->signature || entry->is_put_off)
			continue;
		load_program(&other, entry->program);

		const struct call *call = last_call(&other);

		if (stands_alone(call) && is_ordinary(call) && call->syscall != DO_CLOSE &&
		    !has_request(program, call))
			add_call(program, call, FIRST_RESULT);
	}
}

/* Once, since it takes a guest. */
void try_removal_while_open(bool has_stages)
{
	struct removals *removals = &corpus->removals;
	struct program program, removing;
	struct execution execution;

	if (!removals->first.count || removals->was_tried_while_open ||
	    (has_stages &&
	     session->progress.calls < removals->calls_before + CALLS_TO_LEARN_REQUESTS))
		return;
	removals->was_tried_while_open = true;
	start_program(&program,
		      new_open(removals->files[removals->first_missing], O_RDWR | O_NONBLOCK));
	load_program(&removing, removals->first);
	if (must_stop() || !append_program(&program, &removing, false))
		return;
	add_requests(&program, request_of(program.calls));
	execute(&program, (struct run_options){}, &execution);
	keep_reproducers(&program, &execution);
	leave_for_new_guest();
}
