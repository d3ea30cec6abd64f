/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_COMPAT_EXPORT_H
#define XCOMM_COMPAT_EXPORT_H

#include <linux/module.h>

#include "compat/config.h"

#ifdef XCOMM_HAVE_QUOTED_NAMESPACE
#define XCOMM_NAMESPACE "XCOMM"
#else
#define XCOMM_NAMESPACE XCOMM
#endif

#define XCOMM_EXPORT_NS(symbol, namespace) EXPORT_SYMBOL_NS_GPL(symbol, namespace)
#define EXPORT_SYMBOL_XCOMM(symbol) XCOMM_EXPORT_NS(symbol, XCOMM_NAMESPACE)

#ifdef XCOMM_KUNIT
#define EXPORT_SYMBOL_FOR_XCOMM_TESTS(symbol) EXPORT_SYMBOL_XCOMM(symbol)
#else
#define EXPORT_SYMBOL_FOR_XCOMM_TESTS(symbol)
#endif

#endif
