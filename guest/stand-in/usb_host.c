// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* A USB controller with one port, for usb_device.c. Unlike dummy_hcd, it waits for no timer. */
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/usb.h>
#include <linux/usb/hcd.h>

#include "usb_device.h"

#define MAX_QUEUED 256
#define TICK (HZ / 50)
#define PATIENCE 64 /* like reads in a row */
#define ENUMERATION_TIMEOUT (4 * HZ)

static struct usb_hcd *host;
static DECLARE_COMPLETION(enumerated);

static DEFINE_SPINLOCK(lock);
static u32 port; /* its status and changes: each feature's number is its bit */
static struct urb *queue[MAX_QUEUED];
static unsigned int queued;

static bool is_for_user(void)
{
	return in_task() && !(current->flags & PF_KTHREAD);
}

/* A driver may read until the device has no more to say. */
static bool has_run_dry(const struct urb *urb)
{
	static u32 last, repeats;
	size_t request_bytes = usb_pipecontrol(urb->pipe) ? sizeof(struct usb_ctrlrequest) : 0;
	u32 transfer = jhash(urb->setup_packet, request_bytes, urb->pipe);

	repeats = transfer == last && usb_pipein(urb->pipe) ? repeats + 1 : 1;
	last = transfer;
	return repeats % PATIENCE == 0;
}

/* The driver's handler runs later, in a bottom half. */
static void give_back(struct urb *urb, int status)
{
	usb_hcd_unlink_urb_from_ep(host, urb);
	usb_hcd_giveback_urb(host, urb, status);
}

/* What is sent goes first, so that a read that waited gets the reply to it. */
static void serve_queue(void)
{
	unsigned int is_in, at;

	for (is_in = false; is_in <= true; is_in++)
		for (at = 0; at < queued; at++)
			if (queue[at] && !!usb_pipein(queue[at]->pipe) == is_in) {
				give_back(queue[at], serve_transfer(queue[at]));
				queue[at] = NULL;
			}
	queued = 0;
}

static void tick(struct work_struct *work)
{
	spin_lock_irq(&lock);
	serve_queue();
	spin_unlock_irq(&lock);
}
static DECLARE_DELAYED_WORK(next_tick, tick);

/* A handler or a worker submits again at once, and would leave no time for anything else. */
static void take(struct urb *urb)
{
	if (is_for_user() && has_run_dry(urb)) {
		give_back(urb, -ETIMEDOUT);
		return;
	}
	queue[queued++] = urb;
	if (is_for_user() || (in_task() && usb_pipecontrol(urb->pipe)))
		serve_queue();
	else
		schedule_delayed_work(&next_tick, TICK);
}

static int enqueue(struct usb_hcd *hcd, struct urb *urb, gfp_t gfp)
{
	unsigned long flags;
	int error;

	spin_lock_irqsave(&lock, flags);
	error = queued == MAX_QUEUED ? -ENOSPC : usb_hcd_link_urb_to_ep(hcd, urb);
	if (!error)
		take(urb);
	spin_unlock_irqrestore(&lock, flags);
	return error;
}

static int dequeue(struct usb_hcd *hcd, struct urb *urb, int status)
{
	unsigned long flags;
	unsigned int at;
	int error;

	spin_lock_irqsave(&lock, flags);
	error = usb_hcd_check_unlink_urb(hcd, urb, status);
	for (at = 0; at < queued && !error; at++)
		if (queue[at] == urb) {
			queue[at] = NULL;
			give_back(urb, status);
		}
	spin_unlock_irqrestore(&lock, flags);
	return error;
}

static int hub_status(struct usb_hcd *hcd, char *changed)
{
	*changed = BIT(1);
	return READ_ONCE(port) >> USB_PORT_FEAT_C_CONNECTION ? 1 : 0;
}

static void change_port(u32 cleared, u32 set)
{
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	port = (port & ~cleared) | set;
	spin_unlock_irqrestore(&lock, flags);
}

