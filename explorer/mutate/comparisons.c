// SPDX-License-Identifier: MIT
/*
 * Gets past a check by giving the driver what it compared the input with. The logger says which
 * bytes a value came from where it can. Elsewhere they are recognised by their value.
 */
#include <linux/ioctl.h>
#include <string.h>

#include "mutate/mutate.h"

#define PAGE_SHIFT 12
#define MAX_RANGE 512
#define HANDED_SUBJECTS 2
#define GUESSED_SUBJECTS 3
#define EARLIER_SUBJECTS 4

/* Bits of a field that hold the value that was compared, shifted down by `shift`. */
struct subject {
	unsigned int call;
	struct field field;
	unsigned int shift;
	uint64_t width; /* as a mask, before the shift */
};

static const struct {
	unsigned int shift;
	uint64_t width;
} command_parts[] = {
	{ _IOC_NRSHIFT, _IOC_NRMASK },
	{ _IOC_TYPESHIFT, _IOC_TYPEMASK },
	{ _IOC_SIZESHIFT, _IOC_SIZEMASK },
	{ _IOC_DIRSHIFT, _IOC_DIRMASK },
};

/* Some value, in the latest follow_comparisons(). */
static bool has_tried, has_put_off;

static bool is_value(const struct event *event, uint64_t value)
{
	return low_bytes(value, event->size) == low_bytes(event->value, event->size);
}

static bool has_meaning_as_zero(const struct call *call, unsigned int argument)
{
	switch (call->syscall) {
	case DO_READ:
	case DO_WRITE:
		return argument == POSITION;
	case DO_SEEK:
	case DO_MAP:
	case DO_ALLOCATE:
		return true;
	}
	return is_option(call);
}

/* An ioctl's argument stays a pointer if the driver has used it as one. */
static bool may_change_argument(const struct recording *recording, unsigned int index,
				unsigned int argument)
{
	const struct call *call = &recording->program.calls[index];
	bool is_last = index == recording->program.count - 1;

	if (call->syscall == DO_OPEN)
		return argument == OPEN_FLAGS;
	if (has_trait(call, SETS_UP) || call->syscall == DO_ASK_MAPPER || is_message(call))
		return false;
	if (is_last && is_ioctl(call) && argument == IOCTL_ARGUMENT)
		return !recording->touched[0];
	if (!is_last && is_ioctl(call) && argument == COMMAND)
		return false;
	if (is_linked(call, argument_field(argument)))
		return false;
	return call->arguments[argument] || call->syscall == DO_SOCKET ||
	       (is_last && has_meaning_as_zero(call, argument));
}

/* For bytes that reached the driver by a copy that kept no trace of them. */
static unsigned int find_by_value(const struct recording *recording, const struct event *event,
				  struct field *found)
{
	const struct call *call = last_call(&recording->program);
	unsigned int step = at_most(event->size, sizeof(uint32_t)), count = 0;

	for (uint8_t buffer = 0; event->value && step > 1 && buffer < call->buffer_count;
	     buffer++) {
		for (size_t at = 0; at < recording->touched[buffer] && at < KEPT_BYTES;
		     at += step) {
			found[count] = (struct field){ buffer, event->size, at };
			if (is_value(event, value_at(recording, found[count])) &&
			    ++count == GUESSED_SUBJECTS)
				return count;
		}
	}
	return count;
}

unsigned int find_subjects(const struct recording *recording, const struct event *event,
			   struct field *found)
{
	unsigned int last = recording->program.count - 1, count = 0, handed = 0;
	const struct call *call = last_call(&recording->program);

	if (event->address)
		return field_of_event(recording, event, found);
	for (unsigned int i = DESCRIPTOR + 1; i < CALL_ARGUMENTS; i++)
		if (is_value(event, recording->execution.outcomes[last].arguments[i]) &&
		    may_change_argument(recording, last, i))
			found[count++] = argument_field(i);
	/* What the kernel handed over is not followed once it has been loaded. */
	for (const struct event *earlier = event;
	     earlier-- > recording->execution.events && handed < HANDED_SUBJECTS;) {
		if (earlier->kind == EVENT_HANDED_FIELD &&
		    field_of_event(recording, earlier, &found[count]) &&
		    is_value(event, value_at(recording, found[count])) &&
		    !is_linked(call, found[count]))
			count++, handed++;
	}
	return count ?: find_by_value(recording, event, found);
}

