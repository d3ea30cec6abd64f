/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The task that asked to listen or connect, and TCP sockets that are as if it had made them. */
#ifndef XCOMM_TRANSPORT_CALLER_H
#define XCOMM_TRANSPORT_CALLER_H

struct cgroup;
struct cred;
struct net;
struct pid;
struct socket;

/* Fixed. All zero for a kernel consumer. */
struct xcomm_caller {
	const struct cred *cred;
	struct pid *pid;
	struct cgroup *cgroup;
};

void xcomm_caller_init(struct xcomm_caller *caller);
void xcomm_caller_copy(struct xcomm_caller *to, const struct xcomm_caller *from);
void xcomm_caller_destroy(struct xcomm_caller *caller);

/* Work under the caller's credentials goes between these. */
const struct cred *xcomm_caller_enter(const struct xcomm_caller *caller);
void xcomm_caller_leave(const struct cred *old);

/* Any task may call these. The first two give error pointers, and the last closes at once. */
struct socket *xcomm_socket_create(struct net *net, const struct xcomm_caller *caller, int family);
struct socket *xcomm_socket_accept(struct socket *listener, const struct xcomm_caller *caller);
void xcomm_socket_release(struct socket *sock);

#endif
