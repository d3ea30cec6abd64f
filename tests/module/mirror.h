/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_SELFTEST_MIRROR_H
#define XCOMM_SELFTEST_MIRROR_H

#include "side.h"

/* A thread that obeys one client of @side, until that one leaves. NULL after a failure. */
struct task_struct *mirror_start(struct side *side, struct sockaddr_storage *addr);
void mirror_join(struct task_struct *thread);

#endif
