// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Its probe wants a rare class, just two endpoints and a signature, and reads until nothing is
 * left. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/usb.h>

#define READ_SIGNATURE 0x30
#define FROM_VENDOR (USB_DIR_IN | USB_TYPE_VENDOR)
#define OVERRUN 0x41
#define TAG 0x77
#define PACKET_BYTES 64
#define TIMEOUT 1000

static struct usb_device *device;
static u8 counts[4];

static int transfer(unsigned int pipe, u8 *packet)
{
	return usb_bulk_msg(device, pipe, packet, PACKET_BYTES, NULL, TIMEOUT);
}

static ssize_t ask(struct file *file, char __user *to, size_t size, loff_t *at)
{
	u8 *request = kzalloc(PACKET_BYTES, GFP_KERNEL), *reply = kmalloc(PACKET_BYTES, GFP_KERNEL);
	int past = sizeof(counts), error = -ENOMEM;

	OPTIMIZER_HIDE_VAR(past);
	if (request && reply) {
		request[0] = TAG;
		error = transfer(usb_sndbulkpipe(device, 2), request)
				?: transfer(usb_rcvbulkpipe(device, 1), reply);
	}
	if (!error && READ_ONCE(reply[0]) == TAG && READ_ONCE(reply[5]) == OVERRUN)
		WRITE_ONCE(counts[past], 1); /* FAULT out-of-bounds */
	/* The device has written all of it, so this is no leak. */
	if (!error && copy_to_user(to, reply, min_t(size_t, size, PACKET_BYTES)))
		error = -EFAULT;
	kfree(request);
	kfree(reply);
	return error;
}

static const struct file_operations operations = { .owner = THIS_MODULE, .read = ask };
static struct miscdevice node = { MISC_DYNAMIC_MINOR, "dongle", &operations };

static int probe(struct usb_interface *interface, const struct usb_device_id *id)
{
	u32 signature;
	u8 *stale;

	device = interface_to_usbdev(interface);
	if (interface->cur_altsetting->desc.bNumEndpoints != 2 ||
	    usb_control_msg_recv(device, 0, READ_SIGNATURE, FROM_VENDOR, 0, 0, &signature,
				 sizeof(signature), TIMEOUT, GFP_KERNEL) ||
	    signature != 0xd0261e)
		return -ENODEV;
	stale = kmalloc(PACKET_BYTES, GFP_KERNEL);
	if (!stale)
		return -ENOMEM;
	while (transfer(usb_rcvbulkpipe(device, 1), stale) == 0)
		continue;
	kfree(stale);
	return misc_register(&node);
}

static void disconnect(struct usb_interface *interface)
{
	misc_deregister(&node);
}

static const struct usb_device_id ids[] = { { USB_INTERFACE_INFO(0xdc, 0x17, 2) }, {} };
MODULE_DEVICE_TABLE(usb, ids);
static struct usb_driver dongle = {
	.name = "dongle", .id_table = ids, .probe = probe, .disconnect = disconnect
};
module_usb_driver(dongle);

MODULE_DESCRIPTION("A USB device that is hard to start");
MODULE_LICENSE("Dual MIT/GPL");
