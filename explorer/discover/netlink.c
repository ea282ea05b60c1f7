// SPDX-License-Identifier: MIT
/* The first messages to a netlink unit, a family or a kind of link. */
#include <linux/if_link.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>

#include "discover/discover.h"

#define PLAIN_PAYLOAD 112

void probe_netlink(const struct registration *unit)
{
	struct program program;

	list_interface(INTERFACE_NETLINK, "unit %u", unit->numbers[0]);
	start_program(&program, new_call(DO_SOCKET, AF_NETLINK, SOCK_RAW, unit->numbers[0]));
	try_call(&program, FIRST_RESULT, new_message(NLMSG_MIN_TYPE, 0, PLAIN_PAYLOAD));
	try_call(&program, FIRST_RESULT, new_message(NLMSG_MIN_TYPE, NLM_F_DUMP, PLAIN_PAYLOAD));
}

/* Commands that share their first checks give no news, so each is kept whatever it reached. */
static bool keep_filled(struct recording *recording)
{
	struct program filled;

	if (!attempt_recorded(&recording->program, 0, &recording->execution) ||
	    !recording->execution.outcomes[recording->program.count - 1].own_blocks)
		return false;
	if (fill_blank_tables(recording, &filled) && attempt_into(&filled, &recording->execution))
		admit(&filled, &recording->execution);
	return true;
}

static void probe_generic_command(const struct registration *family, uint8_t command,
				  uint16_t flags)
{
	struct call finding = new_call_about(DO_FIND_FAMILY, family->name, NULL);
	struct call message = new_message(0, flags, GENL_HDRLEN + family->numbers[0]);
	struct recording recording;

	set_node(&message, (struct node){ HEADER_FIELD(nlmsg_type), NODE_RESULT, .call = 1 });
	set_number(&message, (struct field){ 0, 2, NLMSG_HDRLEN },
		   family->numbers[1] << 8 | command);
	start_program(&recording.program,
		      new_call(DO_SOCKET, AF_NETLINK, SOCK_RAW, NETLINK_GENERIC));
	add_call(&recording.program, &finding, FIRST_RESULT);
	add_call(&recording.program, &message, FIRST_RESULT);
	begin_stage();
	if (keep_filled(&recording))
		set_mark(MARK_COMMAND,
			 mix(hash_of_text(family->name), purpose_of_message(&message)));
}

void probe_generic_netlink(const struct registration *family)
{
	list_interface(INTERFACE_NETLINK, "generic family %s", family->name);
	for (unsigned int command = 0; command <= at_most(family->numbers[2], UINT8_MAX);
	     command++) {
		probe_generic_command(family, command, 0);
		probe_generic_command(family, command, NLM_F_DUMP);
	}
}

static void probe_netfilter_command(uint16_t type, uint16_t flags)
{
	struct call message = new_message(type, flags, sizeof(struct nfgenmsg));
	struct recording recording;

	set_number(&message, (struct field){ 0, 1, NLMSG_HDRLEN }, AF_INET);
	start_program(&recording.program,
		      new_call(DO_SOCKET, AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER));
	add_call(&recording.program, &message, FIRST_RESULT);
	begin_stage();
	if (keep_filled(&recording))
		set_mark(MARK_COMMAND, mix(NFNL_SUBSYS_ID(type), purpose_of_message(&message)));
}

void probe_netfilter_netlink(const struct registration *subsystem)
{
	list_interface(INTERFACE_NETLINK, "netfilter subsystem %s", subsystem->name);
	for (unsigned int command = 0; command < subsystem->numbers[1]; command++) {
		probe_netfilter_command(subsystem->numbers[0] << 8 | command, NLM_F_CREATE);
		probe_netfilter_command(subsystem->numbers[0] << 8 | command, NLM_F_DUMP);
	}
}

struct call new_link_message(uint16_t type, uint16_t flags, const char *name)
{
	struct call message = new_message(type, flags, sizeof(struct ifinfomsg));
	struct span top = { message.lengths[0], message.lengths[0] };

	add_attribute(&message, &top, IFLA_IFNAME, name, strlen(name) + 1);
	return message;
}

/* It is made up, on a lower device in case it wants one. Its own attributes are left blank. */
static struct call new_link(const char *kind, bool has_lower)
{
	struct call message = new_link_message(RTM_NEWLINK, NLM_F_CREATE, OWN_LINK);
	struct span top = { NLMSG_SPACE(sizeof(struct ifinfomsg)), message.lengths[0] }, info;
	struct field flags = FIELD_OF(0, struct ifinfomsg, ifi_flags);

	flags.offset += NLMSG_HDRLEN;
	set_number(&message, (struct field){ 0, 8, flags.offset }, (uint64_t)IFF_UP << 32 | IFF_UP);
	if (has_lower)
		add_attribute(&message, &top, IFLA_LINK, &(uint32_t){ 1 }, sizeof(uint32_t));
	info = add_attribute(&message, &top, IFLA_LINKINFO | NLA_F_NESTED, "", 0);
	add_attribute(&message, &info, IFLA_INFO_KIND, kind, strlen(kind) + 1);
	add_attribute(&message, &info, IFLA_INFO_DATA | NLA_F_NESTED, "", 0);
	return message;
}

void probe_link(const struct registration *link)
{
	struct call deleting = new_link_message(RTM_DELLINK, 0, OWN_LINK);
	struct recording recording;
	struct program *program = &recording.program;

	list_interface(INTERFACE_NETLINK, "link of kind %s", link->name);
	for (int has_lower = false; has_lower <= true; has_lower++) {
		struct call making = new_link(link->name, has_lower);

		start_program(program, new_call(DO_SOCKET, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
		add_call(program, &deleting, FIRST_RESULT);
		add_call(program, &making, FIRST_RESULT);
		keep_filled(&recording);
		/* The same message changes a link that is there. */
		add_call(program, &making, FIRST_RESULT);
		keep_filled(&recording);
		if (recording.execution.creations)
			return;
	}
}
