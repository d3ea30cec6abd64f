/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a worker knows of a remote one: whether a message from it can still come.
 * A source can be named without this record. Guarded by the engine lock.
 */
#ifndef XCOMM_CORE_PEER_H
#define XCOMM_CORE_PEER_H

#include <linux/cred.h>
#include <linux/pid.h>
#include <xcomm/types.h>

#include "core/id_tree.h"
#include "core/worker.h"
#include "transport/caller.h"

struct xcomm_peer {
	struct xcomm_id_node id;
	unsigned int nr_endpoints;
	unsigned int nr_live; /* of those */
	bool lost; /* one of its endpoints ended as if it had died */
	struct xcomm_ep *shared; /* see proto/cm/pair.c */
	int status; /* why the last live one ended, unless this side ended it */

	/*
	 * It came in through the worker's address, so the consumer has no handle
	 * that could tell of its death. The record then outlasts its endpoints.
	 */
	bool remembered;
	struct list_head dead_link;
};

struct xcomm_peer *xcomm_peer_find(struct xcomm_worker *worker, xcomm_handle id);

/* For a live endpoint. NULL without memory. */
struct xcomm_peer *xcomm_peer_get(struct xcomm_worker *worker, xcomm_handle id);
void xcomm_peer_put(struct xcomm_worker *worker, struct xcomm_peer *peer);

/* Once the worker has no endpoint. */
void xcomm_peers_free(struct xcomm_worker *worker);

/* Who a peer on this host is. */

/* Fixed. Its owner puts @pid. */
struct xcomm_process {
	kuid_t uid;
	struct pid *pid; /* NULL for a kernel consumer */
};

static inline void xcomm_process_record(struct xcomm_process *process,
					const struct xcomm_caller *caller, u32 *info_flags)
{
	process->uid = caller->cred ? caller->cred->euid : GLOBAL_ROOT_UID;
	process->pid = get_pid(caller->pid);
	*info_flags |= XCOMM_INFO_PROCESS;
}

/* In the calling task's namespaces. Without a record the user is -1, and so not root. */
static inline void xcomm_process_describe(const struct xcomm_process *process,
					  struct xcomm_info *info)
{
	bool is_known = info->flags & XCOMM_INFO_PROCESS;

	info->peer_uid = is_known ? from_kuid_munged(current_user_ns(), process->uid) : -1;
	info->peer_pid = pid_vnr(process->pid);
}

#endif
