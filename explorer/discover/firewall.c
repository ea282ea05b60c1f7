// SPDX-License-Identifier: MIT
/* Tables of netfilter's rules, with one rule that uses a match or a target of the driver's. */
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include <linux/netfilter_ipv4/ip_tables.h>
#include <linux/netfilter_ipv6/ip6_tables.h>

#include "discover/discover.h"

#define ACCEPT (-NF_ACCEPT - 1)
#define COUNTERS_BUFFER 2

static const struct {
	const char *name;
	unsigned int hooks;
} known_tables[] = { { "mangle", 0x1f }, { "filter", 0x0e }, { "raw", 0x09 }, { "nat", 0x1b } };

/* IPv6's requests have the same numbers and headers, and 32-bit ones only align less. */
struct builder {
	int family;
	bool is_32_bit;
	struct ipt_replace header;
	_Alignas(uint64_t) char entries[CALL_BLOB_BYTES];
};

static size_t aligned(const struct builder *table, size_t size)
{
	size_t unit = table->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);

	return (size + unit - 1) / unit * unit;
}

/* A target has the same header as a match. Returns where its data goes. */
static void *add_extension(struct builder *table, const char *name, uint8_t revision, size_t size)
{
	struct xt_entry_match header = { .u.user = { sizeof(header) + aligned(table, size), "",
						     revision } };
	char *at = table->entries + table->header.size;

	snprintf(header.u.user.name, sizeof(header.u.user.name), "%.28s", name);
	memcpy(at, &header, sizeof(header));
	table->header.size += header.u.match_size;
	return at + sizeof(header);
}

static void add_entry(struct builder *table, const struct registration *used, bool is_last)
{
	const struct extension *its = used ? &used->extension : &(struct extension){};
	unsigned int start = table->header.size, target;
	struct ipt_entry ip = { .ip.proto = its->protocol };
	struct ip6t_entry ip6 = { .ipv6 = { .proto = its->protocol,
					    .flags = its->protocol ? IP6T_F_PROTO : 0 } };
	size_t size = table->family == AF_INET ? sizeof(ip) : sizeof(ip6);

	table->header.size += size - (table->family == AF_INET6 && table->is_32_bit) * sizeof(int);
	if (used && used->kind == REGISTERED_MATCH)
		add_extension(table, used->name, its->revision, its->size);
	target = table->header.size;
	if (used && used->kind == REGISTERED_TARGET)
		add_extension(table, used->name, its->revision, its->size);
	else if (is_last)
		strcpy(add_extension(table, XT_ERROR_TARGET, 0, XT_FUNCTION_MAXNAMELEN), "ERROR");
	else
		memcpy(add_extension(table, XT_STANDARD_TARGET, 0, sizeof(int)), &(int){ ACCEPT },
		       sizeof(int));
	ip.target_offset = ip6.target_offset = target - start;
	ip.next_offset = ip6.next_offset = table->header.size - start;
	memcpy(table->entries + start, table->family == AF_INET ? (void *)&ip : &ip6, size);
	table->header.num_entries++;
}

/* A packet to the guest itself passes all but FORWARD. */
static unsigned int hook_among(unsigned int hooks)
{
	unsigned int passed = hooks & ~(1 << NF_INET_FORWARD) ?: hooks;

	return passed & 1 << NF_INET_LOCAL_IN ? NF_INET_LOCAL_IN : __builtin_ctz(passed | 1 << 31);
}

static void build(struct builder *table, const struct registration *used)
{
	unsigned int hooks = table->header.valid_hooks;
	unsigned int chosen = hook_among(hooks & (used->extension.hooks ?: hooks));

	for (unsigned int hook = 0; hook < NF_INET_NUMHOOKS; hook++) {
		if (!(hooks & 1 << hook))
			continue;
		table->header.hook_entry[hook] = table->header.size;
		if (hook == chosen)
			add_entry(table, used, false);
		table->header.underflow[hook] = table->header.size;
		add_entry(table, NULL, false);
	}
	add_entry(table, NULL, true);
}

static struct call new_request(const struct builder *table, bool sets, int option, size_t size)
{
	enum syscall syscall = table->is_32_bit ? (sets ? DO_SET_OPTION_32 : DO_GET_OPTION_32)
						: (sets ? DO_SET_OPTION : DO_GET_OPTION);
	struct call call = new_call(syscall, size,
				    table->family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6, option);

