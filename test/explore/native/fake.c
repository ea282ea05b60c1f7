// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "exec/machine.h"
#include "fake.h"
#include "tasks.h"

#define DESCRIPTOR_MADE 3

static struct execution *running;
static struct outcome *outcome;
static bool is_recording, is_writable;
static uint32_t handle;
bool has_spare;

void start_anew(uint64_t seed)
{
	static struct state *state;

	free(state);
	state = calloc(1, sizeof(*state));
	session = &state->session;
	corpus = &state->corpus;
	corpus->random = seed;
	session->settings.is_steered = true;
	handle = 0x5000;
}

bool reload_driver(void)
{
	return true;
}

bool is_there(const char *path)
{
	return true;
}

void leave_for_new_guest(void)
{
	abort();
}

static void block(uint32_t number)
{
	running->features[running->feature_count++] = (struct hit){ number, 1 };
	session->feedback.ever_ran[number] = true;
	outcome->feature_count++;
	outcome->own_blocks++;
}

static void tell(struct event event)
{
	if (is_recording)
		running->events[running->event_count++] = event;
}

static bool equals(uint32_t site, uint64_t address, uint32_t value, uint32_t wanted,
		   bool is_constant)
{
	tell((struct event){
		EVENT_EQUALITY, 4, is_constant, site, address, { { value, wanted, UINT32_MAX } } });
	block(2 * site + (value == wanted));
	return value == wanted;
}

static long grow(const struct call *call)
{
	if (has_spare)
		return 0;
	tell((struct event){ EVENT_STEP, STEP_ALLOCATION, .site = 15 });
	if (call->failure == FAILURE_ALLOCATION && call->failed_at == 1)
		running->findings[running->finding_count++] = FAULT_KEY;
	return 0;
}

static long keep(void)
{
	block(2);
	outcome->growth = 1;
	return 0;
}

static long store(void)
{
	if (!is_writable)
		return -EROFS;
	running->findings[running->finding_count++] = FAULT_KEY;
	return 0;
}

static long driver_ioctl(const struct call *call, uint32_t live_handle)
{
	uint64_t start = (uintptr_t)buffer_address(0, 0);
	uint32_t command = outcome->arguments[COMMAND], words[4];

	if (command == GROW)
		return grow(call);
	if (command == KEEP || command == STORE)
		return command == KEEP ? keep() : store();
	if (equals(10, 0, command, MAKE, true))
		return ++handle;
	if (!equals(11, 0, command, USE, true) || outcome->arguments[IOCTL_ARGUMENT] != start)
		return -ENOTTY;
	rebuild_buffer(call, 0, running, (uint8_t *)words, sizeof(words));
	tell((struct event){ EVENT_READ, .address = start, .value = sizeof(words) });
	for (unsigned int i = 0; i < COUNT(words); i++)
		tell((struct event){ EVENT_FIELD, 4, .address = start + 4 * i });
	if (!equals(12, start, words[0], live_handle, false) || !live_handle ||
	    !equals(13, start + 4, words[1], FIRST_CONSTANT, true) ||
	    !equals(14, start + 12, words[3], SECOND_CONSTANT, true))
		return -EINVAL;
	running->findings[running->finding_count++] = FAULT_KEY;
	return 0;
}

void execute(const struct program *program, struct run_options options, struct execution *result)
{
	uint32_t before = handle;

	running = result;
	result->feature_count = result->event_count = result->finding_count = result->creations = 0;
	for (unsigned int i = 0; i <= program->count; i++) {
		const struct call *call = &program->calls[i];

		outcome = &result->outcomes[i];
		*outcome = (struct outcome){ -EINVAL, .descriptor = -1,
					     .first_feature = result->feature_count };
		if (i == program->count)
			break;
		is_recording = options.records && call == last_call(program);
		memcpy(outcome->arguments, call->arguments, sizeof(call->arguments));
		apply_nodes(call, ARGUMENTS, result, outcome->arguments,
			    sizeof(outcome->arguments));
		if (call->syscall == DO_OPEN || call->syscall == DO_MOUNT) {
			is_writable = call->arguments[1] & WRITABLE;
			block(1);
			outcome->result = outcome->descriptor = DESCRIPTOR_MADE;
		} else if (call->syscall == DO_IOCTL &&
			   outcome->arguments[DESCRIPTOR] == DESCRIPTOR_MADE) {
			outcome->result = driver_ioctl(call, handle > before ? handle : 0);
		}
		for (unsigned int buffer = 0; buffer < call->buffer_count; buffer++)
			rebuild_buffer(call, buffer, result, outcome->after[buffer], KEPT_BYTES);
	}
	session->progress.calls += program->count;
	session->progress.cost += result->cost = program->count;
}
