/* SPDX-License-Identifier: (MIT OR GPL-2.0-only) */
#include <linux/module.h>

/* A read just past an array, which needs no user address. */
#define STRAY()                                  \
	({                                       \
		static u8 bytes[4];              \
		u8 *start = bytes;               \
		OPTIMIZER_HIDE_VAR(start);       \
		READ_ONCE(start[sizeof(bytes)]); \
	})

#define PARTS(X) X(device) X(disk) X(family) X(firewall) X(mapper) X(modes) X(mount) X(socket)
#define DECLARE(part)           \
	int start_##part(void); \
	void stop_##part(void);
PARTS(DECLARE)
