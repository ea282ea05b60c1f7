// SPDX-License-Identifier: MIT
/* Looks for the answers with which the driver's probe takes the stand-in, one read at a time. */
#include <string.h>

#include "corpus/findings.h"
#include "discover/discover.h"
#include "exec/machine.h"
#include "exec/undo.h"

#define OF_NO_READ 1

/* As probe_device() takes them. A stand-in ignores one that it does not have. */
static const uint32_t layouts[] = { 0, 0x01, 0x3f, 0x02, 0x03, 0x10, 0x04 };

static struct execution best;

static const struct outcome *probing_in(const struct execution *execution)
{
	return &execution->outcomes[2];
}

/* `added` is the one answer that is new, or 0. */
static bool run_probe(uint32_t layout, enum syscall syscall, uint64_t added,
		      struct execution *execution)
{
	const struct hardware *hardware = &session->hardware;
	struct call call = new_call(syscall, 0, 0, 0);
	struct program program;

	start_program(&program, new_call(DO_ANSWER, 0, 0, 0));
	set_data(program.calls, hardware->answers, hardware->answer_count * sizeof(uint64_t));
	set_data(&call, &added, added ? sizeof(added) : 0);
	add_call_on_last(&program, &call);
	call = new_call_about(DO_PROBE, session->settings.stand_in, NULL);
	call.arguments[1] = layout;
	add_call_on_last(&program, &call);
	if (!may_run(&program))
		return false;
	execute(&program, (struct run_options){ .records = true, .only_hardware = true },
		execution);
	for (unsigned int i = 0; i < execution->finding_count; i++)
		add_reproducer(&program, execution->findings[i]);
	return true;
}

static bool has_new_block(const struct execution *execution)
{
	bool has_any = false;

	for_each_hit(hit, execution, 2)
		has_any |= set_mark(MARK_PROBED, mix(hit->feature, DO_PROBE));
	return has_any;
}

/* A check that is passed may be a little shorter than its exit. */
static bool is_further(const struct execution *execution)
{
	const struct outcome *now = probing_in(execution), *before = probing_in(&best);

	return now->result == 0 ||
	       (has_new_block(execution) && now->feature_count + 2 >= before->feature_count);
}

static void keep_answer(uint64_t added)
{
	struct hardware *hardware = &session->hardware;
	unsigned int at = 0;

	while (at < hardware->answer_count && hardware->answers[at] >> 32 != added >> 32)
		at++;
	hardware->answers[at] = added;
	hardware->answer_count += at == hardware->answer_count;
}

static bool try_probe(uint32_t layout, enum syscall syscall, uint64_t added)
{
	static struct execution execution;
	struct hardware *hardware = &session->hardware;

	if (!set_mark(MARK_TRIED, mix(mix(probing_in(&best)->path, layout), added)) ||
	    !run_probe(layout, syscall, added, &execution) || !is_further(&execution))
		return false;
	/* The driver takes those ports for memory. */
	if (layout != hardware->layout && execution.finding_count)
		return false;
	if (added != OF_NO_READ)
		keep_answer(added);
	hardware->layout = layout;
	hardware->is_taken = probing_in(&execution)->result == 0;
	best = execution;
	return true;
}

/* The last check is the likeliest to have stopped it, and what it asks for comes before guesses. */
static bool advance(void)
{
	uint32_t values[MAX_ANSWERS_FOR_EVENT];

	for (int guesses = false; guesses <= true; guesses++) {
		for (const struct event *event = best.events + best.event_count;
		     event-- > best.events;) {
			unsigned int count = answers_for(event, values);

			for (unsigned int i = 0;
			     (event->kind == EVENT_REGISTER) == guesses && i < count; i++)
				if (try_probe(session->hardware.layout,
					      guesses ? DO_LIE : DO_ANSWER,
					      event->address << 32 | values[i]))
					return true;
		}
		for (unsigned int i = 0; !guesses && i < COUNT(layouts); i++)
			if (try_probe(layouts[i], DO_LIE, OF_NO_READ))
				return true;
	}
	return false;
}

void get_past_probe(void)
{
	struct hardware *hardware = &session->hardware;
	char driver[CALL_TEXT + sizeof("/driver")];

	if (!*session->settings.stand_in || hardware->was_searched)
		return;
	hardware->is_taken =
		is_there(strcat(strcpy(driver, session->settings.stand_in), "/driver"));
	if (!hardware->is_taken && run_probe(hardware->layout, DO_ANSWER, 0, &best)) {
		has_new_block(&best);
		hardware->is_taken = probing_in(&best)->result == 0;
	}
	while (!hardware->is_taken && hardware->answer_count < ANSWERS && advance())
		continue;
	hardware->was_searched = !must_stop();
	start_hardware();
	if (hardware->is_taken)
		try_call(&(struct program){}, FIRST_RESULT, new_call(DO_INTERRUPT, 0, 0, 0));
}
