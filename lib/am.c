// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Active messages, and the mapping of the arena in which they arrive. */
#include <string.h>
#include <sys/mman.h>

#include "direct.h"

static void *arena_of(const struct xcomm_worker *worker)
{
	return __atomic_load_n(&worker->am_arena, __ATOMIC_ACQUIRE);
}

static int map_arena(struct xcomm_worker *worker)
{
	void *map, *none = NULL;

	if (arena_of(worker))
		return 0;
	map = mmap(NULL, worker->am_arena_size, PROT_READ, MAP_SHARED, worker->fd,
		   XCOMM_AM_ARENA_OFFSET);
	if (map == MAP_FAILED)
		return -errno;
	if (!__atomic_compare_exchange_n(&worker->am_arena, &none, map, false, __ATOMIC_RELEASE,
					 __ATOMIC_RELAXED))
		munmap(map, worker->am_arena_size);
	return 0;
}

int xcomm_am_set_handler(struct xcomm_worker *worker, uint32_t id, uint64_t user_data)
{
	int err = map_arena(worker);

	err = err ? err : xcomm_act_on_handle(worker->fd, XCOMM_IOC_AM_SET_HANDLER, id, user_data);
	if (!err)
		xcomm_direct_set_handler(worker, id, user_data, true);
	return err;
}

int xcomm_am_remove_handler(struct xcomm_worker *worker, uint32_t id)
{
	xcomm_direct_set_handler(worker, id, 0, false);
	return xcomm_act_on_handle(worker->fd, XCOMM_IOC_AM_REMOVE_HANDLER, id, 0);
}

size_t xcomm_am_max_header(const struct xcomm_worker *worker)
{
	return worker->max_am_header;
}

const struct xcomm_am *xcomm_am_of(const struct xcomm_worker *worker,
				   const struct xcomm_completion *event)
{
	/* One that the library holds lies outside the arena, and the sum may wrap. */
	return (void *)((uintptr_t)arena_of(worker) + (uintptr_t)event->imm);
}

/* A header that fits behind the @taken bytes of the entry lets that wait for a batch. */
static int add_header(const struct xcomm_worker *worker, struct xcomm_sqe *sqe, size_t taken,
		      const void *header, size_t length)
{
	if (length > worker->max_am_header)
		return -E2BIG;
	if (!length)
		return 0;
	if (!header)
		return -EFAULT;
	sqe->header_length = length;
	if (taken + length <= XCOMM_MAX_INLINE)
		memcpy(sqe->data + taken, header, length);
	else
		sqe->header = (uintptr_t)header;
	return 0;
}

XCOMM_HOT int xcomm_am_send(struct xcomm_worker *worker, xcomm_handle ep, uint32_t id,
			    const void *header, size_t header_length, const void *buf,
			    size_t length, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe;
	int err;

	if (xcomm_try_direct(worker, xcomm_direct_am_send(worker, ep, id, header, header_length,
							  buf, length, user_data, flags)))
		return 0;
	sqe = xcomm_entry(worker, XCOMM_OP_AM_SEND, ep, user_data, flags);
	err = add_header(worker, sqe, xcomm_goes_inline(sqe, buf, length) ? length : 0, header,
			 header_length);
	sqe->tag = id;
	return err ? err : xcomm_post_source(worker, sqe, buf, length);
}

int xcomm_am_sendv(struct xcomm_worker *worker, xcomm_handle ep, uint32_t id, const void *header,
		   size_t header_length, const struct iovec *iov, size_t count, uint64_t user_data,
		   uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_AM_SEND, ep, user_data, flags);
	int err = add_header(worker, sqe, 0, header, header_length);

	sqe->tag = id;
	return err ? err : xcomm_post_iov(worker, sqe, iov, count);
}
