/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Helpers that take a page fault, which may never end, on an operation's behalf. */
#ifndef XCOMM_MEM_FAULT_H
#define XCOMM_MEM_FAULT_H

#include "mem/buf.h"

struct xcomm_fault;

/**
 * struct xcomm_fault_ops - what a fault tells its owner
 * @done: the page is there, or never will be. In atomic context
 * @gone: neither owner nor helper uses the address space any more. A filesystem can put
 *	that off for ever, so nothing that users share may wait for it
 */
struct xcomm_fault_ops {
	void (*done)(void *arg);
	void (*gone)(struct xcomm_mm_ctx *mm_ctx);
};

/*
 * Fetch what @buf last missed. Fails with -ENOMEM, or with -EFAULT if fetching
 * that address has not helped.
 */
struct xcomm_fault *xcomm_fault_start(struct xcomm_buf *buf, bool write,
				      const struct xcomm_fault_ops *ops, void *arg);

/*
 * Give the fault up, without waiting for it; @done is not called afterwards.
 * Returns how it ended: 0, -EFAULT, or -ECANCELED if it had not.
 */
int xcomm_fault_end(struct xcomm_fault *fault);

#endif
