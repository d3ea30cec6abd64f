/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Descriptors 0 to 2, any of which may be closed at the start. */
#ifndef XCOMM_CLI_STANDARD_H
#define XCOMM_CLI_STANDARD_H

/*
 * Keeps the number of each closed one from whatever is opened later, also in children.
 * Reading and writing it still fail with EBADF.
 */
void standard_reserve(void);

/* Each returns zero or -EBADF, so that a command can fail before it involves a peer. */
int standard_check_input(void);
int standard_check_output(void);

#endif
