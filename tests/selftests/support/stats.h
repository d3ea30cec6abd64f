/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module's counters. They cover the whole guest, so tests must run one at a time. */
#ifndef SUPPORT_STATS_H
#define SUPPORT_STATS_H

#include <stdint.h>

#include <xcomm/netlink.h>

uint64_t usage(enum xcomm_genl_usage_attr attr);
uint64_t counter(const char *transport, enum xcomm_genl_counters_attr attr);
/* Over rdma and ud together. A connection within the guest counts once for each end. */
uint64_t count_moves(void);
/* How many of the @size bytes of long messages go without a copy. */
uint64_t zero_copy_share(const char *transport, uint64_t size);

/* Teardown is asynchronous: waits until every usage counter is zero. */
void await_nothing_left(void);

#endif
