/* SPDX-License-Identifier: (MIT OR GPL-2.0-only) */
/*
 * What the logger tells the explorer of each call that it makes. It lies at the start of the
 * explorer's state: guest RAM that both map, and that the host carries from one guest to the next.
 */
#ifndef SMAP_AUDIT_FEEDBACK_H
#define SMAP_AUDIT_FEEDBACK_H

#include <linux/types.h>

#define STATE_FILE "smap_audit_explorer" /* in /proc */

#define FEATURE_OF_COMPARISON (1U << 30)
#define FEATURE_OF_INPUT (1U << 31) /* a comparison of the caller's bytes */

/* In an event's address, with the key of a read of the hardware. */
#define FROM_HARDWARE (1ULL << 63)

/* What the guest has for a driver that asks for a disk or a network device by name. */
#define SPARE_DISK "/dev/ram1"
#define SPARE_LINK "veth0"

enum {
	STATE_BYTES = 32 << 20,
	/* A feature is a block that ran, or the outcome of a comparison. */
	FEATURES = 1 << 18,
	/* What the explorer's pointers lead to at first: see explorer/program/memory.h. */
	SPARE_SHIFT = 32,
	NEAR_SPARES = 48,
	SPARES = NEAR_SPARES + 3,
	FEEDBACK_FEATURES = 4096,
	FEEDBACK_EVENTS = 1024,
	FEEDBACK_FINDINGS = 64,
	FEEDBACK_REGISTRATIONS = 256,
	FEEDBACK_RULES = 8192,
	EVENT_TEXT = 48,
	WORK_PER_CALL = 1024, /* as much takes the logger about as long as a trivial call */
};

enum event_kind {
	/* Always logged. `value` is the length, and `is_constant` says that no accessor was used.
	 */
	EVENT_READ,
	EVENT_WRITE,
	/* Logged while `recording` is set. */
	EVENT_FIELD,	    /* the driver loaded the bytes at `address` */
	EVENT_HANDED_FIELD, /* likewise, from a copy that the kernel made for it */
	EVENT_EQUALITY,	    /* `value` was compared with `wanted`, in the bits of `mask` */
	EVENT_ORDER,	    /* likewise, and `base` is the other end of the range */
	EVENT_CASE,	    /* one case of a switch */
	EVENT_POINTER,	    /* `value` was used as a user address, or tested for NULL */
	EVENT_DESCRIPTOR,   /* it was looked up as one, of the kind in `wanted` */
	EVENT_HANDLE,	    /* it was looked up in a table of the driver's */
	EVENT_EXTENT,	/* they gave an offset or a size, `value`, in an object of `wanted` bytes */
	EVENT_STEP,	/* `size` is its kind */
	EVENT_REGISTER, /* the hardware was read, and gave `value` */
	EVENT_KEYWORD,	/* `seen` was compared with `text` */
	EVENT_BYTES,	/* likewise, but they are `size` bytes and not strings */
	EVENT_FORMAT,	/* `seen` was parsed by the scanf() format in `text` */
	EVENT_SEPARATOR,  /* `seen` was searched for `text` */
	EVENT_ATTRIBUTES, /* `value` bytes of netlink's are parsed, by the policy in `wanted` */
	EVENT_ZEROS,	  /* `value` bytes must be zero */
};

/* llvm-pass/trace/kernel-calls.txt has these numbers. */
enum descriptor_kind {
	DESCRIPTOR_ANY,
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_EVENT,
	DESCRIPTOR_LINK, /* the index of a network device */
};

enum attribute_kind {
	ATTRIBUTE_REFUSED,
	ATTRIBUTE_UNSPECIFIED,
	ATTRIBUTE_BYTES,
	ATTRIBUTE_NUMBER,
	ATTRIBUTE_STRING,
	ATTRIBUTE_NEST,
	ATTRIBUTE_LIST, /* of nests */
};

/*
 * A policy is a run of these, one for each type of attribute, and goes by the index of the first.
 * That one has the last type as its size. Index 0 is no policy.
 */
struct attribute_rule {
	__u16 kind;
	__u16 size; /* that is accepted */
	__u32 nested;
	__u64 value; /* likewise */
};

