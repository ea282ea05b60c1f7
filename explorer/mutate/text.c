// SPDX-License-Identifier: MIT
/* Writes the keywords, separators and numbers that a driver's parser looks for. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mutate/mutate.h"

static void remember_word(const char *word)
{
	if (*word && corpus->word_count < WORDS && set_mark(MARK_WORD, hash_of_text(word)))
		snprintf(corpus->words[corpus->word_count++], EVENT_TEXT, "%s", word);
}

/* Puts `added` in place of `removed` characters from `at` on. */
static void splice(struct call *call, size_t at, size_t removed, const char *added)
{
	size_t rest = at + removed < call->lengths[0] ? at + removed : call->lengths[0];
	char text[CALL_BLOB_BYTES + CALL_TEXT];
	size_t length = strlen(added);

	at = at < call->lengths[0] ? at : call->lengths[0];
	memcpy(text, call->text, at);
	memcpy(text + at, added, length);
	memcpy(text + at + length, call->text + rest, call->lengths[0] - rest);
	set_text(call, text, at + length + call->lengths[0] - rest);
}

static void try_splice(const struct recording *recording, size_t at, size_t removed,
		       const char *added, const char *suffix)
{
	struct call call = *last_call(&recording->program);
	char whole[CALL_TEXT];

	snprintf(whole, sizeof(whole), "%s%s", added, suffix);
	splice(&call, at, removed, whole);
	if (set_mark(MARK_TRIED, mix(key_of(&recording->program, recording->program.count - 1),
				     mix(recording->program.count, hash_of_text(call.text)))))
		try_last_call(recording, &call);
}

static void try_bytes(const struct recording *recording, struct field field, const char *bytes,
		      size_t size)
{
	struct call call = *last_call(&recording->program);

	for (size_t done = 0; done < size; done += field.size, field.offset += field.size) {
		uint64_t value = 0;

		field.size = at_most(size - done, sizeof(value));
		if (bytes)
			memcpy(&value, bytes + done, field.size);
		if (field.offset + field.size > BUFFER_BYTES || !set_number(&call, field, value))
			return;
	}
	if (sends_data(&call) && field.buffer == 0 && call.arguments[SIZE] < field.offset)
		call.arguments[SIZE] = field.offset;
	try_last_call(recording, &call);
}

void satisfy_format(const char *format, char *text)
{
	for (char number = '1'; *format; format++) {
		if (*format != '%' || *++format == '%') {
			*text++ = *format;
			continue;
		}
		format += strspn(format, "*0123456789hlLzjt");
		if (*format == '[') {
			*text++ = format[1] == '^' || !format[1] ? 'a' : format[1];
			format = strchrnul(format, ']');
		} else if (*format == 's' || *format == 'c') {
			*text++ = 'a';
		} else if (*format && *format != 'n') {
			*text++ = number < '7' ? number++ : number;
		}
		if (!*format)
			break;
	}
	*text = '\0';
}

static void follow_in_text(const struct recording *recording, const struct event *event, size_t at,
			   const char *wanted)
{
	const struct call *call = last_call(&recording->program);
	size_t word = strcspn(event->seen, " \t\n,=:"), end = call->lengths[0];

	if (event->kind == EVENT_SEPARATOR) {
		try_splice(recording, at + word, 0, wanted, "1");
		try_splice(recording, end - (end && call->text[end - 1] == '\n'), 0, wanted, "1");
		try_splice(recording, end, 0, wanted, "");
		return;
	}
	try_splice(recording, at, word, wanted, "");
	if (has_trait(call, TAKES_WORDS))
		try_splice(recording, at, 0, wanted, call->syscall == DO_MAP_DEVICE ? " " : ",");
	try_splice(recording, at, CALL_TEXT, wanted, "");
	try_splice(recording, at, CALL_TEXT, wanted, "\n");
	try_splice(recording, at, CALL_TEXT, wanted, "1 2 3\n");
	try_splice(recording, at, CALL_TEXT, wanted, " 1 2 3\n");
}

/* The driver takes text, where it was given a fill. */
static void try_as_text(const struct recording *recording, const char *wanted)
{
	struct call call = *last_call(&recording->program);

	call.fills[0] = FILL_ZEROS;
	set_text(&call, wanted, strlen(wanted));
	try_last_call(recording, &call);
}

