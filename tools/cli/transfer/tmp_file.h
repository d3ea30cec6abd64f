/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A regular file that gets its name only when it is whole. There is one at a time. */
#ifndef XCOMM_CLI_TMP_FILE_H
#define XCOMM_CLI_TMP_FILE_H

#include <stdbool.h>
#include <sys/types.h>

/* All return a negative errno on failure. */

/*
 * Returns the descriptor to write to. However the program ends, no temporary file is left
 * behind.
 */
int tmp_file_create(const char *path);
/* The same, but it follows no link at the end of @path. It or publishing may give -EEXIST. */
int tmp_file_create_exactly(const char *path, bool may_replace);
/* Unless it replaces a file, whose permissions it keeps. The umask still applies. */
int tmp_file_take_mode(int fd, mode_t mode);

/* Replaces the file at the path, durably. The caller has synced @fd. */
int tmp_file_publish(int fd);

#endif
