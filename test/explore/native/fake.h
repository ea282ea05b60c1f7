/* SPDX-License-Identifier: MIT */
/* An executor whose driver is a function. */
#include <stdio.h>
#include <stdlib.h>

#include "mutate/mutate.h"

#define EXPECT(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

#define FAULT_KEY 77
#define MAKE 0x4001  /* returns a handle */
#define USE 0x4002   /* takes it at offset 0, and has the fault behind two constants */
#define GROW 0x4003  /* allocates unless it has a spare, and has the fault if that fails */
#define KEEP 0x4004  /* leaves an object */
#define STORE 0x4005 /* has the fault, but only on a mount with the flag WRITABLE */
#define WRITABLE 0x100
#define FIRST_CONSTANT 0xfeedface
#define SECOND_CONSTANT 0x1badd00d

extern bool has_spare;

void start_anew(uint64_t seed);
