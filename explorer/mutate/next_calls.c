// SPDX-License-Identifier: MIT
/* Makes programs longer: the first calls on a new descriptor, and calls that follow another. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mutate/mutate.h"

#define REPEATS 16
#define KNOWN_REQUESTS 16
#define PAIRS_PER_ENTRY 48
#define TRANSFERS 6
#define MENDING_TRIES 64

static struct call with_text(struct call call)
{
	set_text(&call, "1\n", 2);
	return call;
}

static void try_on_file(const struct program *program, struct node descriptor)
{
	const struct call calls[] = {
		new_call(DO_READ, ODD_SIZE, 0, 0),
		new_call(DO_READ, PAGE, 0, 0),
		with_pointers(new_call(DO_WRITE, ODD_SIZE, 0, 0)),
		with_text(new_call(DO_WRITE, 0, 0, 0)),
		with_pointers(new_call(DO_IOCTL, ODD_COMMAND, 0, 0)),
		with_pointers(new_call(DO_IOCTL_32, ODD_COMMAND, 0, 0)),
		new_call(DO_POLL, 0, 0, 0),
		new_call(DO_MAP, PAGE, 0, PROT_READ),
		new_call(DO_MAP, PAGE, 0, PROT_READ | PROT_WRITE),
		new_call(DO_SEEK, ODD_SIZE, SEEK_SET, 0),
		new_call(DO_SYNC, 0, 0, 0),
		new_call(DO_LIST, PAGE, 0, 0),
		new_call(DO_ASK_FOR_SIGNALS, 0, 0, 0),
		new_call(DO_SPLICE_OUT, PAGE, 0, 0),
	};
	const struct call *maker = &program->calls[descriptor.call];

	for (unsigned int i = 0; i < COUNT(calls); i++) {
		struct trial trial = try_call(program, descriptor, calls[i]);

		if (calls[i].syscall == DO_IOCTL && maker->syscall == DO_OPEN && trial.own_blocks)
			set_mark(MARK_TAKES_IOCTLS, hash_of_text(maker->text));
	}
}

/* The family of the socket that this call makes or goes back to, or 0. */
static uint64_t family_behind(const struct program *program, int index)
{
	for (; index >= 0; index = maker_of(&program->calls[index]))
		if (program->calls[index].syscall == DO_SOCKET ||
		    program->calls[index].syscall == DO_MAKE_PAIR)
			return program->calls[index].arguments[FAMILY];
	return 0;
}

bool stands_alone(const struct call *call)
{
	for_each_node(at, call)
		if (is_handle(at) && !is_same_place(at->field, argument_field(DESCRIPTOR)))
			return false;
	return true;
}

/* The commands that descriptors made by the same request have been found to take. */
static void try_known_requests(const struct program *program, struct node descriptor)
{
	uint64_t maker = request_of(&program->calls[descriptor.call]), tried[KNOWN_REQUESTS];
	unsigned int count = 0, known;
	struct program other;

	for_each_entry(entry) {
		if (!entry->signature)
			continue;
		load_program(&other, entry->program);

		const struct call *call = last_call(&other);

		if (!is_ioctl(call) || maker_of(call) < 0 ||
		    request_of(&other.calls[maker_of(call)]) != maker || !stands_alone(call))
			continue;
		for (known = 0; known < count && tried[known] != request_of(call);)
			known++;
		if (known < count || count == KNOWN_REQUESTS)
			continue;
		tried[count++] = request_of(call);
		try_call(program, descriptor, *call);
	}
}

void try_first_calls(const struct program *program, struct node descriptor)
{
	uint64_t family = family_behind(program, descriptor.call);

	if (family == AF_NETLINK && program->calls[descriptor.call].syscall == DO_SOCKET &&
	    is_message(last_call(program)))
		return;
	if (family)
		try_on_socket(program, descriptor, family);
	else
		try_on_file(program, descriptor);
	if (program->calls[descriptor.call].syscall != DO_OPEN)
		try_known_requests(program, descriptor);
	try_subsystem_ioctls(program, descriptor);
}

static void list_descriptor(const struct call *maker)
{
	if (is_ioctl(maker))
		list_interface(INTERFACE_DESCRIPTOR, "from ioctl %#x",
			       (uint32_t)maker->arguments[COMMAND]);
	else if (takes_descriptor(maker))
		list_interface(INTERFACE_DESCRIPTOR, "from a call on a socket");
}

/* For a driver that counts, or fills a queue. */
static void try_repeating(const struct program *program)
{
	struct program longer;

	copy_program(&longer, program);
	while (longer.count < at_most(program->count + REPEATS, PROGRAM_CALLS))
		copy_call(&longer.calls[longer.count++], last_call(program));
	attempt(&longer);
}

/* A driver that makes a buffer often says at which offset it can be mapped. */
static void try_outputs_as_offsets(const struct entry *entry, const struct program *program,
				   struct node descriptor)
{
	for (unsigned int i = 0; is_ioctl(last_call(program)) && i < entry->output_count; i++) {
		struct call call = new_call(DO_MAP, PAGE, 0, PROT_READ);
		struct node offset = entry->outputs[i];

		offset.field = argument_field(MAP_OFFSET);
		offset.value &= ~(sizeof(uint64_t) - 1);
		set_node(&call, offset);
		try_call(program, descriptor, call);
	}
}