/* The fields of an ioctl's number, and a mapping's offset in pages. */
static unsigned int add_argument_parts(const struct recording *recording, const struct event *event,
				       struct subject *found)
{
	const struct call *call = last_call(&recording->program);
	unsigned int count = 0;

	if (call->syscall == DO_MAP && call->arguments[MAP_OFFSET] >> PAGE_SHIFT == event->value)
		found[count++] =
			(struct subject){ recording->program.count - 1, argument_field(MAP_OFFSET),
					  PAGE_SHIFT, UINT64_MAX };
	for (unsigned int i = 0; is_ioctl(call) && i < COUNT(command_parts); i++) {
		unsigned int shift = command_parts[i].shift;

		if (event->value &&
		    (call->arguments[COMMAND] >> shift & command_parts[i].width) == event->value)
			found[count++] = (struct subject){ recording->program.count - 1,
							   argument_field(COMMAND), shift,
							   command_parts[i].width };
	}
	return count;
}

static bool tests_one_bit(const struct event *event)
{
	return event->kind == EVENT_EQUALITY && __builtin_popcountll(event->mask) == 1;
}

/* The flags that are tested have all the bits of `value`. */
static bool may_be_flags(const struct event *event, uint64_t value)
{
	return tests_one_bit(event) && value && (event->value & value) == value;
}

/* A compiler loads only the byte of a field that it tests, so the field may be wider. */
static struct field wide_enough(struct field field, uint64_t mask)
{
	while (!low_bytes(mask, field.size) && field.size < sizeof(mask))
		field.size *= 2;
	return field;
}

/* State that an earlier call may have set. */
static unsigned int add_earlier_calls(const struct recording *recording, const struct event *event,
				      struct subject *found)
{
	unsigned int count = 0;

	for (unsigned int index = recording->program.count - 1; index--;) {
		const struct call *call = &recording->program.calls[index];

		for (unsigned int i = DESCRIPTOR + 1;
		     i < CALL_ARGUMENTS && count < EARLIER_SUBJECTS; i++)
			if (event->value && is_value(event, call->arguments[i]) &&
			    takes_descriptor(call) && may_change_argument(recording, index, i))
				found[count++] =
					(struct subject){ index, argument_field(i), 0, UINT64_MAX };
		for_each_node(node, call) {
			struct field field = wide_enough(node->field, event->mask);

			if (node->kind == NODE_NUMBER && event->value && count < EARLIER_SUBJECTS &&
			    (is_value(event, node->value) || may_be_flags(event, node->value)) &&
			    !is_linked(call, field))
				found[count++] = (struct subject){ index, field, 0, UINT64_MAX };
		}
	}
	return count;
}

#define ALL_SUBJECTS (MAX_SUBJECTS + COUNT(command_parts) + EARLIER_SUBJECTS)

static unsigned int all_subjects(const struct recording *recording, const struct event *event,
				 struct subject *found)
{
	struct field fields[MAX_SUBJECTS];
	unsigned int field_count = find_subjects(recording, event, fields), count = 0;

	for (unsigned int i = 0; i < field_count; i++)
		if (fields[i].buffer == ARGUMENTS ||
		    !is_linked(last_call(&recording->program), fields[i]))
			found[count++] = (struct subject){ recording->program.count - 1, fields[i],
							   0, UINT64_MAX };
	if (event->address)
		return count;
	count += add_argument_parts(recording, event, found + count);
	return count + add_earlier_calls(recording, event, found + count);
}

static bool is_command(const struct recording *recording, const struct subject *subject)
{
	const struct call *call = &recording->program.calls[subject->call];

	return (is_ioctl(call) && is_same_place(subject->field, argument_field(COMMAND))) ||
	       (is_option(call) && is_same_place(subject->field, argument_field(OPTION)));
}

/*
 * What makes a change the same as an earlier one. A command or a case leads to the same code from
 * any program. Any other check may be one of several that must all pass, so each entry tries it.
 * A mode that an earlier call sets is tried again once the last call succeeds.
 */
