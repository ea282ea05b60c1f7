// SPDX-License-Identifier: MIT
/* Builds netlink's messages from the policies that they are parsed by. */
#include <string.h>

#include "mutate/mutate.h"

#define MAX_TABLES 32
#define MAX_DEPTH 16
#define FIRST_ELEMENT (1 | NLA_F_NESTED)

/* The attributes at one level of a message. */
struct table {
	struct span span;
	unsigned int policy;
};

struct tables {
	struct table each[MAX_TABLES];
	unsigned int count;
};

/* The policies that are being filled in, outermost first. One may nest itself. */
struct nesting {
	unsigned int policies[MAX_DEPTH], depth;
};

static const struct attribute_rule *rule_of(unsigned int policy, unsigned int type)
{
	static const struct attribute_rule none;
	const struct attribute_rule *rules = session->feedback.rules;

	return policy && policy + type < FEEDBACK_RULES && type <= rules[policy].size
		       ? &rules[policy + type]
		       : &none;
}

static unsigned int last_type_of(unsigned int policy)
{
	return rule_of(policy, 0)->size;
}

static void add_all(struct call *call, struct table *table, struct nesting nesting);

/* One with no policy gets an element, in case it is a list. The driver's parsing will tell. */
static void fill_nest(struct call *call, struct span inside, const struct attribute_rule *rule,
		      struct nesting nesting)
{
	if (rule->kind == ATTRIBUTE_LIST || !rule->nested)
		inside = add_attribute(call, &inside, FIRST_ELEMENT, "", 0);
	if (inside.first)
		add_all(call, &(struct table){ inside, rule->nested }, nesting);
}

static void add_by_rule(struct call *call, struct table *table, unsigned int type,
			const struct attribute_rule *rule, struct nesting nesting)
{
	unsigned int before = call->lengths[0], end = table->span.end;
	unsigned int size = at_most(rule->size, CALL_BLOB_BYTES / 2);
	char payload[CALL_BLOB_BYTES / 2];

	memset(payload, 0, size);
	memcpy(payload, rule->kind == ATTRIBUTE_STRING ? &(__u64){ 'a' } : &rule->value,
	       sizeof(rule->value));
	if (rule->kind >= ATTRIBUTE_NEST) {
		struct span inside = add_attribute(call, &table->span, type | NLA_F_NESTED, "", 0);

		if (inside.first)
			fill_nest(call, inside, rule, nesting);
	} else if (rule->kind != ATTRIBUTE_REFUSED) {
		add_attribute(call, &table->span, type, payload, size);
	}
	table->span.end = end + call->lengths[0] - before;
}

/* A strict parser refuses a type that its policy leaves out, so those wait for a try of their own.
 */
static void add_all(struct call *call, struct table *table, struct nesting nesting)
{
	for (unsigned int i = 0; i < nesting.depth; i++)
		if (nesting.policies[i] == table->policy || i + 1 == MAX_DEPTH)
			return;
	nesting.policies[nesting.depth++] = table->policy;
	/* The nests come last, so that a deep one leaves room for the rest. */
	for (int is_nest = false; is_nest <= true; is_nest++) {
		for (unsigned int type = 1; type <= last_type_of(table->policy); type++) {
			const struct attribute_rule *rule = rule_of(table->policy, type);

			if (rule->kind != ATTRIBUTE_UNSPECIFIED &&
			    (rule->kind >= ATTRIBUTE_NEST) == is_nest)
				add_by_rule(call, table, type, rule, nesting);
		}
	}
}

static struct span inside_of(const struct nlattr *attribute, unsigned int at)
{
	return (struct span){ at + NLA_HDRLEN, at + attribute->nla_len };
}

/* With those below it whose policies its own names. */
static void add_table(struct tables *tables, const struct call *call, struct table table)
{
	const struct nlattr *each, *element;

	for (unsigned int i = 0; i < tables->count; i++)
		if (tables->each[i].span.first == table.span.first)
			return;
	if (tables->count == MAX_TABLES || !table.policy)
		return;
	tables->each[tables->count++] = table;
	for_each_attribute(each, at, call, table.span)
	{
		const struct attribute_rule *rule =
			rule_of(table.policy, each->nla_type & NLA_TYPE_MASK);
		struct span inside = inside_of(each, at);

		if (rule->kind == ATTRIBUTE_NEST)
			add_table(tables, call, (struct table){ inside, rule->nested });
		else if (rule->kind == ATTRIBUTE_LIST)
			for_each_attribute(element, in, call, inside)
				add_table(tables, call,
					  (struct table){ inside_of(element, in), rule->nested });
	}
}

