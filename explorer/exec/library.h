/* SPDX-License-Identifier: MIT */
/* The helpers, with all that they need. A reproducer includes only what it uses. */
#ifndef EXEC_LIBRARY_H
#define EXEC_LIBRARY_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/dm-ioctl.h>
#include <linux/fuse.h>
#include <linux/genetlink.h>
#include <linux/if_tun.h>
#include <linux/nbd.h>
#include <linux/vhost.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "exec/session.h"
#include "program/memory.h"

#include "program/fills.h"

#include "exec/helpers.h"

#include "exec/counterparts.h"

#include "exec/fuse_server.h"

#endif