static int hub_control(struct usb_hcd *hcd, u16 request, u16 feature, u16 index, char *reply,
		       u16 length)
{
	static const u8 one_port[] = {
		9, USB_DT_HUB, 1, HUB_CHAR_INDV_PORT_LPSM, 0, 0, 0, 0, 0xff
	};
	const u32 after_reset =
		USB_PORT_STAT_ENABLE | USB_PORT_STAT_HIGH_SPEED | BIT(USB_PORT_FEAT_C_RESET);
	__le32 status = cpu_to_le32(request == GetPortStatus ? READ_ONCE(port) : 0);

	if (request == GetHubDescriptor)
		memcpy(reply, one_port, sizeof(one_port));
	else if (request == GetHubStatus || request == GetPortStatus)
		memcpy(reply, &status, sizeof(status));
	else if (request == SetPortFeature)
		change_port(0, feature == USB_PORT_FEAT_RESET ? after_reset : BIT(feature % 32));
	else if (request == ClearPortFeature)
		change_port(BIT(feature % 32), 0);
	else
		return -EPIPE;
	return 0;
}

static int start(struct usb_hcd *hcd)
{
	hcd->uses_new_polling = true;
	return 0;
}

static void stop(struct usb_hcd *hcd)
{
}

static int frame_number(struct usb_hcd *hcd)
{
	return jiffies_to_msecs(jiffies) % 2048;
}

static const struct hc_driver controller = {
	.description = KBUILD_MODNAME,
	.flags = HCD_USB2 | HCD_BH,
	.start = start,
	.stop = stop,
	.get_frame_number = frame_number,
	.urb_enqueue = enqueue,
	.urb_dequeue = dequeue,
	.hub_status_data = hub_status,
	.hub_control = hub_control,
};

static int on_usb_event(struct notifier_block *block, unsigned long event, void *subject)
{
	struct usb_device *device = subject;

	if (event != USB_DEVICE_ADD || device->bus != &host->self || !device->actconfig)
		return NOTIFY_DONE;
	device->actconfig->interface[0]->authorized = true;
	complete(&enumerated);
	return NOTIFY_OK;
}

/* No driver may take it meanwhile: the logger answers a probe only in the task that asks for it. */
static int plug_in(unsigned int layout)
{
	static struct notifier_block watcher = { .notifier_call = on_usb_event };
	static int present = -1;

	if (layout == present)
		return 0;
	if (!choose_layout(layout))
		return -EINVAL;
	clear_bit(HCD_FLAG_INTF_AUTHORIZED, &host->flags);
	reinit_completion(&enumerated);
	usb_register_notify(&watcher);
	change_port(USB_PORT_STAT_ENABLE,
		    USB_PORT_STAT_CONNECTION | BIT(USB_PORT_FEAT_C_CONNECTION));
	usb_hcd_poll_rh_status(host);
	present = wait_for_completion_timeout(&enumerated, ENUMERATION_TIMEOUT) ? layout : -1;
	usb_unregister_notify(&watcher);
	set_bit(HCD_FLAG_INTF_AUTHORIZED, &host->flags);
	return present < 0 ? -ETIMEDOUT : 0;
}

static int set_layout(const char *text, const struct kernel_param *parameter)
{
	unsigned int layout;

	return host ? kstrtouint(text, 0, &layout) ?: plug_in(layout) : -EBUSY;
}
module_param_call(layout, set_layout, NULL, NULL, 0200);
MODULE_PARM_DESC(layout, "Which endpoints the device is to have");

static int add_host(struct platform_device *parent)
{
	host = usb_create_hcd(&controller, &parent->dev, KBUILD_MODNAME);
	if (!host)
		return -ENOMEM;
	host->has_tt = host->skip_phy_initialization = true;
	return usb_add_hcd(host, 0, 0);
}

static int __init add_device(void)
{
	static struct platform_driver driver = { .driver.name = KBUILD_MODNAME };
	int error = PTR_ERR_OR_ZERO(platform_create_bundle(&driver, add_host, NULL, 0, NULL, 0));

	/* The controller cannot be taken away again, so a device that is late shows as refused. */
	if (!error)
		plug_in(0);
	return error;
}
module_init(add_device);

MODULE_DESCRIPTION("A stand-in for a USB device");
MODULE_LICENSE("Dual MIT/GPL");
