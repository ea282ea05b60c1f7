// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "corpus/admission.h"
#include "corpus/findings.h"
#include "corpus/removals.h"
#include "program/message.h"

#define MAX_LIFTED_BANS 4

/* What one call reached that no call had before. */
struct news {
	bool is_any, is_first_success;
	uint32_t block; /* as a feature, plus 1 */
};

static bool is_new(uint8_t *seen, uint8_t bit)
{
	bool was_clear = !(*seen & bit);

	*seen |= bit;
	return was_clear;
}

/*
 * Requests share the code that checks their input. So the outcome of such a check is news to each
 * request in turn, once that request has earned a place in the corpus.
 */
static void gather_news(struct news *news, const struct execution *execution, unsigned int index,
			uint64_t key, unsigned int next_entry)
{
	for_each_hit(hit, execution, index) {
		uint32_t feature = hit->feature % FEATURES;
		bool is_block = !(hit->feature & FEATURE_OF_COMPARISON);
		uint8_t count = is_block ? hit->count : 1;

		if (!corpus->seen[feature] && is_block) {
			news->block = feature + 1;
			corpus->finders[feature] = next_entry + 1;
		}
		news->is_any |= is_new(&corpus->seen[feature], count < 2 ? 1 : count < 8 ? 2 : 4);
	}
	if (!execution->outcomes[index].feature_count ||
	    !(news->is_any || has_mark(MARK_ESTABLISHED, key)))
		return;
	for_each_hit(hit, execution, index)
		if (hit->feature & FEATURE_OF_INPUT)
			news->is_any |= is_new(
				&corpus->seen_in_context[mix(key, hit->feature) % FEATURES], 1);
}

/* Without the pass, a call's result is all that can be seen of it. */
static void gather_news_from_result(struct news *news, const struct program *program,
				    unsigned int index, long result)
{
	bool is_understood = result >= 0 || result == -EFAULT;
	uint64_t about = is_understood ? key_of(program, index) : target_of(program, index);
	uint64_t feature = mix(about, result < 0 ? result : 0) % FEATURES;

	if (is_new(&corpus->seen[feature], 1))
		*news = (struct news){ .is_any = true, .block = feature + 1 };
}

/* The first success of a request may run no new block, yet it is what later calls can build on. */
static bool is_first_success(const struct call *call, uint64_t key, const struct outcome *outcome)
{
	return outcome->result >= 0 && outcome->own_blocks && has_mark(MARK_ESTABLISHED, key) &&
	       set_mark(MARK_SUCCEEDED,
			mix(key, has_words(call) && isalpha(call->text[0]) ? call->text[0] : 0));
}

static void wake_stages_for(const struct entry *added)
{
	for_each_entry(other) {
		if (other->wants_handle && added->output_count && added->signature)
			other->stages |= 1 << STAGE_HANDLES;
		if (other->wanted_count && other->signature && added->has_succeeded)
			other->stages |= 1 << STAGE_WANTED_STATE;
	}
}

static bool is_banned(uint64_t key)
{
	return corpus->has_bans && has_mark(MARK_BANNED, mix(key, corpus->lifted_bans));
}

/* A request may have crashed only for want of an object that there now is. */
static void lift_bans(void)
{
	if (!corpus->has_bans || corpus->lifted_bans == MAX_LIFTED_BANS)
		return;
	corpus->has_bans = false;
	corpus->lifted_bans++;
}

/* It reads a file in /proc, /sys or debugfs, or asks netlink for a dump. */
static bool shows_state(const struct program *program)
{
	const struct call *call = last_call(program);
	const struct call *maker = maker_of(call) < 0 ? call : &program->calls[maker_of(call)];

	return is_dump(call) || (call->syscall == DO_READ && maker->syscall == DO_OPEN &&
				 (!strncmp(maker->text, "/proc/", strlen("/proc/")) ||
				  !strncmp(maker->text, "/sys/", strlen("/sys/"))));
}

