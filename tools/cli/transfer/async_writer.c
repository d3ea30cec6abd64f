// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "transfer/async_writer.h"
#include "standard.h"

static bool async_writer_is_standard_input(const struct stat *status)
{
	struct stat input;

	return !fstat(STDIN_FILENO, &input) && input.st_dev == status->st_dev &&
	       input.st_ino == status->st_ino;
}

/* Opening a pipe or terminal again gives flags that are this process's alone. */
static bool async_writer_reopen_non_blocking(void)
{
	unsigned int number;
	bool reopened;
	int fd;

	/* For the master side of a pseudoterminal, it would create a new one. */
	if (!ioctl(STDOUT_FILENO, TIOCGPTN, &number))
		return false;
	fd = open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return false;
	reopened = dup2(fd, STDOUT_FILENO) >= 0;
	close(fd);
	return reopened;
}

int async_writer_open_standard(struct async_writer *async_writer)
{
	struct stat status;

	*async_writer = (struct async_writer){ .fd = STDOUT_FILENO };
	if (standard_check_output())
		return -EBADF;
	if (fstat(STDOUT_FILENO, &status))
		return -errno;
	if (S_ISSOCK(status.st_mode)) {
		async_writer->kind = ASYNC_WRITER_SOCKET;
		async_writer->duplex = async_writer_is_standard_input(&status);
	} else if ((S_ISFIFO(status.st_mode) || isatty(STDOUT_FILENO)) &&
		   !async_writer_reopen_non_blocking()) {
		async_writer->kind = ASYNC_WRITER_SHARED;
	}
	return 0;
}

ssize_t async_writer_write(const struct async_writer *async_writer, const void *buf, size_t length)
{
	struct pollfd room = { .fd = async_writer->fd, .events = POLLOUT };
	ssize_t written;

	if (async_writer->kind == ASYNC_WRITER_SHARED) {
		if (poll(&room, 1, 0) <= 0)
			return -EAGAIN;
		length = MIN(length, PIPE_BUF);
	}
	if (async_writer->kind == ASYNC_WRITER_SOCKET)
		written = send(async_writer->fd, buf, length, MSG_DONTWAIT);
	else
		written = write(async_writer->fd, buf, length);
	if (written < 0)
		return errno == EINTR ? -EAGAIN : -errno;
	return written ? written : -ENOSPC;
}

int async_writer_end(struct async_writer *async_writer)
{
	int fd = async_writer->fd;

	if (fd < 0)
		return 0;
	async_writer->fd = -1;
	/* It fails only if the reader has gone, having had every byte. */
	if (async_writer->duplex)
		shutdown(fd, SHUT_WR);
	return close(fd) ? -errno : 0;
}
