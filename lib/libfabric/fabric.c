// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The fabric, which only counts its domains and event queues. */
#include "provider.h"

static int fabric_close(struct fid *fid)
{
	struct xfi_fabric *fabric = container_of(fid, struct xfi_fabric, fid.fid);

	if (fabric->users)
		return -FI_EBUSY;
	free(fabric);
	return 0;
}

static int trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	int err = 0;

	for (int i = 0; i < count && !err; i++) {
		if (fids[i]->fclass == FI_CLASS_CQ)
			err = xfi_cq_trywait(fids[i]);
		else if (fids[i]->fclass == FI_CLASS_CNTR)
			err = xfi_cntr_trywait(fids[i]);
		else if (fids[i]->fclass == FI_CLASS_EQ)
			err = xfi_eq_trywait(fids[i]);
		else
			err = -FI_EINVAL;
	}
	return err;
}

static struct fi_ops fid_ops = XFI_FID_OPS(fabric_close, XFI_UNSUPPORTED, XFI_UNSUPPORTED);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(fabric_ops),
	.domain = xfi_domain_open,
	.passive_ep = XFI_UNSUPPORTED,
	.eq_open = xfi_eq_open,
	.wait_open = XFI_UNSUPPORTED,
	.trywait = trywait,
};

int xfi_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **fid, void *context)
{
	struct xfi_fabric *fabric;

	if (strcmp(attr->name, XFI_NAME))
		return -FI_ENODATA;
	fabric = calloc(1, sizeof(*fabric));
	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.fid = (struct fid){ FI_CLASS_FABRIC, context, &fid_ops };
	fabric->fid.ops = &fabric_ops;
	*fid = &fabric->fid;
	return 0;
}
