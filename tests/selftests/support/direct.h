/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Workers with XCOMM_WORKER_DIRECT, and what they do without the kernel. */
#ifndef SUPPORT_DIRECT_H
#define SUPPORT_DIRECT_H

#include <xcomm/direct.h>

#include "child.h"

#define DIRECT WORKER_ATTR(.flags = XCOMM_WORKER_DIRECT)
/* A message whose buffers no library touches. */
#define FOR_THE_KERNEL ((size_t)XCOMM_FIFO_MAX_TAGGED + 1)

/* Opens both, and gives their connection its FIFOs. */
void join_directly(struct side *client, struct side *server);
/* The same between two processes: in the child, and in its parent, which listens. */
void connect_directly(struct side *side, const struct job *job);
void accept_directly(struct side *side);

/* A second mapping of what the side's library shares with the kernel. */
struct xcomm_direct *direct_area(const struct side *side);
int open_fifos(const struct xcomm_direct *area);

/* Finds this process's mappings of FIFOs and of peers' regions. Returns their number. */
int peer_mappings(struct iovec *mappings, int most);

#endif
