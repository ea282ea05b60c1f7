// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* A layer over TCP, which takes only a connected socket. */
#include <net/tcp.h>

#include "shaped.h"

#define LEVEL 299
#define OPTION 7

static struct proto layered;

static int set_option(struct sock *sock, int level, int option, sockptr_t value, unsigned int size)
{
	if (level != LEVEL || option != OPTION)
		return -ENOPROTOOPT;
	return STRAY(); /* FAULT out-of-bounds */
}

static int attach(struct sock *sock)
{
	if (sock->sk_family != AF_INET || sock->sk_state != TCP_ESTABLISHED)
		return -ENOTCONN;
	layered = *sock->sk_prot;
	layered.setsockopt = set_option;
	sock->sk_prot = &layered;
	return 0;
}

static struct tcp_ulp_ops layer = { .name = "shaped", .owner = THIS_MODULE, .init = attach };

int start_layer(void)
{
	return tcp_register_ulp(&layer);
}

void stop_layer(void)
{
	tcp_unregister_ulp(&layer);
}
