/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Writing to a descriptor without waiting for its reader. O_NONBLOCK is no use
 * on an inherited one: it would also affect whoever shares the pipe or terminal.
 */
#ifndef XCOMM_CLI_ASYNC_WRITER_H
#define XCOMM_CLI_ASYNC_WRITER_H

#include <stdbool.h>
#include <sys/types.h>

enum async_writer_kind {
	ASYNC_WRITER_PLAIN, /* has no reader to wait for, or is non-blocking */
	ASYNC_WRITER_SOCKET,
	ASYNC_WRITER_SHARED, /* blocks, so it gets only as much as poll() promises room for */
};

struct async_writer {
	int fd; /* negative once ended */
	enum async_writer_kind kind;
	bool duplex; /* the socket is standard input too */
};

/* These return zero or a count, or a negative errno. */
int async_writer_open_standard(struct async_writer *async_writer);

/* -EAGAIN asks for a wait until @fd is writable. */
ssize_t async_writer_write(const struct async_writer *async_writer, const void *buf, size_t length);

/* Gives the reader its end of file. */
int async_writer_end(struct async_writer *async_writer);

#endif
