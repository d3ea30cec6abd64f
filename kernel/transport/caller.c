// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/net.h>
#include <linux/sched/signal.h>

#include "compat/cgroup.h"
#include "compat/socket.h"
#include "transport/caller.h"

void xcomm_caller_init(struct xcomm_caller *caller)
{
	caller->cred = get_current_cred();
	caller->pid = get_pid(task_tgid(current));
	caller->cgroup = xcomm_net_cgroup_get_current();
}

void xcomm_caller_copy(struct xcomm_caller *to, const struct xcomm_caller *from)
{
	to->cred = get_cred(from->cred);
	to->pid = get_pid(from->pid);
	to->cgroup = from->cgroup ? xcomm_net_cgroup_get(from->cgroup) : NULL;
}

void xcomm_caller_destroy(struct xcomm_caller *caller)
{
	put_cred(caller->cred);
	put_pid(caller->pid);
	if (caller->cgroup)
		xcomm_net_cgroup_put(caller->cgroup);
}

const struct cred *xcomm_caller_enter(const struct xcomm_caller *caller)
{
	return caller->cred ? override_creds(caller->cred) : NULL;
}

void xcomm_caller_leave(const struct cred *old)
{
	if (old)
		revert_creds(old);
}

/* A packet filter finds a socket's owner through its file. Failing releases the socket. */
static struct socket *socket_add_file(struct socket *sock)
{
	struct file *file = sock_alloc_file(sock, O_NONBLOCK, NULL);

	return IS_ERR(file) ? ERR_CAST(file) : sock;
}

static struct socket *socket_create_kernel(struct net *net, int family)
{
	struct socket *sock;
	int err = sock_create_kern(net, family, SOCK_STREAM, IPPROTO_TCP, &sock);

	if (err)
		return ERR_PTR(err);

	/* An orphan's timers still use the namespace after the context has let go of it. */
	sk_net_refcnt_upgrade(sock->sk);
	return sock;
}

static struct socket *socket_create_user(struct net *net, const struct xcomm_caller *caller,
					 int family)
{
	struct socket *sock;
	int err = __sock_create(net, family, SOCK_STREAM, IPPROTO_TCP, &sock, false);

	if (err)
		return ERR_PTR(err);
	err = xcomm_sk_set_cgroup(sock->sk, caller->cgroup);
	if (err) {
		sock_release(sock);
		return ERR_PTR(err);
	}
	return socket_add_file(sock);
}

struct socket *xcomm_socket_create(struct net *net, const struct xcomm_caller *caller, int family)
{
	const struct cred *old = xcomm_caller_enter(caller);
	struct socket *sock;

	sock = old ? socket_create_user(net, caller, family) : socket_create_kernel(net, family);
	xcomm_caller_leave(old);
	return sock;
}

/* The new socket has the listener's cgroup. */
struct socket *xcomm_socket_accept(struct socket *listener, const struct xcomm_caller *caller)
{
	const struct cred *old = xcomm_caller_enter(caller);
	struct socket *sock;
	int err = kernel_accept(listener, &sock, O_NONBLOCK);

	if (err)
		sock = ERR_PTR(err);
	else if (old)
		sock = socket_add_file(sock);
	xcomm_caller_leave(old);
	return sock;
}

/*
 * fput() leaves the last step to its task's return to user space, which a thread that waits
 * in the engine may never make. So the socket goes first, and the file as from a softirq.
 */
void xcomm_socket_release(struct socket *sock)
{
	struct file *file = sock->file;

	sock_release(sock);
	if (file) {
		sock->file = file;
		local_bh_disable();
		fput(file);
		local_bh_enable();
	}
}
