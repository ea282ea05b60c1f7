// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Writing a page of zeros to /proc/graph runs the graph on it. */
#include <linux/module.h>
#include <linux/proc_fs.h>

#include "graph.h"

u32 counter;
u32 seen_with_ac_clear;
static u32 result;
module_param(seen_with_ac_clear, uint, 0444);
module_param(result, uint, 0444);

OPT_OUT static ssize_t graph_write(struct file *file, const char __user *page, size_t size,
				   loff_t *position)
{
	result = run_all((char __force *)page);
	return size;
}

static const struct proc_ops graph_ops = { .proc_write = graph_write };

static int __init graph_init(void)
{
	return proc_create("graph", 0200, NULL, &graph_ops) ? 0 : -ENOMEM;
}
module_init(graph_init);

MODULE_DESCRIPTION("A random call graph of opted-in and legacy functions");
MODULE_LICENSE("Dual MIT/GPL");