static void find_tables(const struct recording *recording, struct tables *tables)
{
	const struct call *call = last_call(&recording->program);
	struct field first;

	tables->count = 0;
	for_each_event(event, recording)
		if (event->kind == EVENT_ATTRIBUTES && is_message(call) &&
		    field_at(call, event->address, 1, &first) && first.buffer == 0 &&
		    first.offset >= NLMSG_HDRLEN && first.offset + event->value <= call->lengths[0])
			add_table(tables, call,
				  (struct table){ { first.offset, first.offset + event->value },
						  event->wanted });
}

/* Nothing is there, or only the element that fill_nest() put. */
static bool is_blank(const struct call *call, struct table table)
{
	const struct nlattr *first = attribute_at(call, table.span, table.span.first);

	return !first || (first->nla_type == FIRST_ELEMENT && first->nla_len == NLA_HDRLEN &&
			  table.span.end == table.span.first + NLA_HDRLEN);
}

static bool empty_table(struct call *call, struct table *table)
{
	if (!splice_message(call, table->span, table->span, "", 0))
		return false;
	table->span.end = table->span.first;
	return true;
}

/* A policy may have a check of its own that our value fails, and then the driver never runs. */
static void add_those_accepted(struct program *program, struct table table)
{
	struct call *call = last_call(program), before;

	for (unsigned int type = 1; type <= last_type_of(table.policy) && !is_stage_over();
	     type++) {
		struct table shorter = table;

		copy_call(&before, call);
		add_by_rule(call, &table, type, rule_of(table.policy, type), (struct nesting){});
		if (!attempt(program).own_blocks) {
			copy_call(call, &before);
			table = shorter;
		}
	}
}

/* One that its policy leaves unspecified was made as bytes, and the driver has now parsed them. */
static void mark_as_nest(struct call *call, struct span inside)
{
	unsigned int at = inside.first - NLA_HDRLEN;
	const struct nlattr *nest = attribute_at(call, inside, at);
	struct field type = { 0, sizeof(nest->nla_type), at + offsetof(struct nlattr, nla_type) };

	if (nest && inside.end > inside.first && at + nest->nla_len == inside.end)
		set_number(call, type, nest->nla_type | NLA_F_NESTED);
}

static void fill_table(struct program *program, struct table table)
{
	struct call *call = last_call(program), empty;

	mark_as_nest(call, table.span);
	if (!empty_table(call, &table))
		return;
	copy_call(&empty, call);
	add_all(call, &(struct table){ table.span, table.policy }, (struct nesting){});
	if (attempt(program).own_blocks)
		return;
	copy_call(call, &empty);
	add_those_accepted(program, table);
}

bool fill_blank_tables(const struct recording *recording, struct program *filled)
{
	struct tables tables;
	unsigned int lowest = UINT16_MAX;

	find_tables(recording, &tables);
	if (!tables.count)
		return false;
	copy_program(filled, &recording->program);
	/* From the message's end, so that the others stay where they are. */
	for (;;) {
		const struct table *next = NULL;

		for (const struct table *each = tables.each; each < tables.each + tables.count;
		     each++)
			if (each->span.end < lowest &&
			    is_blank(last_call(&recording->program), *each) &&
			    (!next || each->span.first > next->span.first))
				next = each;
		if (!next)
			return lowest < UINT16_MAX;
		fill_table(filled, *next);
		lowest = next->span.first;
	}
}

static unsigned int offset_of_type(const struct call *call, struct span span, unsigned int type)
{
	const struct nlattr *each;

	for_each_attribute(each, at, call,
			   span) if ((each->nla_type & NLA_TYPE_MASK) == type) return at;
	return 0;
}

static bool remove_attribute(struct call *call, struct table *table, unsigned int at)
{
	unsigned int size = NLA_ALIGN(attribute_at(call, table->span, at)->nla_len);

	if (!splice_message(call, table->span, (struct span){ at, at + size }, "", 0))
		return false;
	table->span.end -= size;
	return true;
}

