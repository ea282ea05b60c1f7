// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Notices calls into the kernel whose effect we could not see, so that the verdict can name them.
 */
#include <linux/ctype.h>

#include "state/heap.h"
#include "state/unfollowed.h"
#include "state/unwritten.h"

/* Anything larger is a buffer, or the state of a whole device. */
#define LARGEST_STRUCTURE 512

void report_unfollowed(const void *callee, enum unfollowed given, unsigned long at)
{
	struct record *record = record_address(PLACE(UNFOLLOWED), at);

	if (is_first_hit(record)) {
		record->detail = given;
		snprintf(record->text, sizeof(record->text), "%ps", callee);
	}
}

static bool is_string(const char *bytes, size_t size)
{
	size_t length = 0;

	while (length < size && isascii(bytes[length]) && isprint(bytes[length]))
		length++;
	return length && length + 1 == size && !bytes[length];
}

/* Padding, or a member that was left out, as against the unused end of a buffer. */
static bool has_holes(struct extent object)
{
	struct run run = {};

	while (next_run((const u8 *)object.start, object.size, &run)) {
		bool reaches_end = run.start + run.length == object.size;
		bool may_be_padding = run.start && run.length < sizeof(long) &&
				      !is_string((const char *)object.start, run.start);

		if (run.is_convincing && (!reaches_end || may_be_padding))
			return true;
	}
	return false;
}

/* Once the call has returned. */
void settle_doubtful_call(struct context *context)
{
	struct doubtful_call *call = &context->doubtful;

	if (call->given == UNFOLLOWED_USER_MEMORY ||
	    (call->given == UNFOLLOWED_UNWRITTEN_BYTES && has_holes(call->bytes)))
		report_unfollowed(call->callee, call->given, call->at);
	*call = (struct doubtful_call){};
}

void doubt_unwritten_bytes(struct context *context, const void *callee, const void *pointer,
			   unsigned long at)
{
	struct object object;

	if (!has_cells(pointer, LARGEST_STRUCTURE) || !find_object(context, pointer, &object) ||
	    object.extent.start != (unsigned long)pointer ||
	    object.extent.size > LARGEST_STRUCTURE || !has_holes(object.extent))
		return;
	settle_doubtful_call(context);
	context->doubtful =
		(struct doubtful_call){ UNFOLLOWED_UNWRITTEN_BYTES, callee, at, object.extent };
	keep_samples(object.extent, at);
}

void saw_copy_from(struct context *context, const void *from)
{
	if (!context || !extent_has(context->doubtful.bytes, from))
		return;
	drop_samples(context->doubtful.at);
	context->doubtful = (struct doubtful_call){};
}

void saw_user_copy(struct context *context)
{
	if (context && context->doubtful.given == UNFOLLOWED_USER_MEMORY)
		context->doubtful = (struct doubtful_call){};
}
