/* SPDX-License-Identifier: (MIT OR GPL-2.0-only) */
/* The objects that the driver has, alive or freed. */
#ifndef SMAP_AUDIT_HEAP_H
#define SMAP_AUDIT_HEAP_H

#include "state/context.h"

/* Where an object came from, which decides how it is given back. */
enum family {
	FAMILY_SLAB = BIT(0),
	FAMILY_CACHE = BIT(1),
	FAMILY_VIRTUAL = BIT(2),
	FAMILY_PAGES = BIT(3),
	FAMILY_MANAGED = BIT(4), /* a device frees it */
	FAMILY_DMA = BIT(5),
	FAMILY_ELEMENT = BIT(6), /* of a mempool or a DMA pool */
	FAMILY_POOL = BIT(7),	 /* of <smaplab/pool.h> */
	FAMILY_VARIABLE = BIT(8),
	FAMILY_PACKET = BIT(9),
	FAMILY_PINNED = BIT(10),    /* a page of the user's */
	FAMILY_REFERENCE = BIT(11), /* one byte, which stands for an object of the kernel's */
};

struct object {
	struct extent extent;
	size_t reach; /* its size with the red zone */
	enum family family;
	const void *source;	    /* its cache or pool; the user's address of a pinned page */
	const struct local *local;  /* if it is one */
	u64 variable;		    /* the fact, if it is a global */
	u32 allocated_at, freed_at; /* places. It is alive while the second is NO_RECORD */
	pid_t owner;		    /* the task that allocated it, */
	u32 context;		    /* and the serial number of its call */
	u32 references;		    /* that the driver has, if it is the kernel's */
	struct extent received;	    /* the part that a USB device was last to fill */
	bool is_mapped;		    /* user space may change it */
	bool is_held;		    /* in the quarantine */
	bool is_dangled_at;	    /* it has been used since it was freed */
	bool is_excused;	    /* it is no leak */
};

int heap_init(void);
extern unsigned int live_objects;

/* It takes the place of any that it overlaps. */
void add_object(struct object object);
void forget_object(const void *start);
/* `change` is called with a lock held, and returns whether to keep it. False if there is none. */
bool change_object(const void *address, bool (*change)(struct object *object, void *argument),
		   void *argument);
void change_each_object(bool (*change)(struct object *object, void *argument), void *argument);
void excuse_object(const void *address);
void note_dangling_pointer(const struct object *freed);
/* It is remembered until its memory is used again. */
void mark_freed(const void *start, u32 place, bool is_held);

/* Quick, and a guess: it takes no lock, and the object may be changing or stale. */
const struct object *peek_object(const void *address);
bool may_have_objects(const void *address);
/* Alive or freed, and by its reach. */
bool find_object_in(struct extent extent, struct object *found);
/* A local, or a live one, by its exact bounds. */
bool find_object(const struct context *context, const void *address, struct object *found);
/* The place that it came from. */
u32 origin_of(const struct object *object);

static inline bool find_any_object(const void *address, struct object *found)
{
	return find_object_in((struct extent){ (unsigned long)address, 1 }, found);
}

static inline struct object object_of_local(const struct local *local)
{
	return (struct object){ local->extent, local->extent.size + RED_ZONE, FAMILY_VARIABLE,
				.local = local };
}

bool is_in_mapped_object(const void *address);

/* The size of the slab object that holds `address`, or 0 if none does. */
size_t slab_size_at(const void *address);
/* RAM that the logger may read without effect, as against a device's or the user's. */
bool is_plain_memory(const void *address);

#endif
