/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which cgroup's rules a socket is under. Linux exports no function that sets this. */
#ifndef XCOMM_COMPAT_CGROUP_H
#define XCOMM_COMPAT_CGROUP_H

#include <linux/bpf-cgroup.h>
#include <linux/cgroup.h>
#include <net/sock.h>

#ifdef CONFIG_SOCK_CGROUP_DATA
/* The second reference keeps the programs, should the cgroup be removed. */
static inline struct cgroup *xcomm_net_cgroup_get(struct cgroup *cgroup)
{
	cgroup_get(cgroup);
	cgroup_bpf_get(cgroup);
	return cgroup;
}

static inline void xcomm_net_cgroup_put(struct cgroup *cgroup)
{
	cgroup_bpf_put(cgroup);
	cgroup_put(cgroup);
}

static inline struct cgroup *xcomm_net_cgroup_get_current(void)
{
	struct cgroup *cgroup;

	rcu_read_lock();
	do
		cgroup = task_dfl_cgroup(current);
	while (!cgroup_tryget(cgroup));
	cgroup_bpf_get(cgroup);
	rcu_read_unlock();
	return cgroup;
}

/* For a new socket, which the cgroup's programs may refuse as they would in socket(). */
static inline int xcomm_sk_set_cgroup(struct sock *sk, struct cgroup *cgroup)
{
	struct cgroup *first = sock_cgroup_ptr(&sk->sk_cgrp_data);

	if (first == cgroup)
		return 0;
	sk->sk_cgrp_data.cgroup = xcomm_net_cgroup_get(cgroup);
	xcomm_net_cgroup_put(first);
	return BPF_CGROUP_RUN_PROG_INET_SOCK(sk);
}
#else
#define xcomm_net_cgroup_get(cgroup) NULL
#define xcomm_net_cgroup_put(cgroup) ((void)0)
#define xcomm_net_cgroup_get_current() NULL
#define xcomm_sk_set_cgroup(sk, cgroup) 0
#endif

#endif
