// SPDX-License-Identifier: MIT
/* The main loop: each entry goes through its stages, and spare time goes to random changes. */
#include "corpus/removals.h"
#include "discover/discover.h"
#include "discover/new_files.h"
#include "tasks.h"

#define RANDOM_TRIES 64 /* between two looks for a stage */
#define TURNS_FOR_FIRST_STAGES 5
#define SHARE_OF_SLOW 3 /* they get one call in this many, at least */
#define RANKS 4		/* this guest's quick entries, its slow ones, and likewise the others' */
#define MAX_RESCANS 24
/* A driver that has more is leaking, and would fill the logger's table. */
#define MAX_NEW_OBJECTS 16384

/* Otherwise, each of these many calls without news brings a fresh start. */
static const uint64_t patience[] = { 3000, 60000 };

/* Another guest is likely to have the same entry, and to start with it. */
static bool is_another_jobs(const struct entry *entry)
{
	return session->settings.jobs &&
	       entry->key % session->settings.jobs != session->settings.job;
}

/* The newest first: it is the deepest, and the state that it needs is likeliest to be there. */
static struct entry *next_for(enum stage stage, unsigned int rank)
{
	for (struct entry *entry = corpus->entries + corpus->entry_count;
	     entry-- > corpus->entries;)
		if (is_due(entry, stage) &&
		    2U * is_another_jobs(entry) + proves_slow(entry) == rank)
			return entry;
	return NULL;
}

/* Among a large driver's many entries, those at the door of a goal would wait too long. */
static struct entry *next_near_a_goal(enum stage stage)
{
	unsigned int count = corpus->goal_count, first = random_below(count);

	for (unsigned int i = 0; i < count; i++) {
		struct entry *entry = nearest_to(&corpus->goals[(first + i) % count]);

		if (entry && is_due(entry, stage) && !is_another_jobs(entry))
			return entry;
	}
	return NULL;
}

static bool run_stage_near_a_goal(void)
{
	for (enum stage stage = 0; stage < STAGES; stage++) {
		struct entry *entry = must_wait(stage) ? NULL : next_near_a_goal(stage);

		if (entry) {
			take_turn(entry, stage);
			return true;
		}
	}
	return false;
}

/* The newest entries can lead on and on into one request, while others have had no turn at all. */
static bool run_stage_of_neglected_request(void)
{
	for (enum stage stage = 0; stage <= STAGE_FIELDS; stage++) {
		for_each_entry(entry) {
			if (entry->signature && is_due(entry, stage) && !is_another_jobs(entry) &&
			    !has_mark(MARK_HAD_TURN, mix(entry->key, stage))) {
				take_turn(entry, stage);
				return true;
			}
		}
	}
	return false;
}

static bool run_next_stage(void)
{
	unsigned int turn = corpus->turns++;
	/* The first stages can feed themselves for long, so the others get turns too. */
	unsigned int first =
		turn % TURNS_FOR_FIRST_STAGES ? 0 : turn / TURNS_FOR_FIRST_STAGES % STAGES;

	/* Where all that matters lies behind a slow set-up, the quick entries must not hold it up.
	 */
	bool slow_first = corpus->cost_of_slow * SHARE_OF_SLOW < session->progress.cost;

	if (turn % 2 && run_stage_near_a_goal())
		return true;
	if (turn % 4 == 2 && run_stage_of_neglected_request())
		return true;
	for (unsigned int rank = 0; rank < RANKS; rank++) {
		for (unsigned int step = 0; step < STAGES; step++) {
			enum stage stage = (first + step) % STAGES;
			struct entry *entry =
				must_wait(stage) ? NULL : next_for(stage, rank ^ slow_first);

			if (entry) {
				take_turn(entry, stage);
				return true;
			}
		}
	}
	return false;
}

static void look_at_what_was_created(const struct entry *creator)
{
	struct program program;
	const struct call *call;

	load_program(&program, creator->program);
	call = last_call(&program);
	if (is_message(call) && !is_generic_message(call) && !corpus->link_maker.count)
		corpus->link_maker = creator->program;
	if (call->syscall == DO_MAP_DEVICE)
		return probe_mapped_device(&program);
	if (corpus->rescans < MAX_RESCANS &&
	    (call->syscall == DO_AWAIT_WORKERS || !has_mark(MARK_PROBED, creator->key))) {
		probe_files_made_by(&program);
		set_mark(MARK_PROBED, creator->key);
		corpus->rescans++;
	} else if (has_trait(call, TAKES_WORDS)) {
		/* An option may have made the mount writable. */
		probe_folder(&program, MOUNT_POINT);
	}
}

