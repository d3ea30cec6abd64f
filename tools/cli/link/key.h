/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The user's key, and its file. Any failure ends the program with a message. */
#ifndef XCOMM_CLI_KEY_H
#define XCOMM_CLI_KEY_H

#include <limits.h>
#include <stdint.h>

#include <xcomm/types.h>

#define KEY_VARIABLE "XCOMM_KEY"
#define KEY_TEXT_SIZE (sizeof(XCOMM_KEY_TEXT_PREFIX) + 2 * XCOMM_AUTH_KEY_SIZE)

struct key {
	uint8_t bytes[XCOMM_AUTH_KEY_SIZE];
	char origin[PATH_MAX]; /* the file or the variable */
};

/* From @path if it is given, else from the variable or the user's file. A missing file is made. */
void key_load(struct key *key, const char *path);
void key_format(const uint8_t *bytes, char text[KEY_TEXT_SIZE]);

#endif
