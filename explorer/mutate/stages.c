// SPDX-License-Identifier: MIT
/* The table of stages, and what is done with an entry before any of them. */
#include <string.h>

#include "corpus/minimise.h"
#include "mutate/mutate.h"

#define FEW_CALLS 4
/* While new code is still being reached, the stages that look for harm get one call in this many.
 */
#define SHARE_OF_HARM 4

static bool wants_handle(const struct entry *entry)
{
	return entry->wants_handle;
}

static bool wants_state(const struct entry *entry)
{
	return entry->wanted_count;
}

static bool is_steered(const struct entry *entry)
{
	return session->settings.is_steered;
}

static bool sends_message(const struct entry *entry)
{
	struct program program;

	load_program(&program, entry->program);
	return is_message(last_call(&program));
}

static bool has_effects(const struct entry *entry)
{
	return entry->changes_state && !entry->shows_state;
}

static bool has_objects(const struct entry *entry)
{
	return entry->footprint.released | entry->footprint.used;
}

static const struct {
	void (*run)(struct entry *entry, const struct recording *recording);
	bool (*is_worthwhile)(const struct entry *entry);
	bool (*has_more)(void);
} stages[STAGES] = {
	[STAGE_COMPARISONS] = { follow_comparisons, .has_more = has_comparisons_left },
	[STAGE_NEXT_CALLS] = { try_next_calls },
	[STAGE_ATTRIBUTES] = { try_attributes, sends_message },
	[STAGE_EFFECTS] = { try_effects, has_effects },
	[STAGE_FIELDS] = { try_fields, may_change_blindly },
	[STAGE_HANDLES] = { supply_handles, wants_handle },
	[STAGE_RANGES] = { try_ranges_of_fields },
	[STAGE_PAIRS] = { try_pairs },
	[STAGE_WANTED_STATE] = { try_wanted_state, wants_state },
	[STAGE_BOUNDS] = { try_bounds, may_change_blindly },
	[STAGE_FAILURES] = { try_failures, is_steered },
	[STAGE_SEQUELS] = { try_after_release, has_objects },
	[STAGE_RACES] = { try_races, is_steered },
};

/* The other stages build on what the first one learns. */
bool is_due(const struct entry *entry, enum stage stage)
{
	return entry->stages & 1 << stage && (!entry->is_put_off || corpus->removals.are_allowed) &&
	       (stage == STAGE_COMPARISONS || !(entry->stages & 1 << STAGE_COMPARISONS));
}

static bool looks_for_harm(enum stage stage)
{
	return stage >= STAGE_FAILURES && stage <= STAGE_RACES;
}

bool must_wait(enum stage stage)
{
	return looks_for_harm(stage) &&
	       corpus->cost_of_harm * SHARE_OF_HARM > session->progress.cost &&
	       session->progress.calls - corpus->last_news < QUIET_CALLS &&
	       !is_every_goal_reached();
}

bool proves_slow(struct entry *entry)
{
	struct recording recording;

	while (entry->cost >= SLOW_COST && entry->timings < TIMINGS) {
		entry->timings++;
		load_program(&recording.program, entry->program);
		if (record(&recording, 0))
			entry->cost = at_most(recording.execution.cost, entry->cost);
	}
	return is_slow(entry);
}

/* Those of the last call, and of the closing, that the parent was the first to run. */
static unsigned int count_discoveries(const struct recording *recording)
{
	unsigned int count = 0;

	for (unsigned int i = recording->program.count - 1; i <= recording->program.count; i++)
		for_each_hit(hit, &recording->execution, i)
			count += corpus->finders[hit->feature % FEATURES] == corpus->parent;
	return count;
}

/* One block would not do: a call that is refused early still runs the way out. */
static bool keeps_discoveries(const struct program *program, uint32_t count)
{
	struct recording recording;

	copy_program(&recording.program, program);
	return record(&recording, 0) && count_discoveries(&recording) >= count;
}

/* What a call does depends on the driver's state, so each recording may show more. */
static void add_footprint(struct footprint *sum, const struct footprint *added)
{
	for (unsigned int i = 0; i < COUNT(sum->touched); i++) {
		sum->touched[i] |= added->touched[i];
		sum->changed[i] |= added->changed[i];
	}
	sum->used |= added->used;
	sum->released |= added->released;
}

/* A recording may have added buffers, or changed the calls in front. */
static void keep_recording(struct entry *entry, const struct recording *recording, uint64_t hash)
{
	struct stored stored;

	if (hash_of_program(&recording->program) != hash &&
	    (stored = store_program(&recording->program)).count) {
		entry->program = stored;
		for (unsigned int i = 0; i < entry->output_count; i++)
			entry->outputs[i].call = stored.count - 1;
	}
	entry->cost = at_most(recording->execution.cost, entry->cost);
	entry->has_touched_memory = recording->touched[0] > 0;
	entry->makes_objects |=
		recording->execution.outcomes[recording->program.count - 1].growth > 0;
	add_footprint(&entry->footprint, &recording->execution.footprint);
	entry->field_count = at_most(recording->field_count, ENTRY_FIELDS);
	memcpy(entry->fields, recording->fields, entry->field_count * sizeof(*entry->fields));
}

static bool record_entry(struct entry *entry, struct recording *recording)
{
	uint32_t signature = session->settings.is_steered ? entry->signature : 0;
	struct property same = { keeps_discoveries };
	uint64_t hash;

	load_program(&recording->program, entry->program);
	hash = hash_of_program(&recording->program);
	if (!record(recording, signature))
		return false;
	if (!recording->ran_signature && !entry->was_mended) {
		entry->was_mended = true;
		if (!mend(entry, recording))
			return record_entry(entry, recording);
	}
	same.subject = signature ? count_discoveries(recording) : 0;
	/* Random changes leave calls that do not matter, and so would each program made from this.
	 */
	if (same.subject && entry->stages & 1 << STAGE_COMPARISONS && !entry->was_mended &&
	    remove_calls(&recording->program, same, 1, FEW_CALLS) && !record(recording, signature))
		return false;
	keep_recording(entry, recording, hash);
	return true;
}

/* A stage stays pending until it is over, so one that a crash cuts short is taken up again. */
void take_turn(struct entry *entry, enum stage stage)
{
	struct recording recording;
	uint64_t cost_before = session->progress.cost;
	bool has_more = false;

	corpus->parent = entry - corpus->entries + 1;
	set_mark(MARK_HAD_TURN, mix(entry->key, stage));
	begin_stage();
	if ((!stages[stage].is_worthwhile || stages[stage].is_worthwhile(entry)) &&
	    record_entry(entry, &recording)) {
		stages[stage].run(entry, &recording);
		fail_new_steps(&recording);
		has_more = stages[stage].has_more && stages[stage].has_more();
	}
	if (looks_for_harm(stage))
		corpus->cost_of_harm += session->progress.cost - cost_before;
	if (is_slow(entry))
		corpus->cost_of_slow += session->progress.cost - cost_before;
	if (!has_more)
		entry->stages &= ~(1 << stage);
}
