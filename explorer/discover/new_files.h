/* SPDX-License-Identifier: MIT */
/* The files, devices, majors and mounts that were not there before the driver was loaded. */
#ifndef DISCOVER_NEW_FILES_H
#define DISCOVER_NEW_FILES_H

#include <stdbool.h>

/* As a visitor gets it. */
struct found {
	char *path;
	unsigned char type;
	bool is_fleeting; /* it went with the program that made it */
};

extern struct found new_files[];
extern unsigned int new_file_count;

void note_old_files(void);   /* before the driver is loaded */
void note_first_files(void); /* before the first program */
void gather_new_files(void);
void forget_new_files(void);

#endif
