// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
#include <net/route.h>
#include <net/sock.h>

#include "shaped.h"

#define FAMILY 19
#define CHOSEN_PORT 0x5ad1
#define BROADCAST_BYTES 61

static struct proto protocol = { .name = "SHAPED", .obj_size = sizeof(struct sock) };
static struct socket *bound;
static bool has_message, has_broadcast;

static int bind(struct socket *socket, struct sockaddr *name, int size)
{
	__be32 address = ((struct sockaddr_in *)name)->sin_addr.s_addr;

	if (size != sizeof(struct sockaddr_in) || inet_addr_type(&init_net, address) != RTN_LOCAL)
		return -EADDRNOTAVAIL;
	bound = socket;
	return 0;
}

static int name_of(struct socket *socket, struct sockaddr *name, int of_peer)
{
	*(struct sockaddr_in *)name = (struct sockaddr_in){ AF_INET, CHOSEN_PORT };
	return sizeof(struct sockaddr_in);
}

/* No comparison names the port. */
static int send(struct socket *socket, struct msghdr *message, size_t size)
{
	const struct sockaddr_in *to = message->msg_name;
	struct cmsghdr *control;

	for_each_cmsghdr(control, message)
	{
		if (control->cmsg_level == 311 && control->cmsg_type == 17 &&
		    control->cmsg_len == CMSG_LEN(12))
			return STRAY(); /* FAULT out-of-bounds */
	}
	if (size == BROADCAST_BYTES)
		WRITE_ONCE(has_broadcast, bound && bound != socket);
	has_message |= bound && bound != socket && message->msg_namelen == sizeof(*to) &&
		       (u32)to->sin_port * to->sin_port == CHOSEN_PORT * CHOSEN_PORT;
	return size;
}

static int receive(struct socket *socket, struct msghdr *message, size_t size, int flags)
{
	if (socket == bound && has_broadcast)
		return STRAY();					   /* FAULT out-of-bounds */
	return socket == bound && has_message ? STRAY() : -EAGAIN; /* FAULT out-of-bounds */
}

static int release(struct socket *socket)
{
	if (socket == bound)
		bound = NULL;
	has_message = has_broadcast = false;
	if (!socket->sk)
		return 0;
	sock_orphan(socket->sk);
	sock_put(socket->sk);
	return 0;
}

static const struct proto_ops operations = {
	.family = FAMILY,
	.release = release,
	.bind = bind,
	.connect = sock_no_connect,
	.accept = sock_no_accept,
	.getname = name_of,
	.listen = sock_no_listen,
	.shutdown = sock_no_shutdown,
	.ioctl = sock_no_ioctl,
	.mmap = sock_no_mmap,
	.sendmsg = send,
	.recvmsg = receive,
};

static int create(struct net *net, struct socket *socket, int number, int is_kernels)
{
	struct sock *sock;

	if (socket->type != SOCK_DGRAM || number)
		return -EPROTONOSUPPORT;
	sock = sk_alloc(net, FAMILY, GFP_KERNEL, &protocol, is_kernels);
	if (!sock)
		return -ENOMEM;
	socket->ops = &operations;
	sock_init_data(socket, sock);
	return 0;
}

int start_socket(void)
{
	static const struct net_proto_family family = { .family = FAMILY, .create = create };

	return proto_register(&protocol, 0) ?: sock_register(&family);
}

void stop_socket(void)
{
	sock_unregister(FAMILY);
	proto_unregister(&protocol);
}
