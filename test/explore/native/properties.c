// SPDX-License-Identifier: MIT
/* properties NAME SEED */
#include <string.h>

#include "corpus/findings.h"
#include "corpus/minimise.h"
#include "fake.h"

#define ROUNDS 500

static struct program one, other;

static struct field any_field(const struct call *call)
{
	return (struct field){ random_below(call->buffer_count), 1 << random_below(4),
			       random_below(40) };
}

static void make_program(struct program *program)
{
	start_program(program, new_open("/dev/fake", 2));
	for (int count = random_below(8); count--;) {
		struct call call =
			new_call(one_in(2) ? DO_IOCTL : DO_WRITE, random_below(99), 0, 0);
		struct node handle = { any_field(&call), NODE_RESULT,
				       random_below(program->count) };

		for (int changes = random_below(6); changes--;) {
			if (one_in(3))
				set_blob(&call, random_below(call.buffer_count),
					 "some of these bytes", random_below(19));
			else if (one_in(3))
				point_to_new_buffer(&call, any_field(&call), random_below(4));
			else
				set_number(&call, any_field(&call), random_below(0x10000));
		}
		if (one_in(3))
			set_node(&call, handle);
		add_call(program, &call, FIRST_RESULT);
	}
}

static void expect_well_formed(const struct program *program)
{
	EXPECT(program->count >= 1 && program->count <= PROGRAM_CALLS);
	for (unsigned int i = 0; i < program->count; i++)
		for_each_node(node, &program->calls[i]) {
			EXPECT(!is_handle(node) || node->call < i);
			EXPECT(node->field.buffer == ARGUMENTS ||
			       node->field.buffer < program->calls[i].buffer_count);
		}
}

static void storing_loses_nothing(void)
{
	make_program(&one);
	memset(&other, 0xff, sizeof(other));
	load_program(&other, store_program(&one));
	EXPECT(other.count == one.count && hash_of_program(&other) == hash_of_program(&one));
}

static void a_number_is_read_back(void)
{
	_Alignas(8) uint8_t bytes[FILLED_BYTES];
	static struct execution execution;
	uint64_t value = random_below(0x20000000);

	do
		make_program(&one);
	while (one.count == 1);

	struct field field = any_field(last_call(&one));

	EXPECT(set_number(last_call(&one), field, value));
	rebuild_buffer(last_call(&one), field.buffer, &execution, bytes, sizeof(bytes));
	EXPECT(memcmp(bytes + field.offset, &value, field.size) == 0);
}

static void edits_keep_each_call_on_its_descriptor(void)
{
	make_program(&one);
	make_program(&other);
	EXPECT(append_program(&one, &other, one_in(2)));
	remove_call(&one, random_below(one.count - 1));
	expect_well_formed(&one);
	EXPECT(last_key(&one) == last_key(&other));
}

static void prepending_keeps_each_call_on_its_descriptor(void)
{
	struct call first = new_call(DO_INTERRUPT, 0, 0, 0);

	make_program(&one);
	copy_program(&other, &one);
	EXPECT(prepend_call(&other, &first));
	expect_well_formed(&other);
	EXPECT(last_key(&one) == last_key(&other));
}

/* Returns how many there are, at any depth. Each nest is exactly full. */
static unsigned int count_attributes(const struct call *call, struct span span, struct span *nest,
				     unsigned int *nests)
{
	unsigned int count = 0, end = span.first;
	const struct nlattr *each;

	if (one_in(++*nests))
		*nest = span;
	for_each_attribute(each, at, call, span)
	{
		end = at + NLA_ALIGN(each->nla_len);
		count++;
		if (each->nla_type & NLA_F_NESTED)
			count += count_attributes(
				call, (struct span){ at + NLA_HDRLEN, at + each->nla_len }, nest,
				nests);
	}
	EXPECT(end == span.end);
	return count;
}

static void a_message_stays_a_tree_and_keeps_its_handles(void)
{
	struct call call = new_message(99, 0, 8);
	unsigned int first = call.lengths[0];

	for (unsigned int added = 0; added < 30; added++) {
		struct span nest, payload;
		bool is_nest = one_in(2);

		EXPECT(is_message(&call));
		EXPECT(count_attributes(&call, (struct span){ first, call.lengths[0] }, &nest,
					&(unsigned int){ 0 }) == added);
		payload = add_attribute(&call, &nest, 1 | is_nest * NLA_F_NESTED, "mark, and more",
					is_nest ? 0 : 4 + random_below(9));
		if (!is_nest)
			set_node(&call, (struct node){ { 0, 4, payload.first }, NODE_RESULT });
	}
	for_each_node(node, &call)
		EXPECT(memcmp(call.text + node->field.offset, "mark", 4) == 0);
}

static bool has_command(const struct program *program, uint32_t command)
{
	for (unsigned int i = 1; i < program->count; i++)
		if (program->calls[i].arguments[COMMAND] == command)
			return true;
	return false;
}

