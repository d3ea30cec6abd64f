/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_SOCKET_H
#define XCOMM_COMPAT_SOCKET_H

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

/* @done is called for each reference that the network stack gives up, in any context. */
#ifdef XCOMM_HAVE_UBUF_INFO_OPS
#define xcomm_ubuf_set_callback(ubuf, done)                                     \
	do {                                                                    \
		static const struct ubuf_info_ops __ops = { .complete = done }; \
		(ubuf)->ops = &__ops;                                           \
	} while (0)
#else
#define xcomm_ubuf_set_callback(ubuf, done) ((ubuf)->callback = (done))
#endif

#endif