/* Timing it again would take as long as a stage of a quick one. */
static bool is_known_to_be_slow(const struct program *program, const struct execution *execution)
{
	for (unsigned int i = 0; i < program->count; i++)
		if (has_trait(&program->calls[i], SETS_UP) &&
		    execution->outcomes[i].descriptor >= 0)
			return true;
	return execution->creations;
}

static struct entry *admit_up_to(const struct program *whole, unsigned int index,
				 const struct execution *execution, uint32_t signature)
{
	struct entry *entry = &corpus->entries[corpus->entry_count];
	struct program program;

	copy_program(&program, whole);
	program.count = index + 1;
	corpus->last_news = session->progress.calls;
	if (corpus->entry_count == ENTRIES) {
		session->progress.overflows++;
		return NULL;
	}
	*entry = (struct entry){
		.program = store_program(&program),
		.key = key_of(&program, index),
		.target = target_of(&program, index),
		.signature = signature,
		.cost = execution->cost,
		.timings = is_known_to_be_slow(&program, execution) ? TIMINGS : 0,
		.has_succeeded = execution->outcomes[index].result >= 0,
		.changes_state =
			execution->outcomes[index].result >= 0 &&
			(execution->outcomes[index].stores || is_rule(last_call(&program))),
		.shows_state = shows_state(&program),
		.leaves_objects = execution->outcomes[index].growth > 0 &&
				  growth_of(whole, execution) > 0 && !last_call(&program)->failure,
		.stages = signature ? (1 << STAGES) - 1 : 1 << STAGE_COMPARISONS,
	};
	/* It ran no new block, but what it has set may lead later calls to one. */
	if (entry->changes_state && (execution->outcomes[index].growth > 0 ||
				     execution->creations || is_rule(last_call(&program))))
		entry->stages |= 1 << STAGE_NEXT_CALLS | 1 << STAGE_EFFECTS;
	if (entry->changes_state && execution->creations)
		entry->stages |= 1 << STAGE_PAIRS;
	/* It reached an error exit, and there is nothing behind one. */
	if (last_call(&program)->failure)
		entry->signature = entry->stages = 0;
	if (!entry->program.count)
		return NULL;
	if (entry->leaves_objects && signature)
		lift_bans();
	if (takes_descriptor(last_call(&program)))
		entry->output_count =
			find_outputs(&program, index, execution, entry->outputs, ENTRY_OUTPUTS);
	set_mark(MARK_ESTABLISHED, entry->key);
	is_first_success(last_call(&program), entry->key, &execution->outcomes[index]);
	corpus->entry_count++;
	wake_stages_for(entry);
	return entry;
}

struct entry *admit(const struct program *program, const struct execution *execution)
{
	return admit_up_to(program, program->count - 1, execution, 0);
}

bool may_run(const struct program *program)
{
	if (session->settings.task >= TASK_MINIMISE)
		return !must_stop();
	if (must_stop() || has_mark(MARK_FATAL, hash_of_program(program)) ||
	    has_barred_removal(program))
		return false;
	for (unsigned int i = 0; i < program->count; i++)
		if (is_banned(key_of(program, i)))
			return false;
	return true;
}

bool may_change_blindly(const struct entry *entry)
{
	return !entry->is_fragile && !has_mark(MARK_RISKY, entry->key);
}

static void admit_news(const struct program *program, const struct execution *execution)
{
	unsigned int next_entry = corpus->entry_count, last = program->count - 1;
	struct news news[PROGRAM_CALLS];
	struct entry *entry = NULL;

	for (unsigned int i = 0; i <= last; i++) {
		const struct outcome *outcome = &execution->outcomes[i];
		uint64_t key = key_of(program, i);

		news[i] = (struct news){};
		if (session->settings.is_steered)
			gather_news(&news[i], execution, i, key, next_entry);
		else
			gather_news_from_result(&news[i], program, i, outcome->result);
		if (i == last)
			gather_news(&news[i], execution, program->count, key, next_entry);
		news[i].is_first_success = is_first_success(&program->calls[i], key, outcome);
		news[i].is_any |= news[i].is_first_success;
		/* The worker may have begun during the call before, and its files come later. */
		news[i].is_any |= program->calls[i].syscall == DO_AWAIT_WORKERS &&
				  execution->creations && i && news[i - 1].block;
		next_entry += news[i].is_any;
	}
	for (unsigned int i = 0; i <= last; i++) {
		if (!news[i].is_any)
			continue;
		entry = admit_up_to(program, i, execution, news[i].block);
		if (entry && entry->stages && news[i].is_first_success)
			entry->stages |= 1 << STAGE_NEXT_CALLS | 1 << STAGE_EFFECTS;
	}
	/* A set-up that works brings files, and new options may bring others. */
	if (entry && (execution->creations ||
		      (has_trait(last_call(program), SETS_UP) &&
		       execution->outcomes[last].descriptor >= 0 && news[last].is_any)))
		entry->is_creator = true;
}

