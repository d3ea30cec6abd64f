// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/file.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <linux/user_namespace.h>
#include <net/inet_sock.h>
#include <net/tcp_states.h>

#include "compat/task.h"
#include "quota/settings.h"
#include "transport/permit.h"
#include "transport/sockaddr.h"

/* For getname(), as SO_PEERNAME asks: also while the socket is still connecting. */
#define PEER_IN_ANY_STATE 2

/* A module cannot see a Landlock domain, but only root can enter one without the first two. */
bool xcomm_current_needs_permits(void)
{
	return task_no_new_privs(current) || current_user_ns() != &init_user_ns ||
	       seccomp_mode(&current->seccomp) || xcomm_current_has_label() ||
	       xcomm_setting(XCOMM_SET_REQUIRE_PERMITS);
}

int xcomm_permit_read(struct xcomm_permit *permit, int fd)
{
	struct sockaddr_storage raw = {}; /* the socket may be of any family */
	struct socket *sock;
	int err;

	sock = sockfd_lookup(fd, &err);
	if (!sock)
		return err;

	/* Entering a sandbox changes a task's credentials, so no older socket will do. */
	err = sk_is_tcp(sock->sk) && sock->file->f_cred == current_cred() ? 0 : -EINVAL;
	permit->listens = inet_sk_state_load(sock->sk) == TCP_LISTEN;
	if (err ||
	    sock->ops->getname(sock, (void *)&raw, permit->listens ? 0 : PEER_IN_ANY_STATE) < 0 ||
	    xcomm_sockaddr_clean(&permit->addr, xcomm_sockaddr_of(&raw)))
		permit->addr.ss_family = AF_UNSPEC;
	sockfd_put(sock);
	return err;
}

static bool permit_covers(const struct xcomm_permit *permit, const union xcomm_sockaddr *addr)
{
	const union xcomm_sockaddr *shown = &permit->addr;
	u16 port = xcomm_sockaddr_port(addr);

	if (port != xcomm_sockaddr_port(shown) && (port || !permit->listens))
		return false;
	if (xcomm_sockaddr_same_host(shown, addr))
		return true;
	if (permit->listens)
		return xcomm_sockaddr_is_any(shown);
	/* What a wildcard turns into depends on the family. */
	return xcomm_sockaddr_is_loopback(shown) && xcomm_sockaddr_is_loopback(addr);
}

bool xcomm_permits_cover(const struct xcomm_permits *permits, const union xcomm_sockaddr *addr,
			 bool listen)
{
	for (const struct xcomm_permit *permit = permits->list;
	     permit < permits->list + permits->nr; permit++)
		if (permit->addr.ss_family && permit->listens == listen &&
		    permit_covers(permit, addr))
			return true;
	return false;
}