/* Takes it out if it is there, and otherwise puts it in. */
static void try_toggling(const struct recording *recording, struct table table, unsigned int type)
{
	static const struct attribute_rule nest = { ATTRIBUTE_NEST };
	const struct attribute_rule *rule = rule_of(table.policy, type);
	unsigned int at = offset_of_type(last_call(&recording->program), table.span, type);
	struct table other = table;
	struct call call;

	copy_call(&call, last_call(&recording->program));
	if (at)
		remove_attribute(&call, &table, at);
	else
		add_by_rule(&call, &table, type, rule, (struct nesting){});
	try_last_call(recording, &call);
	if (at || rule->kind != ATTRIBUTE_UNSPECIFIED)
		return;
	copy_call(&call, last_call(&recording->program));
	add_by_rule(&call, &other, type, &nest, (struct nesting){});
	try_last_call(recording, &call);
}

/* The driver has compared an attribute's length. */
static void try_resizing(const struct recording *recording, struct table table, unsigned int at,
			 uint64_t size)
{
	struct call call;
	const struct nlattr *old = attribute_at(last_call(&recording->program), table.span, at);
	char payload[CALL_BLOB_BYTES / 2] = "";

	if (size > sizeof(payload) || size + NLA_HDRLEN == old->nla_len)
		return;
	copy_call(&call, last_call(&recording->program));
	memcpy(payload, old + 1, at_most(old->nla_len - NLA_HDRLEN, size));
	if (remove_attribute(&call, &table, at) &&
	    add_attribute(&call, &table.span, old->nla_type, payload, size).first)
		try_last_call(recording, &call);
}

static void try_lengths(const struct recording *recording, struct table table)
{
	const struct call *call = last_call(&recording->program);
	const struct nlattr *each;
	struct field field;

	for_each_attribute(each, at, call, table.span)
	{
		for_each_event(event, recording) {
			if (!is_comparison(event) || each->nla_type & NLA_F_NESTED ||
			    !(event->address ? field_of_event(recording, event, &field) &&
						       field.offset == at
					     : event->value + NLA_HDRLEN == each->nla_len) ||
			    !set_mark(MARK_TRIED,
				      mix(mix(last_key(&recording->program), event->site),
					  event->wanted << 16 | each->nla_type)))
				continue;
			try_resizing(recording, table, at,
				     event->wanted - (event->address ? NLA_HDRLEN : 0));
		}
	}
}

/* A family's commands often begin with the same checks, which one of them has now passed. */
static void try_other_commands(const struct recording *recording)
{
	const struct program *program = &recording->program;
	struct call call;
	const struct node *type = node_at(last_call(program), HEADER_FIELD(nlmsg_type));
	bool is_generic = is_generic_message(last_call(program));
	/* Netfilter has the subsystem and the command in the two bytes of the type. */
	uint64_t subsystem = purpose_of_message(last_call(program)) / 2 >> 8;
	uint64_t family = is_generic ? hash_of_text(program->calls[type->call].text) : subsystem;

	copy_call(&call, last_call(program));
	for (unsigned int low = 0; low <= 2 * UINT8_MAX + 1; low++) {
		unsigned int purpose = 2 * (subsystem << 8) + low;

		if (!has_mark(MARK_COMMAND, mix(family, purpose)))
			continue;
		set_number(&call, is_generic ? COMMAND_FIELD : HEADER_FIELD(nlmsg_type),
			   purpose / 2);
		set_number(&call, HEADER_FIELD(nlmsg_flags),
			   NLM_F_REQUEST | (purpose % 2	 ? NLM_F_DUMP
					    : is_generic ? 0
							 : NLM_F_CREATE));
		try_last_call(recording, &call);
		if (recording->execution.outcomes[program->count - 1].stores)
			try_call(program, *node_at(&call, argument_field(DESCRIPTOR)), call);
	}
}

/* Whether the driver does the same with none of them. */
static bool is_ignored(const struct recording *recording, struct table table)
{
	struct program emptied;

	copy_program(&emptied, &recording->program);
	return empty_table(last_call(&emptied), &table) &&
	       attempt(&emptied).path == recording->execution.outcomes[emptied.count - 1].path;
}

void try_attributes(struct entry *entry, const struct recording *recording)
{
	const struct call *call = last_call(&recording->program);
	struct tables tables;

	find_tables(recording, &tables);
	try_other_commands(recording);
	for (const struct table *table = tables.each + tables.count; table-- > tables.each;) {
		bool may_remove = !is_ignored(recording, *table);

		try_lengths(recording, *table);
		for (unsigned int type = 1; type <= last_type_of(table->policy); type++)
			if (rule_of(table->policy, type)->kind != ATTRIBUTE_REFUSED &&
			    (may_remove || !offset_of_type(call, table->span, type)))
				try_toggling(recording, *table, type);
	}
}
