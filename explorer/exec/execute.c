// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "exec/execute.h"
#include "exec/machine.h"
#include "exec/resume.h"
#include "exec/system_calls.h"
#include "exec/undo.h"

#define FIRST_DESCRIPTOR 3
#define STANDARD_STREAMS ((1ULL << FIRST_DESCRIPTOR) - 1)

/* What takes an emulated guest about as long as a trivial call. */
#define BLOCKS_PER_COST 32
#define MICROSECONDS_PER_COST 100
#define COST_OF_RACE 10
/* A host that is merely busy does not hold a program up for this long. */
#define WAIT_MICROSECONDS 3000
#define STALL_MICROSECONDS 250000

static pid_t own_pid;
static uint32_t objects_before;
static uint64_t open_descriptors = STANDARD_STREAMS;

void prepare_to_execute(void)
{
	int nothing = open("/dev/null", O_RDWR);

	for (int fd = 0; fd < FIRST_DESCRIPTOR; fd++)
		dup2(nothing, fd);
	close_range(FIRST_DESCRIPTOR, ~0U, 0);
	own_pid = getpid();
	prepare_system_calls();
	start_hardware();
}

static void start_feedback(bool records)
{
	struct feedback *feedback = &session->feedback;

	for (unsigned int i = 0; i < at_most(feedback->feature_count, FEEDBACK_FEATURES); i++)
		feedback->hits[feedback->features[i] % FEATURES] = 0;
	feedback->own_blocks = feedback->feature_count = feedback->event_count = 0;
	feedback->stores = 0;
	if (records)
		feedback->footprint = (struct footprint){};
	objects_before = feedback->live_objects;
	feedback->recording = records;
	feedback->explorer = own_pid;
}

static void take_feedback(struct execution *execution, struct outcome *outcome)
{
	struct feedback *feedback = &session->feedback;
	struct hit *hits = execution->features + execution->feature_count;

	feedback->explorer = feedback->follows_interrupts = 0;
	outcome->stores = feedback->stores;
	outcome->own_blocks = feedback->own_blocks;
	outcome->growth = feedback->live_objects - objects_before;
	outcome->first_feature = execution->feature_count;
	outcome->feature_count = at_most(at_most(feedback->feature_count, FEEDBACK_FEATURES),
					 EXECUTION_FEATURES - execution->feature_count);
	outcome->path = 0;
	for (unsigned int i = 0; i < outcome->feature_count; i++) {
		uint32_t feature = feedback->features[i];

		hits[i] = (struct hit){ feature, feedback->hits[feature % FEATURES] };
		outcome->path += feature;
	}
	execution->feature_count += outcome->feature_count;
	execution->cost += 1 + outcome->own_blocks / BLOCKS_PER_COST;
	session->progress.own_blocks += outcome->own_blocks;
}

static void take_events(const struct call *call, struct execution *execution, bool records)
{
	const struct feedback *feedback = &session->feedback;
	unsigned int count = at_most(feedback->event_count, FEEDBACK_EVENTS);

	for (const struct event *event = feedback->events; event < feedback->events + count;
	     event++) {
		if (event->kind == EVENT_WRITE)
			note_written(call, event->address, event->value);
		if (records)
			execution->events[execution->event_count++] = *event;
	}
	if (records)
		execution->footprint = feedback->footprint;
}

/* A driver can install one in any ioctl, and its result need not say so. */
static int take_new_descriptors(const struct call *call, const struct outcome *outcome)
{
	bool result_says = call->syscall == DO_OPEN || call->syscall == DO_SOCKET;
	int first = -1;

	if (call->syscall == DO_CLOSE && outcome->result == 0)
		open_descriptors &=
			~(1ULL << outcome->arguments[DESCRIPTOR] % 64) | STANDARD_STREAMS;
	while (has_trait(call, MAY_MAKE_FD) && ~open_descriptors) {
		int lowest = __builtin_ctzll(~open_descriptors);

		if (result_says ? outcome->result != lowest : fcntl(lowest, F_GETFD) < 0)
			break;
		open_descriptors |= 1ULL << lowest;
		first = first < 0 ? lowest : first;
	}
	return first;
}

static void prepare_call(const struct call *call, struct execution *execution,
			 struct outcome *outcome)
{
	memcpy(outcome->arguments, call->arguments, sizeof(call->arguments));
	apply_nodes(call, ARGUMENTS, execution, outcome->arguments, sizeof(outcome->arguments));
	prepare_buffers(call, execution);
	session->progress.calls++;
}

static void finish_call(const struct call *call, struct execution *execution,
			struct outcome *outcome, bool records)
{
	take_events(call, execution, records);
	if (has_size(call) && outcome->result > 0)
		note_written(call, (uintptr_t)buffer_address(call->caller, 0), outcome->result);
	outcome->descriptor = take_new_descriptors(call, outcome);
}

/* A packet is received in one. */
static bool causes_interrupts(const struct call *call)
{
	return call->syscall == DO_SEND || call->syscall == DO_SEND_CONTROL ||
	       call->syscall == DO_SEND_FROM_FAR_END || call->syscall == DO_INTERRUPT ||
	       call->syscall == DO_PROBE;
}

