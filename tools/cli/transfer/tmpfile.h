/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A regular file that gets its name only when it is whole. There is one at a time. */
#ifndef XCOMM_CLI_DRAFT_H
#define XCOMM_CLI_DRAFT_H

/* Both return a negative errno on failure. */

/* Returns the descriptor to write to. However the program ends, no draft is left behind. */
int draft_create(const char *path);

/* Replaces the file at the path, durably. The caller has synced @fd. */
int draft_publish(int fd);

#endif
