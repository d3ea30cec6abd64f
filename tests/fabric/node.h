/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One libfabric endpoint with all that it needs. A failure in here ends the test. */
#ifndef FABRIC_NODE_H
#define FABRIC_NODE_H

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include "support/check.h"
#include "support/pattern.h"

#define API FI_VERSION(1, 5)
#define ALL_CAPS (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV)

/* A context that is only compared. */
#define CONTEXT(number) ((void *)(uintptr_t)(number))

struct node {
	/* May be set before it is opened. */
	struct fi_info *info;
	uint64_t bind_flags;
	bool one_queue;
	uint64_t counted; /* the operations that @counter is for */

	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *tx, *rx;
	struct fid_cntr *counter;
	struct fid_ep *ep;
	fi_addr_t peer; /* the last that it was introduced to */
};

struct fi_info *hints_for(uint64_t caps);
/* Frees the hints. */
struct fi_info *info_for(struct fi_info *hints, const char *host, const char *service,
			 uint64_t flags);

void node_open(struct node *node, const char *transport);
void node_close(struct node *node);
fi_addr_t introduce(struct node *to, const struct node *whom);
void open_pair(struct node *a, struct node *b, const char *transport);

/* The next entry, be it a success or a failure. */
struct fi_cq_err_entry next_entry(struct fid_cq *cq);
/* The same, after checking its context and its error, which may be zero. */
#define expect(cq, context, err) expect_at(HERE, cq, context, err)
struct fi_cq_err_entry expect_at(const char *where, struct fid_cq *cq, void *context, int err);
bool is_empty(struct fid_cq *cq);

/* Returns once all that @from has sent to its peer has arrived there. */
void drain(struct node *from);

#endif
