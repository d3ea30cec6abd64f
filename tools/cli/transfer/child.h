/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A shell command with a pipe at each end. Any thread may start one. */
#ifndef XCOMM_CLI_CHILD_H
#define XCOMM_CLI_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

struct child {
	pid_t pid;
	/* This process's ends, which do not block, and are the caller's to close. */
	int input;
	int output;
};

/* Returns zero or a negative errno. */
int child_start(struct child *child, const char *command);

/* Returns true if it succeeded, and otherwise says how it ended in @cause. */
bool child_wait(const struct child *child, char *cause, size_t size);

#endif
