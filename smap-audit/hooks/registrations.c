// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Tells the explorer of the interfaces that the driver registers. */
#include <linux/device-mapper.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/x_tables.h>
#include <linux/tty.h>
#include <net/genetlink.h>
#include <net/inet_sock.h>
#include <net/rtnetlink.h>
#include <net/tcp.h>

#include "hooks/hooks.h"

/* Each load of the driver registers the same again. */
static void add(struct registration *added, const char *name)
{
	struct feedback *feedback = smap_audit_feedback;

	if (!is_exploring() || feedback->registration_count >= FEEDBACK_REGISTRATIONS)
		return;
	strscpy_pad(added->name, name ?: "", sizeof(added->name));
	for (u32 i = 0; i < feedback->registration_count; i++)
		if (memcmp(&feedback->registrations[i], added, sizeof(*added)) == 0)
			return;
	feedback->registrations[feedback->registration_count++] = *added;
}

static void note(enum registration_kind kind, u32 first, u32 second, u32 third, const char *name)
{
	struct registration added;

	memset(&added, 0, sizeof(added));
	added.kind = kind;
	added.numbers[0] = first;
	added.numbers[1] = second;
	added.numbers[2] = third;
	add(&added, name);
}

HOOK(void, creating, void)
{
	if (is_exploring())
		smap_audit_feedback->creations++;
}

HOOK(void, registering_netlink, unsigned long unit)
{
	note(REGISTERED_NETLINK, unit, 0, 0, NULL);
}

HOOK(void, registering_generic_netlink, const struct genl_family *family)
{
	u32 last_command = 0;

	for (unsigned int i = 0; i < family->n_ops; i++)
		last_command = max_t(u32, last_command, family->ops[i].cmd);
	for (unsigned int i = 0; i < family->n_small_ops; i++)
		last_command = max_t(u32, last_command, family->small_ops[i].cmd);
	/* Newer kernels have a third table. */
	if (!family->n_ops && !family->n_small_ops)
		last_command = U8_MAX;
	note(REGISTERED_GENERIC_NETLINK, family->hdrsize, family->version, last_command,
	     family->name);
}

#ifdef CONFIG_NETFILTER
HOOK(void, registering_options, const struct nf_sockopt_ops *options)
{
	note(REGISTERED_SET_OPTIONS, options->pf, options->set_optmin, options->set_optmax, NULL);
	note(REGISTERED_GET_OPTIONS, options->pf, options->get_optmin, options->get_optmax, NULL);
}

HOOK(void, registering_netfilter_netlink, const struct nfnetlink_subsystem *subsystem)
{
	note(REGISTERED_NETFILTER_NETLINK, subsystem->subsys_id, subsystem->cb_count, 0,
	     subsystem->name);
}

static void note_extension(enum registration_kind kind, struct extension extension,
			   const char *table, const char *name)
{
	struct registration added = { kind, .extension = extension };

	strscpy_pad(added.extension.table, table ?: "", sizeof(added.extension.table));
	add(&added, name);
}

#define EXTENSION(of, size) \
	((struct extension){ (of)->family, (of)->revision, (of)->hooks, (of)->proto, (of)->size })

HOOK(void, registering_matches, const struct xt_match *each, size_t count)
{
	for (; count--; each++)
		note_extension(REGISTERED_MATCH, EXTENSION(each, matchsize), each->table,
			       each->name);
}

HOOK(void, registering_targets, const struct xt_target *each, size_t count)
{
	for (; count--; each++)
		note_extension(REGISTERED_TARGET, EXTENSION(each, targetsize), each->table,
			       each->name);
}
#endif

HOOK(void, registering_upper_layer, const struct tcp_ulp_ops *layer)
{
	note(REGISTERED_TCP_PLUG_IN, TCP_ULP, 0, 0, layer->name);
}

HOOK(void, registering_congestion_control, const struct tcp_congestion_ops *control)
{
	note(REGISTERED_TCP_PLUG_IN, TCP_CONGESTION, 0, 0, control->name);
}

HOOK(void, registering_line_discipline, const struct tty_ldisc_ops *discipline)
{
	note(REGISTERED_LINE_DISCIPLINE, discipline->num, 0, 0, discipline->name);
}

HOOK(void, registering_link, const struct rtnl_link_ops *link)
{
	note(REGISTERED_LINK, 0, 0, 0, link->kind);
}

HOOK(void, registering_file_system, const struct file_system_type *type)
{
	note(REGISTERED_FILE_SYSTEM, 0, 0, 0, type->name);
}

HOOK(void, registering_mapper_target, const struct target_type *target)
{
	note(REGISTERED_MAPPER_TARGET, 0, 0, 0, target->name);
}

HOOK(void, registering_packet_type, const struct packet_type *type)
{
	note(REGISTERED_PACKET_HOOK, ntohs(type->type), 0, 0, NULL);
}

HOOK(void, registering_packet_hook, void)
{
	note(REGISTERED_PACKET_HOOK, 0, 0, 0, NULL);
}

HOOK(void, listening, const struct socket *socket)
{
	smap_audit_registering_packet_hook();
	if (is_exploring() && socket->sk &&
	    (socket->sk->sk_family == AF_INET || socket->sk->sk_family == AF_INET6))
		smap_audit_feedback->own_port = socket->sk->sk_num;
}