static void execute_call(const struct call *call, struct execution *execution,
			 struct outcome *outcome, bool records)
{
	prepare_call(call, execution, outcome);
	session->feedback.follows_interrupts = causes_interrupts(call);
	start_feedback(records);
	make_system_call(call, outcome);
	take_feedback(execution, outcome);
	finish_call(call, execution, outcome, records);
}

/* What both calls run is put down to the first. */
static void execute_race(const struct call *calls, struct execution *execution,
			 struct outcome *outcomes)
{
	outcomes[1] = (struct outcome){ .result = -1 };
	for (int i = 0; i < CALLERS; i++)
		prepare_call(&calls[i], execution, &outcomes[i]);
	start_feedback(false);
	make_racing_calls(calls, outcomes);
	take_feedback(execution, outcomes);
	for (int i = 0; i < CALLERS; i++)
		finish_call(&calls[i], execution, &outcomes[i], false);
	execution->cost += COST_OF_RACE;
}

/* The clock counts only where nothing else can: so that a seed repeats a run. */
static unsigned int cost_of_waiting(uint64_t microseconds)
{
	static long sleeps;
	long before = sleeps;
	struct rusage usage;

	if (microseconds < WAIT_MICROSECONDS || getrusage(RUSAGE_THREAD, &usage))
		return 0;
	sleeps = usage.ru_nvcsw;
	return sleeps > before || microseconds >= STALL_MICROSECONDS
		       ? microseconds / MICROSECONDS_PER_COST
		       : 0;
}

static void close_all_of(const struct program *program)
{
	close_range(FIRST_DESCRIPTOR, ~0U, 0);
	open_descriptors = STANDARD_STREAMS;
	undo(program);
	forget_start();
}

/* It is still the session's running program, so a crash is put down to it. */
void finish_executing(void)
{
	const struct program *start = open_start();

	if (!start)
		return;
	session->progress.running_count = start->count;
	session->progress.current_call = start->count - 1;
	close_all_of(start);
	session->progress.running_count = 0;
}

static void close_after(const struct program *program, const struct execution *execution,
			unsigned int kept)
{
	for (unsigned int i = kept; i < program->count; i++) {
		int fd = execution->outcomes[i].descriptor;

		if (fd >= 0 && close(fd) == 0)
			open_descriptors &= ~(1ULL << fd);
	}
	restore_settings(program);
	keep_start(program, execution, kept);
}

static void end_program(const struct program *program, struct execution *result, bool may_keep)
{
	unsigned int kept = may_keep ? start_to_keep(program, result) : 0;
	struct outcome *closing = &result->outcomes[program->count];

	start_feedback(false);
	if (kept)
		close_after(program, result, kept);
	else
		close_all_of(program);
	take_feedback(result, closing);
	for (unsigned int i = 0; i < kept; i++)
		closing->growth -= result->outcomes[i].growth;
}

/* A set-up, or a call that a server of ours will answer. */
static bool is_worth_waiting_for(const struct program *program, unsigned int index)
{
	for (unsigned int i = 0; i < index; i++)
		if (program->calls[i].syscall == DO_MOUNT_SERVED)
			return true;
	return has_trait(&program->calls[index], SETS_UP);
}

/* Returns whether two of them raced. */
static bool execute_calls(const struct program *program, unsigned int first, bool records,
			  struct execution *result)
{
	bool has_raced = false;

	for (unsigned int i = first; i < program->count; i++) {
		session->progress.current_call = i + is_raced(program, i);
		session->progress.is_patient = is_worth_waiting_for(program, i);
		if (is_raced(program, i)) {
			execute_race(&program->calls[i], result, &result->outcomes[i]);
			has_raced = ++i;
			continue;
		}
		execute_call(&program->calls[i], result, &result->outcomes[i],
			     records && i == program->count - 1);
	}
	return has_raced;
}

void execute(const struct program *program, struct run_options options, struct execution *result)
{
	struct progress *progress = &session->progress;
	struct feedback *feedback = &session->feedback;
	unsigned int resumed = options.may_resume && open_start() ? resume(program, result) : 0;
	uint64_t started;
	bool has_raced;

	feedback->finding_count = 0;
	if (!resumed)
		finish_executing();
	prepare_to_undo(program);
	started = microseconds_now();
	result->cost = result->feature_count = result->event_count = 0;
	feedback->creations = feedback->work = 0;
	feedback->only_hardware = options.only_hardware;
	pack_program(session->running, program);
	progress->running_count = program->count;
	has_raced = execute_calls(program, resumed, options.records, result);
	if (options.before_closing) {
		progress->running_count = 0; /* or it would be taken for a stuck call */
		options.before_closing();
		progress->running_count = program->count;
	}
	end_program(program, result, options.may_resume && !feedback->finding_count);
	if (has_raced)
		forget_race();
	progress->running_count = 0;

	result->creations = feedback->creations;
	result->finding_count = at_most(feedback->finding_count, FEEDBACK_FINDINGS);
	memcpy(result->findings, feedback->findings, result->finding_count * sizeof(uint32_t));
	result->cost +=
		feedback->work / WORK_PER_CALL + cost_of_waiting(microseconds_now() - started);
	progress->cost += result->cost;
	if (open_start())
		result->cost += cost_of_open_start();
	else if (!resumed)
		note_cost_of_start(program, result);
}
