// SPDX-License-Identifier: MIT
/* Gives a call a descriptor or a handle that only another call can make. */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "mutate/mutate.h"

#define HANDLE_FIELDS 4
#define OWN_DEVICES 4
#define SMALL_CORPUS 200

/* In place of a field: the descriptor is named by its number, in the call's words. */
#define IN_TEXT argument_field(CALL_ARGUMENTS - 1)

/* Runs `maker` first, and puts its `output` in the recorded call's field. */
static void try_link(const struct recording *recording, struct field field,
		     const struct program *maker, struct node output, bool sharing)
{
	struct program joined;

	copy_program(&joined, maker);
	output.field = field;
	if (!is_stage_over() && append_program(&joined, &recording->program, sharing) &&
	    set_node(last_call(&joined), output))
		attempt(&joined);
}

static void try_maker(const struct recording *recording, struct field field, struct call call)
{
	struct call renumbering = new_call(DO_RENUMBER, 0, 0, 0);
	struct program maker;

	start_program(&maker, call);
	if (has_words(last_call(&recording->program)) && is_same_place(field, IN_TEXT))
		add_call_on_last(&maker, &renumbering);
	try_link(recording, field, &maker, result_of(maker.count - 1), false);
}

static void supply_sockets(const struct recording *recording, struct field field)
{
	try_maker(recording, field, new_call(DO_MAKE_SERVED, 0, 0, 0));
	try_maker(recording, field, new_call(DO_MAKE_PAIR, AF_INET, SOCK_DGRAM, 0));
	try_maker(recording, field, new_call(DO_MAKE_PAIR, AF_INET, SOCK_STREAM, 0));
	try_maker(recording, field, new_call(DO_SOCKET, AF_INET, SOCK_DGRAM, 0));
	try_maker(recording, field, new_call(DO_SOCKET, AF_INET6, SOCK_DGRAM, 0));
	try_maker(recording, field, new_call(DO_SOCKET, AF_UNIX, SOCK_STREAM, 0));
	try_maker(recording, field, new_call(DO_SOCKET, AF_PACKET, SOCK_RAW, 0));
}

static void supply_files(const struct recording *recording, struct field field)
{
	unsigned int devices = 0;

	try_maker(recording, field, new_call(DO_MAKE_FILE, 0, 0, 0));
	try_maker(recording, field, new_call(DO_MAKE_PIPE, false, 0, 0));
	try_maker(recording, field, new_call(DO_MAKE_PIPE, true, 0, 0));
	try_maker(recording, field, new_open(SPARE_DISK, O_RDWR));
	try_maker(recording, field, new_call(DO_MAKE_TAP, 0, 0, 0));
	try_maker(recording, field, recording->program.calls[0]);
	for_each_interface(each)
		if (each->kind == INTERFACE_DEVICE && devices++ < OWN_DEVICES)
			try_maker(recording, field, new_open(each->name, O_RDWR | O_NONBLOCK));
}

static void supply_links(const struct recording *recording, struct field field)
{
	struct call finding = new_call_about(DO_FIND_LINK, OWN_LINK, NULL);
	unsigned int devices = 0;
	struct program maker;

	load_program(&maker, corpus->link_maker);
	if (maker.count && add_call_on_last(&maker, &finding))
		try_link(recording, field, &maker, result_of(maker.count - 1), false);
	for_each_interface(each)
		if (each->kind == INTERFACE_NETWORK_DEVICE && strcmp(each->name, OWN_LINK) &&
		    devices++ < OWN_DEVICES)
			try_maker(recording, field, new_call_about(DO_FIND_LINK, each->name, NULL));
	try_maker(recording, field, new_call_about(DO_FIND_LINK, SPARE_LINK, NULL));
}

void supply_descriptors(const struct recording *recording, struct field field,
			enum descriptor_kind kind)
{
	const struct call *call = last_call(&recording->program);

