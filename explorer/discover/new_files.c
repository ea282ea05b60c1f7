// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "corpus/corpus.h"
#include "discover/new_files.h"
#include "exec/machine.h"

#define MAX_NEW_FILES 8192
#define FILES_PER_MOUNT 24

struct found new_files[MAX_NEW_FILES];
unsigned int new_file_count;

static void mark_as_old(const char *path, unsigned char type)
{
	set_mark(MARK_OLD_FILE, mix(hash_of_text(path), type));
}

void note_old_files(void)
{
	if (!corpus->has_old_files)
		visit_everything(mark_as_old);
	corpus->has_old_files = true;
}

static void keep_only(unsigned int count)
{
	while (new_file_count > count)
		free(new_files[--new_file_count].path);
}

static void gather_if_new(const char *path, unsigned char type)
{
	unsigned int first = new_file_count;

	if (has_mark(MARK_OLD_FILE, mix(hash_of_text(path), type)))
		return;
	if (new_file_count == MAX_NEW_FILES) {
		session->progress.overflows++;
		return;
	}
	new_files[new_file_count++] = (struct found){ strdup(path), type };
	if (type == DT_DIR) {
		visit_folder(path, gather_if_new);
		keep_only(first + 1 + FILES_PER_MOUNT);
	}
}

void gather_new_files(void)
{
	visit_everything(gather_if_new);
}

void forget_new_files(void)
{
	keep_only(0);
}

static void keep_as_first(const char *folder)
{
	struct removals *removals = &corpus->removals;

	for (const struct found *each = new_files; each < new_files + new_file_count; each++)
		if (removals->file_count < FIRST_FILES &&
		    !strncmp(each->path, folder, strlen(folder)))
			snprintf(removals->files[removals->file_count++], CALL_TEXT, "%s",
				 each->path);
}

void note_first_files(void)
{
	if (corpus->removals.has_files)
		return;
	gather_new_files();
	keep_as_first("/dev/");
	keep_as_first("/proc/");
	forget_new_files();
	corpus->removals.has_files = true;
}
