/* SPDX-License-Identifier: MIT */
/*
 * A program is a value: a few system calls, each with a tree of typed arguments. The root is the
 * call's four arguments. A pointer among them, or in a buffer, leads to a buffer of its own, which
 * is a fill with a blob at its start and further nodes on top.
 */
#ifndef PROGRAM_PROGRAM_H
#define PROGRAM_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "program/syscalls.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

enum {
	PROGRAM_CALLS = 24,
	CALLERS = 2,
	CALL_ARGUMENTS = 4,
	CALL_BUFFERS = 12,
	CALL_NODES = 64,
	CALL_BLOB_BYTES = 4096,
	CALL_TEXT = 256, /* the longest path or line, with its end */
	ADDRESS_BUFFER = 1,
	CONTROL_BUFFER = 2,
	RENUMBERED = 99, /* the descriptor that DO_RENUMBER gives */
	ARGUMENTS = 255, /* in place of a buffer */
};

enum argument {
	DESCRIPTOR = 0,
	SIZE = 1,
	OPEN_FLAGS = 1,
	DEVICE_TYPE = 2,
	DEVICE_NUMBER = 3,
	FAMILY = 1,
	COMMAND = 1,
	IOCTL_ARGUMENT = 2,
	POSITION = 2,
	MAP_OFFSET = 2,
	LEVEL = 2,
	OPTION = 3,
	ADDRESS_SIZE = 3,
};

enum fill {
	FILL_ZEROS,
	FILL_POINTERS, /* see memory.c */
	FILL_ONES,     /* as 32-bit numbers */
	FILL_LETTERS,
};

struct field {
	uint8_t buffer;
	uint8_t size;
	uint16_t offset;
};

enum node_kind {
	NODE_NUMBER,  /* `value` */
	NODE_POINTER, /* to `buffer` */
	NODE_RESULT,  /* a handle: the result of the earlier `call` */
	NODE_OUTPUT,  /* a handle: what that left in its `buffer`, at the offset `value` */
	NODE_LENGTH,  /* of the blob of `buffer`, plus `value` */
	NODE_ADDRESS, /* in the `buffer` of the earlier `call`, at the offset `value` */
};

struct node {
	struct field field;
	uint8_t kind, call, buffer;
	uint64_t value;
};

enum failure {
	FAILURE_NONE,
	/* The logger makes these, at the step whose number is `failed_at`. */
	FAILURE_ALLOCATION,
	FAILURE_COPY,
	/* Any kernel has these: `failed_buffer` is so from the offset `failed_at` on. */
	FAILURE_UNMAPPED,
	FAILURE_READ_ONLY,
};

struct call_header {
	uint8_t syscall, buffer_count, node_count;
	uint8_t caller;
	uint8_t failure, failed_buffer;
	uint16_t failed_at;
	uint16_t switch_at; /* the step at which the next call comes in, if that is caller 1's */
	uint8_t fills[CALL_BUFFERS];
	uint16_t lengths[CALL_BUFFERS]; /* of the blobs */
	uint16_t blob_bytes;		/* that are in use */
	uint64_t arguments[CALL_ARGUMENTS];
};

struct call {
	struct call_header;
	struct node nodes[CALL_NODES];
	char text[CALL_BLOB_BYTES]; /* each buffer's blob in turn, and a zero after each */
};

struct program {
	unsigned int count;
	struct call calls[PROGRAM_CALLS];
};

#define FIELD_OF(buffer, type, member) \
	((struct field){ buffer, sizeof(((type *)0)->member), offsetof(type, member) })
#define FIRST_RESULT ((struct node){ .kind = NODE_RESULT })

static inline struct field argument_field(unsigned int index)
{
	return (struct field){ ARGUMENTS, sizeof(uint64_t), index * sizeof(uint64_t) };
}

static inline bool is_same_place(struct field one, struct field other)
{
	return one.buffer == other.buffer && one.offset == other.offset;
}

static inline uint64_t low_bytes(uint64_t value, unsigned int size)
{
	return size >= sizeof(value) ? value : value & ((1ULL << 8 * size) - 1);
}

static inline bool is_ioctl(const struct call *call)
{
	return call->syscall == DO_IOCTL || call->syscall == DO_IOCTL_32;
}

static inline bool is_option(const struct call *call)
{
	return call->syscall == DO_SET_OPTION || call->syscall == DO_GET_OPTION ||
	       call->syscall == DO_SET_OPTION_32 || call->syscall == DO_GET_OPTION_32;
}

