/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ioctls on a context that concern memory. */
#ifndef XCOMM_DEV_REGION_H
#define XCOMM_DEV_REGION_H

#include <linux/xcomm.h>

#include "dev/call.h"

int xcomm_region_ioctl(struct xcomm_context *ctx, struct xcomm_call *call);
int xcomm_domain_ioctl(struct xcomm_context *ctx, struct xcomm_call *call);

#endif
