/* SPDX-License-Identifier: MIT */
/* All that exploring has learnt. It has no pointers, so that the host can carry it between guests.
 */
#ifndef CORPUS_CORPUS_H
#define CORPUS_CORPUS_H

#include "exec/session.h"
#include "program/identity.h"

enum {
	GOALS = 2048,
	GOAL_GUARDS = 31,
	PART_WORDS = 1 << 17,
	REPRODUCERS = 512,
	ENTRIES = 4096,
	STORE_BYTES = 16 << 20,
	SHARED_BYTES = 4 << 20, /* at the store's end, where the host puts other guests' programs */
	ENTRY_FIELDS = 24,
	ENTRY_OUTPUTS = 4,
	ENTRY_WANTED = 6,
	MARKS = 1 << 18,
	WORDS = 256,
	GROWERS = 512,
	FIRST_FILES = 16,
};

/* What is done with each entry, in order of urgency. mutate/stages.c has the table. */
enum stage {
	STAGE_COMPARISONS,
	STAGE_NEXT_CALLS,
	STAGE_ATTRIBUTES,
	STAGE_EFFECTS,
	STAGE_FIELDS,
	STAGE_HANDLES,
	/* These four look for harm, and seldom reach a new user site. */
	STAGE_FAILURES,
	STAGE_SEQUELS,
	STAGE_BOUNDS,
	STAGE_RACES,
	STAGE_RANGES,
	STAGE_PAIRS,
	STAGE_WANTED_STATE,
	STAGES
};

/* A block to reach, and those that lead to it, nearest first. All are features. */
struct goal {
	uint32_t block;
	uint32_t guards[GOAL_GUARDS];
};

/* A packed program. Its count of calls is 0 if the store was full. */
struct stored {
	uint32_t offset, count;
};

struct reproducer {
	uint32_t key;
	uint32_t is_wanted; /* by the host, for the present task */
	uint32_t is_confirmed;
	uint32_t needs_unloading; /* and has no program until it is minimised */
	uint64_t calls_before;	  /* how many it took to find */
	struct stored whole, shortest;
};

/* A program that reached something new with its last call. */
struct entry {
	struct stored program;
	uint64_t key, target;
	uint32_t signature; /* a block that it was the first to run, as a feature, plus 1 */
	uint32_t cost;
	uint16_t stages;    /* those still to come, as bits */
	uint8_t is_fragile; /* a change to it ended a guest */
	uint8_t wants_handle, was_mended, timings, has_succeeded, has_touched_memory, makes_objects;
	uint8_t changes_state, shows_state;
	uint8_t leaves_objects; /* that outlast its descriptors */
	uint8_t is_put_off;	/* see removals.h */
	uint8_t is_creator;	/* of files or devices, which have not been looked for yet */
	uint8_t field_count, output_count, wanted_count;
	struct footprint footprint;
	struct field fields[ENTRY_FIELDS];  /* that the driver read */
	struct node outputs[ENTRY_OUTPUTS]; /* that another call may want */
	uint64_t wanted[ENTRY_WANTED];	    /* values that it wanted some state to have */
};

/* See removals.h. */
struct removals {
	char files[FIRST_FILES][CALL_TEXT]; /* that the driver made before any call */
	uint32_t has_files, file_count;
	uint32_t count, are_allowed;
	struct stored first;
	uint32_t first_missing, was_tried_while_open;
	uint64_t calls_before;
};

struct corpus {
	/* The host reads or writes these. */
	uint64_t random; /* the generator's state */
	uint32_t goal_count, earlier_count, entry_count, reproducer_count, stored_bytes;
	struct goal goals[GOALS];
	uint32_t parts[PART_WORDS]; /* of lines: each a count and that many features. 0 ends them */
	struct reproducer reproducers[REPRODUCERS];
	struct stored earlier[ENTRIES]; /* an earlier run's corpus, and other guests' */
	struct entry entries[ENTRIES];
	struct stored reloading;  /* it unloads each of the driver's modules, and loads each */
	struct stored configured; /* its last call has the parameters that were found */
	struct stored link_maker; /* it makes a network device of the driver's own kind */
	struct stored writable_mount;
	struct stored growers[GROWERS]; /* programs that left the driver with more objects */
	uint32_t grower_count, growers_run;
	uint64_t store[STORE_BYTES / sizeof(uint64_t)];