static uint64_t identity_of(const struct recording *recording, const struct event *event,
			    const struct subject *subject, uint64_t value)
{
	const struct program *program = &recording->program;
	const struct call *call = &program->calls[subject->call];
	bool is_last = call == last_call(program);
	uint64_t change =
		mix(mix(subject->field.buffer << 16 | subject->field.offset, subject->call), value);

	if (is_command(recording, subject))
		return mix(mix(mix(target_of(program, subject->call), call->syscall),
			       is_ioctl(call) ? 0 : call->arguments[LEVEL]),
			   value);
	if (event->kind == EVENT_CASE || !event->address)
		return mix(mix(last_key(program), event->site),
			   change + (!is_last && recording->result >= 0));
	return mix(hash_of_program(program), change);
}

static uint64_t present_value(const struct recording *recording, const struct subject *subject,
			      const struct event *event)
{
	if (subject->call == recording->program.count - 1)
		return value_at(recording, subject->field);

	const struct node *node = node_at(&recording->program.calls[subject->call], subject->field);

	return node ? node->value : event->value;
}

static void try_value(const struct recording *recording, const struct event *event,
		      const struct subject *subject, uint64_t wanted)
{
	uint64_t present = present_value(recording, subject, event);
	uint64_t mask = (event->mask & subject->width) << subject->shift;
	uint64_t value = (present & ~mask) | (wanted << subject->shift & mask);

	/* The rest of a pointer is no part of a number. */
	if (is_linked(&recording->program.calls[subject->call], subject->field))
		value &= mask;
	value = low_bytes(value, subject->field.size);
	if (value == present)
		return;

	uint64_t identity = identity_of(recording, event, subject, value);

	if (has_mark(MARK_TRIED, identity))
		return;
	if (is_stage_over()) {
		has_put_off = true;
		return;
	}
	has_tried |= set_mark(MARK_TRIED, identity);
	/* Requests share checks, and a crash behind one says nothing of the others. */
	try_number(recording, subject->call, subject->field, value,
		   mix(mix(event->site, wanted),
		       is_command(recording, subject) ? 0 : last_key(&recording->program)));
}

static void try_to_change_outcome(const struct recording *recording, const struct event *event,
				  const struct subject *subject)
{
	uint64_t step = event->mask & -event->mask,
		 present = present_value(recording, subject, event);
	bool is_equal = !((event->value ^ event->wanted) & event->mask);

	try_value(recording, event, subject, event->wanted);
	/* The field is one term of a sum. */
	if (event->address && (present ^ event->value) & event->mask)
		try_value(recording, event, subject, present + event->wanted - event->value);
	if (event->kind == EVENT_ORDER || (event->kind == EVENT_EQUALITY && is_equal))
		try_value(recording, event, subject, event->wanted + step);
	if (event->kind == EVENT_ORDER) {
		try_value(recording, event, subject, event->wanted - step);
		try_value(recording, event, subject, event->base);
		try_value(recording, event, subject, event->base + step);
	}
}

/* The value that would change the outcome, or 0. A bit in a map is set by its number. */
static uint64_t wanted_by(const struct event *event)
{
	if (!event->is_constant)
		return 0;
	if (tests_one_bit(event) && !(event->value & event->mask))
		return __builtin_ctzll(event->mask);
	if (event->kind == EVENT_EQUALITY && !event->value && !event->wanted)
		return 1;
	return event->wanted == event->value ? 0 : event->wanted;
}

static void note_wanted(struct entry *entry, uint64_t wanted)
{
	for (unsigned int i = 0; i < entry->wanted_count; i++)
		if (entry->wanted[i] == wanted)
			return;
	if (!wanted)
		return;
	/* The last checks are the ones that stood in the way. */
	if (entry->wanted_count == ENTRY_WANTED)
		memmove(entry->wanted, entry->wanted + 1,
			--entry->wanted_count * sizeof(*entry->wanted));
	entry->wanted[entry->wanted_count++] = wanted;
}

