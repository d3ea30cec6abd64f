// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/dma-buf.h>

bool probe(const struct dma_buf_attach_ops *ops)
{
	return ops->move_notify;
}