static void minimising_keeps_only_what_is_needed(void)
{
	struct call needed = new_call(DO_IOCTL, 1000, 0, 0);

	make_program(&one);
	set_number(&needed, any_field(&needed), 5);
	needed.caller = 1;
	add_call(&one, &needed, FIRST_RESULT);
	make_program(&other);
	append_program(&one, &other, false);
	minimise(&one, (struct property){ has_command, 1000 });
	EXPECT(one.count == 2 && has_command(&one, 1000));
	EXPECT(last_call(&one)->node_count == 2 && !last_call(&one)->caller);
}

static void a_program_is_news_once(void)
{
	make_program(&one);
	attempt(&one);
	attempt(&one); /* its first success may be news too */
	EXPECT(!attempt(&one).is_news && corpus->entry_count > 0);
}

static void a_step_is_tried_until_it_has_failed(void)
{
	static struct recording recording;
	struct call growing = new_call(DO_IOCTL, GROW, 0, 0);
	uint64_t calls;

	start_anew(1);
	start_program(&recording.program, new_open("/dev/fake", 2));
	add_call(&recording.program, &growing, FIRST_RESULT);
	record(&recording, 0);
	has_spare = true;
	fail_new_steps(&recording);
	EXPECT(corpus->reproducer_count == 0);
	has_spare = false;
	fail_new_steps(&recording);
	EXPECT(corpus->reproducer_count == 1);
	calls = session->progress.calls;
	fail_new_steps(&recording);
	EXPECT(session->progress.calls == calls);
}

static const struct program *request_after(struct call first, uint32_t command, uint64_t argument)
{
	struct call call = new_call(DO_IOCTL, command, argument, 0);

	start_program(&one, first);
	add_call(&one, &call, FIRST_RESULT);
	return &one;
}

static void a_ban_lasts_until_there_is_a_new_object(void)
{
	struct call opening = new_open("/dev/fake", 2);

	start_anew(1);
	for (int crashes = 0; crashes < 3; crashes++) {
		EXPECT(may_run(request_after(opening, USE, crashes)));
		pack_program(session->running, &one);
		session->progress.running_count = one.count;
		session->progress.current_call = 1;
		learn_from_ending();
	}
	attempt(request_after(opening, MAKE, 0));
	EXPECT(!may_run(request_after(opening, USE, 9)));
	attempt(request_after(opening, KEEP, 0));
	EXPECT(may_run(request_after(opening, USE, 9)) && !may_run(request_after(opening, USE, 0)));
}

static void a_refused_write_is_tried_on_a_writable_mount(void)
{
	static struct recording recording;
	struct entry entry = {};

	start_anew(1);
	copy_program(&recording.program, request_after(new_call(DO_MOUNT, 0, 0, 0), STORE, 0));
	record(&recording, 0);
	try_next_calls(&entry, &recording);
	EXPECT(corpus->reproducer_count == 0);
	start_program(&other, new_call(DO_MOUNT, WRITABLE, 0, 0));
	corpus->writable_mount = store_program(&other);
	try_next_calls(&entry, &recording);
	EXPECT(corpus->reproducer_count == 1);
}

/* Returns a hash of all that it kept. */
static uint64_t search(uint64_t seed)
{
	uint64_t hash = 0;

	start_anew(seed);
	start_program(&one, new_open("/dev/fake", 2));
	attempt(&one);
	for (int turn = 0; turn < 10; turn++)
		for_each_entry(entry)
			for (enum stage stage = 0; stage < STAGES; stage++)
				if (is_due(entry, stage))
					take_turn(entry, stage);
	for (int turn = 0; turn < ROUNDS; turn++)
		try_at_random();
	for_each_entry(entry) {
		load_program(&one, entry->program);
		expect_well_formed(&one);
		hash = mix(hash, hash_of_program(&one));
	}
	return mix(hash, session->progress.calls);
}

static void the_stages_find_the_fault(uint64_t seed)
{
	uint64_t first = search(seed);

	EXPECT(corpus->reproducer_count == 1 && corpus->reproducers[0].calls_before < 2000);
	load_program(&one, corpus->reproducers[0].shortest);
	EXPECT(one.count == 3 && gives_finding(&one, FAULT_KEY));
	EXPECT(search(seed) == first && search(seed + 1) != first);
}

int main(int count, char **words)
{
	uint64_t seed = atoi(words[2]);

	start_anew(seed);
#define PROPERTY(name)                                       \
	if (strcmp(words[1], #name) == 0) {                  \
		for (int round = 0; round < ROUNDS; round++) \
			name();                              \
		return 0;                                    \
	}
	PROPERTY(storing_loses_nothing)
	PROPERTY(a_number_is_read_back)
	PROPERTY(edits_keep_each_call_on_its_descriptor)
	PROPERTY(prepending_keeps_each_call_on_its_descriptor)
	PROPERTY(a_message_stays_a_tree_and_keeps_its_handles)
	PROPERTY(minimising_keeps_only_what_is_needed)
	PROPERTY(a_program_is_news_once)
	PROPERTY(a_step_is_tried_until_it_has_failed)
	PROPERTY(a_ban_lasts_until_there_is_a_new_object)
	PROPERTY(a_refused_write_is_tried_on_a_writable_mount)
	EXPECT(strcmp(words[1], "the_stages_find_the_fault") == 0);
	the_stages_find_the_fault(seed);
	return 0;
}
