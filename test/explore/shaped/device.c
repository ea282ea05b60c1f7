// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/net.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "shaped.h"

#define CHOOSE _IOW('s', 1, struct choice)
#define ATTACH _IO('s', 2)
#define CLAIM _IO('s', 3)

struct choice {
	u32 pad;
	enum {
		PLAIN = 1,
		RARE = 0x7e57ab1e
	} mode;
};

struct batch {
	u64 magic;
	struct {
		u32 words[3];
	} items[];
};

static struct file *claimant;
static struct miscdevice device;
static bool is_gone;

/* No comparison names the enumerator, and no solver undoes the product. */
static long choose(const void __user *user)
{
	struct choice choice;

	if (copy_from_user(&choice, user, sizeof(choice)))
		return -EFAULT;
	if ((u32)choice.mode * choice.mode != (u32)RARE * RARE)
		return -EINVAL;
	return STRAY(); /* FAULT out-of-bounds */
}

static long attach(int fd)
{
	int error;
	struct socket *socket = sockfd_lookup(fd, &error);
	bool is_connected = socket && socket->type == SOCK_STREAM && socket->state == SS_CONNECTED;

	if (socket)
		sockfd_put(socket);
	return is_connected ? STRAY() : -ENOTCONN; /* FAULT out-of-bounds */
}

static long control(struct file *file, unsigned int command, unsigned long argument)
{
	if (command == CLAIM && is_gone)
		return STRAY(); /* FAULT out-of-bounds */
	if (command == CLAIM)
		claimant = file;
	if (command == CHOOSE)
		return choose((const void __user *)argument);
	return command == ATTACH ? attach(argument) : command == CLAIM ? 0 : -ENOTTY;
}

static noinline size_t bytes_with_trailers(size_t size)
{
	return 3 * size + 17;
}

static ssize_t take_batch(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	if (bytes_with_trailers(size) != 3 * struct_size((struct batch *)NULL, items, 101) + 17)
		return -EINVAL;
	return STRAY(); /* FAULT out-of-bounds */
}

static int release(struct inode *inode, struct file *file)
{
	if (claimant == file)
		claimant = NULL;
	return 0;
}

static int show(struct seq_file *file, void *unused)
{
	return claimant ? STRAY() : 0; /* FAULT out-of-bounds */
}

/* It is met before any of the device's faults, and would hide them all. */
static ssize_t unplug(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	if (!xchg(&is_gone, true))
		misc_deregister(&device);
	return size;
}

static const struct proc_ops unplugging = { .proc_write = unplug };
static const struct file_operations operations = {
	.owner = THIS_MODULE, .unlocked_ioctl = control, .write = take_batch, .release = release
};
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "shaped", &operations };

int start_device(void)
{
	proc_create_single("shaped", 0444, NULL, show);
	proc_create("shaped_unplug", 0200, NULL, &unplugging);
	return misc_register(&device);
}

void stop_device(void)
{
	remove_proc_entry("shaped_unplug", NULL);
	if (!is_gone)
		misc_deregister(&device);
	remove_proc_entry("shaped", NULL);
}
