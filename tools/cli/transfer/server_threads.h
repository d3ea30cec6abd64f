/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Serving many clients at once. */
#ifndef XCOMM_CLI_SERVER_THREADS_H
#define XCOMM_CLI_SERVER_THREADS_H

#include "link/link.h"

/*
 * Calls @serve for each client of @listener, in a new thread and with a link of its
 * own, whose address is the client's. @serve destroys that link's worker.
 */
noreturn void server_threads_serve(struct link *listener, const struct service *service,
				   void (*serve)(struct link *link));

#endif
