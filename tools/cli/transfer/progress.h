/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A transfer's progress, shown only if standard error is a terminal. */
#ifndef XCOMM_CLI_PROGRESS_H
#define XCOMM_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	uint64_t done;
	uint64_t expected; /* zero if unknown */
	bool visible;
	int64_t started_ns;
	int64_t shown_ns;
};

/* Stays hidden if @data_fd is a terminal too, where it would garble the data. */
void progress_start(struct progress *progress, int data_fd);
void progress_add(struct progress *progress, uint64_t bytes);
void progress_finish(const struct progress *progress, const char *verb, const char *transport);

#endif