/* What a call can be made to fail at, or be held at. Each kind is counted by itself, from 1. */
enum step_kind {
	STEP_ALLOCATION,
	STEP_COPY,
	STEP_SWITCH,
};

/* prctl(SMAP_AUDIT_REQUEST, request, number). A kernel without the logger refuses it. */
enum {
	SMAP_AUDIT_REQUEST = 0x534d4150
};

enum injection {
	FAIL_ALLOCATION = STEP_ALLOCATION, /* the caller's, of that number */
	FAIL_COPY = STEP_COPY,
	SWITCH_AT = STEP_SWITCH, /* hold the caller there, and give the second its turn */
	AWAIT_TURN,
	END_TURN,
	END_INJECTION, /* a second caller that still waits gets its turn */
	/* For a stand-in. The number is a read's key, above the 32 bits that it is to give. */
	ANSWER,
	LIE, /* likewise, with a value that the driver did not ask for */
	KEEP_ANSWERS,
	FORGET_ANSWERS, /* that were not kept */
	INTERRUPT,
};

/* What a call did to the driver's objects, as sets of hashes. */
struct footprint {
	__u64 touched[4], changed[4];
	__u64 used, released; /* whole objects, by where they came from */
};

struct event {
	__u8 kind;
	__u8 size;
	__u8 is_constant; /* `wanted` is */
	__u32 site;
	__u64 address; /* of the user bytes that this rests on, or 0 if that is not known */
	union {
		struct {
			__u64 value, wanted, mask, base;
		};
		struct {
			char seen[EVENT_TEXT], text[EVENT_TEXT];
		};
	};
};

/* Interfaces that show in no file system. */
enum registration_kind {
	REGISTERED_NETLINK,	    /* numbers[0] is the unit */
	REGISTERED_GENERIC_NETLINK, /* the size of its header, its version, its last command */
	REGISTERED_SET_OPTIONS,	    /* netfilter's: the family, the first option, the end */
	REGISTERED_GET_OPTIONS,
	REGISTERED_LINE_DISCIPLINE, /* its number */
	REGISTERED_LINK,	    /* a kind of network device */
	REGISTERED_FILE_SYSTEM,
	REGISTERED_MAPPER_TARGET,
	REGISTERED_MATCH, /* netfilter's: see `extension` */
	REGISTERED_TARGET,
	REGISTERED_PACKET_HOOK,	      /* the Ethernet type, or 0 for IP */
	REGISTERED_NETFILTER_NETLINK, /* the subsystem, and how many commands it has */
	REGISTERED_TCP_PLUG_IN,	      /* the option that takes its name */
};

struct registration {
	__u32 kind;
	union {
		__u32 numbers[3];
		struct extension {
			__u8 family, revision, hooks, protocol;
			__u32 size;
			char table[12];
		} extension;
	};
	char name[32];
};

struct feedback {
	__u32 explorer;		  /* its pid, while it is in a call */
	__u32 recording;	  /* it wants every kind of event */
	__u32 only_hardware;	  /* or rather, those about the hardware */
	__u32 follows_interrupts; /* the call causes them */
	/* The explorer zeroes these counts before a call. They may run past their arrays. */
	__u32 own_blocks; /* run by the explorer's task itself */
	__u32 creations;  /* of files or devices */
	__u32 stores;	  /* to memory that outlasts the call */
	__u32 work;	  /* bytes that the logger has marked */
	__u32 feature_count, event_count, finding_count;
	__u32 registration_count, rule_count;
	__u32 own_port; /* of the last socket that the driver has bound for itself */
	__u32 live_objects;
	__u32 unasked_allocations;  /* made outside its calls, as by the loading of the driver */
	struct footprint footprint; /* while `recording` is set */
	__u32 findings[FEEDBACK_FINDINGS]; /* their keys */
	__u32 features[FEEDBACK_FEATURES];
	__u8 hits[FEATURES];	 /* of each listed feature */
	__u8 ever_ran[FEATURES]; /* in any task, and in any guest */
	struct event events[FEEDBACK_EVENTS];
	struct registration registrations[FEEDBACK_REGISTRATIONS];
	struct attribute_rule rules[FEEDBACK_RULES];
};

#endif
