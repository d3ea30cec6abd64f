// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/uio.h>

const struct iovec *probe(const struct iov_iter *iter)
{
	return iter_iov(iter);
}
