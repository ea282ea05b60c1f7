// SPDX-License-Identifier: MIT
/* Builds and edits programs. */
#include <string.h>

#include "program/identity.h"
#include "program/memory.h"

#define AS_TRAITS(name, traits, ...) traits,

bool has_trait(const struct call *call, enum syscall_trait trait)
{
	static const uint8_t traits[] = { SYSCALLS(AS_TRAITS) };

	return traits[call->syscall] & trait;
}

bool has_words(const struct call *call)
{
	return call->lengths[0] && has_trait(call, SENDS_DATA | TAKES_WORDS) &&
	       strlen(call->text) == call->lengths[0];
}

static struct call_header *header_of(const struct call *call)
{
	return (struct call_header *)call;
}

struct call new_call(enum syscall syscall, uint64_t first, uint64_t second, uint64_t third)
{
	struct call call;

	*header_of(&call) =
		(struct call_header){ syscall, .arguments = { 0, first, second, third } };
	call.text[0] = '\0';
	call.buffer_count = syscall == DO_SEND ? 2 : has_size(&call);
	if (is_ioctl(&call))
		point_to_new_buffer(&call, argument_field(IOCTL_ARGUMENT), FILL_ZEROS);
	return call;
}

struct call new_open(const char *path, int flags)
{
	struct call call = new_call(DO_OPEN, flags, 0, 0);

	set_text(&call, path, strlen(path));
	return call;
}

struct call new_call_about(enum syscall syscall, const char *text, const char *label)
{
	struct call call = new_call(syscall, 0, 0, 0);

	set_text(&call, text, strlen(text));
	if (label)
		set_blob(&call, 1, label, strlen(label));
	return call;
}

const char *blob_of(const struct call *call, unsigned int buffer)
{
	const char *blob = call->text;

	for (unsigned int i = 0; i < buffer; i++)
		blob += call->lengths[i] + (i == 0 || call->lengths[i]);
	return blob;
}

bool set_blob(struct call *call, unsigned int buffer, const void *bytes, size_t length)
{
	char joined[CALL_BLOB_BYTES];
	size_t used = 0;

	for (unsigned int i = 0; i < CALL_BUFFERS; i++) {
		size_t size = i == buffer ? length : call->lengths[i];

		if (used + size >= sizeof(joined))
			return false;
		if (i && !size)
			continue;
		memcpy(joined + used, i == buffer ? bytes : blob_of(call, i), size);
		used += size;
		joined[used++] = '\0';
	}
	memcpy(call->text, joined, used);
	call->lengths[buffer] = length;
	call->blob_bytes = used > 1 ? used : 0;
	return true;
}

bool set_data(struct call *call, const void *bytes, size_t length)
{
	if (!set_blob(call, 0, bytes, length))
		return false;
	if (sends_data(call) || (has_size(call) && has_trait(call, SETS_UP)))
		call->arguments[SIZE] = length;
	return true;
}

void set_text(struct call *call, const char *text, size_t length)
{
	set_data(call, text, at_most(length, CALL_TEXT - 1));
}

static bool overlap(struct field one, struct field other)
{
	return one.buffer == other.buffer && one.offset < other.offset + other.size &&
	       other.offset < one.offset + one.size;
}

const struct node *node_at(const struct call *call, struct field field)
{
	for (unsigned int i = call->node_count; i--;)
		if (overlap(call->nodes[i].field, field))
			return &call->nodes[i];
	return NULL;
}

bool is_linked(const struct call *call, struct field field)
{
	for (unsigned int i = 0; i < call->node_count; i++)
		if (call->nodes[i].kind != NODE_NUMBER && overlap(call->nodes[i].field, field))
			return true;
	return false;
}

void remove_node(struct call *call, unsigned int index)
{
	struct node *node = &call->nodes[index];

	memmove(node, node + 1, (--call->node_count - index) * sizeof(*node));
}

/* A wider number stays, since later nodes are laid over earlier ones. */
static void remove_nodes_under(struct call *call, struct field field)
{
	for (unsigned int i = call->node_count; i--;) {
		const struct node *old = &call->nodes[i];

		if (overlap(old->field, field) &&
		    (old->kind != NODE_NUMBER || old->field.size <= field.size))
			remove_node(call, i);
	}
}

bool set_node(struct call *call, struct node node)
{
	remove_nodes_under(call, node.field);
	if (call->node_count == CALL_NODES)
		return false;
	call->nodes[call->node_count++] = node;
	return true;
}

bool set_number(struct call *call, struct field field, uint64_t value)
{
	/* Two pointers to one buffer would look like a double fetch. */
	if (is_in_a_buffer(value))
		return false;
	remove_nodes_under(call, field);
	if (field.buffer == ARGUMENTS)
		call->arguments[field.offset / sizeof(uint64_t)] = value;
	else if (field.offset + field.size <= call->lengths[field.buffer] && !node_at(call, field))
		memcpy((char *)blob_of(call, field.buffer) + field.offset, &value, field.size);
	else
		return set_node(call,
				(struct node){ field, .value = low_bytes(value, field.size) });
	return true;
}

bool point_to_new_buffer(struct call *call, struct field field, enum fill fill)
{
	struct node pointer = { field, NODE_POINTER, .buffer = call->buffer_count };

	if (call->buffer_count == CALL_BUFFERS || !set_node(call, pointer))
		return false;
	call->fills[call->buffer_count++] = fill;
	return true;
}

void take_bytes(struct call *call, uint8_t buffer, unsigned int giver, size_t size)
{
	for (uint16_t at = 0; at < size; at += sizeof(uint64_t))
		set_node(call, (struct node){ { buffer, sizeof(uint64_t), at },
					      NODE_OUTPUT,
					      giver,
					      .value = at });
}

