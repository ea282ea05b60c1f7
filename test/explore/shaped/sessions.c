// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* One request makes two kinds of object, and only the second leads on. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/random.h>
#include <linux/uaccess.h>

#include "shaped.h"

#define MAKE _IOWR('h', 1, struct request)
#define USE _IOW('h', 2, struct request)
#define RARE 0x51a7e

struct request {
	u32 kind, id;
};

static u32 newest;
static bool is_rare;

static long make(struct request __user *user)
{
	u32 kind;

	if (get_user(kind, &user->kind))
		return -EFAULT;
	WRITE_ONCE(is_rare, false);
	if (kind == RARE)
		WRITE_ONCE(is_rare, true);
	newest = get_random_u32() | 1;
	return put_user(newest, &user->id);
}

static long use(const struct request __user *user)
{
	u32 id;

	if (get_user(id, &user->id) || !newest || id != newest)
		return -ENOENT;
	return is_rare ? STRAY() : -EOPNOTSUPP; /* FAULT out-of-bounds */
}

static long control(struct file *file, unsigned int command, unsigned long argument)
{
	if (command == MAKE)
		return make((struct request __user *)argument);
	return command == USE ? use((struct request __user *)argument) : -ENOTTY;
}

static int forget(struct inode *inode, struct file *file)
{
	newest = 0;
	return 0;
}

static const struct file_operations operations = { .owner = THIS_MODULE,
						   .unlocked_ioctl = control,
						   .release = forget };
static struct miscdevice node = { MISC_DYNAMIC_MINOR, "shaped_sessions", &operations };

int start_sessions(void)
{
	return misc_register(&node);
}

void stop_sessions(void)
{
	misc_deregister(&node);
}
