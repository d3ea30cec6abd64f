// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>

#define PROBE_NAMESPACE "XCOMM"

/* The older macro makes a string of its argument, and so takes a bare word too. */
#undef MODULE_INFO
#define MODULE_INFO(tag, text) static_assert(sizeof(text) == sizeof(PROBE_NAMESPACE))

MODULE_IMPORT_NS(PROBE_NAMESPACE);
