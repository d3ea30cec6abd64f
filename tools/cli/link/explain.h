/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Failures to set a connection up, each as a line that says what to do. */
#ifndef XCOMM_CLI_EXPLAIN_H
#define XCOMM_CLI_EXPLAIN_H

#include <stdnoreturn.h>

#include <xcomm/xcomm.h>

noreturn void explain_resolve(const char *address, int err);
noreturn void explain_context(int err);
noreturn void explain_listen(const char *address, int err);

/* Why a transport found no listener, from the name of its errno. */
const char *explain_attempt(const char *transport, const char *error);

/* @server is the command that should be listening. */
noreturn void explain_connect(const char *address, const char *server, const char *key_origin,
			      const struct xcomm_info *info);

#endif
