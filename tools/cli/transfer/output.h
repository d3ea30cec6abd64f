/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where "xcomm recv" writes: a temporary file of a regular file, or a device or pipe in place. */
#ifndef XCOMM_CLI_OUTPUT_H
#define XCOMM_CLI_OUTPUT_H

#include <stdbool.h>
#include <sys/types.h>

struct output {
	const char *name;
	int fd; /* negative while a FIFO has no reader */
	bool is_tmp_file;
	bool may_stall;
};

/* All return a negative errno on failure. */
int output_open(struct output *output, const char *path);
/* Once that has given -EISDIR. @name has no slash, and no link by it is followed. */
int output_open_in(struct output *output, const char *directory, const char *name,
		   bool may_replace);
/* Only a new file takes it. */
int output_take_mode(struct output *output, mode_t mode);

/* These two give up when a reader stalls, with -EINTR or a short count, so call them again. */
int output_wait_for_reader(struct output *output);
ssize_t output_write(struct output *output, const void *buf, size_t length);

/* Makes what was written durable, and gives a temporary file its name. */
int output_finish(struct output *output);

#endif
