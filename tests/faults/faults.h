/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the files of this directory share. */
#ifndef XCOMM_FAULTS_H
#define XCOMM_FAULTS_H

#include <linux/types.h>

/* What memory holds before it is written, so that a test can see where that goes. */
#define POISON 0xa5

/* The names by which the linker's --wrap knows a function and its stand-in. */
#define DECLARE_WRAPPER(name) extern typeof(name) __real_##name, __wrap_##name

/* Counts a call, and returns whether it is the one to fail. */
bool xcomm_fault_strikes(void *caller);

/* For each packet of the rdma transport, just before it is posted. */
void xcomm_fault_tap(u8 *packet, size_t length);

#endif
