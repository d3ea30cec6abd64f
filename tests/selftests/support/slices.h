/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Every operation with a buffer, on a slice of a region. */
#ifndef SUPPORT_SLICES_H
#define SUPPORT_SLICES_H

#include "side.h"

/*
 * Moves @size bytes by each operation, from a region of one side into one of the other. The
 * regions have every right, more than @size bytes, and an addr through which to check them.
 */
void check_every_operation(struct side *from, const struct xcomm_region *source, struct side *to,
			   const struct xcomm_region *target, size_t size);

#endif
