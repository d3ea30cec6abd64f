// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The module reaches a region on demand by its addresses. So memory that the library has
 * allocated for one must keep them until the close has completed, or a late access could
 * land in whatever is mapped there next.
 */
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "internal.h"

struct closing {
	xcomm_handle region;
	void *addr;
	size_t size;
	bool quiet; /* only the library has asked for the completion */
};

static int compare(const void *a, const void *b)
{
	const struct closing *x = a, *y = b;

	return (x->region > y->region) - (x->region < y->region);
}

static struct closing *take(struct xcomm_worker *worker, xcomm_handle region)
{
	struct closing key = { .region = region }, *closing;
	struct closing **node = tfind(&key, &worker->closing, compare);

	if (!node)
		return NULL;
	closing = *node;
	tdelete(&key, &worker->closing, compare);
	return closing;
}

/* Gives -EEXIST if a copy of the region's struct has been closed. */
int xcomm_unmap_on_close(struct xcomm_worker *worker, xcomm_handle region, void *addr, size_t size,
			 bool quiet)
{
	struct closing *closing = malloc(sizeof(*closing)), **node;
	int err;

	if (!closing)
		return -ENOMEM;
	*closing = (struct closing){ region, addr, size, quiet };
	xcomm_lock(worker, &worker->cq_lock);
	node = tsearch(closing, &worker->closing, compare);
	err = node ? (*node == closing ? 0 : -EEXIST) : -ENOMEM;
	xcomm_unlock(worker, &worker->cq_lock);
	if (err)
		free(closing);
	return err;
}

void xcomm_unmap_withdraw(struct xcomm_worker *worker, xcomm_handle region)
{
	xcomm_lock(worker, &worker->cq_lock);
	free(take(worker, region));
	xcomm_unlock(worker, &worker->cq_lock);
}

unsigned int xcomm_unmap_closed(struct xcomm_worker *worker, struct xcomm_completion *completions,
				unsigned int count)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < count; i++) {
		const struct xcomm_completion *done = &completions[i];
		bool closed = done->kind == XCOMM_KIND_REGION_CLOSED && !done->status;
		struct closing *closing = closed ? take(worker, done->handle) : NULL;

		if (closing)
			munmap(closing->addr, closing->size);
		if (!closing || !closing->quiet)
			completions[kept++] = *done;
		free(closing);
	}
	return kept;
}

/* Another worker may still be serving it, so the memory goes and its addresses stay taken. */
static void abandon(void *entry)
{
	struct closing *closing = entry;

	mmap(closing->addr, closing->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
	     0);
	free(closing);
}

void xcomm_unmap_abandon(struct xcomm_worker *worker)
{
	tdestroy(worker->closing, abandon);
}
