// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/wait.h>

#include "exec/image.h"
#include "exec/library.h"
#include "exec/machine.h"
#include "exec/undo.h"

#include <linux/netfilter_ipv4/ip_tables.h>

/* IPv6's requests have the same numbers and headers. */
static struct saved_table {
	int family;
	const char *name;
	struct ipt_replace *replacement;
	bool was_sought;
} tables[] = { { AF_INET, "filter" }, { AF_INET, "mangle" },  { AF_INET, "raw" },
	       { AF_INET, "nat" },    { AF_INET6, "filter" }, { AF_INET6, "mangle" },
	       { AF_INET6, "raw" },   { AF_INET6, "nat" } };

static int level_of(const struct saved_table *table)
{
	return table->family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6;
}

static bool describe_table(int fd, const struct saved_table *table, struct ipt_getinfo *info)
{
	strcpy(info->name, table->name);
	return !getsockopt(fd, level_of(table), IPT_SO_GET_INFO, info,
			   &(socklen_t){ sizeof(*info) });
}

static void save_table(int fd, struct saved_table *table)
{
	struct ipt_getinfo info = {};
	struct ipt_get_entries *entries;
	struct ipt_replace *saved;

	table->was_sought = true;
	if (!describe_table(fd, table, &info))
		return;
	entries = calloc(1, sizeof(*entries) + info.size);
	strcpy(entries->name, table->name);
	entries->size = info.size;
	getsockopt(fd, level_of(table), IPT_SO_GET_ENTRIES, entries,
		   &(socklen_t){ sizeof(*entries) + info.size });
	saved = table->replacement = calloc(1, sizeof(*saved) + info.size);
	*saved = (struct ipt_replace){ "", info.valid_hooks, info.num_entries, info.size };
	strcpy(saved->name, table->name);
	memcpy(saved->hook_entry, info.hook_entry, sizeof(info.hook_entry));
	memcpy(saved->underflow, info.underflow, sizeof(info.underflow));
	memcpy(saved->entries, entries->entrytable, info.size);
	free(entries);
}

static void restore_table(int fd, struct saved_table *table)
{
	struct ipt_replace *saved = table->replacement;
	struct ipt_getinfo info = {};

	if (!saved || !describe_table(fd, table, &info) || info.size == saved->size)
		return;
	saved->num_counters = info.num_entries;
	saved->counters = calloc(info.num_entries, sizeof(*saved->counters));
	setsockopt(fd, level_of(table), IPT_SO_SET_REPLACE, saved, sizeof(*saved) + saved->size);
	free(saved->counters);
}

/* Those that `call` replaces, or with NULL all. */
static void visit_tables(const struct call *call, bool restores)
{
	if (call &&
	    !(is_option(call) && sends_data(call) && call->arguments[OPTION] == IPT_SO_SET_REPLACE))
		return;
	for (struct saved_table *table = tables; table < tables + COUNT(tables); table++) {
		if (table->was_sought != restores ||
		    (call && (strcmp(call->text, table->name) ||
			      call->arguments[LEVEL] != (uint64_t)level_of(table))))
			continue;

		int fd = socket(table->family, SOCK_DGRAM, 0);

		(restores ? restore_table : save_table)(fd, table);
		close(fd);
	}
}

void restore_settings(const struct program *program)
{
	for (const struct call *call = program->calls; call <= last_call(program); call++) {
		if (call->syscall != DO_OPEN || strncmp(call->text, "/dev/", strlen("/dev/")) == 0)
			continue;
		for_each_interface(each)
			if (*each->original && strcmp(each->name, call->text) == 0 &&
			    !holds_text(each->name, each->original))
				write_text(each->name, each->original);
	}
}

static void unmount(void)
{
	while (umount2(MOUNT_POINT, MNT_DETACH) == 0)
		umount2(SERVED_MOUNTS, MNT_DETACH);
	restore_image();
}

static void reap_servers(void)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
}

void prepare_to_undo(const struct program *program)
{
	for (const struct call *call = program->calls; call <= last_call(program); call++) {
		if (call->syscall == DO_MOUNT)
			save_image();
		visit_tables(call, false);
	}
}

void undo(const struct program *program)
{
	restore_settings(program);
	for (const struct call *call = program->calls; call <= last_call(program); call++) {
		if (call->syscall == DO_MOUNT || call->syscall == DO_MOUNT_SERVED)
			unmount();
		if (call->syscall == DO_MOUNT_SERVED || call->syscall == DO_MAKE_SERVED)
			reap_servers();
		if (call->syscall == DO_MAP_DEVICE)
			ask_mapper(DM_DEV_REMOVE, 0, "", 0);
		visit_tables(call, true);
	}
	if (*session->settings.stand_in)
		ask_logger(FORGET_ANSWERS, 0);
}

static bool has_registered(enum registration_kind kind)
{
	for_each_registration(each) if (each->kind == kind) return true;
	return false;
}

void prepare_to_undo_anything(void)
{
	save_image();
	if (has_registered(REGISTERED_MATCH) || has_registered(REGISTERED_TARGET) ||
	    has_registered(REGISTERED_SET_OPTIONS))
		visit_tables(NULL, false);
}

void undo_anything(void)
{
	unmount();
	if (has_registered(REGISTERED_MAPPER_TARGET))
		ask_mapper(DM_DEV_REMOVE, 0, "", 0);
	visit_tables(NULL, true);
}

void start_hardware(void)
{
	const struct hardware *hardware = &session->hardware;
	char driver[CALL_TEXT + sizeof("/driver")];

	if (!*session->settings.stand_in)
		return;
	ask_logger(FORGET_ANSWERS, 0);
	if (!hardware->is_taken)
		return;
	answer((const char *)hardware->answers, hardware->answer_count * sizeof(uint64_t));
	ask_logger(KEEP_ANSWERS, 0);
	snprintf(driver, sizeof(driver), "%s/driver", session->settings.stand_in);
	if (!is_there(driver))
		probe_device(session->settings.stand_in, hardware->layout);
}
