// SPDX-License-Identifier: MIT
/* The first calls on a file system of the driver's, and on a device that its target maps. */
#include <errno.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <linux/ioctl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

#include "discover/discover.h"

#define MAX_TABLE_WORDS 10
#define ATTRIBUTE "user.explored"
/* No driver knows it, so each says which it does know. */
#define ODD_WORD "unknown"

static struct call labelled(enum syscall syscall, uint64_t size)
{
	struct call call = new_call(syscall, size, 0, 0);

	set_blob(&call, 1, ATTRIBUTE, strlen(ATTRIBUTE));
	return call;
}

/* Each builds on those before it. Once they have ended a guest, they go on without the culprit. */
static void try_in_turn(const struct program *opening, const struct call *calls, unsigned int count)
{
	struct node descriptor = result_of(opening->count - 1);
	struct program program;

	copy_program(&program, opening);
	for (unsigned int i = 0; i < count; i++)
		add_call(&program, &calls[i], descriptor);
	if (may_run(&program)) {
		attempt(&program);
		return;
	}
	program.count = opening->count;
	for (unsigned int i = 0; i < count && add_call(&program, &calls[i], descriptor); i++) {
		if (may_run(&program))
			attempt(&program);
		else
			program.count--;
	}
}

static void try_on_open_file(const struct program *opening)
{
	const struct call calls[] = {
		new_call(DO_WRITE, 3 * PAGE, 0, 0),
		new_call(DO_SYNC, 0, 0, 0),
		new_call(DO_READ, PAGE, PAGE, 0),
		new_call(DO_STATUS, PAGE, 0, 0),
		new_call(DO_FILE_SYSTEM_STATUS, PAGE, 0, 0),
		labelled(DO_SET_ATTRIBUTE, 40),
		labelled(DO_GET_ATTRIBUTE, PAGE),
		new_call(DO_LIST_ATTRIBUTES, PAGE, 0, 0),
		labelled(DO_REMOVE_ATTRIBUTE, 0),
		new_call(DO_ALLOCATE, PAGE, 0, 0),
		new_call(DO_TRUNCATE, 100, 0, 0),
		new_call(DO_CHANGE_MODE, 0755, 0, 0),
	};

	try_in_turn(opening, calls, COUNT(calls));
}

static void try_through_page_cache(const struct program *opening)
{
	const struct call calls[] = {
		new_call(DO_WRITE_PARTS, 3 * PAGE + 1, 0, 0),
		new_call(DO_DIRTY_MAPPING, 0, 0, 0),
		new_call(DO_DROP_CACHE, 0, 0, 0),
		new_call(DO_WRITE, 1, 1, 0),
		new_call(DO_COPY_RANGE, PAGE, 4 * PAGE, 0),
		new_call(DO_SEEK, 0, SEEK_HOLE, 0),
		new_call(DO_SEEK, 0, SEEK_DATA, 0),
		new_call(DO_SPLICE_OUT, 2 * PAGE, 0, 0),
		new_call(DO_SPLICE_IN, PAGE, 0, 0),
		new_call(DO_ALLOCATE, PAGE, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0),
		new_call(DO_SYNC_ALL, 0, 0, 0),
	};

	try_in_turn(opening, calls, COUNT(calls));
}

static void try_on_inode(const struct program *opening)
{
	const struct call calls[] = {
		new_call(DO_CHANGE_OWNER, 1, 0, 0),  new_call(DO_CHANGE_TIMES, 0, 0, 0),
		new_call(DO_LOCK_FILE, 0, 0, 0),     new_call(DO_LOCK_RANGE, false, 0, 0),
		new_call(DO_LOCK_RANGE, true, 0, 0), new_call(DO_REOPEN_BY_HANDLE, 0, 0, 0),
		new_call(DO_SEEK, 0, SEEK_END, 0),   new_call(DO_POLL, 0, 0, 0),
	};

	try_in_turn(opening, calls, COUNT(calls));
}

/* A second listing may come from a cache. */
static void try_on_root(const struct program *mounting)
{
	const struct call calls[] = {
		new_call(DO_LIST, PAGE, 0, 0),	   new_call(DO_LIST, PAGE, 0, 0),
		new_call(DO_SEEK, 0, SEEK_SET, 0), new_call(DO_LIST, PAGE, 0, 0),
		new_call(DO_REMOUNT, 0, 0, 0),
	};

	if (mounting->count)
		try_in_turn(mounting, calls, COUNT(calls));
}

static void try_file(const struct program *mounting, const char *folder, int flags)
{
	struct program program;
	char path[CALL_TEXT];
	struct call opening;

	snprintf(path, sizeof(path), "%s/file", folder);
	opening = new_open(path, O_RDWR | O_CREAT | flags);
	copy_program(&program, mounting);
	if (!add_call_on_last(&program, &opening) || attempt(&program).result < 0)
		return;
	try_on_open_file(&program);
	try_through_page_cache(&program);
	if (flags)
		return;
	try_on_inode(&program);
	try_first_calls(&program, result_of(program.count - 1));
}

