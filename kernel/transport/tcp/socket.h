/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Kernel TCP sockets that never block, and that wake a poller when they change. */
#ifndef XCOMM_TRANSPORT_TCP_SOCKET_H
#define XCOMM_TRANSPORT_TCP_SOCKET_H

#include <linux/net.h>
#include <linux/poll.h>
#include <linux/wait.h>

#include "mem/pages.h"
#include "transport/transport.h"

struct ubuf_info;

/* A poller that is polled whenever its socket may have changed. */
struct xcomm_tcp_watch {
	struct xcomm_poller poller;
	struct wait_queue_entry wait; /* guarded by the socket's wait queue */
};

void xcomm_tcp_watch_start(struct xcomm_tcp_watch *watch, struct socket *sock,
			   struct xcomm_loop *loop, const struct xcomm_poller_ops *ops);
void xcomm_tcp_watch_stop(struct xcomm_tcp_watch *watch, struct socket *sock);

struct socket *xcomm_tcp_socket_listen(struct net *net, const union xcomm_sockaddr *addr,
				       const struct xcomm_params *params);
void xcomm_tcp_socket_set_class(struct socket *sock, int traffic_class);
struct socket *xcomm_tcp_socket_connect(const struct xcomm_domain *domain,
					const union xcomm_sockaddr *addr,
					const struct xcomm_params *params);
int xcomm_tcp_socket_charge(struct socket *sock, const struct xcomm_domain *domain);
void xcomm_tcp_socket_push(struct socket *sock);
void xcomm_tcp_socket_abort(struct socket *sock);

void xcomm_tcp_socket_progress(struct socket *sock, struct xcomm_progress *progress);
int xcomm_tcp_socket_local(struct socket *sock, union xcomm_sockaddr *addr);
int xcomm_tcp_socket_remote(struct socket *sock, union xcomm_sockaddr *addr);

/* Takes no lock. If EPOLLOUT is missing, a wake-up follows when there is room. */
static inline __poll_t xcomm_tcp_socket_events(struct socket *sock)
{
	return sock->ops->poll(NULL, sock, NULL);
}

/*
 * These return how many bytes they moved, at least one, or else -EAGAIN or the
 * socket's error. The end of the stream is -ECONNRESET.
 */
int xcomm_tcp_socket_send(struct socket *sock, void *data, size_t length, bool more);
int xcomm_tcp_socket_recv(struct socket *sock, void *data, size_t length);
/* By reference, which @ubuf then counts; or with NULL as a copy. */
int xcomm_tcp_socket_send_pages(struct socket *sock, const struct xcomm_pages *pages, size_t offset,
				struct ubuf_info *ubuf, bool more);
int xcomm_tcp_socket_recv_pages(struct socket *sock, const struct xcomm_pages *pages, size_t offset,
				size_t length);

#endif
