// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Records the stack of the first oops or panic, so that the host can give its lines. */
#include <linux/kdebug.h>
#include <linux/panic_notifier.h>
#include <linux/uaccess.h>

#include "state/events.h"

static atomic_t crashes;

/* After a wild jump or a smashed frame, no stack leads back to the driver. */
static u32 last_step(void)
{
	unsigned long address = raw_cpu_read(smap_audit_last_block);
	unsigned int cpu;

	for_each_online_cpu(cpu)
		address = address ?: per_cpu(smap_audit_last_block, cpu);
	if (!is_driver_code(address))
		return NO_RECORD;
	return step_at(address);
}

static struct record *record_of_crash(struct pt_regs *regs, u32 step)
{
	struct record *record = record_stack(FINDING("crash"), step, current, regs, true);
	struct pt_regs caller;

	/* After a call through a bad pointer, only the return address says where that was. */
	if (!record && regs) {
		caller = *regs;
		caller.sp += sizeof(caller.ip);
		if (!copy_from_kernel_nofault(&caller.ip, (void *)regs->sp, sizeof(caller.ip)) &&
		    is_driver_code(--caller.ip))
			regs = &caller;
	}
	return record ?: record_stack(FINDING("crash"), step, current, regs, false);
}

/* Its detail says that the call had gone astray already, and was only working on what came of it.
 */
static void record_crash(struct pt_regs *regs, u32 step)
{
	struct record *record = record_of_crash(regs, step);
	const struct context *context = smap_audit_tracing ? current_context() : NULL;

	if (record)
		record->detail = context && context->scope.strays;
}

static int on_oops(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == DIE_OOPS && atomic_inc_return(&crashes) == 1)
		record_crash(((struct die_args *)data)->regs, last_step());
	return NOTIFY_DONE;
}

/* The stack is then of whoever happened to want the last page. */
static bool is_out_of_memory(const char *reason)
{
	return strstarts(reason, "System is deadlocked on memory") ||
	       strstarts(reason, "Out of memory");
}

/* As by the stack protector, which makes no oops first. */
static int on_panic(struct notifier_block *block, unsigned long event, void *reason)
{
	if (atomic_inc_return(&crashes) == 1 && !is_out_of_memory(reason))
		record_crash(NULL, last_step());
	return NOTIFY_DONE;
}

static struct notifier_block oops_notifier = { .notifier_call = on_oops };
static struct notifier_block panic_notifier = { .notifier_call = on_panic };

static void start(void)
{
	register_die_notifier(&oops_notifier);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
}

CHECK(crash, .starts = start);
