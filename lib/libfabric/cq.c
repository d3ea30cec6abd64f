// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues. Reading one polls the workers of its endpoints, which may
 * also fill the queue of their other direction. Failures keep their place among
 * the other entries.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "descriptor.h"
#include "op.h"

static const size_t entry_sizes[] = {
	[FI_CQ_FORMAT_UNSPEC] = sizeof(struct fi_cq_entry),
	[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
	[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
	[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
	[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
};

static struct xfi_cq *cq_of(struct fid *fid)
{
	return container_of(fid, struct xfi_cq, fid.fid);
}

static int watch(struct xfi_cq *cq, int change, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return cq->wait_fd >= 0 && epoll_ctl(cq->wait_fd, change, fd, &event) ? -errno : 0;
}

int xfi_cq_attach(struct xfi_side *side)
{
	struct xfi_cq *cq = side->cq;
	int err = watch(cq, EPOLL_CTL_ADD, xcomm_worker_fd(side->ep->worker));

	if (err)
		return err;
	xfi_lock(cq->domain, &cq->poll_lock);
	LIST_INSERT_HEAD(&cq->sides, side, link);
	xfi_unlock(cq->domain, &cq->poll_lock);
	side->polled = true;
	return 0;
}

void xfi_cq_detach(struct xfi_side *side)
{
	struct xfi_cq *cq = side->cq;

	if (!side->polled)
		return;
	xfi_lock(cq->domain, &cq->poll_lock);
	LIST_REMOVE(side, link);
	xfi_unlock(cq->domain, &cq->poll_lock);
	watch(cq, EPOLL_CTL_DEL, xcomm_worker_fd(side->ep->worker));
	side->polled = false;
}

/* Needs domain->lock. The worker's descriptor no longer shows this entry to a sleeper. */
void xfi_cq_add(struct xfi_cq *cq, struct xfi_op *op)
{
	TAILQ_INSERT_TAIL(&cq->done, op, link);
	if (cq->armed)
		eventfd_write(cq->wake_fd, 1);
	cq->armed = false;
}

/* Returns how many completions the workers had, for whichever queue. */
static int poll_workers(struct xfi_cq *cq, bool will_sleep)
{
	struct xfi_side *side;
	int total = 0, err = 0;

	xfi_lock(cq->domain, &cq->poll_lock);
	LIST_FOREACH(side, &cq->sides, link) {
		int count = xfi_progress(side->ep, will_sleep);

		if (count < 0)
			err = count;
		else
			total += count;
	}
	xfi_unlock(cq->domain, &cq->poll_lock);
	return total ?: err;
}

static void drop(struct xfi_cq *cq, struct xfi_op *op)
{
	TAILQ_REMOVE(&cq->done, op, link);
	free(op);
}

static ssize_t take(struct xfi_cq *cq, char *buf, size_t count)
{
	struct xfi_op *op;
	size_t taken = 0;
	ssize_t ret;

	xfi_lock(cq->domain, &cq->domain->lock);
	while ((op = TAILQ_FIRST(&cq->done)) && !op->entry.err && taken < count) {
		memcpy(buf + taken++ * cq->entry_size, &op->entry, cq->entry_size);
		drop(cq, op);
	}
	if (taken) {
		ret = taken;
	} else if (!op) {
		ret = -FI_EAGAIN;
	} else if (op->flags & XFI_NO_ENTRY) {
		ret = count ? -op->entry.err : 0;
		if (count)
			drop(cq, op);
	} else {
		ret = op->entry.err ? -FI_EAVAIL : 0;
	}
	xfi_unlock(cq->domain, &cq->domain->lock);
	return ret;
}

/* -FI_EAGAIN must not hide an entry behind a batch that was all for the other queue. */
static ssize_t collect(struct xfi_cq *cq, void *buf, size_t count, bool will_sleep)
{
	ssize_t ret;

	do {
		ret = poll_workers(cq, will_sleep);
		if (ret <= 0)
			return ret ?: -FI_EAGAIN;
		ret = take(cq, buf, count);
	} while (ret == -FI_EAGAIN);
	return ret;
}

static ssize_t read_before_sleep(struct xfi_cq *cq, void *buf, size_t count)
{
	ssize_t ret = take(cq, buf, count);

	return ret == -FI_EAGAIN ? collect(cq, buf, count, true) : ret;
}

/*
 * Programs read until -FI_EAGAIN before they act on an entry. The read that ends
 * such a run does not poll again, which would put a system call before every reply.
 */
static ssize_t cq_read(struct fid_cq *fid, void *buf, size_t count)
{
	struct xfi_cq *cq = cq_of(&fid->fid);
	ssize_t ret = take(cq, buf, count);

	if (ret != -FI_EAGAIN)
		return ret;
	if (!atomic_load_explicit(&cq->just_polled, memory_order_relaxed))
		ret = collect(cq, buf, count, false);
	atomic_store_explicit(&cq->just_polled, ret > 0, memory_order_relaxed);
	return ret;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *buf, uint64_t flags)
{
	void *own_data = buf->err_data_size ? buf->err_data : NULL;
	struct xfi_cq *cq = cq_of(&fid->fid);
	ssize_t ret = -FI_EAGAIN;
	struct xfi_op *op;

	xfi_lock(cq->domain, &cq->domain->lock);
	op = TAILQ_FIRST(&cq->done);
	if (op && op->entry.err && !(op->flags & XFI_NO_ENTRY)) {
		*buf = op->entry;
		buf->err_data = own_data;
		drop(cq, op);
		ret = 1;
	}
	xfi_unlock(cq->domain, &cq->domain->lock);
	return ret;
}

/* Returns 0 if it is safe to sleep, -FI_EAGAIN for an entry, -FI_ECANCELED for a signal. */
static int arm(struct xfi_cq *cq)
{
	int err = -FI_EAGAIN;
	eventfd_t count;

	xfi_lock(cq->domain, &cq->domain->lock);
	if (TAILQ_EMPTY(&cq->done)) {
		/* In this order, a signal is either seen here or leaves the descriptor readable. */
		eventfd_read(cq->wake_fd, &count);
		err = atomic_exchange(&cq->signalled, false) ? -FI_ECANCELED : 0;
		cq->armed = true;
	}
	xfi_unlock(cq->domain, &cq->domain->lock);
	return err;
}

int xfi_cq_trywait(struct fid *fid)
{
	struct xfi_cq *cq = cq_of(fid);

	if (cq->wait_fd < 0)
		return -FI_EINVAL;
	return read_before_sleep(cq, NULL, 0) != -FI_EAGAIN || arm(cq) ? -FI_EAGAIN : 0;
}

/* A threshold in @cond is only a hint. */
static ssize_t cq_sread(struct fid_cq *fid, void *buf, size_t count, const void *cond, int timeout)
{
	int64_t deadline = xfi_deadline(timeout);
	struct xfi_cq *cq = cq_of(&fid->fid);

	if (cq->wait_fd < 0)
		return -FI_EINVAL;
	for (;;) {
		ssize_t ret = read_before_sleep(cq, buf, count);

		if (ret != -FI_EAGAIN)
			return ret;
		ret = arm(cq);
		if (ret == -FI_EAGAIN)
			continue;
		ret = ret ? -FI_EAGAIN : xfi_sleep(cq->wait_fd, deadline);
		if (ret)
			return ret;
	}
}

/* FI_SOURCE is not offered. */
static ssize_t without_sources(ssize_t count, fi_addr_t *sources)
{
	for (ssize_t i = 0; sources && i < count; i++)
		sources[i] = FI_ADDR_NOTAVAIL;
	return count;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources)
{
	return without_sources(cq_read(fid, buf, count), sources);
}

static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources,
			    const void *cond, int timeout)
{
	return without_sources(cq_sread(fid, buf, count, cond, timeout), sources);
}

static int cq_signal(struct fid_cq *fid)
{
	struct xfi_cq *cq = cq_of(&fid->fid);

	if (cq->wait_fd < 0)
		return -FI_EINVAL;
	cq->signalled = true;
	return eventfd_write(cq->wake_fd, 1) ? -errno : 0;
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	return xfi_strerror(prov_errno, buf, len);
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return xfi_wait_control(cq_of(fid)->wait_fd, command, arg);
}

static int cq_close(struct fid *fid)
{
	struct xfi_cq *cq = cq_of(fid);

	if (cq->users)
		return -FI_EBUSY;
	xfi_ops_free(&cq->done);
	if (cq->wait_fd >= 0)
		close(cq->wait_fd);
	if (cq->wake_fd >= 0)
		close(cq->wake_fd);
	pthread_mutex_destroy(&cq->poll_lock);
	cq->domain->users--;
	free(cq);
	return 0;
}

static struct fi_ops fid_ops = XFI_FID_OPS(cq_close, XFI_UNSUPPORTED, cq_control);

static struct fi_ops_cq cq_ops = {
	.size = sizeof(cq_ops),
	.read = cq_read,
	.readfrom = cq_readfrom,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.sreadfrom = cq_sreadfrom,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

static int open_wait_object(struct xfi_cq *cq)
{
	cq->wake_fd = xcomm_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (cq->wake_fd < 0)
		return -errno;
	cq->wait_fd = xcomm_above_stdio(epoll_create1(EPOLL_CLOEXEC));
	return cq->wait_fd < 0 ? -errno : watch(cq, EPOLL_CTL_ADD, cq->wake_fd);
}

int xfi_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **fid,
		void *context)
{
	struct xfi_cq *cq;
	int err;

	if (!attr || attr->format >= count_of(entry_sizes))
		return -FI_EINVAL;
	err = attr->flags & ~FI_AFFINITY ? -FI_EBADFLAGS : xfi_check_wait_obj(attr->wait_obj);
	if (err)
		return err;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;

	cq->fid.fid = (struct fid){ FI_CLASS_CQ, context, &fid_ops };
	cq->fid.ops = &cq_ops;
	cq->domain = container_of(domain, struct xfi_domain, fid);
	cq->entry_size = entry_sizes[attr->format];
	cq->wait_fd = -1;
	cq->wake_fd = -1;
	pthread_mutex_init(&cq->poll_lock, NULL);
	TAILQ_INIT(&cq->done);
	cq->domain->users++;
	err = attr->wait_obj ? open_wait_object(cq) : 0;
	if (err)
		cq_close(&cq->fid.fid);
	else
		*fid = &cq->fid;
	return err;
}
