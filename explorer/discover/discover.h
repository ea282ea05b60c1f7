/* SPDX-License-Identifier: MIT */
/* Finds the ways into the driver, and makes the first calls on each. */
#ifndef DISCOVER_DISCOVER_H
#define DISCOVER_DISCOVER_H

#include "mutate/mutate.h"

/* files.c */
void probe_new_files(void);
void probe_files_made_by(const struct program *maker);

/* disks.c */
void probe_file_system(const struct registration *type);
void probe_folder(const struct program *mounting, const char *folder); /* that may be empty */
void use_folder(const struct program *mounting,
		const char *folder); /* whether or not it was probed */
void probe_mapper_target(const struct registration *target);
void probe_mapped_device(const struct program *mapping);

/* served.c */
void probe_served_mounts(const char *type);

/* firewall.c */
void probe_extension(const struct registration *used);
void probe_tables(const struct registration *options); /* if they are those of ip_tables */

/* netlink.c */
void probe_netlink(const struct registration *unit);
void probe_generic_netlink(const struct registration *family);
void probe_netfilter_netlink(const struct registration *subsystem);
void probe_link(const struct registration *link);
struct call new_link_message(uint16_t type, uint16_t flags, const char *name);

/* probe.c */
void get_past_probe(void);

/* network.c. `maker` is what the device lasts no longer than, and may be empty. */
void probe_network_device(const struct program *maker, const char *name);

/* registrations.c: those that are new. */
void probe_registrations(void);

/* sockets.c */
void probe_sockets(void);
void probe_tcp_plug_in(const struct registration *plug_in);
void probe_options(const struct registration *range, enum syscall syscall);

#endif
