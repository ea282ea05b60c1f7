// SPDX-License-Identifier: MIT
#include <string.h>

#include "program/execution.h"

bool has_finding(const struct execution *execution, uint32_t key)
{
	for (unsigned int i = 0; i < execution->finding_count; i++)
		if (execution->findings[i] == key)
			return true;
	return false;
}

int growth_of(const struct program *program, const struct execution *execution)
{
	int growth = 0;

	for (unsigned int i = 0; i <= program->count; i++)
		growth += execution->outcomes[i].growth;
	return growth;
}

bool has_feature(const struct execution *execution, unsigned int index, uint32_t feature)
{
	for_each_hit(hit, execution, index)
		if (hit->feature % FEATURES == feature)
			return true;
	return false;
}

uint64_t value_of_node(const struct call *call, const struct node *node,
		       const struct execution *execution)
{
	const struct outcome *earlier = &execution->outcomes[node->call];
	uint64_t value = node->value;

	if (node->kind == NODE_POINTER)
		return (uintptr_t)address_for(call, node->buffer);
	if (node->kind == NODE_ADDRESS)
		return (uintptr_t)buffer_address(0, node->buffer) + value;
	if (node->kind == NODE_LENGTH)
		return call->lengths[node->buffer] + value;
	if (node->kind == NODE_RESULT)
		return earlier->result;
	if (node->kind == NODE_NUMBER)
		return value;
	memcpy(&value, earlier->after[node->buffer] + node->value, sizeof(value));
	/* Most outputs are 32 bits, and an argument has no width of its own to go by. */
	return node->field.buffer == ARGUMENTS && call->syscall != DO_MAP ? (uint32_t)value : value;
}

void apply_nodes(const struct call *call, unsigned int buffer, const struct execution *execution,
		 void *to, size_t size)
{
	for_each_node(node, call) {
		if (node->field.buffer != buffer || node->field.offset + node->field.size > size)
			continue;

		uint64_t value = value_of_node(call, node, execution);

		memcpy(to + node->field.offset, &value, node->field.size);
	}
}

void rebuild_buffer(const struct call *call, unsigned int buffer, const struct execution *execution,
		    uint8_t *to, size_t size)
{
	paint(call, buffer, to, size);
	apply_nodes(call, buffer, execution, to, size);
}

unsigned int find_outputs(const struct program *program, unsigned int index,
			  const struct execution *execution, struct node *found, unsigned int room)
{
	const struct call *call = &program->calls[index];
	const struct outcome *outcome = &execution->outcomes[index];
	_Alignas(uint64_t) uint8_t before[KEPT_BYTES];
	const uint32_t zero = 0;
	unsigned int count = 0;

	if (outcome->result < 0)
		return 0;
	if (outcome->result > 0 && (is_ioctl(call) || outcome->descriptor >= 0))
		found[count++] = (struct node){ .kind = NODE_RESULT, .call = index };
	for (unsigned int buffer = 0; buffer < call->buffer_count; buffer++) {
		const uint8_t *after = outcome->after[buffer];

		rebuild_buffer(call, buffer, execution, before, sizeof(before));
		for (unsigned int at = 0; at < KEPT_BYTES && count < room; at += sizeof(zero))
			if (memcmp(after + at, &zero, sizeof(zero)) &&
			    memcmp(after + at, before + at, sizeof(zero)))
				found[count++] =
					(struct node){ {}, NODE_OUTPUT, index, buffer, at };
	}
	return count;
}

bool find_descriptor(const struct program *program, const struct execution *execution,
		     struct node *found)
{
	struct node outputs[KEPT_BYTES / sizeof(uint32_t)];
	unsigned int last = program->count - 1, count = 0;
	int descriptor = execution->outcomes[last].descriptor;

	if (descriptor >= 0)
		count = find_outputs(program, last, execution, outputs, COUNT(outputs));
	for (unsigned int i = 0; i < count; i++) {
		*found = outputs[i];
		if ((int)value_of_node(last_call(program), found, execution) == descriptor)
			return true;
	}
	return false;
}
