/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For match.c: finding arrivals for masked receives. */
#ifndef XCOMM_CORE_MASKS_H
#define XCOMM_CORE_MASKS_H

#include "core/match.h"

/* There is at least one arrival. Without memory this is only slower. */
struct xcomm_arrival *xcomm_masks_find(struct xcomm_match *match,
				       const struct xcomm_pattern *pattern);
/* Before @arrival leaves the list. */
void xcomm_masks_forget(struct xcomm_match *match, struct xcomm_arrival *arrival);

#endif
