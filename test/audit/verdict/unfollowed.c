// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/stringhash.h>

static DECLARE_WAIT_QUEUE_HEAD(queue);

static ssize_t unfollowed_write(struct file *file, const char __user *user, size_t count,
				loff_t *at)
{
	struct kernel_siginfo info;
	struct wait_queue_entry wait;
	char name[10];

	/* Each has padding. Only the first is of the user ABI. */
	memset(&info._sifields, 0, sizeof(info._sifields));
	info.si_signo = SIGWINCH;
	info.si_errno = 0;
	info.si_code = SI_QUEUE;
	send_sig_info(SIGWINCH, &info, current); /* padded */
	init_waitqueue_entry(&wait, current);
	add_wait_queue(&queue, &wait);
	remove_wait_queue(&queue, &wait);
	/* The end of a string's buffer is no padding. */
	snprintf(name, sizeof(name), "%zut", count % 10);
	if (!full_name_hash(NULL, name, 1))
		return -EINVAL;
	return count - fault_in_readable(user, count); /* handed over */
}

static const struct file_operations fops = { .owner = THIS_MODULE, .write = unfollowed_write };
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "unfollowed", &fops };
module_misc_device(device);

MODULE_DESCRIPTION("Gives user memory to a function that the audit cannot see into");
MODULE_LICENSE("Dual MIT/GPL");
