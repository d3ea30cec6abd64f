// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Workers: their descriptor and the mapping of their rings. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "descriptor.h"
#include "direct.h"

static int map_rings(struct xcomm_worker *worker, const struct xcomm_ioc_worker *layout)
{
	void *map =
		mmap(NULL, layout->out_map_size, PROT_READ | PROT_WRITE, MAP_SHARED, worker->fd, 0);

	if (map == MAP_FAILED)
		return -errno;
	worker->rings = map;
	worker->map_size = layout->out_map_size;
	worker->sq = map + layout->out_sq_offset;
	worker->cq = map + layout->out_cq_offset;
	worker->sq_entries = layout->out_sq_entries;
	worker->cq_entries = layout->out_cq_entries;
	worker->max_requests = layout->out_max_requests;
	worker->max_am_header = layout->out_max_am_header;
	worker->am_arena_size = layout->out_am_arena_size;
	return 0;
}

static int map_direct(struct xcomm_worker *worker)
{
	struct direct *direct = calloc(1, sizeof(*direct));

	if (!direct)
		return -ENOMEM;
	direct->shared = mmap(NULL, sizeof(*direct->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			      worker->fd, XCOMM_DIRECT_OFFSET);
	if (direct->shared == MAP_FAILED) {
		free(direct);
		return -errno;
	}
	direct->younger[NO_RECEIVE] = NO_RECEIVE;
	direct->youngest = NO_RECEIVE;
	worker->direct = direct;
	return 0;
}

static void unmap_direct(struct direct *direct)
{
	xcomm_fifos_unmap(direct, true);
	xcomm_remotes_unmap(direct);
	munmap(direct->shared, sizeof(*direct->shared));
}

int xcomm_worker_create(struct xcomm_context *context, const struct xcomm_worker_attr *attr,
			struct xcomm_worker **worker)
{
	struct xcomm_ioc_worker arg = { .size = sizeof(arg), .attr = (uintptr_t)attr };
	struct xcomm_worker *created = calloc(1, sizeof(*created));
	int err;

	if (!created)
		return -ENOMEM;
	created->fd = xcomm_above_stdio(ioctl(context->fd, XCOMM_IOC_WORKER_CREATE, &arg));
	if (created->fd < 0) {
		err = -errno;
		goto err_free;
	}
	err = map_rings(created, &arg);
	if (err)
		goto err_close;
	err = attr && (attr->flags & XCOMM_WORKER_DIRECT) ? map_direct(created) : 0;
	if (err)
		goto err_unmap;

	created->creator = getpid();
	created->threads = attr && (attr->flags & XCOMM_WORKER_THREADS);
	created->peer = arg.out_peer;
	created->tuning = context->tuning;
	TAILQ_INIT(&created->kept);
	pthread_mutex_init(&created->sq_lock, NULL);
	pthread_mutex_init(&created->cq_lock, NULL);
	pthread_mutex_init(&created->permit_lock, NULL);
	*worker = created;
	return 0;

err_unmap:
	munmap(created->rings, created->map_size);
err_close:
	close(created->fd);
err_free:
	free(created);
	return err;
}

/* Returns false in a child, where the rings' addresses are unmapped or hold something else. */
static bool shut_down(struct xcomm_worker *worker)
{
	if (getpid() != worker->creator)
		return false;
	/* A child in a new PID namespace can have its parent's number; the module knows. */
	if (xcomm_ring_enter(worker, XCOMM_ENTER_SUBMIT, 0) == -EPERM)
		return false;
	xcomm_ioctl(worker->fd, XCOMM_IOC_SHUTDOWN, NULL);
	return true;
}

void xcomm_worker_destroy(struct xcomm_worker *worker)
{
	if (!worker)
		return;
	if (shut_down(worker)) {
		munmap(worker->rings, worker->map_size);
		if (worker->direct)
			unmap_direct(worker->direct);
		if (worker->am_arena)
			munmap(worker->am_arena, worker->am_arena_size);
		pthread_mutex_destroy(&worker->sq_lock);
		pthread_mutex_destroy(&worker->cq_lock);
		pthread_mutex_destroy(&worker->permit_lock);
	}
	xcomm_unmap_abandon(worker);
	xcomm_kept_free(worker);
	close(worker->fd);
	free(worker->direct);
	free(worker);
}

int xcomm_worker_fd(const struct xcomm_worker *worker)
{
	return worker->fd;
}

xcomm_handle xcomm_worker_peer(const struct xcomm_worker *worker)
{
	return worker->peer;
}

int xcomm_wake(struct xcomm_worker *worker)
{
	int saved_errno = errno; /* the caller may be a signal handler */
	int err;

	__atomic_store_n(&worker->was_woken, true, __ATOMIC_SEQ_CST);
	err = xcomm_ioctl(worker->fd, XCOMM_IOC_WAKE, NULL);
	errno = saved_errno;
	return err;
}
