// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Calls that wait, crash and never return, with a fault beyond them. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/stop_machine.h>
#include <linux/uaccess.h>
#include <linux/wait.h>

static DECLARE_WAIT_QUEUE_HEAD(never_woken);
int *unset_counter;

static bool hangs, freezes, starves;
module_param(hangs, bool, 0);
module_param(freezes, bool, 0);
module_param(starves, bool, 0);

static int spin(void *unused)
{
	while (READ_ONCE(freezes))
		cpu_relax();
	return 0;
}

static ssize_t crashing_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	return wait_event_interruptible(never_woken, false);
}

static long crashing_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	u32 request[2];

	if (copy_from_user(request, (void __user *)argument, sizeof(request)))
		return -EFAULT;
	if (command != _IOW('c', 1, u32[2]))
		return -ENOTTY;
	if (request[0] == 0xdead0001)
		return ++*unset_counter; /* FAULT crash */
	if (request[0] == 0xdead0002 && hangs)
		wait_event(never_woken, false);
	if (request[0] == 0xdead0002 && freezes)
		stop_machine(spin, NULL, NULL);
	if (request[0] == 0xdead0002 && starves)
		panic("System is deadlocked on memory\n"); /* as the OOM killer says */
	if (request[0] == 0xdead0003 && request[1] == 77)
		return *(u32 *)argument; /* FAULT direct-access */
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.read = crashing_read,
	.unlocked_ioctl = crashing_ioctl,
};
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "crashing", &operations };
module_misc_device(device);

MODULE_DESCRIPTION("Loses the explorer its guest");
MODULE_LICENSE("Dual MIT/GPL");
