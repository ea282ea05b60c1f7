// SPDX-License-Identifier: MIT
/* What a FUSE server decides: the features that it offers, and what it says unasked. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <string.h>

#include "discover/discover.h"

/* These would leave the server with nothing to do, or need a device. */
#define NOT_OFFERED (FUSE_NO_OPEN_SUPPORT | FUSE_NO_OPENDIR_SUPPORT | FUSE_MAP_ALIGNMENT)

static const struct {
	uint32_t features, open_flags, error;
} servers[] = {
	{ ~NOT_OFFERED, FOPEN_KEEP_CACHE | FOPEN_CACHE_DIR },
	{ FUSE_ASYNC_READ | FUSE_ASYNC_DIO | FUSE_BIG_WRITES, FOPEN_DIRECT_IO },
	{ .error = ENOSYS },
};

static void try_notice(const struct program *program, enum fuse_notify_code code, const void *body,
		       size_t size, const char *name)
{
	struct call writing = new_call(DO_WRITE_FROM_FAR_END, 0, 0, 0);
	struct fuse_out_header header = { sizeof(header) + size + (name ? strlen(name) + 1 : 0),
					  code };
	char bytes[CALL_TEXT];

	memcpy(mempcpy(mempcpy(bytes, &header, sizeof(header)), body, size), name ?: "",
	       header.len - sizeof(header) - size);
	set_data(&writing, bytes, header.len);
	try_call(program, FIRST_RESULT, writing);
}

#define TRY_NOTICE(code, name, type, ...) \
	try_notice(&program, code, &(struct type){ __VA_ARGS__ }, sizeof(struct type), name)

/* Each is about a file that is open, and has pages in the cache. */
static void try_notices(const struct program *mounting)
{
	struct call opening = new_open(MOUNT_POINT "/file", O_RDWR);
	struct call reading = new_call(DO_READ, PAGE, 0, 0);
	struct program program;

	copy_program(&program, mounting);
	add_call_on_last(&program, &opening);
	add_call_on_last(&program, &reading);
	TRY_NOTICE(FUSE_NOTIFY_POLL, NULL, fuse_notify_poll_wakeup_out, 1);
	TRY_NOTICE(FUSE_NOTIFY_INVAL_INODE, NULL, fuse_notify_inval_inode_out, 'f', 0, PAGE);
	TRY_NOTICE(FUSE_NOTIFY_INVAL_ENTRY, "file", fuse_notify_inval_entry_out, FUSE_ROOT_ID, 4);
	TRY_NOTICE(FUSE_NOTIFY_DELETE, "file", fuse_notify_delete_out, FUSE_ROOT_ID, 'f', 4);
	TRY_NOTICE(FUSE_NOTIFY_STORE, "file", fuse_notify_store_out, 'f', 8 * PAGE, 5);
	TRY_NOTICE(FUSE_NOTIFY_RETRIEVE, NULL, fuse_notify_retrieve_out, 1, 'f', 0, PAGE);
}

void probe_served_mounts(const char *type)
{
	struct program mounting;

	start_program(&mounting, new_call_about(DO_MOUNT_SERVED, "", type));
	try_notices(&mounting);
	for (unsigned int i = 0; i < COUNT(servers); i++) {
		mounting.calls->arguments[1] = servers[i].features;
		mounting.calls->arguments[2] = servers[i].open_flags;
		mounting.calls->arguments[3] = servers[i].error;
		begin_stage();
		use_folder(&mounting, MOUNT_POINT);
	}
}
