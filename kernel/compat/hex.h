/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_HEX_H
#define XCOMM_COMPAT_HEX_H

#include "compat/config.h"

#ifdef XCOMM_HAVE_HEX_HEADER
#include <linux/hex.h>
#else
#include <linux/kernel.h>
#endif

#endif
