/* SPDX-License-Identifier: MIT */
/* The ways in which an entry is changed, by the file that has each. */
#ifndef MUTATE_MUTATE_H
#define MUTATE_MUTATE_H

#include <linux/ioctl.h>

#include "corpus/recording.h"
#include "program/message.h"

#define OWN_LINK "explored0" /* of the kind that the driver registers */

/* Unlike any other value in a call, so that a comparison shows which argument it is about. */
#define ODD_COMMAND _IOC(_IOC_READ | _IOC_WRITE, 0xd3, 0x6d, 0xe8)
#define ODD_SIZE 92
#define PAGE 4096

static inline struct call with_pointers(struct call call)
{
	call.fills[0] = FILL_POINTERS;
	return call;
}

static inline bool is_comparison(const struct event *event)
{
	return event->kind >= EVENT_EQUALITY && event->kind <= EVENT_CASE;
}

/* stages.c */
bool is_due(const struct entry *entry, enum stage stage);
bool must_wait(enum stage stage); /* it has had its share of the calls */
/* A first run is slowed by the emulator's translating, and any run by a busy host. */
bool proves_slow(struct entry *entry);
void take_turn(struct entry *entry, enum stage stage);

/* changes.c: each tries the recorded program with one change. */
bool try_last_call(const struct recording *recording, const struct call *call);
bool try_number(const struct recording *recording, unsigned int index, struct field field,
		uint64_t value, uint64_t reason);
/* A slow request must not take all the time. Once a stage is over, those two do nothing. */
void begin_stage(void);
bool is_stage_over(void);
/* The program with one more call. */
struct trial try_call(const struct program *program, struct node descriptor, struct call call);

/* comparisons.c */
void follow_comparisons(struct entry *entry, const struct recording *recording);
bool has_comparisons_left(void); /* it ran out of calls, and another turn would get further */
void try_ranges_of_arguments(const struct recording *recording);
void try_ranges_of_fields(struct entry *entry, const struct recording *recording);
/* The fields of the last call that an event may be about. Returns how many. */
#define MAX_SUBJECTS 8
unsigned int find_subjects(const struct recording *recording, const struct event *event,
			   struct field *found);

/* text.c */
void follow_text(const struct recording *recording, const struct event *event);
/* Text that sscanf() would accept, with a different number for each conversion. */
void satisfy_format(const char *format, char *text);
void replace_numbers_in_text(const struct recording *recording, uint64_t old, uint64_t new);
/* Its first place in the text. False if it has none. */
bool replace_number(struct call *call, uint64_t old, uint64_t new);
void replace_last_number(struct call *call, uint64_t value); /* or adds one */
void change_text_at_random(struct call *call);

/* fields.c */
void try_fields(struct entry *entry, const struct recording *recording);
uint64_t interesting_number(void);

/* formats.c */
void try_formats(const struct recording *recording);

/* bounds.c */
void try_bounds(struct entry *entry, const struct recording *recording);

/* failures.c */
/* Once each, and at once: in a large driver, an entry's turn at the whole stage may never come. */
void fail_new_steps(const struct recording *recording);
void try_failures(struct entry *entry, const struct recording *recording);

/* sequels.c: calls that use what the program's last has freed, or has left half done. */
void try_sequels(const struct program *program, const struct footprint *footprint);
void try_after_release(struct entry *entry, const struct recording *recording);
/* How likely a call with the footprint `user` is to be harmed by the other, from 0. */
#define CLOSEST 4
int closeness(const struct footprint *user, const struct footprint *changer, bool share_file);
uint64_t kind_of_use(const struct entry *entry); /* entries with the same do much the same */

/* unplugging.c */
void try_removal_while_open(bool has_stages);

/* races.c */
void try_races(struct entry *entry, const struct recording *recording);

/* attributes.c: netlink's. False if the message has no blank table. */
bool fill_blank_tables(const struct recording *recording, struct program *filled);
void try_attributes(struct entry *entry, const struct recording *recording);

/* lengths.c */
void solve_length(const struct recording *recording);

/* answers.c: the stand-in's. Returns how many values the event suggests. */
#define MAX_ANSWERS_FOR_EVENT 3
unsigned int answers_for(const struct event *event, uint32_t *values);
void follow_hardware(const struct recording *recording, const struct event *event);

/* effects.c */
void try_effects(struct entry *entry, const struct recording *recording);

/* packets.c */
bool add_frame(struct program *program, const char *link, uint16_t type); /* that it sends */
void try_writing_packets(const struct program *program, struct node descriptor);
void try_internet_packets(const struct program *program, int family);
void try_from_far_ends(const struct program *program); /* of its sockets and terminals */
void try_packets_for(const struct program *program, const struct registration *hook);
void try_packets(const struct program *program); /* all that it may have made a way for */

/* handles.c */
void supply_descriptors(const struct recording *recording, struct field field,
			enum descriptor_kind kind);
/* For one that the driver has read from the call's words, as `number`. */
void supply_descriptors_in_text(const struct recording *recording, uint64_t number,
				enum descriptor_kind kind);
void supply_handles(struct entry *entry, const struct recording *recording);

/* next_calls.c */
bool stands_alone(const struct call *call); /* it takes no handle but its descriptor */
void try_first_calls(const struct program *program, struct node descriptor);
void try_next_calls(struct entry *entry, const struct recording *recording);
void try_pairs(struct entry *entry, const struct recording *recording);
bool ran_new_block(const struct entry *entry);
/* The last call of `from` takes the place of the first like it in `user`. */
bool transplant(struct program *user, const struct program *from);
void try_transfers_after(const struct program *program);
/* For one that has lost its signature: finds what set the state that it needs. */
bool mend(struct entry *entry, struct recording *recording);

/* sockets.c */
void try_on_socket(const struct program *program, struct node descriptor, uint64_t family);
void try_socket_sequels(const struct entry *entry, const struct recording *recording);

/* wanted_state.c */
/* Into the field numbered `choice`, of those in the setter's call. False if there is none. */
bool put_wanted(const struct entry *setter, struct call *call, unsigned int choice, uint64_t value);
void try_wanted_state(struct entry *entry, const struct recording *recording);

/* subsystems.c: ioctls that the kernel dispatches for a driver, unseen. */
void try_subsystem_ioctls(const struct program *program, struct node descriptor);
void try_subsystem_sequels(const struct program *program, struct node descriptor);

/* drm.c */
void try_display(const struct program *opening);

/* havoc.c */
void try_at_random(void);

#endif
