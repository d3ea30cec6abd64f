/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A transfer from this process to itself. */
#ifndef XCOMM_CLI_SELFTEST_H
#define XCOMM_CLI_SELFTEST_H

#include <stddef.h>
#include <stdbool.h>
#include <sys/socket.h>

/* Returns NULL if it worked, and otherwise what went wrong. */
const char *selftest_transfer(unsigned char transport, const struct sockaddr_storage *addr,
			      bool *was_copied);

#endif
