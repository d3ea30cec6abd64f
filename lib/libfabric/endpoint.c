// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints: each is one worker, with the queues and the address vector bound to it. */
#include <search.h>

#include <rdma/fi_cm.h>

#include "op.h"

/* Any message that can be injected then fits what is left of a multi-receive. */
#define MIN_MULTI_RECV XCOMM_MAX_INJECT

static struct xfi_ep *ep_of(struct fid *fid)
{
	return container_of(fid, struct xfi_ep, fid.fid);
}

static void bind_side(struct xfi_side *side, struct xfi_cq *cq, uint64_t flags)
{
	side->cq = cq;
	side->selective = flags & FI_SELECTIVE_COMPLETION;
	cq->users++;
}

static int bind_cq(struct xfi_ep *ep, struct xfi_cq *cq, uint64_t flags)
{
	if (!(flags & (FI_TRANSMIT | FI_RECV)) ||
	    (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)))
		return -FI_EBADFLAGS;
	if (cq->domain != ep->domain)
		return -FI_EDOMAIN;
	if (((flags & FI_TRANSMIT) && ep->tx.cq) || ((flags & FI_RECV) && ep->rx.cq))
		return -FI_EINVAL;
	if (flags & FI_TRANSMIT)
		bind_side(&ep->tx, cq, flags);
	if (flags & FI_RECV)
		bind_side(&ep->rx, cq, flags);
	return 0;
}

static int bind_av(struct xfi_ep *ep, struct xfi_av *av)
{
	if (av->domain != ep->domain)
		return -FI_EDOMAIN;
	if (ep->av)
		return -FI_EINVAL;
	ep->av = av;
	xfi_lock(ep->domain, &ep->domain->lock);
	LIST_INSERT_HEAD(&av->endpoints, ep, av_link);
	xfi_unlock(ep->domain, &ep->domain->lock);
	return 0;
}

static int ep_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct xfi_ep *ep = ep_of(fid);

	if (ep->enabled)
		return -FI_EOPBADSTATE;
	switch (other->fclass) {
	case FI_CLASS_CQ:
		return bind_cq(ep, container_of(other, struct xfi_cq, fid.fid), flags);
	case FI_CLASS_AV:
		return bind_av(ep, container_of(other, struct xfi_av, fid.fid));
	case FI_CLASS_CNTR:
		return xfi_cntr_bind(container_of(other, struct xfi_cntr, fid.fid), ep, flags);
	case FI_CLASS_EQ:
		return 0; /* an unconnected endpoint has no events */
	default:
		return -FI_EINVAL;
	}
}

static int enable(struct xfi_ep *ep)
{
	int err;

	if (ep->enabled)
		return 0;
	if (!ep->av)
		return -FI_ENOAV;
	if (((ep->caps & (FI_SEND | FI_READ | FI_WRITE)) && !ep->tx.cq) ||
	    ((ep->caps & FI_RECV) && !ep->rx.cq))
		return -FI_ENOCQ;

	xfi_lock(ep->domain, &ep->domain->lock);
	err = xfi_await_notices(ep);
	xfi_unlock(ep->domain, &ep->domain->lock);
	if (!err && ep->tx.cq)
		err = xfi_pollset_join(&ep->tx.cq->set, ep);
	if (!err && ep->rx.cq)
		err = xfi_pollset_join(&ep->rx.cq->set, ep);
	for (size_t i = 0; !err && i < XFI_NR_CNTRS; i++)
		err = ep->cntrs[i] ? xfi_pollset_join(&ep->cntrs[i]->set, ep) : 0;
	if (err)
		xfi_pollsets_leave(ep);
	ep->enabled = !err;
	return err;
}

/* @flags names one direction. */
static int access_op_flags(struct xfi_ep *ep, uint64_t *flags, bool set)
{
	uint64_t direction = *flags & (FI_TRANSMIT | FI_RECV), wanted = *flags & ~direction;
	struct xfi_side *side = direction == FI_RECV ? &ep->rx : &ep->tx;

	if (direction != FI_TRANSMIT && direction != FI_RECV)
		return -FI_EINVAL;
	if (set && (wanted & ~(direction == FI_RECV ? XFI_RX_FLAGS : XFI_TX_FLAGS)))
		return -FI_EBADFLAGS;
	if (set)
		side->op_flags = wanted;
	else
		*flags = side->op_flags;
	return 0;
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	switch (command) {
	case FI_ENABLE:
		return enable(ep_of(fid));
	case FI_GETOPSFLAG:
	case FI_SETOPSFLAG:
		return access_op_flags(ep_of(fid), arg, command == FI_SETOPSFLAG);
	default:
		return -FI_ENOSYS;
	}
}

/* Unfinished operations end without an entry. Sends that had completed are still delivered. */
static int ep_close(struct fid *fid)
{
	struct xfi_ep *ep = ep_of(fid);

	xfi_pollsets_leave(ep);
	if (ep->av) {
		xfi_lock(ep->domain, &ep->domain->lock);
		LIST_REMOVE(ep, av_link);
		xfi_unlock(ep->domain, &ep->domain->lock);
	}
	xcomm_worker_destroy(ep->worker);
	xfi_lock(ep->domain, &ep->domain->lock);
	while (!TAILQ_EMPTY(&ep->running))
		xfi_op_free(ep, TAILQ_FIRST(&ep->running));
	xfi_unlock(ep->domain, &ep->domain->lock);
	if (ep->tx.cq)
		ep->tx.cq->users--;
	if (ep->rx.cq)
		ep->rx.cq->users--;
	for (size_t i = 0; i < XFI_NR_CNTRS; i++)
		if (ep->cntrs[i])
			ep->cntrs[i]->users--;
	ep->domain->users--;
	tdestroy(ep->spare_links, free);
	free(ep->links);
	free(ep);
	return 0;
}

