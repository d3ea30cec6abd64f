/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Writing to a descriptor without waiting for its reader. O_NONBLOCK is no use
 * on an inherited one: it would also affect whoever shares the pipe or terminal.
 */
#ifndef XCOMM_CLI_OUTLET_H
#define XCOMM_CLI_OUTLET_H

#include <stdbool.h>
#include <sys/types.h>

enum outlet_kind {
	OUTLET_PLAIN, /* has no reader to wait for, or is non-blocking */
	OUTLET_SOCKET,
	OUTLET_SHARED, /* blocks, so it gets only as much as poll() promises room for */
};

struct outlet {
	int fd; /* negative once ended */
	enum outlet_kind kind;
	bool duplex; /* the socket is standard input too */
};

/* These return zero or a count, or a negative errno. */
int outlet_open_standard(struct outlet *outlet);

/* -EAGAIN asks for a wait until @fd is writable. */
ssize_t outlet_write(const struct outlet *outlet, const void *buf, size_t length);

/* Gives the reader its end of file. */
int outlet_end(struct outlet *outlet);

#endif
