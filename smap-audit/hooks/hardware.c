// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* What the driver asks of its hardware. */
#include <linux/dma-direction.h>
#include <linux/firmware.h>
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/moduleparam.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/usb.h>
#include <linux/vmalloc.h>

#include "hooks/hooks.h"

#define BY_DMA 0		    /* in place of a caller */
#define FIRST_FIRMWARE_BYTES 0x2340 /* so odd that a comparison with it is recognised */
#define MAX_FIRMWARE_BYTES SZ_16M

static bool stand_in;
module_param(stand_in, bool, 0444);
MODULE_PARM_DESC(stand_in, "The hardware is imitated, and writes nothing by DMA");

/* It is the same wherever the module is loaded. */
static u64 place_in_driver(unsigned long address)
{
	u32 section = find_section(address);

	if (section == NO_WATCH)
		return 0;
	return (u64)section << 32 | (address - smap_audit_area->watches[section].address);
}

/* A driver reads many registers through one function, and one register for many reasons. */
static u64 read_hardware(u64 where, size_t size, u64 held, unsigned long at, unsigned long caller)
{
	u64 place = place_in_driver(at) * GOLDEN_RATIO_64 + place_in_driver(caller);
	u32 key = hash_64(place * GOLDEN_RATIO_64 + offset_in_page(where), 32);
	u64 value = low_bytes(answer_to(key, held, caller != BY_DMA), size);

	note_register(key, size, value);
	return value;
}

HOOK(u64, register_read, u64 where, size_t size, u64 held, unsigned long caller)
{
	return speaks_for_hardware ? read_hardware(where, size, held, _RET_IP_, caller) : held;
}

static void read_into(void *to, u64 where, size_t size, unsigned long at, unsigned long caller)
{
	u64 held = 0, value;

	memcpy(&held, to, size);
	value = read_hardware(where, size, held, at, caller);
	if (value != held)
		memcpy(to, &value, size);
}

HOOK(void, register_stored, void *to, u64 where, size_t size, unsigned long caller)
{
	if (speaks_for_hardware)
		read_into(to, where, min(size, sizeof(u64)), _RET_IP_, caller);
}

void answer_by_dma(const void *address, size_t size, unsigned long at)
{
	const struct object *object = peek_object(address);

	if (object && (object->family == FAMILY_DMA || extent_has(object->received, address)) &&
	    !object->freed_at && size <= sizeof(u32))
		read_into((void *)address, 0, size, at, BY_DMA);
}

static bool take_received(struct object *object, void *received)
{
	object->received = *(struct extent *)received;
	return true;
}

HOOK(void, transferring_by_usb, const void *buffer, unsigned long pipe, size_t size)
{
	struct extent received = { (unsigned long)buffer, usb_pipein(pipe) ? size : 0 };

	if (speaks_for_hardware && buffer)
		change_object(buffer, take_received, &received);
}

HOOK(void, submitting_urb, const struct urb *urb)
{
	struct urb seen; /* a bad one is the driver's fault, and must not crash here */

	if (speaks_for_hardware && !copy_from_kernel_nofault(&seen, urb, sizeof(seen)))
		smap_audit_transferring_by_usb(seen.transfer_buffer, seen.pipe,
					       seen.transfer_buffer_length);
}

/* release_firmware() frees both parts of one that has no `priv`. */
static const struct firmware *new_blank_firmware(size_t size)
{
	struct firmware *firmware = kzalloc(sizeof(*firmware), GFP_KERNEL);
	const u8 *data = firmware ? vzalloc(size) : NULL;

	if (!data) {
		kfree(firmware);
		return NULL;
	}
	*firmware = (struct firmware){ .size = size, .data = data };
	return firmware;
}

/* The answer is the file's size. It stays missing until there is one, since it may be optional. */
HOOK(long, firmware_sought, const struct firmware **found, const char *name, long result)
{
	u32 key, size;

	if ((int)result != -ENOENT || !speaks_for_hardware)
		return result;
	key = jhash(name, strlen(name), 0);
	size = answer_to(key, 0, false);
	if (!size || size > MAX_FIRMWARE_BYTES) {
		suggest_answer(key, FIRST_FIRMWARE_BYTES);
		return result;
	}
	note_register(key, sizeof(size), size);
	return (*found = new_blank_firmware(size)) ? 0 : -ENOMEM;
}

/* Real hardware would write what it is given to fill. */
HOOK(void, mapping_for_dma, struct page *page, size_t offset, size_t size, unsigned long direction)
{
	if (stand_in && direction != DMA_TO_DEVICE)
		shadow_clear(page_address(page) + offset, size);
}

HOOK(void, mapping_list_for_dma, struct scatterlist *list, long count, unsigned long direction)
{
	for (; list && count-- > 0; list = sg_next(list))
		smap_audit_mapping_for_dma(sg_page(list), list->offset, list->length, direction);
}

/* A stand-in is never busy. */
HOOK(struct answer, delaying, void)
{
	return is_asker() ? INSTEAD(0) : GO_AHEAD;
}

HOOK(void, awaiting_hardware, void)
{
	if (is_asker())
		raise_interrupt();
}

HOOK(void, requesting_interrupt, long line)
{
	note_interrupt_line(line);
}

/* A stand-in's one interrupt serves as a message-signalled one too. */
HOOK(struct answer, wanting_vectors, long least, long result)
{
	return is_asker() && least == 1 ? INSTEAD(result) : GO_AHEAD;
}
