// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters of an endpoint's own operations. Reading one polls its endpoints' workers. */
#include <assert.h>

#include "op.h"

static_assert(XFI_COUNTED / FI_READ == (1 << XFI_NR_CNTRS) - 1, "they are adjacent bits");

static struct xfi_cntr *cntr_of(struct fid *fid)
{
	return container_of(fid, struct xfi_cntr, fid.fid);
}

static struct xfi_cntr **slot_for(struct xfi_ep *ep, uint64_t kind)
{
	return &ep->cntrs[__builtin_ctzll((kind & XFI_COUNTED) / FI_READ)];
}

void xfi_cntr_count(struct xfi_ep *ep, uint64_t kind, bool has_failed)
{
	struct xfi_cntr *cntr = *slot_for(ep, kind);

	cntr->counts[has_failed]++;
	cntr->has_changed = true;
	xfi_pollset_wake(&cntr->set);
}

/* Without FI_RMA_EVENT no remote access is counted, but programs bind for those all the same. */
int xfi_cntr_bind(struct xfi_cntr *cntr, struct xfi_ep *ep, uint64_t flags)
{
	if (flags & ~(XFI_COUNTED | FI_REMOTE_READ | FI_REMOTE_WRITE))
		return -FI_EBADFLAGS;
	if (cntr->set.domain != ep->domain)
		return -FI_EDOMAIN;
	if (flags & ep->counted)
		return -FI_EINVAL;

	for (uint64_t kinds = flags & XFI_COUNTED; kinds; kinds &= kinds - 1) {
		*slot_for(ep, kinds) = cntr;
		cntr->users++;
	}
	ep->counted |= flags & XFI_COUNTED;
	return 0;
}

static int change(struct fid_cntr *fid, bool of_errors, bool adds, uint64_t value)
{
	struct xfi_cntr *cntr = cntr_of(&fid->fid);
	struct xfi_domain *domain = cntr->set.domain;

	xfi_lock(domain, &domain->lock);
	cntr->counts[of_errors] = value + (adds ? cntr->counts[of_errors] : 0);
	cntr->has_changed = true;
	xfi_pollset_wake(&cntr->set);
	xfi_unlock(domain, &domain->lock);
	return 0;
}

static uint64_t load(struct xfi_cntr *cntr, bool of_errors)
{
	uint64_t count;

	xfi_lock(cntr->set.domain, &cntr->set.domain->lock);
	count = cntr->counts[of_errors];
	xfi_unlock(cntr->set.domain, &cntr->set.domain->lock);
	return count;
}

static uint64_t cntr_read(struct fid_cntr *fid)
{
	xfi_pollset_poll(&cntr_of(&fid->fid)->set, false);
	return load(cntr_of(&fid->fid), false);
}

static uint64_t cntr_readerr(struct fid_cntr *fid)
{
	xfi_pollset_poll(&cntr_of(&fid->fid)->set, false);
	return load(cntr_of(&fid->fid), true);
}

static int cntr_add(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, true, value);
}

static int cntr_set(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, false, value);
}

static int cntr_adderr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, true, value);
}

static int cntr_seterr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, false, value);
}

/* Needs domain->lock, and drops it meanwhile. A wake-up stays until each sleeper has had it. */
static int cntr_sleep(struct xfi_cntr *cntr, int64_t deadline)
{
	struct xfi_domain *domain = cntr->set.domain;
	int err;

	if (!cntr->nr_sleepers++)
		xfi_pollset_arm(&cntr->set);
	xfi_unlock(domain, &domain->lock);
	err = xfi_sleep(cntr->set.wait_fd, deadline);
	xfi_lock(domain, &domain->lock);
	cntr->nr_sleepers--;
	return err ?: -FI_EAGAIN;
}

static int cntr_wait(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
	struct xfi_cntr *cntr = cntr_of(&fid->fid);
	struct xfi_domain *domain = cntr->set.domain;
	int64_t deadline = xfi_deadline(timeout);
	uint64_t errors = load(cntr, true);
	int err = cntr->set.wait_fd < 0 ? -FI_EINVAL : -FI_EAGAIN;

	while (err == -FI_EAGAIN) {
		int polled = xfi_pollset_poll(&cntr->set, true);

		xfi_lock(domain, &domain->lock);
		if (cntr->counts[false] >= threshold)
			err = 0;
		else if (cntr->counts[true] != errors)
			err = -FI_EAVAIL;
		else if (polled < 0)
			err = polled;
		else if (xfi_has_passed(deadline))
			err = -FI_ETIMEDOUT;
		else if (!polled)
			err = cntr_sleep(cntr, deadline);
		xfi_unlock(domain, &domain->lock);
	}
	return err;
}

/* Reading a queue can have changed it since the program looked. */
int xfi_cntr_trywait(struct fid *fid)
{
	struct xfi_cntr *cntr = cntr_of(fid);
	struct xfi_pollset *set = &cntr->set;
	bool has_changed;

	if (set->wait_fd < 0)
		return -FI_EINVAL;
	xfi_lock(set->domain, &set->domain->lock);
	xfi_pollset_arm(set);
	has_changed = cntr->has_changed;
	cntr->has_changed = false;
	xfi_unlock(set->domain, &set->domain->lock);
	return has_changed || xfi_pollset_poll(set, true) ? -FI_EAGAIN : 0;
}

static int cntr_control(struct fid *fid, int command, void *arg)
{
	return xfi_wait_control(cntr_of(fid)->set.wait_fd, command, arg);
}

static int cntr_close(struct fid *fid)
{
	struct xfi_cntr *cntr = cntr_of(fid);

	if (cntr->users)
		return -FI_EBUSY;
	xfi_pollset_destroy(&cntr->set);
	free(cntr);
	return 0;
}

static struct fi_ops fid_ops = XFI_FID_OPS(cntr_close, XFI_UNSUPPORTED, cntr_control);

static struct fi_ops_cntr cntr_ops = {
	.size = sizeof(cntr_ops),
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};

int xfi_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **fid,
		  void *context)
{
	struct xfi_cntr *cntr;
	int err;

	if (!attr || attr->flags)
		return attr ? -FI_EBADFLAGS : -FI_EINVAL;
	if (attr->events != FI_CNTR_EVENTS_COMP)
		return -FI_EOPNOTSUPP;
	cntr = calloc(1, sizeof(*cntr));
	if (!cntr)
		return -FI_ENOMEM;

	cntr->fid.fid = (struct fid){ FI_CLASS_CNTR, context, &fid_ops };
	cntr->fid.ops = &cntr_ops;
	err = xfi_pollset_init(&cntr->set, domain, attr->wait_obj);
	if (err)
		cntr_close(&cntr->fid.fid);
	else
		*fid = &cntr->fid;
	return err;
}
