// SPDX-License-Identifier: MIT
/* Calls on a socket of the driver's: the first, and those that give it a peer or control data. */
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "mutate/mutate.h"

#define ODD_LEVEL 0x5a17
#define ODD_OPTION 0x3c29
#define ODD_CONTROL_BYTES 200
#define ADDRESS_BYTES 110
#define PORT 4660

static struct call with_family(struct call call, uint8_t buffer, uint64_t family)
{
	set_number(&call, (struct field){ buffer, sizeof(sa_family_t), 0 }, family);
	return call;
}

/* The kernel checks that an address is the guest's own, so no comparison leads to one. */
static void try_binding_to_loopback(const struct program *program, struct node descriptor)
{
	const struct sockaddr_in short_one = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	const struct sockaddr_in6 long_one = { AF_INET6, htons(PORT), 0, IN6ADDR_LOOPBACK_INIT };
	struct call call = new_call(DO_BIND, sizeof(short_one), 0, 0);

	set_data(&call, &short_one, sizeof(short_one));
	try_call(program, descriptor, call);
	call = new_call(DO_BIND, sizeof(long_one), 0, 0);
	set_data(&call, &long_one, sizeof(long_one));
	try_call(program, descriptor, call);
}

void try_on_socket(const struct program *program, struct node descriptor, uint64_t family)
{
	const struct call calls[] = {
		new_call(DO_RECEIVE, ODD_SIZE, 0, 0),
		new_call(DO_GET_NAME, ODD_SIZE, 0, 0),
		new_call(DO_GET_PEER, ODD_SIZE, 0, 0),
		with_pointers(new_call(DO_GET_OPTION, ODD_SIZE, ODD_LEVEL, ODD_OPTION)),
		with_pointers(new_call(DO_SET_OPTION, ODD_SIZE, ODD_LEVEL, ODD_OPTION)),
		with_family(new_call(DO_BIND, ADDRESS_BYTES, 0, 0), 0, family),
		with_family(new_call(DO_CONNECT, ADDRESS_BYTES, 0, 0), 0, family),
		with_family(new_call(DO_SEND, ODD_SIZE, 0, ADDRESS_BYTES), ADDRESS_BUFFER, family),
		new_call(DO_SEND, ODD_SIZE, 0, 0),
		with_pointers(new_call(DO_IOCTL, ODD_COMMAND, 0, 0)),
		new_call(DO_POLL, 0, 0, 0),
		new_call(DO_MAP, PAGE, 0, PROT_READ),
		new_call(DO_LISTEN, 0, 0, 0),
		new_call(DO_ACCEPT, 0, 0, 0),
		new_call(DO_SHUT_DOWN, 0, 0, 0),
	};

	for (unsigned int i = 0; i < COUNT(calls); i++)
		try_call(program, descriptor, calls[i]);
	try_binding_to_loopback(program, descriptor);
}

static void try_with_control(const struct recording *recording)
{
	struct call call = *last_call(&recording->program);

	if (is_message(&call) || call.buffer_count != CONTROL_BUFFER)
		return;
	call.syscall = DO_SEND_CONTROL;
	call.fills[call.buffer_count++] = FILL_POINTERS;
	set_number(&call, FIELD_OF(CONTROL_BUFFER, struct cmsghdr, cmsg_len), ODD_CONTROL_BYTES);
	set_number(&call, FIELD_OF(CONTROL_BUFFER, struct cmsghdr, cmsg_level), ODD_LEVEL);
	set_number(&call, FIELD_OF(CONTROL_BUFFER, struct cmsghdr, cmsg_type), ODD_OPTION);
	try_last_call(recording, &call);
}

/* `naming` is the call that left the address in its buffer. */
static struct call addressed(struct call call, uint8_t buffer, unsigned int naming, size_t size)
{
	take_bytes(&call, buffer, naming, size);
	return call;
}

static void add(struct program *program, unsigned int maker, struct call call)
{
	add_call(program, &call, result_of(maker));
}

/* Nothing is received until a second socket connects or sends to one that is bound. */
static void try_peer(const struct recording *recording)
{
	const struct call *binding = last_call(&recording->program);
	size_t size = at_most(binding->arguments[SIZE], sizeof(struct sockaddr_storage));
	unsigned int own = maker_of(binding), naming = recording->program.count;
	unsigned int peer = naming + 1, accepted = peer + 4;
	struct call asking = new_call(DO_GET_NAME, size, 0, 0);
	struct program program;

	/* A family that cannot say which port it chose leaves what was asked for. */
	set_data(&asking, recording->input[0], size);
	copy_program(&program, &recording->program);
	add(&program, own, asking);
	add(&program, own, program.calls[own]);
	add(&program, own, new_call(DO_LISTEN, 0, 0, 0));
	add(&program, peer, addressed(new_call(DO_CONNECT, size, 0, 0), 0, naming, size));
	add(&program, own, new_call(DO_POLL, 0, 0, 0));
	add(&program, own, new_call(DO_ACCEPT, 0, 0, 0));
	for (unsigned int i = 0; i < 2; i++)
		add(&program, i ? own : peer,
		    addressed(new_call(DO_SEND, ODD_SIZE, 0, size), ADDRESS_BUFFER, naming, size));
	add(&program, peer, new_call(DO_SEND, ODD_SIZE, 0, 0));
	add(&program, own, new_call(DO_RECEIVE, PAGE, 0, 0));
	add(&program, accepted, new_call(DO_RECEIVE, PAGE, MSG_DONTWAIT, 0));
	attempt(&program);
}

static bool has_bound(const struct entry *entry)
{
	struct program program;

	load_program(&program, entry->program);
	return entry->has_succeeded && last_call(&program)->syscall == DO_BIND;
}

/* The peer's guesses seldom make a message that the driver takes, as this one is known to be. */
static void try_with_listener(const struct entry *sender, const struct program *sending)
{
	struct program program, binding;

	for_each_entry(entry) {
		if (entry->target != sender->target || !is_newest_that(has_bound, entry))
			continue;
		/* It gets the sender's options, which may decide what it receives. */
		copy_program(&program, sending);
		program.count--;
		load_program(&binding, entry->program);
		if (!append_program(&program, &binding, true))
			continue;

		unsigned int listener = maker_of(last_call(&program));

		if (append_program(&program, sending, false))
			try_call(&program, result_of(listener), new_call(DO_RECEIVE, PAGE, 0, 0));
	}
}

void try_socket_sequels(const struct entry *entry, const struct recording *recording)
{
	const struct program *program = &recording->program;
	const struct call *call = last_call(program);

	if (call->syscall == DO_SEND)
		try_with_control(recording);
	if (call->syscall == DO_SEND && recording->result > 0 && !is_message(call))
		try_with_listener(entry, program);
	if (call->syscall == DO_BIND && recording->result >= 0 &&
	    program->calls[maker_of(call)].syscall == DO_SOCKET &&
	    program->count <= PROGRAM_CALLS / 2)
		try_peer(recording);
}
