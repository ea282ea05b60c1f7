// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* The kernel judges the filter and the descriptor, unseen. */
#include <linux/file.h>
#include <linux/filter.h>
#include <linux/if_tun.h>
#include <linux/miscdevice.h>

#include "shaped.h"

#define SET_FILTER _IOW('t', 0x91, struct sock_fprog)
#define SET_TAP _IO('t', 0x92)

static long set_filter(const void __user *user)
{
	struct sock_fprog given;
	struct bpf_prog *filter;

	if (copy_from_user(&given, user, sizeof(given)))
		return -EFAULT;
	if (!given.len || bpf_prog_create_from_user(&filter, &given, NULL, false))
		return -EINVAL;
	bpf_prog_destroy(filter);
	return STRAY(); /* FAULT out-of-bounds */
}

static long set_tap(int fd)
{
	struct file *file = fget(fd);
	bool is_tap = file && !IS_ERR(tun_get_socket(file));

	if (file)
		fput(file);
	return is_tap ? STRAY() : -EBADF; /* FAULT out-of-bounds */
}

static long control(struct file *file, unsigned int command, unsigned long argument)
{
	if (command == SET_FILTER)
		return set_filter((const void __user *)argument);
	return command == SET_TAP ? set_tap(argument) : -ENOTTY;
}

static const struct file_operations operations = { .owner = THIS_MODULE,
						   .unlocked_ioctl = control };
static struct miscdevice node = { MISC_DYNAMIC_MINOR, "shaped_tunnel", &operations };

int start_tunnel(void)
{
	return misc_register(&node);
}

void stop_tunnel(void)
{
	misc_deregister(&node);
}
