// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Tells the explorer what the driver compares its input with, and what it uses it as. */
#include <linux/hash.h>

#include "hooks/hooks.h"

#define INPUTS_PER_VALUE 3
#define EVENTS_PER_SITE 12
#define IS_PART_OF_CONDITION 0x20 /* among the outcomes */

/* llvm-pass/trace/Steering.cpp makes one for each comparison. */
struct comparison {
	u32 site;
	u8 kind; /* of event */
	u8 size;
	u16 case_count; /* 1 for a comparison with a constant */
	u64 mask, base;
	u64 cases[];
};

/* llvm-pass/trace/Inputs.cpp makes one for each user pointer and enumerator of a structure. */
struct typed_member {
	u32 offset;
	u16 kind; /* of event */
	u16 size;
	u64 value;
};

static unsigned int events_of(u32 site)
{
	u32 count = min_t(u32, smap_audit_feedback->event_count, FEEDBACK_EVENTS), seen = 0;

	while (count--)
		seen += smap_audit_feedback->events[count].site == site;
	return seen;
}

static void log_comparison(const struct comparison *how, struct input input, u64 value, u64 wanted)
{
	unsigned int index;

	for (index = 0; index < max_t(unsigned int, how->case_count, 1); index++) {
		struct event *event = feed_event(how->kind, input.address);

		if (!event)
			return;
		event->site = how->site;
		event->size = input.size;
		event->is_constant = how->case_count > 0;
		event->value = value;
		event->wanted = how->case_count ? how->cases[index] : wanted;
		event->mask = how->mask;
		event->base = how->base;
	}
}

/*
 * `outcomes` has this comparison's in its lowest bit, and above it those of the others that decide
 * the same branch. Passing one of them runs no new block, and must still count as progress.
 */
HOOK(void, steering, const struct comparison *how, unsigned long outcomes, u64 value, u64 wanted,
     unsigned long fetched, const void *loaded_from)
{
	unsigned int logged = 0;
	u32 tokens = fetched;
	struct input input;

	if (!wants_feedback())
		return;
	input = next_input(&tokens, loaded_from, how->size);
	if (speaks_for_hardware && !input.address && how->kind <= EVENT_CASE)
		input = (struct input){ register_behind(value, how->size), how->size };
	if (input.address || outcomes & IS_PART_OF_CONDITION)
		feed_comparison(how->site + outcomes, input.address);
	if (input.address && how->kind == EVENT_EQUALITY && how->size >= sizeof(u32) && value > 1 &&
	    value == (how->case_count ? how->cases[0] : wanted))
		feed_match(how->site);
	if (!smap_audit_feedback->recording || (how->kind == EVENT_POINTER && !input.address) ||
	    events_of(how->site) >= (input.address & FROM_HARDWARE ? 2 : EVENTS_PER_SITE))
		return;
	log_comparison(how, input, value, wanted);
	while (tokens && ++logged < INPUTS_PER_VALUE)
		log_comparison(how, next_input(&tokens, NULL, how->size), value, wanted);
}

HOOK(void, receives_from_peer, const void *bytes, size_t size)
{
	note_relayed_input(bytes, size);
}

HOOK(void, typing, const void *start, const struct typed_member *members, size_t count, u64 site)
{
	if (!is_recording() || !input_at(start) || events_of(site))
		return;
	for (const struct typed_member *each = members; each < members + count; each++) {
		unsigned long input = input_at(start + each->offset);
		struct event *event = input ? feed_event(each->kind, input) : NULL;

		if (!event)
			continue;
		*event = (struct event){ each->kind, each->size, true, site, input };
		event->wanted = each->value;
		event->mask = U64_MAX;
	}
}
