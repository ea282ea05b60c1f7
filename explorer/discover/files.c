// SPDX-License-Identifier: MIT
/* The first calls on what came with the driver, with COMMAND, or with one of our own calls. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "exec/avoid.h"
#include "discover/discover.h"
#include "discover/new_files.h"
#include "exec/machine.h"

#define FILES_ALIKE 4
#define MINORS 2

/* Where the kernel's own code writes to a variable of the driver's. */
static const char *const setting_paths[] = { "/proc/sys/*", "/sys/module/*/parameters/*",
					     "/sys/kernel/debug/*" };

static bool is_setting_path(const char *path)
{
	for (unsigned int i = 0; i < COUNT(setting_paths); i++)
		if (fnmatch(setting_paths[i], path, 0) == 0)
			return true;
	return false;
}

static void keep_setting(const struct call *opening, const void *value)
{
	struct call writing = new_call(DO_WRITE, 0, 0, 0);
	struct interface *setting;
	char original[sizeof(setting->original)] = "";
	struct execution execution;
	struct program program;
	struct entry *entry;

	memcpy(original, value, sizeof(original) - 1);
	if (!write_text(opening->text, original) ||
	    !(setting = list_interface(INTERFACE_SETTING, "%s", opening->text)))
		return;
	strcpy(setting->original, original);
	set_text(&writing, "1\n", 2);
	start_program(&program, *opening);
	add_call(&program, &writing, FIRST_RESULT);
	if (attempt_into(&program, &execution) && execution.outcomes[1].result > 0 &&
	    (entry = admit(&program, &execution)))
		entry->stages = 1 << STAGE_PAIRS;
}

/* A log level or a limit that stayed as a program left it would hide lines from all later ones. */
static void keep_number(const char *path, const struct outcome *reading)
{
	const char *text = (const char *)reading->after[0];
	struct interface *attribute;

	if (reading->result > 1 && reading->result < (long)sizeof(attribute->original) &&
	    (long)strspn(text, "0123456789") == reading->result - 1 &&
	    (attribute = list_interface(INTERFACE_FILE, "%s", path)))
		memcpy(attribute->original, text, reading->result);
}

static bool is_absent(struct trial opening)
{
	return opening.result == -ENOENT && !opening.own_blocks;
}

/* These take a program whose last call opens the file. */
static struct trial find_access_mode(struct program *opening)
{
	static const int modes[] = { O_RDWR, O_RDONLY, O_WRONLY };
	uint64_t *flags = &last_call(opening)->arguments[OPEN_FLAGS];
	struct trial trial = { .result = -EPERM };

	for (unsigned int i = 0; i < COUNT(modes) && trial.result < 0 && !is_absent(trial); i++) {
		*flags = (*flags & ~O_ACCMODE) | modes[i];
		trial = attempt(opening);
	}
	return trial;
}

static int access_mode(const struct program *opening)
{
	return last_call(opening)->arguments[OPEN_FLAGS] & O_ACCMODE;
}

/* Most of a device's files in sysfs are the kernel's. Writing to those only slows the guest. */
static bool is_the_kernels(const struct program *opening, struct execution *reading_it)
{
	const struct outcome *opened = &reading_it->outcomes[opening->count - 1],
			     *read = opened + 1;
	struct call reading = new_call(DO_READ, KEPT_BYTES, 0, 0);
	struct program program;

	copy_program(&program, opening);
	if (access_mode(opening) == O_WRONLY ||
	    !add_call(&program, &reading, result_of(opening->count - 1)) ||
	    !attempt_into(&program, reading_it))
		return false;
	/* Outside sysfs proper, a file that has only a write handler still opens for reading. */
	if (read->result < 0 && is_setting_path(last_call(opening)->text))
		return false;
	return session->settings.is_steered && !opened->own_blocks && !read->own_blocks;
}

/* `maker` is what the file lasts no longer than. It is empty for most. */
static void probe_after(const struct program *maker, struct call opening, enum interface_kind kind)
{
	const char *path = opening.text;
	uint64_t blocks = session->progress.own_blocks;
	struct program program;
	struct execution reading = {};
	struct trial opened;
	bool is_own = true;

	if (is_avoided_path(path)) {
		list_interface(INTERFACE_AVOIDED, "%s", path);
		return;
	}
	copy_program(&program, maker);
	/* A worker that sleeps looks like one that is done. */
	if (kind == INTERFACE_DEVICE && maker->count &&
	    last_call(maker)->syscall == DO_AWAIT_WORKERS)
		set_text(last_call(&program), path, strlen(path));
	if (has_mark(MARK_PROBED, hash_of_text(path)) ||
	    !add_call(&program, &opening, (struct node){}))
		return;
	opened = find_access_mode(&program);
	/* Its folder has another name each time that it is made. */
	if (maker->count && is_absent(opened))
		return;
	if (opened.result >= 0) {
		bool is_attribute = strncmp(path, "/sys/", 5) == 0 || is_setting_path(path);

		is_own = !is_attribute || !is_the_kernels(&program, &reading);
		if (is_own && is_attribute && !maker->count && access_mode(&program) == O_RDWR)
			keep_number(path, &reading.outcomes[1]);
		if (is_own)
			try_first_calls(&program, result_of(program.count - 1));
		else if (!maker->count && is_setting_path(path) && access_mode(&program) == O_RDWR)
			keep_setting(last_call(&program), reading.outcomes[1].after[0]);
	}
	if ((is_own && session->progress.own_blocks > blocks) || !session->settings.is_steered)
		list_interface(kind, "%s", path);
	set_mark(MARK_PROBED, hash_of_text(path));
}

