// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bvec.h>
#include <linux/highmem.h>
#include <linux/memcontrol.h>
#include <linux/tcp.h>
#include <linux/uio.h>
#include <net/ip.h>
#include <net/sock.h>
#include <net/tcp.h>

#include "compat/socket.h"
#include "transport/sockaddr.h"
#include "transport/tcp/socket.h"
#include "transport/windows.h"

/* As many pages as one call moves: with small pages, a full-sized segment. */
struct xcomm_tcp_batch {
	struct bio_vec vec[16];
	unsigned int nr;
	size_t length;
};

static int xcomm_tcp_watch_wake(struct wait_queue_entry *wait, unsigned int mode, int flags,
				void *key)
{
	xcomm_poller_wake(&container_of(wait, struct xcomm_tcp_watch, wait)->poller);
	return 0;
}

/*
 * Waiting on the socket's queue, as epoll does, leaves the sk_* callbacks alone:
 * a listener's children inherit nothing that points into this module.
 */
void xcomm_tcp_watch_start(struct xcomm_tcp_watch *watch, struct socket *sock,
			   struct xcomm_loop *loop, const struct xcomm_poller_ops *ops)
{
	xcomm_poller_init(&watch->poller, loop, ops);
	init_waitqueue_func_entry(&watch->wait, xcomm_tcp_watch_wake);
	add_wait_queue(sk_sleep(sock->sk), &watch->wait);

	/* Pairs with skwq_has_sleeper(): the first poll sees all that woke nobody. */
	smp_mb();
	xcomm_poller_activate(&watch->poller);
}

/* Wake-ups run under the queue's lock, so none is running on return. The poller stays. */
void xcomm_tcp_watch_stop(struct xcomm_tcp_watch *watch, struct socket *sock)
{
	remove_wait_queue(sk_sleep(sock->sk), &watch->wait);
}

/*
 * A socket gets the cgroup of the task that creates or accepts it, which for a work
 * item is none. It can be given one later only while it holds no memory. Linux exports
 * no call for that, and without it a user's sockets would escape memory.max.
 */
static void xcomm_tcp_sock_charge(struct sock *sk, struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	if (!mem_cgroup_sockets_enabled || !cgroup_subsys_on_dfl(memory_cgrp_subsys))
		return;
	if (!memcg || !memcg->css.parent || sk->sk_memcg || sk->sk_forward_alloc)
		return;
	css_get(&memcg->css);
	sk->sk_memcg = memcg;
#endif
}

/* For one that has sent nothing. Gives -EPROTO if the peer has, and it is still unread. */
int xcomm_tcp_socket_charge(struct socket *sock, const struct xcomm_domain *domain)
{
	int err = 0;

	lock_sock(sock->sk);
	if (sk_rmem_alloc_get(sock->sk))
		err = -EPROTO;
	else
		xcomm_tcp_sock_charge(sock->sk, domain->memcg);
	release_sock(sock->sk);
	return err;
}

/* Accepted sockets inherit all of these settings. */
static struct socket *xcomm_tcp_socket_create(struct net *net, const struct xcomm_caller *caller,
					      int family)
{
	struct socket *sock = xcomm_socket_create(net, caller, family);

	if (IS_ERR(sock))
		return sock;

	/* A filesystem may run the engine from reclaim, or from a fault in another sendmsg. */
	sock->sk->sk_allocation = GFP_NOIO;
	xcomm_sk_avoid_task_frag(sock->sk);

	sock->sk->sk_ipv6only = false;
	sock_set_reuseaddr(sock->sk);
	tcp_sock_set_nodelay(sock->sk);
	return sock;
}

struct socket *xcomm_tcp_socket_listen(struct net *net, const union xcomm_sockaddr *addr,
				       const struct xcomm_params *params)
{
	struct socket *sock = xcomm_tcp_socket_create(net, params->caller, addr->ss_family);
	int err;

	if (IS_ERR(sock))
		return sock;

	err = params->ifindex ? sock_bindtoindex(sock->sk, params->ifindex, true) : 0;
	if (!err)
		err = kernel_bind(sock, (void *)addr, xcomm_sockaddr_size(addr));
	if (!err)
		err = kernel_listen(sock, XCOMM_PORT_BACKLOG);
	if (err) {
		xcomm_socket_release(sock);
		return ERR_PTR(err);
	}
	return sock;
}

