// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* A USB device with any ids and one interface, which takes every request. */
#include <linux/mm.h>
#include <linux/module.h>

#include "usb_device.h"

#define MAX_ENDPOINTS 6
#define KEPT_BYTES 64
#define BULK_PACKET_BYTES 512
#define INTERRUPT_PACKET_BYTES 64
#define NAME_INDEX 1

static ushort vendor, product, release;
static unsigned int device_class, interface_class, interface;
module_param(vendor, ushort, 0);
module_param(product, ushort, 0);
module_param(release, ushort, 0);
module_param(device_class, uint, 0);
module_param(interface_class, uint, 0);
module_param(interface, uint, 0);

#define ENDPOINT(address, type, packet_bytes) \
	{ USB_DT_ENDPOINT_SIZE, USB_DT_ENDPOINT, address, type, cpu_to_le16(packet_bytes), 4 }
#define BULK(address) ENDPOINT(address, USB_ENDPOINT_XFER_BULK, BULK_PACKET_BYTES)
#define INTERRUPT(address) ENDPOINT(address, USB_ENDPOINT_XFER_INT, INTERRUPT_PACKET_BYTES)

/* The first suits a driver that looks for each kind. The others suit one that counts them. */
static const struct usb_endpoint_descriptor layouts[][MAX_ENDPOINTS] = {
	{ BULK(0x81), BULK(0x02), INTERRUPT(0x83), INTERRUPT(0x04), BULK(0x01), BULK(0x82) },
	{ BULK(0x81), BULK(0x02) },
	{ INTERRUPT(0x81) },
	{ INTERRUPT(0x81), INTERRUPT(0x02) },
	{ INTERRUPT(0x81), BULK(0x02), BULK(0x83) },
};

static struct __packed {
	struct usb_config_descriptor header;
	struct usb_interface_descriptor interface;
	u8 endpoints[MAX_ENDPOINTS][USB_DT_ENDPOINT_SIZE];
} configuration;

bool choose_layout(unsigned int layout)
{
	unsigned int count;

	if (layout >= ARRAY_SIZE(layouts))
		return false;
	for (count = 0; count < MAX_ENDPOINTS && layouts[layout][count].bLength; count++)
		memcpy(configuration.endpoints[count], &layouts[layout][count],
		       USB_DT_ENDPOINT_SIZE);
	configuration.header = (struct usb_config_descriptor){
		.bLength = USB_DT_CONFIG_SIZE,
		.bDescriptorType = USB_DT_CONFIG,
		.wTotalLength = cpu_to_le16(USB_DT_CONFIG_SIZE + USB_DT_INTERFACE_SIZE +
					    count * USB_DT_ENDPOINT_SIZE),
		.bNumInterfaces = 1,
		.bConfigurationValue = 1,
		.bmAttributes = USB_CONFIG_ATT_ONE,
	};
	configuration.interface = (struct usb_interface_descriptor){
		.bLength = USB_DT_INTERFACE_SIZE,
		.bDescriptorType = USB_DT_INTERFACE,
		.bInterfaceNumber = interface,
		.bNumEndpoints = count,
		.bInterfaceClass = interface_class >> 16,
		.bInterfaceSubClass = interface_class >> 8,
		.bInterfaceProtocol = interface_class,
	};
	return true;
}

static int reply(struct urb *urb, const void *bytes, u32 size)
{
	size = min(size, urb->transfer_buffer_length - urb->actual_length);
	memcpy(urb->transfer_buffer + urb->actual_length, bytes, size);
	urb->actual_length += size;
	return 0;
}

static int describe(struct urb *urb, u8 type, u8 index)
{
	static const u8 languages[] = { 4, USB_DT_STRING, 0x09, 0x04 };
	static const u8 name[] = { 10, USB_DT_STRING, 's', 0, 'm', 0, 'a', 0, 'p', 0 };
	const struct usb_device_descriptor device = {
		.bLength = USB_DT_DEVICE_SIZE,
		.bDescriptorType = USB_DT_DEVICE,
		.bcdUSB = cpu_to_le16(0x0200),
		.bDeviceClass = device_class >> 16,
		.bDeviceSubClass = device_class >> 8,
		.bDeviceProtocol = device_class,
		.bMaxPacketSize0 = 64,
		.idVendor = cpu_to_le16(vendor),
		.idProduct = cpu_to_le16(product),
		.bcdDevice = cpu_to_le16(release),
		.iManufacturer = NAME_INDEX,
		.iProduct = NAME_INDEX,
		.iSerialNumber = NAME_INDEX,
		.bNumConfigurations = 1,
	};

	switch (type) {
	case USB_DT_DEVICE:
		return reply(urb, &device, sizeof(device));
	case USB_DT_CONFIG:
		return reply(urb, &configuration, le16_to_cpu(configuration.header.wTotalLength));
	case USB_DT_STRING:
		return index ? reply(urb, name, sizeof(name))
			     : reply(urb, languages, sizeof(languages));
	}
	return -EPIPE;
}

/* A reply starts as the last request did, since many protocols repeat a command and its tag. */
static void exchange(struct urb *urb, u8 *kept)
{
	const u8 *sent = urb->transfer_buffer;
	u32 at;

	if (sent && usb_urb_dir_in(urb)) {
		reply(urb, kept, KEPT_BYTES);
		while (urb->actual_length < urb->transfer_buffer_length)
			reply(urb, page_address(ZERO_PAGE(0)), PAGE_SIZE);
	} else if (sent) {
		/* The logger would follow a memcpy(), and take the device's bytes for the driver's.
		 */
		for (at = 0; at < KEPT_BYTES; at++)
			kept[at] = at < urb->transfer_buffer_length ? READ_ONCE(sent[at]) : 0;
	}
	urb->actual_length = urb->transfer_buffer_length;
}

int serve_transfer(struct urb *urb)
{
	static u8 of_control[KEPT_BYTES], of_others[KEPT_BYTES];
	const struct usb_ctrlrequest *request = (void *)urb->setup_packet;
	bool is_control = usb_pipecontrol(urb->pipe);
	int frame;

	if (is_control && request->bRequestType == USB_DIR_IN &&
	    request->bRequest == USB_REQ_GET_DESCRIPTOR && urb->transfer_buffer)
		return describe(urb, le16_to_cpu(request->wValue) >> 8,
				le16_to_cpu(request->wValue));
	exchange(urb, is_control ? of_control : of_others);
	for (frame = 0; usb_pipeisoc(urb->pipe) && frame < urb->number_of_packets; frame++) {
		urb->iso_frame_desc[frame].actual_length = urb->iso_frame_desc[frame].length;
		urb->iso_frame_desc[frame].status = 0;
	}
	return 0;
}
