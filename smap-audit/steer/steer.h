/* SPDX-License-Identifier: (MIT OR GPL-2.0-only) */
/* What the parts that steer the explorer offer, by the file that defines it. */
#ifndef SMAP_AUDIT_STEER_H
#define SMAP_AUDIT_STEER_H

#include "abi/feedback.h"
#include "state/heap.h"

/* explorer.c. NULL unless this guest is being explored. */
extern struct feedback *smap_audit_feedback;
int explorer_init(unsigned long physical_address);

static inline bool is_exploring(void)
{
	return smap_audit_feedback != NULL;
}

/* Whether the explorer is in a call. A worker may be running the driver on its behalf. */
static inline bool wants_feedback(void)
{
	return is_exploring() && READ_ONCE(smap_audit_feedback->explorer) &&
	       (in_task() || smap_audit_feedback->follows_interrupts);
}

static inline bool is_explorer(void)
{
	return wants_feedback() && in_task() && smap_audit_feedback->explorer == current->pid;
}

static inline bool is_recording(void)
{
	return wants_feedback() && smap_audit_feedback->recording;
}

/* feedback.c. Like the counts that they advance, these are safe in any context. */
void feed_comparison(u32 outcome, bool is_of_input);
void feed_match(u32 site); /* each further one in a call is news, as a loop gets a round further */
struct event *feed_event(enum event_kind kind, u64 address); /* NULL if the feedback is full */
void feed_access(const void *user, size_t size, bool write);
void feed_direct_access(const void *user, size_t size, bool write);
void feed_step(enum step_kind kind);
void feed_touch(const struct object *object, const void *address, bool is_write);
void feed_release(const struct object *object);
void feed_finding(u32 key);
void feed_block(u64 block);

/* policies.c. Returns its index among the feedback's rules. `policy` may be NULL. */
struct nla_policy;
u32 feed_policy(const struct nla_policy *policy, unsigned int last_type);

/* registers.c */
void note_register(u32 key, size_t size, u64 value);
void suggest_answer(u32 key, u32 value); /* as if the driver had compared a read of 0 with it */
/* The read that may have given a value which is being compared, as an event's address, or 0. */
u64 register_behind(u64 value, size_t size);

/* inputs.c */
struct input {
	unsigned long address; /* in user space, or 0 */
	size_t size;
};

void note_handed_input(const void *user, const void *copy, size_t size);
/* Such an input, known by its size, has been copied again, as it is between terminals. */
void note_relayed_input(const void *copy, size_t size);
/* `extent` is an offset or a size that rests on `tokens`, in an object of `room` bytes, or of 0. */
void note_extent(u32 tokens, size_t extent, size_t room);
void note_loaded_input(const void *address, size_t size, u32 tokens);
/* Where a byte of the kernel's came from, or 0. */
unsigned long input_at(const void *address);
/* Takes one from `tokens`, or failing that goes by `loaded_from`, which may be NULL. */
struct input next_input(u32 *tokens, const void *loaded_from, size_t size);

#endif
