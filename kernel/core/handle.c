// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/atomic.h>

#include "core/handle.h"

/* One count for all workers, so that one's handle means nothing to another. */
static atomic64_t last_serial;

xcomm_handle xcomm_handle_new(enum xcomm_handle_type type)
{
	return xcomm_handle_of(type, atomic64_inc_return(&last_serial));
}

xcomm_handle xcomm_handle_new_block(void)
{
	static atomic64_t last_block;

	return xcomm_handle_of(XCOMM_HANDLE_MSG,
			       atomic64_inc_return(&last_block) * XCOMM_HANDLE_BLOCK);
}
