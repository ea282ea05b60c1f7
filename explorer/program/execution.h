/* SPDX-License-Identifier: MIT */
/* What came of running a program, as a value. */
#ifndef PROGRAM_EXECUTION_H
#define PROGRAM_EXECUTION_H

#include "program/memory.h"

#define EXECUTION_FEATURES (4 * FEEDBACK_FEATURES)

struct outcome {
	long result;
	uint64_t arguments[CALL_ARGUMENTS]; /* with their nodes */
	int descriptor;			    /* that it made, or -1 */
	unsigned int own_blocks;
	unsigned int stores; /* by the driver, to memory that outlasts the call */
	int growth;	     /* in the number of the driver's objects */
	uint64_t path;	     /* a hash of the features that it ran */
	unsigned int first_feature, feature_count;
	uint8_t after[CALL_BUFFERS][KEPT_BYTES + sizeof(uint64_t)];
};

struct hit {
	uint32_t feature, count;
};

struct execution {
	/* One for each call, and then one for the closing of its descriptors. */
	struct outcome outcomes[PROGRAM_CALLS + 1];
	/* About how many trivial calls would take as long. It is the same each time, unless it
	 * slept. */
	unsigned int cost;
	unsigned int creations; /* of files or devices */
	unsigned int finding_count, feature_count, event_count;
	uint32_t findings[FEEDBACK_FINDINGS];
	struct hit features[EXECUTION_FEATURES];
	/* Of the last call, if it was recorded. */
	struct footprint footprint;
	struct event events[FEEDBACK_EVENTS];
};

#define for_each_hit(each, execution, index)                                                    \
	for (const struct hit *                                                                 \
		     each = (execution)->features + (execution)->outcomes[index].first_feature, \
		    *end = each + (execution)->outcomes[index].feature_count;                   \
	     each < end; each++)

bool has_finding(const struct execution *execution, uint32_t key);
/* In the number of the driver's objects, once the descriptors are closed. */
int growth_of(const struct program *program, const struct execution *execution);
bool has_feature(const struct execution *execution, unsigned int index, uint32_t feature);

uint64_t value_of_node(const struct call *call, const struct node *node,
		       const struct execution *execution);
/* Lays the nodes that lie in one buffer, or in the arguments, over its first `size` bytes. */
void apply_nodes(const struct call *call, unsigned int buffer, const struct execution *execution,
		 void *to, size_t size);
/* The first `size` bytes of a buffer, as they were before the call. */
void rebuild_buffer(const struct call *call, unsigned int buffer, const struct execution *execution,
		    uint8_t *to, size_t size);

/* What the call gave back, as handles for a later one. Returns how many. */
unsigned int find_outputs(const struct program *program, unsigned int index,
			  const struct execution *execution, struct node *found, unsigned int room);
/* False unless the last call made one, and said which. */
bool find_descriptor(const struct program *program, const struct execution *execution,
		     struct node *found);

#endif
