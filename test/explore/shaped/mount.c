// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/parser.h>

#include "shaped.h"

static struct dentry *mount(struct file_system_type *type, int flags, const char *name, void *text)
{
	static const match_table_t options = { { 1, "daemon=%u" }, {} };
	substring_t words[MAX_OPT_ARGS];
	struct file *daemon;
	int fd;

	if (!text || !match_token(text, options, words) || match_int(words, &fd))
		return ERR_PTR(-EINVAL);
	daemon = fget(fd);
	if (!daemon)
		return ERR_PTR(-EBADF);
	if (S_ISFIFO(file_inode(daemon)->i_mode) && daemon->f_mode & FMODE_WRITE)
		STRAY(); /* FAULT out-of-bounds */
	fput(daemon);
	return ERR_PTR(-EPIPE);
}

static struct file_system_type file_system = { .name = "shaped", .mount = mount };

int start_mount(void)
{
	return register_filesystem(&file_system);
}

void stop_mount(void)
{
	unregister_filesystem(&file_system);
}
