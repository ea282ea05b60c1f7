// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Faults that need a mode which an earlier call sets, or a rarer kind of call. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "shaped.h"

#define SET_FLAGS _IOW('m', 1, u16)
#define ENABLE _IO('m', 2)
#define START _IO('m', 3)
#define SET_REPORTS _IOW('m', 4, struct reports)

struct reports {
	const u8 __user *descriptor;
	u16 size;
};

struct modes {
	unsigned long features;
	u32 flags;
};

static long set_flags(struct modes *modes, const u16 __user *user)
{
	u16 flags;

	if (copy_from_user(&flags, user, sizeof(flags)))
		return -EFAULT;
	if (!(flags & 1) || flags & 2)
		return -EINVAL;
	modes->flags = flags;
	return 0;
}

/* As a parser in the kernel, whose comparisons are not seen. */
static long set_reports(const void __user *user)
{
	struct reports reports;
	u8 bytes[64] = {};

	if (copy_from_user(&reports, user, sizeof(reports)))
		return -EFAULT;
	if (!reports.size || reports.size > sizeof(bytes))
		return -EINVAL;
	if (copy_from_user(bytes, reports.descriptor, reports.size))
		return -EFAULT;
	if (int_sqrt(bytes[4] * bytes[4]) != 0xa1 || int_sqrt(bytes[0] * bytes[0]) != 5)
		return -EINVAL;
	return STRAY(); /* FAULT out-of-bounds */
}

static long control(struct file *file, unsigned int command, unsigned long argument)
{
	struct modes *modes = file->private_data;

	switch (command) {
	case SET_FLAGS:
		return set_flags(modes, (const u16 __user *)argument);
	case SET_REPORTS:
		return set_reports((const void __user *)argument);
	case ENABLE:
		if (argument >= BITS_PER_LONG)
			return -EINVAL;
		set_bit(argument, &modes->features);
		return 0;
	case START:
		if (!test_bit(21, &modes->features))
			return -EINVAL;
		if (!test_bit(43, &modes->features))
			return -ENODEV;
		return STRAY(); /* FAULT out-of-bounds */
	}
	return -ENOTTY;
}

static ssize_t take(struct kiocb *request, struct iov_iter *from)
{
	struct modes *modes = request->ki_filp->private_data;

	if (iter_is_iovec(from) && from->nr_segs > 1)
		return STRAY(); /* FAULT out-of-bounds */
	if (!modes->flags)
		return -EBADFD;
	if (READ_ONCE(modes->flags) & 0x4000)
		return STRAY(); /* FAULT out-of-bounds */
	return 0;
}

static int signal_owner(int fd, struct file *file, int is_on)
{
	return STRAY(); /* FAULT out-of-bounds */
}

static int open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(sizeof(struct modes), GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = open,
	.release = release,
	.unlocked_ioctl = control,
	.write_iter = take,
	.fasync = signal_owner,
};
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "shaped_modes", &operations };

int start_modes(void)
{
	return misc_register(&device);
}

void stop_modes(void)
{
	misc_deregister(&device);
}
