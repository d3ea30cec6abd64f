/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Whoever asks over netlink, and what they may see. */
#ifndef XCOMM_ADMIN_READER_H
#define XCOMM_ADMIN_READER_H

#include <linux/skbuff.h>

#include "core/worker.h"

/* Fixed. */
struct xcomm_reader {
	struct net *net; /* the socket's, which holds it */
	struct user_namespace *user_ns;
	struct pid_namespace *pid_ns;
	kuid_t uid;
	bool is_admin;
};

/* In the task that sent @request. */
void xcomm_reader_init(struct xcomm_reader *reader, const struct sk_buff *request);
void xcomm_reader_destroy(struct xcomm_reader *reader);

bool xcomm_reader_sees(const struct xcomm_reader *reader, const struct xcomm_context *ctx);

/* A reference to the first that it sees from @number on, which is updated; or NULL. */
struct xcomm_context *xcomm_reader_next_context(const struct xcomm_reader *reader,
						unsigned long *number);
struct xcomm_worker *xcomm_reader_next_worker(const struct xcomm_reader *reader,
					      unsigned long *number);

#endif
