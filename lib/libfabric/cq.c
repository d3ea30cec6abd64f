// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues. Reading one polls the workers of its endpoints, which may
 * also fill the queue of their other direction. Failures keep their place among
 * the other entries.
 */
#include <sys/eventfd.h>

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

/* Needs domain->lock. */
void xfi_cq_add(struct xfi_cq *cq, struct xfi_op *op)
{
	TAILQ_INSERT_TAIL(&cq->done, op, link);
	xfi_pollset_wake(&cq->set);
}

static void drop(struct xfi_cq *cq, struct xfi_op *op)
{
	TAILQ_REMOVE(&cq->done, op, link);
	xfi_op_recycle(cq->domain, op);
}

static ssize_t take(struct xfi_cq *cq, char *buf, size_t count, fi_addr_t *sources)
{
	struct xfi_op *op;
	size_t taken = 0;
	ssize_t ret;

	xfi_lock(cq->domain, &cq->domain->lock);
	while ((op = TAILQ_FIRST(&cq->done)) && !op->entry.err && taken < count) {
		if (sources)
			sources[taken] = op->source;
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
static ssize_t collect(struct xfi_cq *cq, void *buf, size_t count, fi_addr_t *sources,
		       bool will_sleep)
{
	ssize_t ret;

	do {
		ret = xfi_pollset_poll(&cq->set, will_sleep);
		if (ret <= 0)
			return ret ?: -FI_EAGAIN;
		ret = take(cq, buf, count, sources);
	} while (ret == -FI_EAGAIN);
	return ret;
}

static ssize_t read_before_sleep(struct xfi_cq *cq, void *buf, size_t count, fi_addr_t *sources)
{
	ssize_t ret = take(cq, buf, count, sources);

	return ret == -FI_EAGAIN ? collect(cq, buf, count, sources, true) : ret;
}

/*
 * Programs read until -FI_EAGAIN before they act on an entry. The read that ends
 * such a run does not poll again, which would put a system call before every reply.
 */
static ssize_t cq_readfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources)
{
	struct xfi_cq *cq = cq_of(&fid->fid);
	ssize_t ret = take(cq, buf, count, sources);

	if (ret != -FI_EAGAIN)
		return ret;
	if (!atomic_load_explicit(&cq->just_polled, memory_order_relaxed))
		ret = collect(cq, buf, count, sources, false);
	atomic_store_explicit(&cq->just_polled, ret > 0, memory_order_relaxed);
	return ret;
}

static XFI_HOT ssize_t cq_read(struct fid_cq *fid, void *buf, size_t count)
{
	return cq_readfrom(fid, buf, count, NULL);
}

/* The program's struct is as long as in the version that it asked for, whatever ours is. */
static void copy_error(const struct xfi_cq *cq, struct fi_cq_err_entry *to, const struct xfi_op *op)
{
	memcpy(to, &op->entry, offsetof(struct fi_cq_err_entry, err_data));
	if (!to->err_data_size)
		to->err_data = NULL;
	to->err_data_size = 0;
	if (cq->domain->fabric->fid.api_version >= XFI_API_WITH_ERROR_SOURCE)
		memcpy((char *)to + offsetof(struct fi_cq_err_entry, err_data_size) +
			       sizeof(size_t),
		       &op->source, sizeof(op->source));
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *buf, uint64_t flags)
{
	struct xfi_cq *cq = cq_of(&fid->fid);
	ssize_t ret = -FI_EAGAIN;
	struct xfi_op *op;

	xfi_lock(cq->domain, &cq->domain->lock);
	op = TAILQ_FIRST(&cq->done);
	if (op && op->entry.err && !(op->flags & XFI_NO_ENTRY)) {
		copy_error(cq, buf, op);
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

	xfi_lock(cq->domain, &cq->domain->lock);
	if (TAILQ_EMPTY(&cq->done)) {
		/* In this order, a signal is either seen here or leaves the descriptor readable. */
		xfi_pollset_arm(&cq->set);
		err = atomic_exchange(&cq->signalled, false) ? -FI_ECANCELED : 0;
	}
	xfi_unlock(cq->domain, &cq->domain->lock);
	return err;
}

int xfi_cq_trywait(struct fid *fid)
{
	struct xfi_cq *cq = cq_of(fid);

	if (cq->set.wait_fd < 0)
		return -FI_EINVAL;
	return read_before_sleep(cq, NULL, 0, NULL) != -FI_EAGAIN || arm(cq) ? -FI_EAGAIN : 0;
}

/* A threshold in @cond is only a hint. */
static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buf, size_t count, fi_addr_t *sources,
			    const void *cond, int timeout)
{
	int64_t deadline = xfi_deadline(timeout);
	struct xfi_cq *cq = cq_of(&fid->fid);

	if (cq->set.wait_fd < 0)
		return -FI_EINVAL;
	for (;;) {
		ssize_t ret = read_before_sleep(cq, buf, count, sources);

		if (ret != -FI_EAGAIN)
			return ret;
		ret = arm(cq);
		if (ret == -FI_EAGAIN)
			continue;
		ret = ret ? -FI_EAGAIN : xfi_sleep(cq->set.wait_fd, deadline);
		if (ret)
			return ret;
	}
}

static ssize_t cq_sread(struct fid_cq *fid, void *buf, size_t count, const void *cond, int timeout)
{
	return cq_sreadfrom(fid, buf, count, NULL, cond, timeout);
}

static int cq_signal(struct fid_cq *fid)
{
	struct xfi_cq *cq = cq_of(&fid->fid);

	if (cq->set.wait_fd < 0)
		return -FI_EINVAL;
	cq->signalled = true;
	return eventfd_write(cq->set.wake_fd, 1) ? -errno : 0;
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno, const void *err_data, char *buf,
			       size_t len)
{
	return xfi_strerror(prov_errno, buf, len);
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return xfi_wait_control(cq_of(fid)->set.wait_fd, command, arg);
}

static int cq_close(struct fid *fid)
{
	struct xfi_cq *cq = cq_of(fid);

	if (cq->users)
		return -FI_EBUSY;
	xfi_ops_free(&cq->done);
	xfi_pollset_destroy(&cq->set);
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

int xfi_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **fid,
		void *context)
{
	struct xfi_cq *cq;
	int err;

	if (!attr || attr->format >= count_of(entry_sizes))
		return -FI_EINVAL;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;

	cq->fid.fid = (struct fid){ FI_CLASS_CQ, context, &fid_ops };
	cq->fid.ops = &cq_ops;
	cq->domain = container_of(domain, struct xfi_domain, fid);
	cq->entry_size = entry_sizes[attr->format];
	TAILQ_INIT(&cq->done);
	err = xfi_pollset_init(&cq->set, domain, attr->wait_obj);
	if (err)
		cq_close(&cq->fid.fid);
	else
		*fid = &cq->fid;
	return err;
}