/* Files that share a handler give no news until one gets a command that it knows. */
static void try_on_other_files(const struct program *program)
{
	int maker = maker_of(last_call(program));
	struct program other;

	if (!is_ioctl(last_call(program)) || maker < 0 || program->calls[maker].syscall != DO_OPEN)
		return;
	for_each_interface(file) {
		uint64_t name = hash_of_text(file->name);

		if (!has_mark(MARK_TAKES_IOCTLS, name))
			continue;
		copy_program(&other, program);
		set_text(&other.calls[maker], file->name, strlen(file->name));
		if (!other.calls[maker].arguments[DEVICE_TYPE] &&
		    !has_mark(MARK_ESTABLISHED, last_key(&other)) &&
		    set_mark(MARK_TRIED, mix(name, request_of(last_call(program)))))
			attempt(&other);
	}
}

/* Some drivers write only if a mount option says so. */
static void try_on_writable_mount(const struct program *program)
{
	struct program other;

	load_program(&other, corpus->writable_mount);
	if (!other.count || other.calls->syscall != program->calls->syscall)
		return;
	while (other.count < program->count) {
		copy_call(&other.calls[other.count], &program->calls[other.count]);
		other.count++;
	}
	attempt(&other);
}

/* Whatever a call has queued must be fetched, before a leak in it shows. */
void try_next_calls(struct entry *entry, const struct recording *recording)
{
	const struct program *program = &recording->program;
	const struct node *own = node_at(last_call(program), argument_field(DESCRIPTOR));
	bool is_socket = family_behind(program, program->count - 1);

	if (recording->made_descriptor) {
		list_descriptor(last_call(program));
		try_first_calls(program, recording->descriptor);
	}
	try_ranges_of_arguments(recording);
	if (recording->touched[0] || recording->result >= 0)
		try_on_other_files(program);
	if (recording->result == -EROFS)
		try_on_writable_mount(program);
	if (is_socket)
		try_socket_sequels(entry, recording);
	if (!own || recording->result < 0)
		return;
	try_call(program, *own, new_call(is_socket ? DO_RECEIVE : DO_READ, PAGE, 0, 0));
	try_call(program, *own, new_call(DO_MAP, PAGE, 0, PROT_READ));
	if (set_mark(MARK_TRIED, mix(entry->key, REPEATS)) && !is_slow(entry))
		try_repeating(program);
	try_outputs_as_offsets(entry, program, *own);
	try_subsystem_sequels(program, *own);
}

static bool join(struct program *joined, const struct program *first, struct stored second)
{
	struct program added;

	copy_program(joined, first);
	load_program(&added, second);
	return append_program(joined, &added, true);
}

bool ran_new_block(const struct entry *entry)
{
	return entry->signature;
}

static bool succeeded_anew(const struct entry *entry)
{
	return entry->signature && entry->has_succeeded;
}

static bool is_furthest(const struct entry *entry)
{
	return is_newest_that(ran_new_block, entry) || is_newest_that(succeeded_anew, entry);
}

/* A call that succeeded may have set a mode, or made an object, that the other calls need. */
void try_pairs(struct entry *entry, const struct recording *recording)
{
	const struct program *program = &recording->program;
	const struct node *own = node_at(last_call(program), argument_field(DESCRIPTOR));
	unsigned int count = corpus->entry_count, tried = 0;
	struct program joined;

	if (!own || recording->result < 0 ||
	    !(sends_data(last_call(program)) || recording->touched[0] ||
	      is_ioctl(last_call(program))))
		return;
	if (set_mark(MARK_TRIED, mix(entry->key, STAGE_PAIRS)))
		try_first_calls(program, *own);
	for (int is_near = true; is_near >= false; is_near--) {
		for (const struct entry *other = corpus->entries + count;
		     other-- > corpus->entries;) {
			if (tried == PAIRS_PER_ENTRY || is_stage_over())
				return;
			if ((other->target == entry->target) != is_near || !other->target ||
			    !is_furthest(other) || !join(&joined, program, other->program))
				continue;
			attempt(&joined);
			tried++;
		}
	}
}

bool transplant(struct program *user, const struct program *from)
{
	for (unsigned int i = 0; i + 1 < user->count; i++) {
		const struct node *own = node_at(&user->calls[i], argument_field(DESCRIPTOR));

		if (!own || key_of(user, i) != last_key(from) ||
		    hash_of_call(&user->calls[i]) == hash_of_call(last_call(from)))
			continue;

		struct node descriptor = *own;

		copy_call(&user->calls[i], last_call(from));
		return set_node(&user->calls[i], descriptor);
	}
	return false;
}

/* A new way to set something up may lead the reads and writes that rest on the old way elsewhere.
 */
void try_transfers_after(const struct program *program)
{
	unsigned int count = corpus->entry_count, tried = 0;
	struct program user;

	if (!stands_alone(last_call(program)))
		return;
	for (const struct entry *other = corpus->entries + count;
	     other-- > corpus->entries && tried < TRANSFERS && !is_stage_over();) {
		if (!is_newest_that(succeeded_anew, other))
			continue;
		load_program(&user, other->program);
		if (!has_size(last_call(&user)) || is_option(last_call(&user)) ||
		    other->shows_state || !transplant(&user, program))
			continue;
		attempt(&user);
		tried++;
	}
}

bool mend(struct entry *entry, struct recording *recording)
{
	unsigned int tries = 0;
	struct program setter;

	/* Those just before it are the likeliest to have set what it found. */
	for (const struct entry *other = entry;
	     other-- > corpus->entries && tries < MENDING_TRIES;) {
		load_program(&setter, other->program);
		if (is_stage_over() ||
		    !(sends_data(last_call(&setter)) || is_ioctl(last_call(&setter))) ||
		    !join(&recording->program, &setter, entry->program))
			continue;
		tries++;
		if (record(recording, entry->signature) && recording->ran_signature)
			return true;
	}
	return false;
}
