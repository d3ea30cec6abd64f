// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A domain: one xcomm context, whose regions all its endpoints serve. */
#include "provider.h"

static int domain_close(struct fid *fid)
{
	struct xfi_domain *domain = container_of(fid, struct xfi_domain, fid.fid);

	if (domain->users)
		return -FI_EBUSY;
	xcomm_context_destroy(domain->context);
	pthread_mutex_destroy(&domain->lock);
	domain->fabric->users--;
	free(domain->spare_op);
	free(domain);
	return 0;
}

/* Registration is synchronous, so a domain has no events and need not keep the queue. */
static int domain_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	if (other->fclass != FI_CLASS_EQ)
		return -FI_EINVAL;
	return flags ? -FI_EBADFLAGS : 0;
}

static struct fi_ops fid_ops = XFI_FID_OPS(domain_close, domain_bind, XFI_UNSUPPORTED);

static struct fi_ops_domain domain_ops = {
	.size = sizeof(domain_ops),
	.av_open = xfi_av_open,
	.cq_open = xfi_cq_open,
	.endpoint = xfi_ep_open,
	.scalable_ep = XFI_UNSUPPORTED,
	.cntr_open = xfi_cntr_open,
	.poll_open = XFI_UNSUPPORTED,
	.stx_ctx = XFI_UNSUPPORTED,
	.srx_ctx = XFI_UNSUPPORTED,
	.query_atomic = xfi_query_atomic,
	.query_collective = XFI_UNSUPPORTED,
};

int xfi_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **fid,
		    void *context)
{
	struct xfi_domain *domain;
	int err;

	if (!info || !xfi_can_meet(info) || !xfi_name_size(info->addr_format))
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	err = info->domain_attr ? xfi_read_auth_key(domain->auth_key, info->domain_attr->auth_key,
						    info->domain_attr->auth_key_size) :
				  0;
	err = err ?: xfi_context_create(&domain->context);
	if (err) {
		free(domain);
		return err;
	}

	domain->fid.fid = (struct fid){ FI_CLASS_DOMAIN, context, &fid_ops };
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &xfi_mr_ops;
	domain->fabric = container_of(fabric, struct xfi_fabric, fid);
	domain->addr_format = info->addr_format;
	domain->threads = !info->domain_attr || info->domain_attr->threading != FI_THREAD_DOMAIN;
	domain->has_hmem = info->caps & FI_HMEM;
	pthread_mutex_init(&domain->lock, NULL);
	domain->fabric->users++;
	*fid = &domain->fid;
	return 0;
}
