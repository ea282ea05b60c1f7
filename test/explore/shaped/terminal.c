// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
#include <linux/tty.h>
#include <linux/version.h>

#include "shaped.h"

#define FRAME_START 0xc0
#define ALARM 0x3b

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
static void receive(struct tty_struct *terminal, const u8 *bytes, const char *flags, int size)
#else
static void receive(struct tty_struct *terminal, const u8 *bytes, const u8 *flags, size_t size)
#endif
{
	if (size > 3 && READ_ONCE(bytes[0]) == FRAME_START && READ_ONCE(bytes[3]) == ALARM)
		STRAY(); /* FAULT out-of-bounds */
}

static int attach(struct tty_struct *terminal)
{
	terminal->receive_room = PAGE_SIZE;
	return 0;
}

static struct tty_ldisc_ops discipline = { .owner = THIS_MODULE,
					   .num = N_DEVELOPMENT,
					   .name = "shaped",
					   .open = attach,
					   .receive_buf = receive };

int start_terminal(void)
{
	return tty_register_ldisc(&discipline);
}

void stop_terminal(void)
{
	tty_unregister_ldisc(&discipline);
}