static const struct program nothing;

static void probe(struct call opening, enum interface_kind kind)
{
	probe_after(&nothing, opening, kind);
}

static bool has_node(unsigned char type, unsigned int number)
{
	struct stat status;

	for (const struct found *each = new_files; each < new_files + new_file_count; each++)
		if (each->type == type && each->path[0] == '/' && stat(each->path, &status) == 0 &&
		    major(status.st_rdev) == number)
			return true;
	return false;
}

static void probe_major(const struct found *found)
{
	const char *space = strrchr(found->path, ' ');
	unsigned int number = atoi(space + 1);
	char path[CALL_TEXT];

	for (int minor = 0; minor < MINORS && !has_node(found->type, number); minor++) {
		snprintf(path, sizeof(path), "/dev/%.*s-%d", (int)(space - found->path),
			 found->path, minor);
		struct call opening = new_open(path, O_NONBLOCK);

		opening.arguments[DEVICE_TYPE] = DTTOIF(found->type);
		opening.arguments[DEVICE_NUMBER] = makedev(number, minor);
		probe(opening, INTERFACE_DEVICE);
	}
}

static void probe_mount(const struct program *maker, const char *folder)
{
	probe_after(maker, new_open(folder, O_NONBLOCK), INTERFACE_FILE);
	probe_folder(maker, folder);
}

/* A file that is made anew each time may be named after a process, an inode or a counter. */
static void replace_numbers_with_stars(char *to)
{
	for (const char *from = to; *from; from++)
		if (!isdigit(*from))
			*to++ = *from;
		else if (to[-1] != '*')
			*to++ = '*';
	*to = '\0';
}

/* A driver with a hundred channels has the same attributes in a hundred numbered folders. */
static bool has_had_enough_like(const char *path)
{
	uint64_t shape = strncmp(path, "/dev/", 5) ? hash_of_text(strrchr(path, '/')) : 0;
	char starred[CALL_TEXT];

	replace_numbers_with_stars(strcpy(starred, path));
	shape = mix(shape, hash_of_text(starred));
	for (int i = 0; i < FILES_ALIKE && !has_mark(MARK_CHOSEN, hash_of_text(path)); i++)
		if (set_mark(MARK_PROBED, mix(shape, i)))
			set_mark(MARK_CHOSEN, hash_of_text(path));
	return !has_mark(MARK_CHOSEN, hash_of_text(path));
}

static void probe_file(const struct program *maker, struct found *found)
{
	bool is_device = found->type == DT_CHR || found->type == DT_BLK;

	if (!found->is_fleeting)
		maker = &nothing;
	if (fnmatch("/sys/*/net/*/ifindex", found->path, 0) == 0) {
		uint64_t device = mix(hash_of_text(found->path), INTERFACE_NETWORK_DEVICE);

		if (!has_mark(MARK_PROBED, device) && !has_had_enough_like(found->path))
			probe_network_device(maker, basename(dirname(found->path)));
		set_mark(MARK_PROBED, device);
		return;
	}
	if (maker->count)
		replace_numbers_with_stars(strrchr(found->path, '/'));
	if (has_mark(MARK_PROBED, hash_of_text(found->path)) ||
	    ((strncmp(found->path, "/sys/", 5) == 0 || found->type == DT_BLK) &&
	     has_had_enough_like(found->path)))
		return;
	probe_after(maker, new_open(found->path, O_NONBLOCK),
		    is_device ? INTERFACE_DEVICE : INTERFACE_FILE);
}

static void probe_gathered(const struct program *maker)
{
	for (struct found *each = new_files; each < new_files + new_file_count; each++) {
		begin_stage();
		if (each->path[0] != '/')
			probe_major(each);
		else if (each->type == DT_DIR &&
			 (!maker->count || !strcmp(each->path, MOUNT_POINT)))
			probe_mount(maker, each->path);
		else if (each->type != DT_DIR)
			probe_file(maker, each);
	}
	forget_new_files();
}

void probe_new_files(void)
{
	if (corpus->has_probed_files)
		return;
	gather_new_files();
	probe_gathered(&nothing);
	corpus->has_probed_files = !must_stop();
}

/* It looks before the program's descriptors are closed, which may take its files away. */
void probe_files_made_by(const struct program *maker)
{
	struct execution execution;

	if (!may_run(maker))
		return;
	execute(maker, (struct run_options){ .before_closing = gather_new_files }, &execution);
	for (struct found *each = new_files; each < new_files + new_file_count; each++)
		each->is_fleeting = !is_there(each->path);
	probe_gathered(maker);
}