void follow_text(const struct recording *recording, const struct event *event)
{
	const struct call *call = last_call(&recording->program);
	const char *found = strstr(call->text, event->seen);
	struct field field;
	bool is_placed = field_at(call, event->address, 1, &field);
	bool is_text = call->lengths[0] && strlen(call->text) == call->lengths[0];
	char wanted[EVENT_TEXT];

	if (event->kind == EVENT_ZEROS || event->kind == EVENT_BYTES) {
		if (is_placed && event->kind == EVENT_ZEROS)
			try_bytes(recording, field, NULL, at_most(event->value, KEPT_BYTES));
		else if (is_placed)
			try_bytes(recording, field, event->text, event->size);
		if (event->kind == EVENT_ZEROS)
			return;
	}
	if (event->kind == EVENT_FORMAT)
		satisfy_format(event->text, wanted);
	else
		memcpy(wanted, event->text, sizeof(wanted));
	remember_word(wanted);
	if (is_placed && !field.buffer && !field.offset && sends_data(call) && !call->lengths[0])
		try_as_text(recording, wanted);
	if (is_placed && field.buffer == 0 && is_text && field.offset <= call->lengths[0])
		follow_in_text(recording, event, field.offset, wanted);
	else if (is_placed && event->kind != EVENT_BYTES)
		try_bytes(recording, field, wanted, strlen(wanted) + 1);
	else if (found && is_text && has_trait(call, TAKES_FD | TAKES_WORDS))
		follow_in_text(recording, event,
			       *event->seen ? found - call->text : call->lengths[0], wanted);
}

/* Where the number next stands, from `at` on, or NULL. */
static const char *find_number(const struct call *call, const char *at, uint64_t number, char **end)
{
	for (; has_words(call) && *at; at++)
		if (isdigit(*at) && (at == call->text || !isdigit(at[-1])) &&
		    strtoull(at, end, 10) == number)
			return at;
	return NULL;
}

bool replace_number(struct call *call, uint64_t old, uint64_t new)
{
	char digits[32], *end;
	const char *at = find_number(call, call->text, old, &end);

	snprintf(digits, sizeof(digits), "%" PRId64, new);
	if (at)
		splice(call, at - call->text, end - at, digits);
	return at;
}

void replace_numbers_in_text(const struct recording *recording, uint64_t old, uint64_t new)
{
	struct program changed;
	char digits[32], *end;

	for (unsigned int index = 0; index < recording->program.count; index++) {
		const struct call *call = &recording->program.calls[index];

		for (const char *at = call->text; (at = find_number(call, at, old, &end)); at++) {
			/* Below 10, the driver may as well be reading hexadecimal. */
			for (int is_hex = 0; is_hex <= (old < 10 && new >= 10) && !is_stage_over();
			     is_hex++) {
				snprintf(digits, sizeof(digits), is_hex ? "%" PRIx64 : "%" PRId64,
					 new);
				copy_program(&changed, &recording->program);
				splice(&changed.calls[index], at - call->text, end - at, digits);
				attempt(&changed);
			}
		}
	}
}

void replace_last_number(struct call *call, uint64_t value)
{
	size_t end = call->lengths[0], start;
	char digits[32];

	while (end && !isdigit(call->text[end - 1]))
		end--;
	for (start = end; start && isdigit(call->text[start - 1]);)
		start--;
	if (!end)
		start = end = strcspn(call->text, "\n");
	snprintf(digits, sizeof(digits), "%" PRId64, value);
	splice(call, start, end - start, digits);
}

void change_text_at_random(struct call *call)
{
	static const char *const pieces[] = { " ",  ",", "=",  ":", "\n", "-",
					      "0x", "a", "\"", "{", "/" };
	size_t at = one_in(3) ? 0 : random_below(call->lengths[0] + 1);
	size_t removed = one_in(2) ? 0 : one_in(2) ? strcspn(call->text + at, " \n") : CALL_TEXT;
	char added[CALL_TEXT] = "";

	if (corpus->word_count && one_in(2))
		strcpy(added, corpus->words[random_below(corpus->word_count)]);
	else if (one_in(2))
		snprintf(added, sizeof(added), "%" PRId64, interesting_number());
	else if (one_in(8))
		memset(added, 'a', random_below(CALL_TEXT - 1));
	else
		strcpy(added, pieces[random_below(COUNT(pieces))]);
	splice(call, at, removed, added);
}