/* It replaces a table of netfilter's. Its label names the match or the target in it. */
static inline bool is_rule(const struct call *call)
{
	return call->syscall == DO_SET_OPTION && call->lengths[1];
}

static inline struct call *last_call(const struct program *program)
{
	return (struct call *)&program->calls[program->count - 1];
}

static inline struct node result_of(unsigned int index)
{
	return (struct node){ .kind = NODE_RESULT, .call = index };
}

static inline unsigned int at_most(uint64_t count, unsigned int limit)
{
	return count < limit ? count : limit;
}

static inline bool is_handle(const struct node *node)
{
	return node->kind == NODE_RESULT || node->kind == NODE_OUTPUT || node->kind == NODE_ADDRESS;
}

static inline bool is_cut_off(const struct call *call, unsigned int buffer)
{
	return call->failure >= FAILURE_UNMAPPED && call->failed_buffer == buffer;
}

static inline bool is_ordinary(const struct call *call)
{
	return !call->failure && !call->switch_at && !call->caller;
}

/* Whether the next call is made during this one. */
static inline bool is_raced(const struct program *program, unsigned int index)
{
	return program->calls[index].switch_at && !program->calls[index].caller &&
	       index + 1 < program->count && program->calls[index + 1].caller;
}

#define for_each_node(each, call)                                                                \
	for (const struct node *each = (call)->nodes; each < (call)->nodes + (call)->node_count; \
	     each++)

bool has_trait(const struct call *call, enum syscall_trait trait);
#define takes_descriptor(call) has_trait(call, TAKES_FD)
#define has_size(call) has_trait(call, HAS_SIZE)
#define sends_data(call) has_trait(call, SENDS_DATA)
/* Whether its blob is words for the driver, and not a path or a structure. */
bool has_words(const struct call *call);

/* Its buffers are zeros. An ioctl's argument points to the first. */
struct call new_call(enum syscall syscall, uint64_t first, uint64_t second, uint64_t third);
struct call new_open(const char *path, int flags);
/* `label` may be NULL. */
struct call new_call_about(enum syscall syscall, const char *text, const char *label);
const char *blob_of(const struct call *call, unsigned int buffer);
bool set_blob(struct call *call, unsigned int buffer, const void *bytes, size_t length);
/* These set the blob of buffer 0, and the size. A text is cut to CALL_TEXT. */
bool set_data(struct call *call, const void *bytes, size_t length);
void set_text(struct call *call, const char *text, size_t length);

/* NULL unless one overlaps the field. */
const struct node *node_at(const struct call *call, struct field field);
/* Whether the field holds a pointer, or what an earlier call gave. */
bool is_linked(const struct call *call, struct field field);
/* These replace whatever overlaps, and fail if the call has no room left. */
bool set_node(struct call *call, struct node node);
bool set_number(struct call *call, struct field field, uint64_t value);
bool point_to_new_buffer(struct call *call, struct field field, enum fill fill);
/* The buffer starts with what the earlier call `giver` left in its first. */
void take_bytes(struct call *call, uint8_t buffer, unsigned int giver, size_t size);
void remove_node(struct call *call, unsigned int index);

/* The call that gave this one its descriptor, or -1. */
int maker_of(const struct call *call);

/* These copy only what is in use, which an emulated CPU does far sooner than an assignment. */
void copy_call(struct call *to, const struct call *from);
void copy_program(struct program *to, const struct program *from);
void start_program(struct program *program, struct call first);
/* `descriptor` says where the call gets its own. */
bool add_call(struct program *program, const struct call *call, struct node descriptor);
/* Likewise, with the result of the last call. */
bool add_call_on_last(struct program *program, const struct call *call);
/* `call` must take no handle. */
bool prepend_call(struct program *program, const struct call *call);
/* Fails if a later call needs it. */
bool remove_call(struct program *program, unsigned int index);
/* So that only `followers` calls come after it. Fails if a later call needs it. */
bool postpone_call(struct program *program, unsigned int index, unsigned int followers);
/* With `sharing`, a descriptor that both programs make in the same way is made once. */
bool append_program(struct program *to, const struct program *from, bool sharing);

/* A header, its nodes and its blobs, for each call. Returns the bytes that it has used. */
size_t pack_program(void *to, const struct program *from);
void unpack_program(struct program *to, const void *from, unsigned int count);
#define MAX_PACKED_BYTES sizeof(struct program)

#endif
