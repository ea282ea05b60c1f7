// SPDX-License-Identifier: MIT
/* Data that a driver passes on for the kernel to parse, unseen, so that no comparison leads to it.
 */
#include <linux/filter.h>

#include "mutate/mutate.h"

/* A keyboard's modifiers as input, its lights as output, and one byte as a feature. */
static const uint8_t report_descriptor[] = {
	0x05, 0x01, 0x09, 0x06, 0xa1, 0x01, 0x05, 0x07, 0x19, 0xe0, 0x29, 0xe7, 0x15,
	0x00, 0x25, 0x01, 0x75, 0x01, 0x95, 0x08, 0x81, 0x02, 0x05, 0x08, 0x19, 0x01,
	0x29, 0x08, 0x91, 0x02, 0x09, 0x01, 0x75, 0x08, 0x95, 0x01, 0xb1, 0x02, 0xc0,
};
static const struct sock_filter accepting_filter[] = { BPF_STMT(BPF_RET | BPF_K, UINT16_MAX) };

static const struct format {
	const void *sample;
	size_t size, unit; /* in which its length is given */
} formats[] = {
	{ report_descriptor, sizeof(report_descriptor), sizeof(*report_descriptor) },
	{ accepting_filter, sizeof(accepting_filter), sizeof(*accepting_filter) },
};

static void try_sample(const struct recording *recording, uint8_t buffer, struct field length,
		       const struct format *format)
{
	const struct node *own =
		node_at(last_call(&recording->program), argument_field(DESCRIPTOR));
	uint64_t place = mix(buffer << 24 | length.buffer << 16 | length.offset, format->size);
	struct program program;

	copy_program(&program, &recording->program);
	if (own && set_mark(MARK_TRIED, mix(last_key(&program), place)) &&
	    set_blob(last_call(&program), buffer, format->sample, format->size) &&
	    set_number(last_call(&program), length, format->size / format->unit))
		try_call(&program, *own, new_call(DO_AWAIT_WORKERS, 0, 0, 0));
}

/* In each buffer that a pointer leads to, and whose length some field gives. */
void try_formats(const struct recording *recording)
{
	const struct call *call = last_call(&recording->program);

	for (uint8_t buffer = 1; buffer < call->buffer_count; buffer++) {
		for (unsigned int i = 0; i < recording->field_count * COUNT(formats); i++) {
			struct field length = recording->fields[i / COUNT(formats)];
			const struct format *format = &formats[i % COUNT(formats)];

			if (recording->touched[buffer] && length.buffer != buffer &&
			    !call->lengths[buffer] && !is_linked(call, length) &&
			    value_at(recording, length) * format->unit ==
				    recording->touched[buffer])
				try_sample(recording, buffer, length, format);
		}
	}
}
