/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A program's operation, from its ring entry to its completion. */
#ifndef XCOMM_DEV_REQUEST_H
#define XCOMM_DEV_REQUEST_H

#include "dev/worker_file.h"

struct xcomm_user_req {
	struct xcomm_req req;
	struct xcomm_worker_file *wf;
	struct llist_node spare_link;
	struct iovec *iov; /* or NULL */
	struct xcomm_range *ranges; /* or NULL */
	u32 cost; /* in wf->budget */
	u32 send_cost; /* the same if it adds to the backlog, or zero */
	struct kvec vec;
	u8 data[XCOMM_MAX_INLINE];
};

#define XCOMM_REQUEST_COST roundup_pow_of_two(sizeof(struct xcomm_user_req))

/* Under submit_lock. @slack lets that many through beyond the limit. */
struct xcomm_user_req *xcomm_user_req_get(struct xcomm_worker_file *wf, u32 slack, u32 cost,
					  bool sends);

/* Under submit_lock, for one that the worker did not take. */
void xcomm_user_req_unget(struct xcomm_user_req *ureq);

/* Once the worker is gone. */
void xcomm_user_reqs_free(struct xcomm_worker_file *wf);

#endif
