// SPDX-License-Identifier: MIT
/* Tries values that no comparison asks for, since the fault is often a check that is missing. */
#include "mutate/mutate.h"

#define FIELDS_PER_ENTRY 24

static const uint64_t first_numbers[] = { 0, 1, 2, 33, 255, 4097, 0xc0000000, UINT64_MAX };
/* Flags that are combined before they are tested give no comparison to follow. */
static const uint64_t first_bytes[] = { 0, 1, 2, 4, 8, 16, 33, 64, 128, 255 };
static const uint64_t first_sizes[] = { 0, 1, 4, 8, 32, 255, 1000, 4096, 8200 };

uint64_t interesting_number(void)
{
	if (one_in(3))
		return random_below(9);
	if (one_in(3))
		return random_below(130);
	if (one_in(4))
		return first_numbers[random_below(COUNT(first_numbers))];
	return (1ULL << random_below(one_in(4) ? 33 : 14)) + (one_in(2) ? 0 : random_below(3) - 1);
}

static bool is_first_try(const struct recording *recording, struct field field)
{
	uint64_t key = key_of(&recording->program, recording->program.count - 1);
	/* A field is worth another try once the driver goes further with it. */
	uint64_t place = mix(field.buffer << 16 | field.offset, recording->result >= 0);

	return set_mark(MARK_TRIED, mix(key, mix(place, recording->field_count)));
}

static void try_each(const struct recording *recording, struct field field, const uint64_t *values,
		     unsigned int count)
{
	if (!is_first_try(recording, field))
		return;
	for (unsigned int i = 0; i < count; i++)
		if (low_bytes(values[i], field.size) != value_at(recording, field))
			try_number(recording, recording->program.count - 1, field, values[i], 0);
}

static void try_fills(const struct recording *recording)
{
	static const enum fill fills[] = { FILL_ZEROS, FILL_ONES, FILL_LETTERS };

	for (unsigned int buffer = 0; buffer < last_call(&recording->program)->buffer_count;
	     buffer++) {
		for (unsigned int i = 0; recording->touched[buffer] && i < COUNT(fills); i++) {
			struct call call = *last_call(&recording->program);

			call.fills[buffer] = fills[i];
			try_last_call(recording, &call);
		}
	}
}

/* The kernel refuses vectors and pipes unless the driver takes an iterator, so each is tried once.
 */
static void try_other_forms(const struct recording *recording)
{
	static const uint8_t forms[][2] = {
		{ DO_IOCTL, DO_IOCTL_32 },	     { DO_READ, DO_READ_32 },
		{ DO_WRITE, DO_WRITE_32 },	     { DO_SET_OPTION, DO_SET_OPTION_32 },
		{ DO_GET_OPTION, DO_GET_OPTION_32 }, { DO_READ, DO_READ_PARTS },
		{ DO_READ, DO_SPLICE_OUT },	     { DO_WRITE, DO_WRITE_PARTS },
		{ DO_WRITE, DO_SPLICE_IN },
	};
	const struct program *program = &recording->program;
	uint64_t request = mix(last_key(program), recording->result >= 0);
	struct call call;

	copy_call(&call, last_call(program));
	for (unsigned int i = 0; i < COUNT(forms); i++) {
		call.syscall = forms[i][1];
		if (forms[i][0] == last_call(program)->syscall &&
		    (has_trait(&call, IS_32_BIT)
			     ? session->progress.has_32_bit_calls
			     : set_mark(MARK_TRIED, mix(request, call.syscall))))
			try_last_call(recording, &call);
	}
}

void try_fields(struct entry *entry, const struct recording *recording)
{
	struct call call = *last_call(&recording->program);

	if (has_size(&call) && !is_message(&call))
		try_each(recording, argument_field(SIZE), first_sizes, COUNT(first_sizes));
	/* Only a traced driver shows whether it takes the argument for a pointer. */
	if (is_ioctl(&call) && !recording->touched[0] && session->settings.is_steered)
		try_each(recording, argument_field(IOCTL_ARGUMENT), first_numbers, 3);
	for (unsigned int i = 0; i < at_most(recording->field_count, FIELDS_PER_ENTRY); i++) {
		struct field field = recording->fields[i];

		if (is_linked(&call, field) || (has_words(&call) && field.offset < call.lengths[0]))
			continue;
		if (field.size == 1)
			try_each(recording, field, first_bytes, COUNT(first_bytes));
		else
			try_each(recording, field, first_numbers, COUNT(first_numbers));
	}
	try_fills(recording);
	try_other_forms(recording);
	try_formats(recording);
}