	/* Each kind has been tried there, unless another call's output names one by chance. */
	if (field.buffer != ARGUMENTS && is_linked(call, field) &&
	    (node_at(call, field)->kind != NODE_OUTPUT || recording->result >= 0))
		return;
	if (kind == DESCRIPTOR_LINK)
		supply_links(recording, field);
	if (kind == DESCRIPTOR_ANY)
		supply_files(recording, field);
	if (kind == DESCRIPTOR_ANY || kind == DESCRIPTOR_EVENT)
		try_maker(recording, field, new_call(DO_MAKE_EVENTFD, 0, 0, 0));
	if (kind == DESCRIPTOR_ANY || kind == DESCRIPTOR_SOCKET)
		supply_sockets(recording, field);
}

/* The call takes its maker's result as an argument that it ignores, so that the maker is kept. */
void supply_descriptors_in_text(const struct recording *recording, uint64_t number,
				enum descriptor_kind kind)
{
	static struct recording named;
	struct call *call;

	copy_program(&named.program, &recording->program);
	call = last_call(&named.program);
	if (kind != DESCRIPTOR_LINK && call->syscall != DO_SEND && !is_linked(call, IN_TEXT) &&
	    replace_number(call, number, RENUMBERED))
		supply_descriptors(&named, IN_TEXT, kind);
}

static bool asks_for_handle(const struct event *event)
{
	return event->kind == EVENT_HANDLE || event->kind == EVENT_DESCRIPTOR ||
	       (event->kind == EVENT_EQUALITY && !event->is_constant && event->size > 1) ||
	       (event->kind == EVENT_ORDER && !event->is_constant && event->address);
}

static unsigned int find_handle_fields(const struct recording *recording, struct field *found)
{
	const struct call *call = last_call(&recording->program);
	struct field subjects[MAX_SUBJECTS];
	unsigned int count = 0, known;

	for_each_event(event, recording) {
		if (!asks_for_handle(event) || !find_subjects(recording, event, subjects))
			continue;
		bool is_argument = subjects[0].buffer == ARGUMENTS;

		if (is_argument ? !is_ioctl(call) || !is_same_place(subjects[0],
								    argument_field(IOCTL_ARGUMENT))
				: is_linked(call, subjects[0]))
			continue;
		for (known = 0; known < count && !is_same_place(found[known], subjects[0]);)
			known++;
		if (known == count && count < HANDLE_FIELDS)
			found[count++] = subjects[0];
	}
	return count;
}

/* A handle seldom crosses to another file, so a large corpus is not searched for that. */
static bool may_supply(const struct entry *maker, const struct entry *user)
{
	return maker->signature &&
	       (maker->target == user->target || corpus->entry_count < SMALL_CORPUS);
}

/* One request may make many kinds of object. Returns whether the last call takes one. */
static bool try_other_kinds(const struct entry *entry, const struct program *program)
{
	const struct node *handle = NULL;
	struct program maker, changed;

	for_each_node(node, last_call(program))
		handle = node->kind == NODE_OUTPUT ? node : handle;
	if (!handle || !is_newest_that(ran_new_block, entry))
		return false;

	uint64_t key = key_of(program, handle->call);

	for_each_entry(other) {
		if (other->key != key || !other->signature || !other->has_succeeded ||
		    is_stage_over() ||
		    !set_mark(MARK_TRIED, mix(other->signature, entry->signature)))
			continue;
		load_program(&maker, other->program);
		copy_program(&changed, program);
		if (stands_alone(last_call(&maker)) && transplant(&changed, &maker))
			attempt(&changed);
	}
	return true;
}

void supply_handles(struct entry *entry, const struct recording *recording)
{
	struct field fields[HANDLE_FIELDS];
	unsigned int count = find_handle_fields(recording, fields);
	struct program maker;

	entry->wants_handle = try_other_kinds(entry, &recording->program) || count > 0;
	for_each_entry(other) {
		for (unsigned int i = 0;
		     may_supply(other, entry) && i < count * other->output_count; i++) {
			struct field field = fields[i / other->output_count];
			struct node output = other->outputs[i % other->output_count];
			uint64_t link = mix(mix(other->key, output.kind << 16 | output.value),
					    mix(entry->key, field.buffer << 16 | field.offset));

			if (!set_mark(MARK_TRIED, link))
				continue;
			load_program(&maker, other->program);
			try_link(recording, field, &maker, output, true);
		}
	}
}
