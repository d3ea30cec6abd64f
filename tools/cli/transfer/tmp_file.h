/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A regular file that gets its name only when it is whole. There is one at a time. */
#ifndef XCOMM_CLI_TMP_FILE_H
#define XCOMM_CLI_TMP_FILE_H

/* Both return a negative errno on failure. */

/*
 * Returns the descriptor to write to. However the program ends, no temporary file is left
 * behind.
 */
int tmp_file_create(const char *path);

/* Replaces the file at the path, durably. The caller has synced @fd. */
int tmp_file_publish(int fd);

#endif
