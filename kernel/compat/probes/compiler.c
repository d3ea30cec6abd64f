// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* It must pass. Otherwise every probe fails, and the kernel would seem an old one. */
#include <linux/module.h>
