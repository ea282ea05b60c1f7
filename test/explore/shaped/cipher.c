// SPDX-License-Identifier: (MIT OR GPL-2.0-only)
/* Debian's kernels have this mode only as a module. */
#include <crypto/aead.h>
#include <linux/proc_fs.h>

#include "shaped.h"

static int show(struct seq_file *file, void *unused)
{
	struct crypto_aead *cipher = crypto_alloc_aead("ccm(aes)", 0, 0);

	if (IS_ERR(cipher))
		return PTR_ERR(cipher);
	crypto_free_aead(cipher);
	return STRAY(); /* FAULT out-of-bounds */
}

int start_cipher(void)
{
	return proc_create_single("shaped_cipher", 0444, NULL, show) ? 0 : -ENOMEM;
}

void stop_cipher(void)
{
	remove_proc_entry("shaped_cipher", NULL);
}
