// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
#include <linux/netfilter/nfnetlink.h>

#include "shaped.h"

enum {
	KEY = 1,
	INNER, /* the policy leaves it out */
	LAST_ATTRIBUTE = INNER
};

static const struct nla_policy policy[LAST_ATTRIBUTE + 1] = { [KEY] = { .type = NLA_U32 } };

static int refuse(struct sk_buff *skb, const struct nfnl_info *info,
		  const struct nlattr *const given[])
{
	return -EOPNOTSUPP;
}

static int create(struct sk_buff *skb, const struct nfnl_info *info,
		  const struct nlattr *const given[])
{
	struct nlattr *inner[LAST_ATTRIBUTE + 1];

	if (!(info->nlh->nlmsg_flags & NLM_F_CREATE) || !given[INNER] ||
	    nla_parse_nested_deprecated(inner, LAST_ATTRIBUTE, given[INNER], policy, NULL) ||
	    !inner[KEY] || nla_get_u32(inner[KEY]) != 0x5eed1e55)
		return -EINVAL;
	return STRAY(); /* FAULT out-of-bounds */
}

static const struct nfnl_callback commands[] = {
	{ .call = refuse, .type = NFNL_CB_MUTEX },
	{ .call = create, .type = NFNL_CB_MUTEX, .policy = policy, .attr_count = LAST_ATTRIBUTE },
};
static const struct nfnetlink_subsystem subsystem = { .name = "shaped",
						      .subsys_id = NFNL_SUBSYS_ACCT,
						      .cb_count = ARRAY_SIZE(commands),
						      .cb = commands };

int start_subsystem(void)
{
	return nfnetlink_subsys_register(&subsystem);
}

void stop_subsystem(void)
{
	nfnetlink_subsys_unregister(&subsystem);
}
