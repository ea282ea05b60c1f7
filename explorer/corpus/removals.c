// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "corpus/removals.h"
#include "exec/machine.h"

#define MAX_REMOVALS 12 /* each costs a guest */

static bool is_watched[FIRST_FILES];

void watch_first_files(void)
{
	for (unsigned int i = 0; i < corpus->removals.file_count; i++)
		is_watched[i] = is_there(corpus->removals.files[i]);
}

/* Of many devices that are alike, only a few are. */
static bool is_explored(const char *path)
{
	for_each_interface(each)
		if (strcmp(each->name, path) == 0)
			return true;
	return false;
}

const char *missing_file(void)
{
	for (unsigned int i = 0; i < corpus->removals.file_count; i++)
		if (is_watched[i] && !is_there(corpus->removals.files[i]) &&
		    is_explored(corpus->removals.files[i]))
			return corpus->removals.files[i];
	return NULL;
}

/* One file may take the words that add a device, and those that remove one. */
static uint64_t identity_of(const struct program *program, unsigned int index)
{
	const struct call *call = &program->calls[index];
	uint64_t identity = key_of(program, index);

	for (const char *at = call->text; has_words(call) && isalpha(*at); at++)
		identity = mix(identity, *at);
	return identity;
}

bool has_barred_removal(const struct program *program)
{
	if (!corpus->removals.count || corpus->removals.are_allowed)
		return false;
	for (unsigned int i = 0; i < program->count; i++)
		if (has_mark(MARK_REMOVES, identity_of(program, i)))
			return true;
	return false;
}

static void put_off(const struct program *whole, unsigned int culprit, const char *missing)
{
	struct removals *removals = &corpus->removals;
	struct program program;

	removals->count++;
	set_mark(MARK_REMOVES, identity_of(whole, culprit));
	for_each_entry(entry) {
		load_program(&program, entry->program);
		entry->is_put_off = has_barred_removal(&program);
	}
	if (removals->first.count)
		return;
	copy_program(&program, whole);
	program.count = culprit + 1;
	removals->first = store_program(&program);
	removals->first_missing = (missing - removals->files[0]) / sizeof(*removals->files);
	removals->calls_before = session->progress.calls;
}

void notice_removal(const struct program *program, const struct execution *execution, bool is_news)
{
	unsigned int culprit = program->count - 1;
	const char *missing;

	if (corpus->removals.are_allowed || corpus->removals.count == MAX_REMOVALS)
		return;
	if (!(is_news || growth_of(program, execution) < 0) || !(missing = missing_file()))
		return;
	for (unsigned int i = 0; i < program->count; i++)
		culprit = execution->outcomes[i].growth < 0 ? i : culprit;
	put_off(program, culprit, missing);
	leave_for_new_guest();
}

static bool has_stages(bool of_those_put_off)
{
	for_each_entry(entry)
		if (entry->stages && entry->is_put_off == of_those_put_off)
			return true;
	return false;
}

void schedule_removals(void)
{
	struct removals *removals = &corpus->removals;

	if (!removals->count || has_stages(false))
		return;
	removals->are_allowed = has_stages(true);
	if (!removals->are_allowed && removals->count < MAX_REMOVALS && missing_file()) {
		removals->count++;
		leave_for_new_guest();
	}
}
