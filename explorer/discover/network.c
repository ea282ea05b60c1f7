// SPDX-License-Identifier: MIT
/* A network device has no node. It is reached by name, through any socket, and by packets. */
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <string.h>

#include "discover/discover.h"

#define PRIVATE_COMMANDS 16
#define PACKET_BYTES 64
#define DISCARD_PORT 9

static const uint32_t public_commands[] = { SIOCGMIIPHY,   SIOCGMIIREG,	  SIOCSMIIREG,
					    SIOCGHWTSTAMP, SIOCSHWTSTAMP, SIOCWANDEV };

struct link {
	const char *name;
	unsigned int naming; /* the call that finds what it is named this time, or 0 */
};

static struct call about(struct link link, struct call call)
{
	if (link.naming)
		take_bytes(&call, 0, link.naming, IFNAMSIZ);
	else
		set_text(&call, link.name, strlen(link.name));
	return call;
}

static struct call request_to(struct link link, uint32_t command)
{
	return about(link, new_call(DO_IOCTL, command, 0, 0));
}

/* Returns whether the driver ran. `first_word` of 0 leaves the data as it is filled. */
static bool try_request(const struct program *up, struct node socket, struct call call,
			uint32_t first_word)
{
	point_to_new_buffer(&call, FIELD_OF(0, struct ifreq, ifr_data),
			    first_word ? FILL_ZEROS : FILL_POINTERS);
	if (first_word)
		set_number(&call, (struct field){ 1, sizeof(first_word), 0 }, first_word);
	return !is_stage_over() && try_call(up, socket, call).own_blocks;
}

static bool try_requests(const struct program *up, struct node socket, struct link link)
{
	bool ran = false;

	for (uint32_t i = 0; i < PRIVATE_COMMANDS; i++)
		ran |= try_request(up, socket, request_to(link, SIOCDEVPRIVATE + i), 0);
	for (unsigned int i = 0; i < COUNT(public_commands); i++)
		ran |= try_request(up, socket, request_to(link, public_commands[i]), 0);
	for (uint32_t command = ETHTOOL_GSET; command <= ETHTOOL_SFECPARAM; command++)
		ran |= try_request(up, socket, request_to(link, SIOCETHTOOL), command);
	return ran;
}

/* The kernel checks these itself, so no comparison leads to a value that it passes on. */
static void try_settings(const struct program *up, struct node socket, struct link link)
{
	static const struct {
		uint32_t command;
		uint64_t value;
	} settings[] = {
		{ SIOCSIFMTU, 1280 },
		{ SIOCSIFTXQLEN, 8 },
		{ SIOCSIFHWADDR, 0x100000000020000 | ARPHRD_ETHER },
		{ SIOCADDMULTI, 0x100000000010000 },
		{ SIOCSIFFLAGS, IFF_UP | IFF_PROMISC | IFF_ALLMULTI },
		{ SIOCSIFFLAGS, 0 },
	};

	for (unsigned int i = 0; i < COUNT(settings); i++) {
		struct call call = request_to(link, settings[i].command);

		set_number(&call, FIELD_OF(0, struct ifreq, ifr_data), settings[i].value);
		try_call(up, socket, call);
	}
}

/* To all hosts, which needs no address and no route. */
static bool add_packet(struct program *program, struct node socket, struct link link)
{
	struct call binding =
		about(link, new_call(DO_SET_OPTION, IFNAMSIZ, SOL_SOCKET, SO_BINDTODEVICE));
	struct call sending = new_call(DO_SEND, PACKET_BYTES, 0, sizeof(struct sockaddr_in));

	set_number(&sending, FIELD_OF(1, struct sockaddr_in, sin_family), AF_INET);
	set_number(&sending, FIELD_OF(1, struct sockaddr_in, sin_port), htons(DISCARD_PORT));
	set_number(&sending, FIELD_OF(1, struct sockaddr_in, sin_addr),
		   htonl(INADDR_ALLHOSTS_GROUP));
	return add_call(program, &binding, socket) && add_call(program, &sending, socket);
}

static void try_getting_link(const struct program *up, const char *name)
{
	struct call opening = new_call(DO_SOCKET, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	struct program program;

	copy_program(&program, up);
	if (add_call_on_last(&program, &opening))
		try_call(&program, result_of(up->count), new_link_message(RTM_GETLINK, 0, name));
}

/* One that a program makes gets the first number that is free. */
static struct link find_link(struct program *making, const char *name)
{
	struct call naming = new_call(DO_NAME_NEWEST_LINK, IFNAMSIZ, 0, 0);
	unsigned int index = making->count;
	struct execution execution;

	if (index && add_call_on_last(making, &naming) && attempt_into(making, &execution) &&
	    strcmp((const char *)execution.outcomes[index].after[0], name) == 0)
		return (struct link){ name, index };
	making->count = index;
	return (struct link){ name };
}

void probe_network_device(const struct program *maker, const char *name)
{
	struct call opening = new_call(DO_SOCKET, AF_INET, SOCK_DGRAM, 0);
	const struct node *makers_own =
		maker->count ? node_at(last_call(maker), argument_field(DESCRIPTOR)) : NULL;
	struct program program, framing;

	copy_program(&program, maker);

	struct link link = find_link(&program, name);
	struct call raising = request_to(link, SIOCSIFFLAGS);
	struct node socket = result_of(program.count);

	set_number(&raising, FIELD_OF(0, struct ifreq, ifr_flags), IFF_UP | IFF_MULTICAST);
	if (!add_call(&program, &opening, socket) || !add_call(&program, &raising, socket))
		return;
	if (try_requests(&program, socket, link) || attempt(&program).own_blocks)
		list_interface(INTERFACE_NETWORK_DEVICE, "%s", name);
	try_settings(&program, socket, link);
	try_getting_link(&program, name);
	copy_program(&framing, &program);
	if (add_frame(&framing, name, ETH_P_IP))
		attempt(&framing);
	if (*session->settings.stand_in)
		try_call(&program, socket, new_call(DO_INTERRUPT, 0, 0, 0));
	if (!add_packet(&program, socket, link))
		return;
	attempt(&program);
	/* A tunnel hands the packet to whoever made it. */
	if (makers_own && !is_message(last_call(maker))) {
		try_first_calls(&program, *makers_own);
		try_writing_packets(&program, *makers_own);
	}
}