static int getname(struct fid *fid, void *addr, size_t *addrlen)
{
	return xfi_name_copy_out(ep_of(fid)->domain->addr_format, &ep_of(fid)->name, addr, addrlen);
}

static int ep_getopt(struct fid *fid, int level, int name, void *value, size_t *length)
{
	size_t room = *length;

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	*length = sizeof(size_t);
	if (room < sizeof(size_t))
		return -FI_ETOOSMALL;
	*(size_t *)value = ep_of(fid)->min_multi_recv;
	return 0;
}

/* Whether a transfer is peer-to-peer is the exporter's choice, and some buffers need a copy. */
static int set_hmem_option(int name, const void *value, size_t length)
{
	const int *mode = value;

	if (length != (name == FI_OPT_FI_HMEM_P2P ? sizeof(*mode) : sizeof(bool)))
		return -FI_EINVAL;
	if (name == XFI_OPT_CUDA_API_PERMITTED)
		return *(const bool *)value ? 0 : -FI_EOPNOTSUPP;
	return *mode == FI_HMEM_P2P_ENABLED || *mode == FI_HMEM_P2P_PREFERRED ? 0 : -FI_EOPNOTSUPP;
}

static int ep_setopt(struct fid *fid, int level, int name, const void *value, size_t length)
{
	struct xfi_ep *ep = ep_of(fid);

	if (level == FI_OPT_ENDPOINT && (ep->caps & FI_HMEM) &&
	    (name == FI_OPT_FI_HMEM_P2P || name == XFI_OPT_CUDA_API_PERMITTED))
		return set_hmem_option(name, value, length);
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	if (length != sizeof(size_t))
		return -FI_EINVAL;
	xfi_lock(ep->domain, &ep->domain->lock);
	ep->min_multi_recv = *(const size_t *)value;
	xfi_unlock(ep->domain, &ep->domain->lock);
	return 0;
}

static struct fi_ops fid_ops = XFI_FID_OPS(ep_close, ep_bind, ep_control);

static struct fi_ops_ep ep_ops = {
	.size = sizeof(ep_ops),
	.cancel = xfi_cancel,
	.getopt = ep_getopt,
	.setopt = ep_setopt,
	.tx_ctx = XFI_UNSUPPORTED,
	.rx_ctx = XFI_UNSUPPORTED,
	.rx_size_left = XFI_UNSUPPORTED,
	.tx_size_left = XFI_UNSUPPORTED,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(cm_ops),
	.setname = XFI_UNSUPPORTED,
	.getname = getname,
	.getpeer = XFI_UNSUPPORTED,
	.connect = XFI_UNSUPPORTED,
	.listen = XFI_UNSUPPORTED,
	.accept = XFI_UNSUPPORTED,
	.reject = XFI_UNSUPPORTED,
	.shutdown = XFI_UNSUPPORTED,
	.join = XFI_UNSUPPORTED,
};

static void init(struct xfi_ep *ep, struct xfi_domain *domain, const struct fi_info *info,
		 void *context)
{
	ep->fid = (struct fid_ep){
		.fid = { FI_CLASS_EP, context, &fid_ops },
		.ops = &ep_ops,
		.cm = &cm_ops,
		.msg = &xfi_msg_ops,
		.tagged = &xfi_tagged_ops,
		.rma = &xfi_rma_ops,
		.atomic = &xfi_atomic_ops,
	};
	ep->domain = domain;
	ep->attr.size = sizeof(ep->attr);
	memcpy(ep->attr.auth_key, domain->auth_key, sizeof(ep->attr.auth_key));
	ep->caps = xfi_caps_for(info);
	ep->tx.op_flags = info->tx_attr ? info->tx_attr->op_flags : 0;
	ep->rx.op_flags = info->rx_attr ? info->rx_attr->op_flags : 0;
	ep->min_multi_recv = MIN_MULTI_RECV;
	TAILQ_INIT(&ep->running);
	TAILQ_INIT(&ep->held);
	domain->users++;
}

int xfi_ep_open(struct fid_domain *domain_fid, struct fi_info *info, struct fid_ep **fid,
		void *context)
{
	struct xfi_domain *domain = container_of(domain_fid, struct xfi_domain, fid);
	struct xcomm_worker_attr attr = {
		.size = sizeof(attr),
		.flags = XCOMM_WORKER_DIRECT | (domain->threads ? XCOMM_WORKER_THREADS : 0),
	};
	struct xfi_ep *ep;
	int err;

	if (!info || !xfi_can_meet(info) || info->addr_format != domain->addr_format)
		return -FI_EINVAL;
	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	init(ep, domain, info, context);
	err = xfi_error(xcomm_worker_create(domain->context, &attr, &ep->worker));
	if (!err && info->ep_attr)
		err = xfi_read_auth_key(ep->attr.auth_key, info->ep_attr->auth_key,
					info->ep_attr->auth_key_size);
	if (!err)
		err = xfi_listen(ep, info);
	if (err)
		ep_close(&ep->fid.fid);
	else
		*fid = &ep->fid;
	return err;
}