/* A socket of IPv6 also carries IPv4. */
void xcomm_tcp_socket_set_class(struct socket *sock, int traffic_class)
{
	if (!traffic_class)
		return;
	ip_sock_set_tos(sock->sk, traffic_class);
	if (sock->sk->sk_family == AF_INET6)
		sock->ops->setsockopt(sock, SOL_IPV6, IPV6_TCLASS, KERNEL_SOCKPTR(&traffic_class),
				      sizeof(traffic_class));
}

/* Connecting picks the port, which it can share among destinations. */
static int xcomm_tcp_socket_bind_source(struct socket *sock, union xcomm_sockaddr source)
{
	int on = 1;

	sock->ops->setsockopt(sock, SOL_IP, IP_BIND_ADDRESS_NO_PORT, KERNEL_SOCKPTR(&on),
			      sizeof(on));
	return kernel_bind(sock, (void *)&source, xcomm_sockaddr_size(&source));
}

struct socket *xcomm_tcp_socket_connect(const struct xcomm_domain *domain,
					const union xcomm_sockaddr *addr,
					const struct xcomm_params *params)
{
	struct socket *sock = xcomm_tcp_socket_create(domain->net, params->caller, addr->ss_family);
	/* A cgroup's program may rewrite it, and older kernels make no copy. */
	union xcomm_sockaddr to = *addr;
	const struct cred *old;
	int err;

	if (IS_ERR(sock))
		return sock;

	xcomm_tcp_socket_charge(sock, domain);
	old = xcomm_caller_enter(params->caller);
	err = params->source ? xcomm_tcp_socket_bind_source(sock, *params->source) : 0;
	err = err ?: kernel_connect(sock, (void *)&to, xcomm_sockaddr_size(&to), O_NONBLOCK);
	xcomm_caller_leave(old);
	if (err && err != -EINPROGRESS) {
		xcomm_socket_release(sock);
		return ERR_PTR(err);
	}
	return sock;
}

/* Setting this again sends what MSG_MORE or autocorking holds back. */
void xcomm_tcp_socket_push(struct socket *sock)
{
	tcp_sock_set_nodelay(sock->sk);
}

/* Reset the connection and free the socket, leaving nothing in TIME_WAIT. */
void xcomm_tcp_socket_abort(struct socket *sock)
{
	xcomm_tcp_socket_push(sock);
	sock_no_linger(sock->sk);
	xcomm_socket_release(sock);
}

void xcomm_tcp_socket_progress(struct socket *sock, struct xcomm_progress *progress)
{
	const struct tcp_sock *tp = tcp_sk(sock->sk);

	lock_sock(sock->sk);
	progress->received += tp->data_segs_in;
	progress->acked += tp->snd_una;
	progress->unacked += tp->write_seq - tp->snd_una;
	release_sock(sock->sk);
}

int xcomm_tcp_socket_local(struct socket *sock, union xcomm_sockaddr *addr)
{
	union xcomm_sockaddr raw = {};
	int ret = kernel_getsockname(sock, (struct sockaddr *)&raw);

	return ret < 0 ? ret : xcomm_sockaddr_clean(addr, &raw);
}

int xcomm_tcp_socket_remote(struct socket *sock, union xcomm_sockaddr *addr)
{
	union xcomm_sockaddr raw = {};
	int ret = kernel_getpeername(sock, (struct sockaddr *)&raw);

	return ret < 0 ? ret : xcomm_sockaddr_clean(addr, &raw);
}

static bool xcomm_tcp_socket_is_tls(struct socket *sock)
{
	return inet_csk(sock->sk)->icsk_ulp_ops;
}

/* TLS would keep its record open, where a push does not reach it. */
static int xcomm_tcp_send_flags(struct socket *sock, bool more)
{
	return MSG_DONTWAIT | MSG_NOSIGNAL |
	       (more && !xcomm_tcp_socket_is_tls(sock) ? MSG_MORE : 0);
}

