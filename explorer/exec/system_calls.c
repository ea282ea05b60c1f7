// SPDX-License-Identifier: MIT
#include <err.h>
#include <sys/wait.h>

#include "exec/avoid.h"
#include "exec/library.h"
#include "exec/system_calls.h"

static size_t dirty_bytes[CALLERS][CALL_BUFFERS];

static struct {
	pthread_t thread;
	const struct call *call;
	struct outcome *outcome;
} second;

/* It only has to end a call that waits, which may be the second caller's. */
static void on_interruption(int number)
{
	if (second.thread && number == SIGUSR1)
		pthread_kill(second.thread, SIGUSR2);
}

/* A kernel without them answers with SIGSEGV. */
static bool survives_32_bit_call(void)
{
	int status = -1;

	if (fork() == 0)
		_exit(ioctl_32(-1, 0, 0) == 0 || errno != EBADF);
	wait(&status);
	return status == 0;
}

/* Present, so that an access where the driver cannot sleep is a finding and not a crash. */
static void map_buffer(void *address)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE;

	if (mmap(address, BUFFER_BYTES + 4096, PROT_READ | PROT_WRITE, flags, -1, 0) != address)
		err(1, "cannot map %p", address);
	madvise(address, BUFFER_BYTES + 4096, MADV_DONTFORK);
}

void prepare_system_calls(void)
{
	struct sigaction interruption = { .sa_handler = on_interruption };

	session->progress.has_32_bit_calls = survives_32_bit_call();
	/* A driver may send any signal. */
	for (int number = 1; number < NSIG; number++)
		if (number != SIGCHLD && number != SIGSEGV && number != SIGBUS)
			sigaction(number, &interruption, NULL);
	for (unsigned int i = 0; i < CALLERS * CALLER_BUFFERS; i++)
		map_buffer(buffer_address(i / CALLER_BUFFERS, i % CALLER_BUFFERS));
	map_spares();
	/* A server would have to copy their page tables. */
	for (unsigned long spare = 1; spare <= SPARES; spare++)
		madvise((void *)(spare << SPARE_SHIFT), BUFFER_BYTES, MADV_DONTFORK);
}

static size_t in_whole_words(uint64_t size)
{
	return size < BUFFER_BYTES ? (size + 7) & ~7UL : BUFFER_BYTES;
}

void note_written(const struct call *call, uint64_t address, uint64_t size)
{
	struct field field;

	if (is_spare(address)) {
		fill((void *)spare_pointer_behind(address),
		     in_whole_words((uint32_t)address + in_whole_words(size)), 0);
		reset_spare(address >> SPARE_SHIFT);
	} else if (field_at(call, address, 1, &field)) {
		size_t *dirty = &dirty_bytes[call->caller][field.buffer];
		size_t end = in_whole_words(field.offset + in_whole_words(size));

		*dirty = end > *dirty ? end : *dirty;
	}
}

void prepare_buffers(const struct call *call, const struct execution *so_far)
{
	for (unsigned int buffer = 0; buffer < call->buffer_count; buffer++) {
		size_t *dirty = &dirty_bytes[call->caller][buffer], size = FILLED_BYTES;
		uint8_t *start = address_for(call, buffer);

		if (buffer == 0 && sends_data(call) && call->arguments[SIZE] > size)
			size = in_whole_words(call->arguments[SIZE]);
		if (call->lengths[buffer] >= size)
			size = in_whole_words(call->lengths[buffer] + 1);
		paint(call, buffer, start, size);
		if (!is_cut_off(call, buffer)) {
			fill(start + size, *dirty > size ? *dirty - size : 0, 0);
			*dirty = size;
		}
		apply_nodes(call, buffer, so_far, start, BUFFER_BYTES);
	}
	for_each_node(node, call)
		if (node->field.buffer != ARGUMENTS &&
		    node->field.offset + node->field.size > FILLED_BYTES)
			note_written(call,
				     (uintptr_t)buffer_address(call->caller, node->field.buffer),
				     node->field.offset + node->field.size);
}

/* Asking takes longer than most messages do. It changes only when the driver is loaded anew. */
static int known_family_id(const char *name)
{
	static char known[GENL_NAMSIZ];
	static int id;

	if (strncmp(known, name, sizeof(known)))
		id = family_id(name);
	snprintf(known, sizeof(known), "%.15s", name);
	return id;
}

#define AS_CASE(name, traits, ...)    \
	case DO_##name:               \
		result = __VA_ARGS__; \
		break;

static long system_call(const struct call *call, const uint64_t *arguments)
{
	const uint64_t first = arguments[1], second = arguments[2], third = arguments[3];
	const int fd = arguments[DESCRIPTOR], flags = first;
	const uint32_t command = first, size = at_most(first, BUFFER_BYTES);
	void *data = address_for(call, 0), *address = address_for(call, 1);
	char *control = (char *)address_for(call, CONTROL_BUFFER);
	const char *text = call->text, *label = call->lengths[1] ? blob_of(call, 1) : "";
	const bool has_star = call->syscall == DO_OPEN && *text == '/' && strchr(text, '*');
	long result = -1;

	if (takes_descriptor(call) && fd <= STDERR_FILENO)
		return -EBADF;
	if (call->syscall == DO_CHANGE && !is_in_a_buffer(first))
		return -EFAULT;
	if (has_trait(call, IS_32_BIT) && !session->progress.has_32_bit_calls)
		return -ENOSYS;
	if (is_ioctl(call) ? is_avoided_command(command)
			   : has_star && is_avoided_path(first_match(text)))
		return -EPERM;
	if (call->syscall == DO_OPEN && is_avoided_writing(text, flags))
		return -EPERM;
	if (call->syscall == DO_FIND_FAMILY && session->settings.task == TASK_EXPLORE)
		return known_family_id(text);
	switch (call->syscall) {
		SYSCALLS(AS_CASE)
	}
	return result == -1 ? -errno : result;
}

void make_system_call(const struct call *call, struct outcome *outcome)
{
	uint8_t *failing = address_for(call, call->failed_buffer);

	if (call->failure == FAILURE_ALLOCATION)
		fail_allocation(call->failed_at);
	else if (call->failure == FAILURE_COPY)
		fail_copy(call->failed_at);
	else if (call->failure)
		cut_off(failing, call->failed_at,
			call->failure == FAILURE_UNMAPPED ? PROT_NONE : PROT_READ);
	outcome->result = system_call(call, outcome->arguments);
	if (call->failure >= FAILURE_UNMAPPED)
		cut_off(failing, call->failed_at, PROT_READ | PROT_WRITE);
	else if (call->failure)
		stop_injecting();
	for (unsigned int buffer = 0; buffer < call->buffer_count; buffer++)
		memcpy(outcome->after[buffer], address_for(call, buffer), sizeof(*outcome->after));
	if (call->failure >= FAILURE_UNMAPPED)
		fill(buffer_address(call->caller, CUT_OFF_BUFFER), BUFFER_BYTES + 4096, 0);
}

static void make_second_call(void)
{
	make_system_call(second.call, second.outcome);
}

void make_racing_calls(const struct call *calls, struct outcome *outcomes)
{
	second.call = &calls[1];
	second.outcome = &outcomes[1];
	second.thread = race_at(calls->switch_at, make_second_call);
	make_system_call(calls, outcomes);
	end_race(second.thread);
	second.thread = 0;
}

void forget_race(void)
{
	ask_logger(SWITCH_AT, 0);
}
