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

/* clang-format off */
#define PARTS(X) \
	X(cipher) X(device) X(disk) X(family) X(firewall) X(layer) X(mapper) X(modes) X(mount) \
	X(sessions) X(socket) X(subsystem) X(terminal) X(tunnel)
/* clang-format on */
#define DECLARE(part)           \
	int start_##part(void); \
	void stop_##part(void);
PARTS(DECLARE)