	set_blob(&call, 0, table->header.name, sizeof(table->header.name));
	return call;
}

/* It takes the number of old counters from the call before it. */
static struct call new_replacement(const struct builder *table, const char *label)
{
	struct call call = new_request(table, true, IPT_SO_SET_REPLACE, 0);
	struct field counters = FIELD_OF(0, struct ipt_replace, counters);
	char bytes[CALL_BLOB_BYTES + sizeof(table->header)];

	counters.size = aligned(table, 1);
	memcpy(bytes, &table->header, sizeof(table->header));
	memcpy(bytes + counters.offset + counters.size, table->entries, table->header.size);
	set_data(&call, bytes, counters.offset + counters.size + table->header.size);
	set_blob(&call, 1, label, strlen(label));
	call.buffer_count = COUNTERS_BUFFER;
	point_to_new_buffer(&call, counters, FILL_ZEROS);
	set_node(&call, (struct node){ FIELD_OF(0, struct ipt_replace, num_counters), NODE_OUTPUT,
				       1, 0, offsetof(struct ipt_getinfo, num_entries) });
	return call;
}

static void try_listing(const struct program *program, const struct builder *table)
{
	size_t header = aligned(table, offsetof(struct ipt_get_entries, size) + sizeof(int));
	struct call listing =
		new_request(table, false, IPT_SO_GET_ENTRIES, header + table->header.size);

	set_number(&listing, FIELD_OF(0, struct ipt_get_entries, size), table->header.size);
	try_call(program, FIRST_RESULT, listing);
}

static void try_adding_counters(const struct program *program, const struct builder *table)
{
	struct field count = FIELD_OF(0, struct xt_counters_info, num_counters);
	struct call adding =
		new_request(table, true, IPT_SO_SET_ADD_COUNTERS,
			    aligned(table, count.offset + count.size) +
				    table->header.num_entries * sizeof(struct xt_counters));

	set_number(&adding, count, table->header.num_entries);
	try_call(program, FIRST_RESULT, adding);
}

/* Returns whether the driver ran. */
static bool try_table(int family, bool is_32_bit, const struct registration *used)
{
	struct builder table = { family, is_32_bit };
	struct program program;
	struct call call;
	uint64_t blocks = session->progress.own_blocks;

	for (unsigned int i = COUNT(known_tables); i-- && !*table.header.name;) {
		if (i && strcmp(known_tables[i].name, used->extension.table))
			continue;
		strcpy(table.header.name, known_tables[i].name);
		table.header.valid_hooks = known_tables[i].hooks;
	}
	build(&table, used);
	start_program(&program, new_call(DO_SOCKET, family, SOCK_DGRAM, 0));
	call = new_request(&table, false, IPT_SO_GET_INFO, sizeof(struct ipt_getinfo));
	add_call(&program, &call, FIRST_RESULT);
	call = new_replacement(&table, used->name);
	add_call(&program, &call, FIRST_RESULT);
	if (attempt(&program).result == 0) {
		try_listing(&program, &table);
		try_adding_counters(&program, &table);
		try_internet_packets(&program, family);
	}
	return session->progress.own_blocks > blocks;
}

void probe_extension(const struct registration *used)
{
	int family = used->extension.family == NFPROTO_IPV6 ? AF_INET6 : AF_INET;

	if (used->extension.size < CALL_BLOB_BYTES / 2 && try_table(family, false, used))
		list_interface(INTERFACE_FIREWALL_RULE, "%s %s",
			       used->kind == REGISTERED_MATCH ? "match" : "target", used->name);
}

void probe_tables(const struct registration *options)
{
	const struct registration plain = { .extension.table = "filter", .name = "plain" };
	const struct registration tcp = { REGISTERED_MATCH,
					  .extension = { .protocol = IPPROTO_TCP,
							 .size = sizeof(struct xt_tcp),
							 .table = "filter" },
					  .name = "tcp" };

	for (int is_32_bit = false; options->numbers[1] == IPT_BASE_CTL && is_32_bit <= true;
	     is_32_bit++) {
		try_table(options->numbers[0], is_32_bit, &plain);
		try_table(options->numbers[0], is_32_bit, &tcp);
	}
}
