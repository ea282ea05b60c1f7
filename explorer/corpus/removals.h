/* SPDX-License-Identifier: MIT */
/*
 * A call that takes away one of the driver's first devices hides all that is behind it. So it is
 * put off until the other entries have had their stages, and exploring goes on in a new guest.
 */
#ifndef CORPUS_REMOVALS_H
#define CORPUS_REMOVALS_H

#include "corpus/corpus.h"
#include "program/execution.h"

/* In each guest, before its first program. */
void watch_first_files(void);
const char *missing_file(void); /* or NULL */
/* It does not return if the program has removed one. */
void notice_removal(const struct program *program, const struct execution *execution, bool is_news);
bool has_barred_removal(const struct program *program);
/* Lets the entries that were put off have their stages, once it is their turn, and no longer. */
void schedule_removals(void);

#endif
