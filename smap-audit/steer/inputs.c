// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Tells which of the caller's bytes a value rests on, so that the explorer can change those. */
#include "steer/steer.h"

#define HANDED_COPIES 4
/* A loop over a long buffer must leave room on the feedback for the comparisons that follow. */
#define EVENTS_FOR_FIELDS (FEEDBACK_EVENTS / 2)

/*
 * Copies that the kernel made before it called the driver, as sysfs and the V4L2 core do. They are
 * in no ledger. One that is out of date only misleads the explorer.
 */
static struct handed_copy {
	struct extent copy;
	unsigned long user;
} handed[HANDED_COPIES];
static unsigned int handed_count;

void note_handed_input(const void *user, const void *copy, size_t size)
{
	if (!is_explorer())
		return;
	if (!smap_audit_feedback->own_blocks && smap_audit_feedback->event_count <= 1)
		memset(handed, 0, sizeof(handed));
	handed[handed_count++ % HANDED_COPIES] =
		(struct handed_copy){ { (unsigned long)copy, size }, (unsigned long)user };
}

void note_relayed_input(const void *copy, size_t size)
{
	for (struct handed_copy *each = handed; each < handed + HANDED_COPIES; each++)
		if (wants_feedback() && each->copy.size == size)
			each->copy.start = (unsigned long)copy;
}

static unsigned long handed_input_at(const void *address)
{
	unsigned int age;

	/* A call that has copied nothing has been handed nothing. */
	for (age = 1; smap_audit_feedback->event_count && age <= HANDED_COPIES; age++) {
		const struct handed_copy *each = &handed[(handed_count - age) % HANDED_COPIES];

		if (extent_has(each->copy, address))
			return each->user + ((unsigned long)address - each->copy.start);
	}
	return 0;
}

unsigned long input_at(const void *address)
{
	struct context *context = current_context();
	union cell cell = cell_at(address);
	struct fetched_bytes byte;

	if (is_user_address(address))
		return (unsigned long)address;
	if (context && bytes_of_cell(&context->ledger, cell, &byte) && cell_holds(cell, address))
		return byte.start;
	return handed_input_at(address);
}

struct input next_input(u32 *tokens, const void *loaded_from, size_t size)
{
	const struct context *context = *tokens ? current_context() : NULL;
	const struct fetched_bytes *bytes;

	if (!context) {
		*tokens = 0;
		return (struct input){ loaded_from ? handed_input_at(loaded_from) : 0, size };
	}
	bytes = &context->ledger.tokens[__ffs(*tokens)].bytes;
	*tokens &= *tokens - 1;
	return (struct input){ bytes->start,
			       min_t(size_t, bytes->end - bytes->start, sizeof(u64)) };
}

void note_loaded_input(const void *address, size_t size, u32 tokens)
{
	enum event_kind kind = tokens ? EVENT_FIELD : EVENT_HANDED_FIELD;
	struct event *event;
	struct input input;

	if (!is_recording() || smap_audit_feedback->event_count >= EVENTS_FOR_FIELDS)
		return;
	input = next_input(&tokens, address, size);
	if (input.address && (event = feed_event(kind, input.address)))
		event->size = input.size;
}

void note_extent(u32 tokens, size_t extent, size_t room)
{
	while (tokens && is_recording() && smap_audit_feedback->event_count < EVENTS_FOR_FIELDS) {
		struct input input = next_input(&tokens, NULL, 0);
		struct event *event =
			input.address ? feed_event(EVENT_EXTENT, input.address) : NULL;

		if (!event)
			return;
		event->size = input.size;
		event->site = hash_long(raw_cpu_read(smap_audit_last_block), 32);
		event->value = extent;
		event->wanted = room;
	}
}
