// SPDX-License-Identifier: MIT
/* Socket families, netfilter's socket options and TCP's plug-ins. */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "discover/discover.h"

#define FAMILIES 48
#define PROTOCOLS 12
#define INTERNET_PROTOCOLS 263
#define MAX_OPTIONS 32
#define OPTION_BYTES 92

/* False if the kernel has no such family. */
static bool probe_socket(int family, int type, int protocol)
{
	struct program program;
	struct trial trial;

	start_program(&program, new_call(DO_SOCKET, family, type, protocol));
	trial = attempt(&program);
	if (trial.own_blocks)
		list_interface(INTERFACE_SOCKET, "family %d", family);
	return trial.own_blocks || trial.result != -EAFNOSUPPORT;
}

static void probe_family(int family)
{
	static const int types[] = { SOCK_STREAM, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET, SOCK_DCCP };
	bool is_internet = family == AF_INET || family == AF_INET6;

	for (unsigned int i = 0; i < COUNT(types); i++) {
		/* A raw socket of these takes any protocol, and is slow to close. */
		if (family == AF_PACKET || (is_internet && types[i] == SOCK_RAW))
			continue;
		for (int protocol = 0; protocol < (is_internet ? INTERNET_PROTOCOLS : PROTOCOLS);
		     protocol++)
			if (!probe_socket(family, types[i], protocol) && protocol > 0)
				return;
	}
}

void probe_options(const struct registration *range, enum syscall syscall)
{
	uint32_t family = range->numbers[0], first = range->numbers[1], end = range->numbers[2];
	int level = family == AF_INET6 ? IPPROTO_IPV6 : IPPROTO_IP;
	struct program program;

	start_program(&program, new_call(DO_SOCKET, family, SOCK_DGRAM, 0));
	if (first < end)
		list_interface(INTERFACE_SOCKET_OPTIONS, "family %u, from %u to %u", family, first,
			       end - 1);
	for (uint32_t option = first; option < end && option < first + MAX_OPTIONS; option++) {
		struct call call = new_call(syscall, OPTION_BYTES, level, option);

		call.fills[0] = FILL_POINTERS;
		try_call(&program, FIRST_RESULT, call);
	}
}

void probe_tcp_plug_in(const struct registration *plug_in)
{
	struct call choosing = new_call(DO_SET_OPTION, 0, IPPROTO_TCP, plug_in->numbers[0]);
	struct program program;

	list_interface(INTERFACE_SOCKET, "TCP with %s", plug_in->name);
	set_data(&choosing, plug_in->name, strlen(plug_in->name));
	start_program(&program, new_call(DO_MAKE_PAIR, AF_INET, SOCK_STREAM, 0));
	add_call(&program, &choosing, FIRST_RESULT);
	try_first_calls(&program, FIRST_RESULT);
	try_from_far_ends(&program);
}

void probe_sockets(void)
{
	const uint64_t all_sockets = 0;

	if (has_mark(MARK_PROBED, all_sockets))
		return;
	for (int family = 1; session->settings.probes_sockets && family < FAMILIES; family++)
		probe_family(family);
	set_mark(MARK_PROBED, all_sockets);
}