static bool is_extraordinary(const struct program *program)
{
	for (const struct call *call = program->calls; call <= last_call(program); call++)
		if (!is_ordinary(call) || call->syscall == DO_ANSWER || call->syscall == DO_LIE ||
		    call->syscall == DO_LOAD)
			return true;
	return false;
}

static bool has_race(const struct program *program)
{
	for (unsigned int i = 0; i < program->count; i++)
		if (is_raced(program, i))
			return true;
	return false;
}

static bool attempt_with(const struct program *program, struct run_options options,
			 struct execution *execution)
{
	unsigned int entries = corpus->entry_count;
	bool is_allowed =
		may_run(program) && !(corpus->reason && has_mark(MARK_FATAL, corpus->reason));

	if (is_allowed)
		execute(program, options, execution);
	corpus->reason = 0;
	if (!is_allowed)
		return false;
	if (!has_race(program))
		admit_news(program, execution);
	keep_if_grower(program, execution);
	keep_reproducers(program, execution);
	notice_removal(program, execution, corpus->entry_count > entries);
	return true;
}

bool attempt_into(const struct program *program, struct execution *execution)
{
	return attempt_with(program, (struct run_options){ .may_resume = true }, execution);
}

bool attempt_recorded(const struct program *program, uint64_t reason, struct execution *execution)
{
	corpus->reason = reason;
	return attempt_with(program, (struct run_options){ .records = true }, execution);
}

struct trial attempt_for(const struct program *program, uint64_t reason)
{
	unsigned int entries = corpus->entry_count;
	struct trial trial = { .result = -EPERM };
	struct execution execution;
	const struct outcome *last = &execution.outcomes[program->count - 1];

	corpus->reason = reason;
	if (attempt_into(program, &execution)) {
		trial = (struct trial){ corpus->entry_count > entries,
					last->result,
					last->own_blocks,
					last->path,
					false,
					{} };
		trial.made_descriptor = find_descriptor(program, &execution, &trial.descriptor);
	}
	return trial;
}

struct trial attempt(const struct program *program)
{
	return attempt_for(program, 0);
}

/* The first ending costs only that one change. Each like it costs the request more. */
void learn_from_ending(void)
{
	const struct feedback *feedback = &session->feedback;
	unsigned int findings = at_most(feedback->finding_count, FEEDBACK_FINDINGS);
	struct program program;
	uint64_t key;

	if (!session->progress.running_count)
		return;
	unpack_program(&program, session->running, session->progress.running_count);
	key = key_of(&program, at_most(session->progress.current_call, program.count - 1));
	set_mark(MARK_FATAL, hash_of_program(&program));
	if (corpus->reason)
		set_mark(MARK_FATAL, corpus->reason);
	corpus->reason = session->progress.running_count = 0;
	/* The request itself may be harmless. */
	if (is_extraordinary(&program))
		return;
	if (corpus->parent)
		corpus->entries[corpus->parent - 1].is_fragile = true;
	if (!set_mark(MARK_CRASH, findings ? feedback->findings[findings - 1] : 0) &&
	    !set_mark(MARK_RISKY, key)) {
		set_mark(MARK_BANNED, mix(key, corpus->lifted_bans));
		corpus->has_bans = true;
	}
}