	uint8_t seen[FEATURES]; /* a bit for each range of hits */
	uint8_t seen_in_context[FEATURES];
	uint16_t finders[FEATURES]; /* the entry that first had the feature, plus 1 */
	uint64_t marks[MARKS];	    /* a hash table */
	uint32_t mark_count, word_count;
	char words[WORDS][EVENT_TEXT]; /* that the driver has looked for */
	uint64_t last_news;	       /* in calls */
	uint64_t cost_of_harm;	       /* spent on the stages that look for it */
	uint64_t cost_of_slow;	       /* spent on the stages of slow entries */
	uint64_t reason;	       /* for the running program: see attempt_for() */
	uint32_t parent;	       /* the entry that it was made from, plus 1 */
	uint32_t looked_at;	       /* the entries whose files have been looked for */
	uint32_t has_old_files, has_probed_files, rescans, turns;
	uint32_t fresh_starts, is_fresh_start;
	uint32_t first_objects; /* that the driver had once it was loaded */
	uint32_t registrations_probed;
	uint32_t taken_up; /* of the earlier programs */
	uint32_t has_bans, lifted_bans;
	struct removals removals;
};

extern struct corpus *corpus;

#define for_each_entry(each)                                                                     \
	for (struct entry *each = corpus->entries; each < corpus->entries + corpus->entry_count; \
	     each++)

struct stored store_program(const struct program *program);
void load_program(struct program *program, struct stored stored);

uint64_t random_below(uint64_t limit);

static inline bool one_in(uint64_t count)
{
	return random_below(count) == 0;
}

/* This many calls without news end the search, once every line has run. */
#define QUIET_CALLS 10000

/* An entry that costs this much, each time that it is tried, waits until the quicker are done. */
#define SLOW_COST 100
#define TIMINGS 3

static inline bool is_slow(const struct entry *entry)
{
	return entry->timings == TIMINGS && entry->cost >= SLOW_COST;
}

/* Whether it has the quality, and no later entry with its key has. Newer ones get further. */
bool is_newest_that(bool (*quality)(const struct entry *entry), const struct entry *entry);

bool is_every_goal_reached(void);
struct entry *nearest_to(const struct goal *goal); /* NULL once it is reached */
bool has_every_line_run(void);

/* A mark says one thing about a hash. */
enum mark {
	MARK_OLD_FILE,	   /* of a path: it was there before the driver */
	MARK_PROBED,	   /* of a path: set last, so that the next guest goes on after a crash */
	MARK_CHOSEN,	   /* of a path: it stands for many like it */
	MARK_TAKES_IOCTLS, /* of a path */
	MARK_COMMAND,	   /* of a netlink family and a command that it has */
	MARK_ESTABLISHED,  /* of a key: it is in the corpus */
	MARK_SUCCEEDED,	   /* of a key */
	MARK_TRIED,	   /* of a change */
	MARK_HAD_TURN,	   /* of a key and a stage */
	MARK_FAILED,	   /* of a step: it has been made to fail */
	MARK_GREW,	   /* of a request and its path: a grower has it */
	MARK_WORD,	   /* of a word: it is in `words` */
	MARK_FATAL,	   /* of a program or a reason: it ended a guest */
	MARK_CRASH,	   /* of a finding's key */
	MARK_RISKY,	   /* of a key: it gets no blind changes */
	MARK_BANNED,	   /* of a key */
	MARK_REMOVES,	   /* of a key and a word: see removals.h */
};

bool has_mark(enum mark mark, uint64_t hash);
/* Returns whether it is new. */
bool set_mark(enum mark mark, uint64_t hash);

#endif