int maker_of(const struct call *call)
{
	const struct node *node = node_at(call, argument_field(DESCRIPTOR));

	return node && is_handle(node) ? node->call : -1;
}

/* By the word: an emulated CPU runs a string instruction a byte at a time. Returns the bytes. */
static size_t copy_words(void *to, const void *from, size_t size)
{
	typedef uint64_t __attribute__((may_alias)) word;
	size_t count = (size + sizeof(word) - 1) / sizeof(word);

	for (size_t i = 0; i < count; i++)
		((volatile word *)to)[i] = ((const word *)from)[i];
	return count * sizeof(word);
}

static size_t size_with_nodes(const struct call_header *header)
{
	return sizeof(*header) + header->node_count * sizeof(struct node);
}

void copy_call(struct call *to, const struct call *from)
{
	copy_words(to, from, size_with_nodes(header_of(from)));
	copy_words(to->text, from->text, from->blob_bytes ?: 1);
}

void copy_program(struct program *to, const struct program *from)
{
	to->count = from->count;
	for (unsigned int i = 0; i < from->count; i++)
		copy_call(&to->calls[i], &from->calls[i]);
}

void start_program(struct program *program, struct call first)
{
	program->count = 1;
	copy_call(&program->calls[0], &first);
}

size_t pack_program(void *to, const struct program *from)
{
	size_t used = 0;

	for (const struct call *call = from->calls; call < from->calls + from->count; call++) {
		used += copy_words(to + used, call, size_with_nodes(header_of(call)));
		used += copy_words(to + used, call->text, call->blob_bytes);
	}
	return used;
}

void unpack_program(struct program *to, const void *from, unsigned int count)
{
	to->count = count;
	for (struct call *call = to->calls; call < to->calls + count; call++) {
		from += copy_words(call, from, size_with_nodes(from));
		call->text[0] = '\0';
		from += copy_words(call->text, from, call->blob_bytes);
	}
}

bool add_call(struct program *program, const struct call *call, struct node descriptor)
{
	if (program->count == PROGRAM_CALLS)
		return false;
	copy_call(&program->calls[program->count++], call);
	descriptor.field = argument_field(DESCRIPTOR);
	return !takes_descriptor(call) || set_node(last_call(program), descriptor);
}

static void renumber(struct call *call, const uint8_t *new_indexes)
{
	for (unsigned int i = 0; i < call->node_count; i++)
		if (is_handle(&call->nodes[i]))
			call->nodes[i].call = new_indexes[call->nodes[i].call];
}

bool add_call_on_last(struct program *program, const struct call *call)
{
	return add_call(program, call, result_of(program->count - 1));
}

bool prepend_call(struct program *program, const struct call *call)
{
	uint8_t new_indexes[PROGRAM_CALLS];

	if (program->count == PROGRAM_CALLS)
		return false;
	for (unsigned int i = 0; i < PROGRAM_CALLS; i++)
		new_indexes[i] = i + 1;
	for (unsigned int i = program->count++; i; i--) {
		copy_call(&program->calls[i], &program->calls[i - 1]);
		renumber(&program->calls[i], new_indexes);
	}
	copy_call(program->calls, call);
	return true;
}

static bool is_needed(const struct program *program, unsigned int index)
{
	/* Without it, the later calls would work only by luck. */
	if (program->calls[index].syscall == DO_AWAIT_WORKERS && index + 1 < program->count)
		return true;
	for (const struct call *call = &program->calls[index + 1]; call <= last_call(program);
	     call++)
		for (unsigned int i = 0; i < call->node_count; i++)
			if (is_handle(&call->nodes[i]) && call->nodes[i].call == index)
				return true;
	return false;
}

bool remove_call(struct program *program, unsigned int index)
{
	uint8_t new_indexes[PROGRAM_CALLS];

	if (program->count == 1 || is_needed(program, index))
		return false;
	for (unsigned int i = 0; i < program->count; i++)
		new_indexes[i] = i - (i > index);
	for (program->count--; index < program->count; index++) {
		copy_call(&program->calls[index], &program->calls[index + 1]);
		renumber(&program->calls[index], new_indexes);
	}
	return true;
}

bool postpone_call(struct program *program, unsigned int index, unsigned int followers)
{
	struct call postponed;

	copy_call(&postponed, &program->calls[index]);
	if (!remove_call(program, index))
		return false;
	for (index = program->count++; followers--; index--)
		copy_call(&program->calls[index], &program->calls[index - 1]);
	copy_call(&program->calls[index], &postponed);
	return true;
}

/* The index of a call like the last, or failing one the last's own. */
static unsigned int first_like_last(const struct program *program, unsigned int among)
{
	unsigned int last = program->count - 1;
	const struct call *call = last_call(program);

	for (unsigned int i = 0; i < among; i++)
		if (hash_of_call(&program->calls[i]) == hash_of_call(call) &&
		    maker_of(&program->calls[i]) == maker_of(call))
			return i;
	return last;
}

bool append_program(struct program *to, const struct program *from, bool sharing)
{
	unsigned int own = to->count;
	uint8_t new_indexes[PROGRAM_CALLS];

	for (unsigned int i = 0; i < from->count; i++) {
		if (to->count == PROGRAM_CALLS)
			return false;
		copy_call(&to->calls[to->count++], &from->calls[i]);
		renumber(last_call(to), new_indexes);

		bool may_share = is_needed(from, i) ||
				 (has_trait(&from->calls[i], SETS_UP) && i + 1 < from->count);

		new_indexes[i] = first_like_last(to, sharing && may_share ? own : 0);
		if (new_indexes[i] < own)
			to->count--;
	}
	return true;
}
