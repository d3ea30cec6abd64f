// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/mm.h>

long probe(void)
{
	return pin_user_pages(0, 0, 0, NULL, NULL);
}
