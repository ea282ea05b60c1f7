// SPDX-License-Identifier: MIT
/* Packets that arrive at the driver's hooks, sockets and devices. */
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/ioctl.h>

#include "mutate/mutate.h"

#define PAYLOAD_BYTES 96
#define TYPED_BYTES 12 /* a parser of streams compares every one */
#define DISCARD_PORT 9
#define HOPS 64
#define FAR_LINK "veth1" /* what it sends arrives at SPARE_LINK */

static struct call new_packet(const void *bytes, size_t size, const void *address,
			      size_t address_size)
{
	struct call call = new_call(DO_SEND, 0, 0, address_size);

	set_data(&call, bytes, size);
	set_blob(&call, 1, address, address_size);
	return call;
}

static void put_transport_header(void *to, int protocol)
{
	uint16_t port = htons(session->feedback.own_port ?: DISCARD_PORT);
	struct tcphdr tcp = { .source = port, .dest = port, .doff = sizeof(tcp) / 4, .syn = 1 };
	struct udphdr udp = { .source = port, .dest = port, .len = htons(PAYLOAD_BYTES) };

	if (protocol == IPPROTO_TCP)
		memcpy(to, &tcp, sizeof(tcp));
	else if (protocol == IPPROTO_UDP)
		memcpy(to, &udp, sizeof(udp));
}

/* Through a raw socket, so that every byte of its headers is the program's. */
static struct call new_internet_packet(int family, int protocol)
{
	struct sockaddr_in to = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 to6 = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct iphdr ip = { sizeof(ip) / 4, 4, .ttl = HOPS, .protocol = protocol,
			    .daddr = to.sin_addr.s_addr };
	struct ip6_hdr ip6 = { { { htonl(6 << 28), htons(PAYLOAD_BYTES), protocol, HOPS } },
			       to6.sin6_addr,
			       to6.sin6_addr };
	size_t size = family == AF_INET ? sizeof(ip) : sizeof(ip6);
	char bytes[sizeof(ip6) + PAYLOAD_BYTES] = "";

	memcpy(bytes, family == AF_INET ? (void *)&ip : &ip6, size);
	put_transport_header(bytes + size, protocol);
	return family == AF_INET ? new_packet(bytes, size + PAYLOAD_BYTES, &to, sizeof(to))
				 : new_packet(bytes, size + PAYLOAD_BYTES, &to6, sizeof(to6));
}

void try_internet_packets(const struct program *program, int family)
{
	const int protocols[] = { IPPROTO_UDP, IPPROTO_TCP,
				  family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6 };
	struct call opening = new_call(DO_SOCKET, family, SOCK_RAW, IPPROTO_RAW);
	struct program longer;

	copy_program(&longer, program);
	if (!add_call_on_last(&longer, &opening))
		return;
	for (unsigned int i = 0; i < COUNT(protocols) && !is_stage_over(); i++)
		try_call(&longer, result_of(program->count),
			 new_internet_packet(family, protocols[i]));
}

bool add_frame(struct program *program, const char *link, uint16_t type)
{
	struct call opening = new_call(DO_SOCKET, AF_PACKET, SOCK_RAW, 0);
	struct call finding = new_call_about(DO_FIND_LINK, link, NULL);
	struct sockaddr_ll to = { AF_PACKET, htons(type) };
	struct {
		struct ether_header header;
		char payload[PAYLOAD_BYTES];
	} frame = { { "\xff\xff\xff\xff\xff\xff", "\2", htons(type) }, "" };
	struct call sending = new_packet(&frame, sizeof(frame), &to, sizeof(to));
	struct node index = result_of(program->count);

	index.field = FIELD_OF(1, struct sockaddr_ll, sll_ifindex);
	set_node(&sending, index);
	return add_call_on_last(program, &finding) && add_call_on_last(program, &opening) &&
	       add_call_on_last(program, &sending);
}

/* A tunnel takes a packet after a header of its own, which zeros mostly satisfy. */
void try_writing_packets(const struct program *program, struct node descriptor)
{
	static const size_t header_sizes[] = { 0, 4, ETHER_HDR_LEN, 4 + ETHER_HDR_LEN };
	struct call packet = new_internet_packet(AF_INET, IPPROTO_UDP);

	for (unsigned int i = 0; i < COUNT(header_sizes); i++) {
		struct call writing = new_call(DO_WRITE, 0, 0, 0);
		size_t start = header_sizes[i];
		char bytes[CALL_TEXT] = "";

		if (start)
			memcpy(bytes + start - ETHER_TYPE_LEN, &(uint16_t){ htons(ETHERTYPE_IP) },
			       ETHER_TYPE_LEN);
		memcpy(bytes + start, packet.text, packet.lengths[0]);
		set_data(&writing, bytes, start + packet.lengths[0]);
		try_call(program, descriptor, writing);
	}
}

static void try_frame(const struct program *program, uint16_t type)
{
	struct program longer;

	copy_program(&longer, program);
	if (add_frame(&longer, FAR_LINK, type))
		attempt(&longer);
}

void try_from_far_ends(const struct program *program)
{
	for (unsigned int i = 0; i < program->count; i++) {
		const struct call *call = &program->calls[i];

		if (call->syscall == DO_MAKE_PAIR)
			try_call(program, result_of(i),
				 new_call(DO_SEND_FROM_FAR_END, PAYLOAD_BYTES, 0, 0));
		if (is_ioctl(call) && call->arguments[COMMAND] == TIOCSETD && maker_of(call) >= 0)
			try_call(program, result_of(maker_of(call)),
				 new_call(DO_TYPE_AT_PEER, TYPED_BYTES, 0, 0));
	}
}

void try_packets_for(const struct program *program, const struct registration *hook)
{
	try_frame(program, hook->numbers[0] ?: ETHERTYPE_IP);
	if (hook->numbers[0])
		return;
	try_internet_packets(program, AF_INET);
	try_internet_packets(program, AF_INET6);
}

void try_packets(const struct program *program)
{
	const struct call *last = last_call(program);

	try_from_far_ends(program);
	if (is_rule(last))
		try_internet_packets(program,
				     last->arguments[LEVEL] == IPPROTO_IP ? AF_INET : AF_INET6);
	for_each_registration(
		each) if (each->kind == REGISTERED_PACKET_HOOK &&
			  (last->syscall != DO_SEND || is_message(last)) &&
			  set_mark(MARK_TRIED, mix(last_key(program), each->numbers[0])))
		try_packets_for(program, each);
}
