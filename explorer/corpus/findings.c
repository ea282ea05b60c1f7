// SPDX-License-Identifier: MIT
#include "corpus/admission.h"
#include "corpus/findings.h"
#include "corpus/minimise.h"

bool gives_finding(const struct program *program, uint32_t key)
{
	struct execution execution;

	if (!may_run(program))
		return false;
	execute(program, (struct run_options){}, &execution);
	return has_finding(&execution, key);
}

void add_reproducer(const struct program *program, uint32_t key)
{
	struct reproducer *each = corpus->reproducers;

	for (; each < corpus->reproducers + corpus->reproducer_count; each++)
		if (each->key == key)
			return;
	if (corpus->reproducer_count == REPRODUCERS)
		return;
	*each = (struct reproducer){ .key = key, .calls_before = session->progress.calls };
	each->whole = each->shortest = store_program(program);
	corpus->reproducer_count++;
	corpus->last_news = session->progress.calls;
}

void keep_reproducers(const struct program *program, const struct execution *execution)
{
	struct reproducer *added = corpus->reproducers + corpus->reproducer_count;
	struct program shortest;

	/* All first, since minimising one may end the guest. */
	for (unsigned int i = 0; i < execution->finding_count; i++)
		add_reproducer(program, execution->findings[i]);
	for (; added < corpus->reproducers + corpus->reproducer_count; added++) {
		copy_program(&shortest, program);
		minimise(&shortest, (struct property){ gives_finding, added->key });
		added->shortest = store_program(&shortest);
	}
}

void keep_if_grower(const struct program *program, const struct execution *execution)
{
	bool is_new = false;
	int growth = growth_of(program, execution);

	for (unsigned int i = 0; growth > 0 && i < program->count; i++)
		if (execution->outcomes[i].growth > 0)
			is_new |= set_mark(MARK_GREW,
					   mix(mix(key_of(program, i), execution->outcomes[i].path),
					       is_raced(program, i) ? growth : 0));
	if (is_new && corpus->grower_count < GROWERS)
		corpus->growers[corpus->grower_count++] = store_program(program);
}
