// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Each mount ruins its disk for the next. */
#include <linux/buffer_head.h>
#include <linux/fs.h>

#include "shaped.h"

static int fill_super(struct super_block *super, void *options, int is_silent)
{
	struct buffer_head *first = sb_bread(super, 0);
	bool was_ruined;

	if (!first)
		return -EIO;
	was_ruined = first->b_data[0]++;
	mark_buffer_dirty(first);
	sync_dirty_buffer(first);
	brelse(first);
	/* The first mounts are writable, so only a disk that was put back gets here. */
	if (sb_rdonly(super) && !was_ruined)
		STRAY(); /* FAULT out-of-bounds */
	return -EUCLEAN;
}

static struct dentry *mount(struct file_system_type *type, int flags, const char *name, void *text)
{
	return mount_bdev(type, flags, name, text, fill_super);
}

static struct file_system_type file_system = {
	.name = "ruinous", .fs_flags = FS_REQUIRES_DEV, .mount = mount, .kill_sb = kill_block_super
};

int start_disk(void)
{
	return register_filesystem(&file_system);
}

void stop_disk(void)
{
	unregister_filesystem(&file_system);
}
