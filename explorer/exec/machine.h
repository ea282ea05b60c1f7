/* SPDX-License-Identifier: MIT */
/* What the explorer does to its guest, other than by programs. */
#ifndef EXEC_MACHINE_H
#define EXEC_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

uint64_t microseconds_now(void);
bool write_text(const char *path, const char *text);
bool holds_text(const char *path, const char *text);
bool is_there(const char *path);
/* As after a crash, whatever was under way is taken up again there. */
_Noreturn void leave_for_new_guest(void);
/* False if the driver keeps its state. */
bool reload_driver(void);
/* It loads the driver again. One that cannot be unloaded is searched for leaks where it is. */
bool shows_on_unloading(uint32_t key);
/* Runs a reproducer that the host has compiled. */
bool reproduces(uint32_t key);

/* A major has "NAME MAJOR" as its path, and the type of its nodes. A mount has DT_DIR. */
typedef void visitor(const char *path, unsigned char type);
void visit_folder(const char *folder, visitor *visit);
void visit_everything(visitor *visit);

#endif
