/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who a peer on this host is. */
#ifndef XCOMM_CORE_PROCESS_H
#define XCOMM_CORE_PROCESS_H

#include <linux/cred.h>
#include <linux/pid.h>

#include <xcomm/types.h>

#include "transport/caller.h"

/* Fixed. Its owner puts @pid. */
struct xcomm_process {
	kuid_t uid;
	struct pid *pid; /* NULL for a kernel consumer */
};

static inline void xcomm_process_record(struct xcomm_process *process,
					const struct xcomm_caller *caller, struct xcomm_info *info)
{
	process->uid = caller->cred ? caller->cred->euid : GLOBAL_ROOT_UID;
	process->pid = get_pid(caller->pid);
	info->flags |= XCOMM_INFO_PROCESS;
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
