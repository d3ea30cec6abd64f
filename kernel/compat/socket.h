/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_SOCKET_H
#define XCOMM_COMPAT_SOCKET_H

#include <linux/bvec.h>
#include <net/sock.h>

#include "compat/config.h"

#ifndef XCOMM_HAVE_SK_NET_REFCNT_UPGRADE
static inline void sk_net_refcnt_upgrade(struct sock *sk)
{
#ifdef XCOMM_HAVE_NETNS_TRACKER_FREE
	__netns_tracker_free(sock_net(sk), &sk->ns_tracker, false);
#endif
	sk->sk_net_refcnt = 1;
	get_net_track(sock_net(sk), &sk->ns_tracker, GFP_KERNEL);
	sock_inuse_add(sock_net(sk), 1);
}
#endif

/* Kernels without the flag infer it from an sk_allocation that lacks __GFP_FS. */
static inline void xcomm_sk_avoid_task_frag(struct sock *sk)
{
#ifdef XCOMM_HAVE_SK_USE_TASK_FRAG
	sk->sk_use_task_frag = false;
#endif
}

/* sock_sendmsg() by reference, for a fresh iterator over single pages that pass sendpage_ok(). */
#ifdef XCOMM_HAVE_KERNEL_SENDPAGE
static inline int xcomm_sock_splice(struct socket *sock, struct msghdr *msg)
{
	const struct iov_iter *iter = &msg->msg_iter;
	int total = 0;

	for (unsigned long i = 0; i < iter->nr_segs; i++) {
		const struct bio_vec *vec = &iter->bvec[i];
		int more = i + 1 < iter->nr_segs ? MSG_MORE | MSG_SENDPAGE_NOTLAST : 0;
		int sent = kernel_sendpage(sock, vec->bv_page, vec->bv_offset, vec->bv_len,
					   msg->msg_flags | more);

		if (sent < 0)
			return total ?: sent;
		total += sent;
		if (sent < vec->bv_len)
			break;
	}
	return total;
}
#else
static inline int xcomm_sock_splice(struct socket *sock, struct msghdr *msg)
{
	msg->msg_flags |= MSG_SPLICE_PAGES;
	return sock_sendmsg(sock, msg);
}
#endif

#endif
