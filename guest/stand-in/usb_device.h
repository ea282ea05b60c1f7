/* SPDX-License-Identifier: (MIT OR GPL-2.0-only) */
#ifndef SMAPLAB_USB_DEVICE_H
#define SMAPLAB_USB_DEVICE_H

#include <linux/usb.h>

/* False if there is no such layout. It shows once the device is plugged in again. */
bool choose_layout(unsigned int layout);

/* Moves the transfer's bytes, and returns its status. One call at a time. */
int serve_transfer(struct urb *urb);

#endif
