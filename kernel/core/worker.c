// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/pid.h>
#include <linux/printk.h>

#include "core/worker.h"

static void worker_release(struct kref *ref)
{
	queue_work(xcomm_cleanup_wq, &container_of(ref, struct xcomm_worker, ref)->free_work);
}

void xcomm_worker_put(struct xcomm_worker *worker)
{
	kref_put(&worker->ref, worker_release);
}

void xcomm_worker_log(const struct xcomm_worker *worker, const char *format, ...)
{
	const struct xcomm_creator *creator = &worker->ctx->creator;
	const char *name = creator->pid ? creator->command : "kernel";
	struct va_format text = { .fmt = format };
	va_list args;

	va_start(args, format);
	text.va = &args;
	pr_notice("xcomm: worker %#018llx of %*pE[%d]: %pV\n", worker->id, (int)strlen(name), name,
		  pid_nr(creator->pid), &text);
	va_end(args);
}
