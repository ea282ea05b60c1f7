// SPDX-License-Identifier: MIT
/*
 * A call that is stopped by the driver's state shows what that state would have to be. Some other
 * call may set it, often on another file, so the wanted value is put into each in turn.
 */
#include "mutate/mutate.h"

#define SETTER_FIELDS 4
#define TRIES_PER_STAGE 200

bool put_wanted(const struct entry *setter, struct call *call, unsigned int choice, uint64_t value)
{
	if (has_words(call)) {
		replace_last_number(call, value);
		return choice == 0;
	}
	if (is_ioctl(call) && !setter->has_touched_memory)
		return choice == 0 && set_number(call, argument_field(IOCTL_ARGUMENT), value);
	return choice < setter->field_count && !is_linked(call, setter->fields[choice]) &&
	       set_number(call, setter->fields[choice], value);
}

/* A setter that the program has already would undo one that ran before it. */
static bool set_before(struct program *joined, const struct program *program,
		       const struct entry *setter, unsigned int choice, uint64_t value)
{
	for (unsigned int i = program->count - 1; i--;) {
		if (key_of(program, i) != setter->key || !setter->has_touched_memory)
			continue;
		copy_program(joined, program);
		return put_wanted(setter, &joined->calls[i], choice, value);
	}
	load_program(joined, setter->program);
	return put_wanted(setter, last_call(joined), choice, value) &&
	       append_program(joined, program, true);
}

/* Returns how many programs it tried. */
static unsigned int try_setter(const struct entry *entry, const struct recording *recording,
			       const struct entry *setter)
{
	unsigned int tries = 0;
	struct program joined;

	load_program(&joined, setter->program);

	/* Once the entry gets further, the same value may be wanted for another check. */
	uint64_t pair = mix(mix(mix(entry->key, entry->signature), setter->key),
			    hash_of_text(last_call(&joined)->text));

	for (unsigned int i = 0; i < entry->wanted_count * SETTER_FIELDS; i++) {
		uint64_t value = entry->wanted[i / SETTER_FIELDS], choice = i % SETTER_FIELDS;

		if (choice > setter->field_count ||
		    has_mark(MARK_TRIED, mix(mix(pair, value), choice)))
			continue;
		if (!set_before(&joined, &recording->program, setter, choice, value))
			continue;
		set_mark(MARK_TRIED, mix(mix(pair, value), choice));
		attempt(&joined);
		tries++;
	}
	return tries;
}

static bool may_set(const struct entry *setter)
{
	return setter->has_succeeded && setter->target &&
	       !(setter->stages & 1 << STAGE_COMPARISONS) && may_change_blindly(setter) &&
	       !is_slow(setter);
}

/* The calls on its own file come first, or those on others would use up its tries. */
void try_wanted_state(struct entry *entry, const struct recording *recording)
{
	unsigned int tries = 0;

	for (int is_near = true; is_near >= false; is_near--)
		for_each_entry(setter)
			if ((setter->target == entry->target) == is_near && may_set(setter) &&
			    tries < TRIES_PER_STAGE && !is_stage_over())
				tries += try_setter(entry, recording, setter);
}
