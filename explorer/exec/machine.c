// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "exec/avoid.h"
#include "exec/execute.h"
#include "exec/machine.h"
#include "exec/session.h"
#include "exec/undo.h"

#define REPRODUCER_FOLDER "/explorer"
#define SEARCH_FOR_LEAKS "/sys/module/smap_audit/parameters/test_ends"
#define SECONDS_TO_CONFIRM 5
#define STATUS_NOT_LOADED 2 /* of the host's line */
#define MAX_DEPTH 12

static const char *const roots[] = { "/dev", "/proc", "/proc/self/net", "/sys" };

uint64_t microseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

bool write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	bool is_written = dprintf(fd, "%s", text) > 0;

	close(fd);
	return is_written;
}

bool holds_text(const char *path, const char *text)
{
	char held[sizeof(session->interfaces->original)] = "";
	int fd = open(path, O_RDONLY);
	bool is_read = read(fd, held, sizeof(held) - 1) >= 0;

	close(fd);
	return is_read && strcmp(held, text) == 0;
}

bool is_there(const char *path)
{
	return access(path, F_OK) == 0;
}

void leave_for_new_guest(void)
{
	finish_executing();
	if (!must_stop())
		session->progress.ending = ENDING_WANTS_NEW_GUEST;
	_exit(0);
}

bool reload_driver(void)
{
	static bool has_failed;
	int status =
		has_failed || !*session->settings.reload ? -1 : system(session->settings.reload);

	has_failed = status != 0;
	/* It went, and did not come back. */
	if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_LOADED) {
		session->settings.reload[0] = '\0';
		session->progress.ending = ENDING_WANTS_NEW_GUEST;
	}
	if (!has_failed)
		start_hardware();
	return !has_failed;
}

static bool was_found(uint32_t key)
{
	const struct feedback *feedback = &session->feedback;

	for (unsigned int i = 0; i < at_most(feedback->finding_count, FEEDBACK_FINDINGS); i++)
		if (feedback->findings[i] == key)
			return true;
	return false;
}

bool shows_on_unloading(uint32_t key)
{
	session->feedback.finding_count = 0;
	if (!reload_driver())
		write_text(SEARCH_FOR_LEAKS, "1");
	return was_found(key);
}

bool reproduces(uint32_t key)
{
	char path[64];
	pid_t child;

	snprintf(path, sizeof(path), REPRODUCER_FOLDER "/%u", key);
	session->feedback.finding_count = 0;
	session->progress.calls++;
	prepare_to_undo_anything();
	if ((child = fork()) == 0) {
		alarm(SECONDS_TO_CONFIRM);
		execl(path, path, NULL);
		_exit(127);
	}
	waitpid(child, NULL, 0);
	undo_anything();
	return was_found(key);
}

/* Not nftw(): its stat() of each file would take an emulated guest several seconds. */
static void walk(const char *folder, int depth, visitor *visit)
{
	DIR *listing = depth < MAX_DEPTH && !is_skipped_path(folder) ? opendir(folder) : NULL;
	char path[CALL_TEXT];

	for (struct dirent *each; listing && (each = readdir(listing));) {
		if (each->d_name[0] == '.' || each->d_type == DT_LNK ||
		    snprintf(path, sizeof(path), "%s/%s", folder, each->d_name) >=
			    (int)sizeof(path))
			continue;
		if (each->d_type == DT_DIR)
			walk(path, depth + 1, visit);
		else
			visit(path, each->d_type);
	}
	if (listing)
		closedir(listing);
}

void visit_folder(const char *folder, visitor *visit)
{
	walk(folder, 0, visit);
}

static void visit_majors(visitor *visit)
{
	FILE *list = fopen("/proc/devices", "r");
	char line[128], name[64], major[80];
	unsigned char type = DT_CHR;
	int number;

	while (list && fgets(line, sizeof(line), list)) {
		if (line[0] == 'B')
			type = DT_BLK;
		if (sscanf(line, "%d %63s", &number, name) != 2)
			continue;
		snprintf(major, sizeof(major), "%s %d", basename(name), number);
		visit(major, type);
	}
	if (list)
		fclose(list);
}

void visit_everything(visitor *visit)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");

	for (unsigned int i = 0; i < COUNT(roots); i++)
		walk(roots[i], 0, visit);
	visit_majors(visit);
	/* The line of a mount with an empty source has its folder first. */
	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		visit(*mount->mnt_dir == '/' ? mount->mnt_dir : mount->mnt_fsname, DT_DIR);
	if (mounts)
		endmntent(mounts);
}
