// SPDX-License-Identifier: MIT
/* Makes reproducers stand on their own, in a guest that has not been explored. */
#include "corpus/findings.h"
#include "corpus/history.h"
#include "corpus/minimise.h"
#include "corpus/removals.h"
#include "exec/machine.h"
#include "tasks.h"

static void cut(struct reproducer *reproducer)
{
	struct program whole, program;

	load_program(&whole, reproducer->whole);
	load_program(&program, reproducer->shortest);
	reproducer->shortest = reproducer->whole;
	if (!gives_finding(&program, reproducer->key)) {
		if (gives_finding_anew(&whole, reproducer->key))
			copy_program(&program, &whole);
		else if (!add_history(&program, reproducer->key))
			return;
	}
	reproducer->whole = reproducer->shortest = store_program(&program);
	/* Where the state cannot be undone, every cut would seem to work. */
	if (reload_driver())
		minimise(&program, (struct property){ gives_finding_anew, reproducer->key });
	reproducer->shortest = store_program(&program);
}

static bool leaves_finding(const struct program *program, uint32_t key)
{
	gives_finding(program, key);
	return !must_stop() && shows_on_unloading(key);
}

static struct stored suspect(unsigned int index)
{
	return index < corpus->grower_count ? corpus->growers[index]
					    : corpus->entries[index - corpus->grower_count].program;
}

static bool some_leave_finding(unsigned int first, unsigned int end, uint32_t key)
{
	while (first < end)
		run_twice(suspect(first++));
	return !must_stop() && shows_on_unloading(key);
}

/* It was found on unloading, so any program may have caused it. */
static void bisect(struct reproducer *reproducer)
{
	unsigned int first = 0, end = corpus->grower_count;
	struct program once, twice;

	if (!some_leave_finding(first, end, reproducer->key)) {
		first = end;
		end += corpus->entry_count;
	}
	while (end - first > 1) {
		unsigned int middle = (first + end) / 2;

		*(some_leave_finding(first, middle, reproducer->key) ? &end : &first) = middle;
	}
	if (first == end)
		return;
	load_program(&once, suspect(first));
	copy_program(&twice, &once);
	if (!leaves_finding(&twice, reproducer->key) &&
	    !(append_program(&twice, &once, false) && leaves_finding(&twice, reproducer->key)))
		return;
	reproducer->whole = reproducer->shortest = store_program(&twice);
	minimise(&twice, (struct property){ leaves_finding, reproducer->key });
	reproducer->shortest = store_program(&twice);
}

static bool is_given_again(const struct reproducer *reproducer)
{
	return reproduces(reproducer->key) ||
	       (reproducer->needs_unloading && shows_on_unloading(reproducer->key));
}

void work_on_reproducers(void)
{
	enum task task = session->settings.task;
	bool is_first = true;

	watch_first_files();
	for (unsigned int i = 0; i < corpus->reproducer_count; i++) {
		struct reproducer *reproducer = &corpus->reproducers[i];

		if (!reproducer->is_wanted)
			continue;
		if ((!is_first && !reload_driver() && task != TASK_CONFIRM &&
		     !reproducer->needs_unloading) ||
		    must_stop())
			return;
		/* Loading the driver again does not bring back hardware that was unplugged. */
		if (missing_file())
			leave_for_new_guest();
		reproducer->is_wanted = false;
		is_first = false;
		session->progress.current_reproducer = i;
		if (task != TASK_MINIMISE)
			reproducer->is_confirmed = is_given_again(reproducer);
		else if (reproducer->needs_unloading)
			bisect(reproducer);
		else
			cut(reproducer);
	}
}
