// SPDX-License-Identifier: MIT
/* The interfaces that the logger saw the driver register. */
#include <fcntl.h>
#include <linux/if_ether.h>
#include <sys/ioctl.h>

#include "discover/discover.h"

static void probe_line_discipline(const struct registration *discipline)
{
	struct program program;
	struct call choosing = new_call(DO_IOCTL, TIOCSETD, 0, 0);

	list_interface(INTERFACE_LINE_DISCIPLINE, "%s", discipline->name);
	set_number(&choosing, (struct field){ 0, sizeof(int), 0 }, discipline->numbers[0]);
	start_program(&program, new_open("/dev/ptmx", O_RDWR | O_NONBLOCK));
	add_call(&program, &choosing, FIRST_RESULT);
	try_first_calls(&program, FIRST_RESULT);
	try_from_far_ends(&program);
}

static void probe_registration(const struct registration *each)
{
	switch (each->kind) {
	case REGISTERED_NETLINK:
		return probe_netlink(each);
	case REGISTERED_GENERIC_NETLINK:
		return probe_generic_netlink(each);
	case REGISTERED_NETFILTER_NETLINK:
		return probe_netfilter_netlink(each);
	case REGISTERED_TCP_PLUG_IN:
		return probe_tcp_plug_in(each);
	case REGISTERED_SET_OPTIONS:
		probe_tables(each);
		return probe_options(each, DO_SET_OPTION);
	case REGISTERED_GET_OPTIONS:
		return probe_options(each, DO_GET_OPTION);
	case REGISTERED_LINE_DISCIPLINE:
		return probe_line_discipline(each);
	case REGISTERED_LINK:
		return probe_link(each);
	case REGISTERED_FILE_SYSTEM:
		return probe_file_system(each);
	case REGISTERED_MAPPER_TARGET:
		return probe_mapper_target(each);
	case REGISTERED_MATCH:
	case REGISTERED_TARGET:
		return probe_extension(each);
	case REGISTERED_PACKET_HOOK:
		list_interface(INTERFACE_PACKETS, "of Ethernet type %#x",
			       each->numbers[0] ?: ETH_P_IP);
		return try_packets_for(&(struct program){}, each);
	}
}

void probe_registrations(void)
{
	while (corpus->registrations_probed <
		       at_most(session->feedback.registration_count, FEEDBACK_REGISTRATIONS) &&
	       !must_stop()) {
		begin_stage();
		probe_registration(&session->feedback.registrations[corpus->registrations_probed]);
		corpus->registrations_probed++;
	}
}
