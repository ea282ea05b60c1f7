// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Tells which read of the hardware a value came from, by the value itself. */
#include "steer/steer.h"

#define RECENT_READS 16
/* A small value is common, so it counts only for this many comparisons after its read. */
#define COMPARISONS_IN_REACH 12
#define UNCOMMON_VALUE 0x100

static struct read {
	u32 key;
	u64 value, made_at;
} reads[RECENT_READS];
static unsigned int read_count;
static u64 comparisons;

static bool is_logged(u64 address)
{
	u32 count = min_t(u32, smap_audit_feedback->event_count, FEEDBACK_EVENTS);

	while (count--)
		if (smap_audit_feedback->events[count].address == address)
			return true;
	return false;
}

void note_register(u32 key, size_t size, u64 value)
{
	struct event *event;

	if (!wants_feedback())
		return;
	reads[read_count++ % RECENT_READS] = (struct read){ key, value, comparisons };
	if (is_recording() && !is_logged(FROM_HARDWARE | key) &&
	    (event = feed_event(EVENT_REGISTER, FROM_HARDWARE | key))) {
		event->size = size;
		event->value = value;
	}
}

void suggest_answer(u32 key, u32 value)
{
	struct event *event =
		is_recording() ? feed_event(EVENT_EQUALITY, FROM_HARDWARE | key) : NULL;

	if (!event)
		return;
	event->size = sizeof(value);
	event->value = event->base = 0;
	event->wanted = value;
	event->mask = U32_MAX;
}

u64 register_behind(u64 value, size_t size)
{
	comparisons++;
	for (unsigned int age = 1; age <= min(read_count, (unsigned int)RECENT_READS); age++) {
		const struct read *read = &reads[(read_count - age) % RECENT_READS];

		if (low_bytes(read->value ^ value, size) == 0 &&
		    (value >= UNCOMMON_VALUE ||
		     comparisons - read->made_at <= COMPARISONS_IN_REACH))
			return FROM_HARDWARE | read->key;
	}
	return 0;
}
