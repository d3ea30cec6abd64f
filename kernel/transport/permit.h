/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Sandboxes that act in the system calls: Landlock, seccomp and security modules. Linux exports
 * none of their hooks, so a task that may be in one shows sockets that it has got through them.
 */
#ifndef XCOMM_TRANSPORT_PERMIT_H
#define XCOMM_TRANSPORT_PERMIT_H

#include <linux/socket.h>

#include <xcomm/types.h>

#include "transport/sockaddr.h"

struct xcomm_permit {
	union xcomm_sockaddr addr; /* where the socket listens or connects; empty for neither */
	bool listens;
};

/* Its owner guards it. */
struct xcomm_permits {
	unsigned int nr;
	struct xcomm_permit list[XCOMM_MAX_PERMITS];
};

bool xcomm_current_needs_permits(void);

/* Gives -EBADF or -ENOTSOCK, or -EINVAL unless it is a TCP socket of the calling thread's. */
int xcomm_permit_read(struct xcomm_permit *permit, int fd);

bool xcomm_permits_cover(const struct xcomm_permits *permits, const union xcomm_sockaddr *addr,
			 bool listen);

#endif