static void look_at_news(void)
{
	probe_registrations();
	for (; corpus->looked_at < corpus->entry_count && !must_stop(); corpus->looked_at++) {
		const struct entry *entry = &corpus->entries[corpus->looked_at];

		begin_stage();
		if (entry->is_creator)
			look_at_what_was_created(entry);
	}
}

static bool changes_state(const struct entry *entry)
{
	return entry->changes_state;
}

/* Each crash costs a replay, so of a request's entries only the last that changed state is run. */
static bool is_worth_replaying(const struct entry *entry)
{
	return entry->cost < 10 * SLOW_COST &&
	       (entry->leaves_objects || entry->is_creator || !session->settings.is_steered ||
		is_newest_that(changes_state, entry));
}

/* It brings a new guest's driver to the state that the last one's had. */
static void replay_corpus(void)
{
	unsigned int count = corpus->entry_count;
	struct program program;

	for (const struct entry *entry = corpus->entries; entry < corpus->entries + count;
	     entry++) {
		if (!is_worth_replaying(entry))
			continue;
		load_program(&program, entry->program);
		if (!last_call(&program)->failure)
			attempt(&program);
	}
}

static void take_up_earlier_corpus(void)
{
	struct program program;

	while (corpus->taken_up < __atomic_load_n(&corpus->earlier_count, __ATOMIC_ACQUIRE) &&
	       !must_stop()) {
		load_program(&program, corpus->earlier[corpus->taken_up++]);
		attempt(&program);
	}
}

static bool is_done(void)
{
	if (session->progress.calls - corpus->last_news < QUIET_CALLS)
		return false;
	for_each_entry(entry)
		if (entry->stages)
			return false;
	return session->settings.is_steered && has_every_line_run();
}

/*
 * An earlier call may have left the driver in a state that hides a goal, and that nothing undoes.
 * So the entries that came nearest are tried again in a new guest, before anything else.
 */
static void ask_for_fresh_start(void)
{
	if (corpus->fresh_starts == COUNT(patience) ||
	    session->progress.calls - corpus->last_news < patience[corpus->fresh_starts])
		return;
	for (unsigned int i = 0; i < corpus->goal_count; i++) {
		struct entry *entry = nearest_to(&corpus->goals[i]);

		if (!entry)
			continue;
		entry->stages = 1 << STAGE_COMPARISONS | 1 << STAGE_WANTED_STATE;
		entry->was_mended = entry->wanted_count = 0;
		corpus->is_fresh_start = true;
	}
	corpus->fresh_starts++;
	if (corpus->is_fresh_start && !must_stop())
		session->progress.ending = ENDING_WANTS_NEW_GUEST;
}

void explore(void)
{
	if (!session->progress.calls)
		corpus->first_objects = session->feedback.live_objects;
	learn_from_ending();
	get_past_probe();
	note_first_files();
	watch_first_files();
	while (corpus->is_fresh_start && !must_stop() && run_next_stage())
		continue;
	corpus->is_fresh_start = corpus->parent = 0;
	replay_corpus();
	take_up_earlier_corpus();
	probe_new_files();
	look_at_news();
	probe_sockets();
	while (!must_stop() && corpus->entry_count) {
		bool has_stages = run_next_stage();

		take_up_earlier_corpus();
		look_at_news();
		for (int i = 0; i < (has_stages ? 1 : RANDOM_TRIES); i++)
			try_at_random();
		try_removal_while_open(has_stages);
		if (!has_stages)
			schedule_removals();
		if (!has_stages && is_done())
			break;
		if (!has_stages)
			ask_for_fresh_start();
		if (session->progress.calls > session->settings.calls - 1 && !must_stop())
			session->progress.ending = ENDING_TIME_IS_UP;
		if (session->feedback.live_objects > corpus->first_objects + MAX_NEW_OBJECTS &&
		    !must_stop())
			session->progress.ending = ENDING_WANTS_NEW_GUEST;
	}
}