int xcomm_tcp_socket_send(struct socket *sock, void *data, size_t length, bool more)
{
	struct msghdr msg = { .msg_flags = xcomm_tcp_send_flags(sock, more) };
	struct kvec vec = { .iov_base = data, .iov_len = length };

	return kernel_sendmsg(sock, &msg, &vec, 1, length);
}

static int xcomm_tcp_copy_skb(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
			      size_t length)
{
	length = min(length, desc->count);
	if (skb_copy_bits(skb, offset, desc->arg.data, length))
		return -EFAULT;
	desc->arg.data += length;
	desc->count -= length;
	return length;
}

static noinline int xcomm_tcp_socket_recvmsg(struct socket *sock, void *data, size_t length)
{
	struct kvec vec = { .iov_base = data, .iov_len = length };
	struct msghdr msg = {};

	return kernel_recvmsg(sock, &msg, &vec, 1, length, MSG_DONTWAIT) ?: -ECONNRESET;
}

/* tcp_read_sock() is the cheaper, but knows nothing of TLS, errors or urgent data. */
int xcomm_tcp_socket_recv(struct socket *sock, void *data, size_t length)
{
	read_descriptor_t desc = { .arg.data = data, .count = length };
	int got = 0;

	if (!xcomm_tcp_socket_is_tls(sock)) {
		lock_sock(sock->sk);
		got = tcp_read_sock(sock->sk, &desc, xcomm_tcp_copy_skb);
		release_sock(sock->sk);
	}
	return got > 0 ? got : xcomm_tcp_socket_recvmsg(sock, data, length);
}

static void xcomm_tcp_batch_fill(struct xcomm_tcp_batch *batch, const struct xcomm_pages *pages,
				 size_t offset, size_t length)
{
	batch->nr = 0;
	batch->length = 0;

	while (batch->length < length && batch->nr < ARRAY_SIZE(batch->vec)) {
		struct bio_vec *vec = &batch->vec[batch->nr++];

		*vec = xcomm_pages_piece(pages, offset + batch->length, length - batch->length);
		batch->length += vec->bv_len;
	}
}

/* The network stack takes references, which slab pages do not have. */
static bool xcomm_tcp_batch_can_splice(const struct xcomm_tcp_batch *batch)
{
	for (unsigned int i = 0; i < batch->nr; i++)
		if (!sendpage_ok(batch->vec[i].bv_page))
			return false;
	return true;
}

static int xcomm_tcp_socket_send_copy(struct socket *sock, struct bio_vec *piece)
{
	void *data = bvec_kmap_local(piece);
	int sent = xcomm_tcp_socket_send(sock, data, piece->bv_len, false);

	kunmap_local(data);
	return sent;
}

int xcomm_tcp_socket_send_pages(struct socket *sock, const struct xcomm_pages *pages, size_t offset,
				struct ubuf_info *ubuf, bool more)
{
	size_t length = pages->length - offset;
	struct xcomm_tcp_batch batch;
	struct msghdr msg = {};

	xcomm_tcp_batch_fill(&batch, pages, offset, length);
	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, batch.vec, batch.nr, batch.length);
	msg.msg_flags = xcomm_tcp_send_flags(sock, more || batch.length < length);

	if (xcomm_tcp_socket_is_tls(sock)) {
		/* It takes references to the pages while it encrypts, but copies from a kvec. */
		if (!xcomm_tcp_batch_can_splice(&batch))
			return xcomm_tcp_socket_send_copy(sock, batch.vec);
	} else if (ubuf && xcomm_tcp_batch_can_splice(&batch)) {
		msg.msg_flags |= MSG_ZEROCOPY;
		msg.msg_ubuf = ubuf;
	}
	return sock_sendmsg(sock, &msg);
}

int xcomm_tcp_socket_recv_pages(struct socket *sock, const struct xcomm_pages *pages, size_t offset,
				size_t length)
{
	struct xcomm_tcp_batch batch;
	struct msghdr msg = {};

	xcomm_tcp_batch_fill(&batch, pages, offset, length);
	iov_iter_bvec(&msg.msg_iter, ITER_DEST, batch.vec, batch.nr, batch.length);
	return sock_recvmsg(sock, &msg, MSG_DONTWAIT) ?: -ECONNRESET;
}
