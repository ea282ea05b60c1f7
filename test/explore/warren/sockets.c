// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
#include <net/netlink.h>
#include <net/sock.h>

#include "warren.h"

#define FAMILY 19
#define UNIT 29

static struct sock *netlink;
static struct proto protocol = { .name = "WARREN", .obj_size = sizeof(struct sock) };

static int set_option(struct socket *socket, int level, int name, sockptr_t from, unsigned int size)
{
	if (level != 312 || name != 9 || size != 12)
		return -ENOPROTOOPT;
	return *(u8 *)from.user; /* FAULT direct-access */
}

static int release(struct socket *socket)
{
	if (!socket->sk)
		return 0;
	sock_orphan(socket->sk);
	sock_put(socket->sk);
	return 0;
}

static const struct proto_ops socket_operations = {
	.family = FAMILY,
	.release = release,
	.setsockopt = set_option,
	.bind = sock_no_bind,
	.connect = sock_no_connect,
	.accept = sock_no_accept,
	.getname = sock_no_getname,
	.listen = sock_no_listen,
	.shutdown = sock_no_shutdown,
	.ioctl = sock_no_ioctl,
	.mmap = sock_no_mmap,
	.sendmsg = sock_no_sendmsg,
	.recvmsg = sock_no_recvmsg,
};

static int create(struct net *net, struct socket *socket, int number, int is_kernels)
{
	struct sock *sock;

	if (socket->type != SOCK_SEQPACKET || number != 201)
		return -EPROTONOSUPPORT;
	sock = sk_alloc(net, FAMILY, GFP_KERNEL, &protocol, is_kernels);
	if (!sock)
		return -ENOMEM;
	socket->ops = &socket_operations;
	sock_init_data(socket, sock);
	return 0;
}

static struct nlattr *nested_in(const struct nlattr *nest, int type, u8 kind)
{
	struct nla_policy policy[4] = {};
	struct nlattr *attributes[ARRAY_SIZE(policy)];

	policy[type].type = kind;
	if (!nest || nla_parse_nested(attributes, ARRAY_SIZE(policy) - 1, nest, policy, NULL))
		return NULL;
	return attributes[type];
}

static void take_nests(struct sk_buff *request, struct nlmsghdr *header)
{
	static const struct nla_policy policy[] = {
		[1] = { .type = NLA_NESTED },
		[2] = { .type = NLA_U8 },
	};
	struct nlattr *attributes[ARRAY_SIZE(policy)], *innermost;
	struct sk_buff *reply;

	if (nlmsg_parse(header, sizeof(u32), attributes, 2, policy, NULL))
		return;
	innermost = nested_in(nested_in(attributes[1], 2, NLA_NESTED), 3, NLA_U32);
	if (!innermost || nla_get_u32(innermost) != 0x600df00d)
		return;
	reply = nlmsg_new(16, GFP_KERNEL); /* FAULT uninitialized-copy */
	if (!reply)
		return;
	nlmsg_put(reply, 0, 0, NLMSG_DONE, 16, 0);
	nlmsg_unicast(netlink, reply, NETLINK_CB(request).portid);
}

static void take_message(struct sk_buff *request)
{
	static const struct nla_policy policy[] = {
		[1] = { .type = NLA_U8 },
		[2] = { .type = NLA_U64 },
	};
	struct nlattr *attributes[ARRAY_SIZE(policy)];
	struct nlmsghdr *header = nlmsg_hdr(request);
	struct sk_buff *reply;

	if (nlmsg_ok(header, request->len) && header->nlmsg_type == 0x43)
		return take_nests(request, header);
	if (!nlmsg_ok(header, request->len) || header->nlmsg_type != 0x42 ||
	    nlmsg_parse(header, sizeof(u32), attributes, 2, policy, NULL))
		return;
	if (!attributes[1] || !attributes[2] || nla_get_u64(attributes[2]) != 0x1122334455667788)
		return;
	reply = nlmsg_new(16, GFP_KERNEL); /* FAULT uninitialized-copy */
	if (!reply)
		return;
	nlmsg_put(reply, 0, 0, NLMSG_DONE, 16, 0);
	nlmsg_unicast(netlink, reply, NETLINK_CB(request).portid);
}

int add_sockets(void)
{
	static const struct net_proto_family family = { .family = FAMILY, .create = create };
	struct netlink_kernel_cfg settings = { .input = take_message };

	netlink = netlink_kernel_create(&init_net, UNIT, &settings);
	return netlink ? proto_register(&protocol, 0) ?: sock_register(&family) : -ENOMEM;
}
