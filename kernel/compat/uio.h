/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_UIO_H
#define XCOMM_COMPAT_UIO_H

#include <linux/uio.h>

#include "compat/config.h"

#ifndef XCOMM_HAVE_ITER_IOV
#define iter_iov(iter) ((iter)->iov)
#endif

#endif