static void follow_comparison(struct entry *entry, const struct recording *recording,
			      const struct event *event)
{
	struct subject subjects[ALL_SUBJECTS];
	unsigned int count = all_subjects(recording, event, subjects);

	for (unsigned int i = 0; i < count; i++)
		try_to_change_outcome(recording, event, &subjects[i]);
	if (event->address)
		return;
	/* Small values are often the same as an argument by chance. */
	if (!count || subjects[0].field.buffer != ARGUMENTS || event->value <= 1)
		note_wanted(entry, wanted_by(event));
	if (!set_mark(MARK_TRIED,
		      mix(mix(hash_of_program(&recording->program), event->value), event->wanted)))
		return;
	replace_numbers_in_text(recording, event->value, event->wanted);
	if (event->kind == EVENT_ORDER || event->value == event->wanted)
		replace_numbers_in_text(recording, event->value, event->wanted + 1);
	if (event->kind == EVENT_ORDER)
		replace_numbers_in_text(recording, event->value, event->wanted - 1);
}

static void follow_role(const struct recording *recording, const struct event *event)
{
	struct field fields[MAX_SUBJECTS];
	unsigned int count = find_subjects(recording, event, fields);

	if (event->kind == EVENT_DESCRIPTOR && has_words(last_call(&recording->program)))
		supply_descriptors_in_text(recording, event->value, event->wanted);
	for (unsigned int i = 0; i < count; i++) {
		struct call call = *last_call(&recording->program);

		if (event->kind == EVENT_DESCRIPTOR)
			supply_descriptors(recording, fields[i], event->wanted);
		else if (fields[i].size >= sizeof(uint32_t) && !is_linked(&call, fields[i]) &&
			 point_to_new_buffer(&call, fields[i], FILL_POINTERS))
			try_last_call(recording, &call);
	}
}

void follow_comparisons(struct entry *entry, const struct recording *recording)
{
	struct program filled;

	has_tried = has_put_off = false;
	fill_blank_tables(recording, &filled);
	/* First, or a handle that an earlier program left behind would be taken for a constant. */
	supply_handles(entry, recording);
	for_each_event(event, recording) {
		if (event->address & FROM_HARDWARE)
			follow_hardware(recording, event);
		else if (is_comparison(event))
			follow_comparison(entry, recording, event);
		else if (event->kind == EVENT_POINTER || event->kind == EVENT_DESCRIPTOR)
			follow_role(recording, event);
		else if (event->kind >= EVENT_KEYWORD && event->kind != EVENT_ATTRIBUTES)
			follow_text(recording, event);
	}
	solve_length(recording);
}

bool has_comparisons_left(void)
{
	return has_tried && has_put_off;
}

/* A number that is checked against a small bound is often an index into a table of handlers. */
static void try_range(const struct recording *recording, const struct event *event,
		      const struct subject *subject)
{
	uint64_t step = event->mask & -event->mask;
	uint64_t length = step ? ((event->wanted - event->base) & event->mask) / step : 0;
	uint64_t place = mix(event->site, subject->field.buffer << 16 | subject->field.offset);
	bool is_size = has_size(&recording->program.calls[subject->call]) &&
		       is_same_place(subject->field, argument_field(SIZE));
	unsigned int last = recording->program.count - 1;
	uint64_t range =
		mix(place, is_command(recording, subject) ? target_of(&recording->program, last)
							  : key_of(&recording->program, last));

	if (is_size || length > MAX_RANGE || has_mark(MARK_TRIED, range))
		return;
	for (uint64_t i = 0; i < length; i++)
		try_value(recording, event, subject, event->base + i * step);
	set_mark(MARK_TRIED, range);
}

static void try_ranges(const struct recording *recording, bool of_arguments)
{
	struct subject subjects[ALL_SUBJECTS];

	for_each_event(event, recording) {
		unsigned int count =
			event->kind == EVENT_ORDER ? all_subjects(recording, event, subjects) : 0;

		for (unsigned int i = 0; i < count; i++)
			if ((subjects[i].field.buffer == ARGUMENTS) == of_arguments &&
			    subjects[i].call == recording->program.count - 1)
				try_range(recording, event, &subjects[i]);
	}
}

void try_ranges_of_arguments(const struct recording *recording)
{
	try_ranges(recording, true);
}

void try_ranges_of_fields(struct entry *entry, const struct recording *recording)
{
	try_ranges(recording, false);
}
