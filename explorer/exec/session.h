/* SPDX-License-Identifier: MIT */
/* What the host has asked of this guest, and how far that has got. */
#ifndef EXEC_SESSION_H
#define EXEC_SESSION_H

#include "abi/feedback.h"
#include "program/program.h"

enum {
	INTERFACES = 1024,
	SETTING_TEXT = 4096,
	ANSWERS = 384,
};

#define MOUNT_POINT "/tmp/explored"
#define SERVED_MOUNTS "/sys/fs/fuse/connections"
#define IMAGE_DISK "/dev/loop0"
#define IMAGE_FILE "/smaplab/disk.img" /* behind it */

enum task {
	TASK_EXPLORE,
	TASK_CONFIGURE,	    /* find parameters with which the driver makes something */
	TASK_FINISH,	    /* what only unloading can show: see finish.c */
	TASK_MINIMISE,	    /* make the unconfirmed reproducers stand on their own */
	TASK_CONFIRM,	    /* run them, as compiled by the host */
	TASK_CONFIRM_APART, /* likewise, and never on a driver that another has used */
};

struct settings {
	uint32_t task;
	uint32_t is_steered; /* the driver reports its blocks and comparisons */
	uint32_t probes_sockets;
	uint32_t job, jobs; /* this guest's number, among those that share one corpus */
	uint64_t milliseconds;
	uint64_t calls;		       /* after which exploring's time is up too, or 0 */
	char stand_in[CALL_TEXT];      /* its folder in sysfs, if what it answers is ours to say */
	char parameters[SETTING_TEXT]; /* lines of a name and a type */
	char reload[SETTING_TEXT];     /* a shell line that loads the driver anew, or nothing */
	char avoided[SETTING_TEXT];    /* lines of avoided.txt */
};

enum ending {
	ENDING_NONE,
	ENDING_TIME_IS_UP,
	ENDING_DONE, /* nothing is left to try */
	ENDING_STUCK,
	ENDING_OUT_OF_MEMORY,
	ENDING_WANTS_NEW_GUEST, /* for a driver that no call has changed */
};

struct progress {
	uint64_t calls;
	uint64_t cost;	       /* of all executions */
	uint64_t own_blocks;   /* likewise */
	uint64_t milliseconds; /* spent on this task, in all guests */
	uint32_t has_begun;    /* in this guest, COMMAND is over */
	uint32_t has_32_bit_calls;
	uint32_t loading_allocates;
	uint32_t ending;
	uint32_t running_count; /* the calls in `running`, or 0 once it has ended */
	uint32_t current_call;
	uint32_t is_patient; /* with that call, which waits for something that will come */
	uint32_t current_reproducer;
	uint32_t overflows; /* of any list */
	uint32_t interface_count;
	uint32_t first_free_kib, last_free_kib;
};

enum interface_kind {
	INTERFACE_DEVICE,
	INTERFACE_FILE,
	INTERFACE_SETTING, /* it runs none of the driver's code, but may set one of its variables */
	INTERFACE_SOCKET,
	INTERFACE_NETLINK,
	INTERFACE_SOCKET_OPTIONS,
	INTERFACE_LINE_DISCIPLINE,
	INTERFACE_DESCRIPTOR,
	INTERFACE_AVOIDED,
	INTERFACE_NETWORK_DEVICE,
	INTERFACE_FILE_SYSTEM,
	INTERFACE_MAPPER_TARGET,
	INTERFACE_FIREWALL_RULE,
	INTERFACE_PACKETS,
};

struct interface {
	uint32_t kind;
	char name[CALL_TEXT];
	char original[60]; /* of a setting or a numeric attribute: put back after each program */
};

/* What gets the driver's probe furthest. */
struct hardware {
	uint32_t is_taken, was_searched, layout, answer_count;
	uint64_t answers[ANSWERS];
};

struct session {
	struct feedback feedback;
	struct settings settings;
	struct progress progress;
	struct interface interfaces[INTERFACES];
	struct hardware hardware;
	uint64_t running[MAX_PACKED_BYTES / sizeof(uint64_t)];
};

extern struct session *session;

/* NULL if it is listed already, or the list is full. */
struct interface *list_interface(enum interface_kind kind, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#define for_each_interface(each)                           \
	for (struct interface *each = session->interfaces; \
	     each < session->interfaces + session->progress.interface_count; each++)

#define for_each_registration(each)                                                                \
	for (const struct registration *each = session->feedback.registrations;                    \
	     each < session->feedback.registrations +                                              \
			    at_most(session->feedback.registration_count, FEEDBACK_REGISTRATIONS); \
	     each++)

static inline bool must_stop(void)
{
	return __atomic_load_n(&session->progress.ending, __ATOMIC_RELAXED) != ENDING_NONE;
}

#endif
