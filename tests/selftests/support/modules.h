/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The checkout's modules besides xcomm.ko. */
#ifndef SUPPORT_MODULES_H
#define SUPPORT_MODULES_H

/* @directory is relative to the checkout. */
void load_module(const char *directory, const char *name);
void load_module_until_exit(const char *directory, const char *name);
void unload_module(const char *name);

#endif
