/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory whose page faults last until the test fills it. */
#ifndef SUPPORT_TRAP_H
#define SUPPORT_TRAP_H

#include "pattern.h"

struct trap {
	int fd;
	char *buf;
	size_t size;
};

struct trap set_trap(size_t size);
void await_fault(struct trap trap);
void fill_trap(struct trap trap, uint64_t seed);

#endif