static void try_names(const struct program *mounting, const char *folder)
{
	static const struct {
		enum syscall syscall;
		const char *name, *other;
	} steps[] = {
		{ DO_MAKE_FOLDER, "dir-new" },
		{ DO_LINK, "file", "file-new" },
		{ DO_SYMLINK, "file", "sym-new" },
		{ DO_RENAME, "sym-new", "sym" },
		{ DO_READ_LINK, "sym" },
		{ DO_RENAME, "file-new", "file-too" },
		{ DO_RENAME, "dir-new", "dir" },
		{ DO_MAKE_FIFO, "fifo-new" },
		{ DO_CHECK_ACCESS, "file" },
		{ DO_EXCHANGE, "file", "file-too" },
		{ DO_REMOVE, "fifo-new" },
		{ DO_REMOVE, "file-too" },
		{ DO_REMOVE, "sym" },
		{ DO_REMOVE, "dir" },
	};
	char name[CALL_TEXT], other[CALL_TEXT];
	struct call calls[COUNT(steps)];

	for (unsigned int i = 0; i < COUNT(steps); i++) {
		snprintf(name, sizeof(name), "%s/%s", folder, steps[i].name);
		snprintf(other, sizeof(other), "%s/%s", folder, steps[i].other ?: "");
		calls[i] = new_call_about(steps[i].syscall, name, steps[i].other ? other : NULL);
	}
	try_in_turn(mounting, calls, COUNT(calls));
}

static void try_listing_mounts(const struct program *mounting)
{
	struct call opening = new_open("/proc/self/mounts", O_RDONLY);
	struct program listing;

	copy_program(&listing, mounting);
	if (add_call_on_last(&listing, &opening))
		try_call(&listing, result_of(mounting->count), new_call(DO_READ, PAGE, 0, 0));
}

static bool is_writable(const struct program *mounting, const char *folder)
{
	struct call opening = new_open(folder, O_RDWR | O_TMPFILE);
	struct program program;

	copy_program(&program, mounting);
	return add_call_on_last(&program, &opening) && attempt(&program).result != -EROFS;
}

void use_folder(const struct program *mounting, const char *folder)
{
	try_file(mounting, folder, 0);
	try_file(mounting, folder, O_DIRECT);
	try_names(mounting, folder);
	try_on_root(mounting);
}

void probe_folder(const struct program *mounting, const char *folder)
{
	bool may_write = is_writable(mounting, folder);
	uint64_t kind = mix(hash_of_text(folder), may_write);

	if (may_write && mounting->count == 1 && !corpus->writable_mount.count)
		corpus->writable_mount = store_program(mounting);
	try_listing_mounts(mounting);
	if (!has_mark(MARK_PROBED, kind))
		use_folder(mounting, folder);
	set_mark(MARK_PROBED, kind);
}

static bool try_mounting(enum syscall syscall, const char *type, long flags)
{
	struct program program;

	start_program(&program, new_call_about(syscall, "", type));
	program.calls->arguments[1] = flags;
	if (attempt(&program).result < 0)
		return false;
	list_interface(INTERFACE_FILE_SYSTEM, "%s", type);
	return true;
}

/* Each alone, with a number wherever its pattern takes one. */
static void try_options(enum syscall syscall, const char *type)
{
	struct recording recording;
	char option[EVENT_TEXT];
	struct program program;

	start_program(&recording.program, new_call_about(syscall, ODD_WORD, type));
	if (!attempt_recorded(&recording.program, 0, &recording.execution))
		return;
	for_each_event(event, &recording) {
		if ((event->kind != EVENT_KEYWORD && event->kind != EVENT_FORMAT) ||
		    strcmp(event->seen, ODD_WORD))
			continue;
		satisfy_format(event->text, option);
		start_program(&program, new_call_about(syscall, option, type));
		begin_stage();
		if (attempt(&program).result >= 0)
			try_listing_mounts(&program);
	}
}

void probe_file_system(const struct registration *type)
{
	enum syscall syscall = strcmp(type->name, "fuse") == 0 ? DO_MOUNT_SERVED : DO_MOUNT;

	if (!try_mounting(syscall, type->name, 0))
		try_mounting(syscall, type->name, MS_RDONLY);
	try_options(syscall, type->name);
	if (syscall == DO_MOUNT_SERVED)
		probe_served_mounts(type->name);
}

void probe_mapped_device(const struct program *mapping)
{
	struct node device = result_of(mapping->count - 1);

	try_on_open_file(mapping);
	try_call(mapping, device, new_call(DO_ASK_MAPPER, DM_TABLE_STATUS, 0, 0));
	try_call(mapping, device,
		 new_call(DO_ASK_MAPPER, DM_TABLE_STATUS, DM_STATUS_TABLE_FLAG, 0));
	try_call(mapping, device, new_call(DO_ASK_MAPPER, DM_DEV_SUSPEND, DM_SUSPEND_FLAG, 0));
	try_call(mapping, device, new_call_about(DO_MESSAGE_TARGET, ODD_WORD, NULL));
	try_call(mapping, device, new_call_about(DO_MESSAGE_TARGET, ODD_WORD " 1", NULL));
}

/* Each word is another number, so that what the driver does with it shows which it is. */
void probe_mapper_target(const struct registration *target)
{
	char words[CALL_TEXT] = "";
	struct program program;

	list_interface(INTERFACE_MAPPER_TARGET, "%s", target->name);
	for (int count = 0; count <= MAX_TABLE_WORDS; count++) {
		start_program(&program, new_call_about(DO_MAP_DEVICE, words, target->name));
		attempt(&program);
		sprintf(words + strlen(words), "%s%d", count ? " " : "", 8 * (count + 2));
	}
}
