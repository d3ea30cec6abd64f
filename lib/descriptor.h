/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For each descriptor that the library or the provider keeps. */
#ifndef XCOMM_LIB_DESCRIPTOR_H
#define XCOMM_LIB_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/*
 * A program that started without 0, 1 or 2 still prints to them, reads them, and
 * replaces them with dup2(). Takes the result of the call that made a descriptor,
 * and returns it or its replacement, or -1 with errno set.
 */
static inline int xcomm_above_stdio(int fd)
{
	int moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	/* fcntl() says EINVAL if the limit allows no higher number. */
	if (moved < 0)
		errno = EMFILE;
	return moved;
}

#endif
