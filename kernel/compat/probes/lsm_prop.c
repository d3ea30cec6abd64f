// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/security.h>

void probe(struct lsm_prop *prop)
{
	security_current_getlsmprop_subj(prop);
}
