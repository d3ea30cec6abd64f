// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ubuntu's 6.8 has an earlier form of struct lsm_prop. */
#include <linux/security.h>

void probe(struct lsmblob *blob)
{
	security_current_getlsmblob_subj(blob);
}
