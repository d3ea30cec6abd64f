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

static bool outlet_is_standard_input(const struct stat *status)
{
	struct stat input;

	return !fstat(STDIN_FILENO, &input) && input.st_dev == status->st_dev &&
	       input.st_ino == status->st_ino;
}

/* Opening a pipe or terminal again gives flags that are this process's alone. */
static bool outlet_reopen_non_blocking(void)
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

int outlet_open_standard(struct outlet *outlet)
{
	struct stat status;

	*outlet = (struct outlet){ .fd = STDOUT_FILENO };
	if (standard_check_output())
		return -EBADF;
	if (fstat(STDOUT_FILENO, &status))
		return -errno;
	if (S_ISSOCK(status.st_mode)) {
		outlet->kind = OUTLET_SOCKET;
		outlet->duplex = outlet_is_standard_input(&status);
	} else if ((S_ISFIFO(status.st_mode) || isatty(STDOUT_FILENO)) &&
		   !outlet_reopen_non_blocking()) {
		outlet->kind = OUTLET_SHARED;
	}
	return 0;
}

ssize_t outlet_write(const struct outlet *outlet, const void *buf, size_t length)
{
	struct pollfd room = { .fd = outlet->fd, .events = POLLOUT };
	ssize_t written;

	if (outlet->kind == OUTLET_SHARED) {
		if (poll(&room, 1, 0) <= 0)
			return -EAGAIN;
		length = MIN(length, PIPE_BUF);
	}
	if (outlet->kind == OUTLET_SOCKET)
		written = send(outlet->fd, buf, length, MSG_DONTWAIT);
	else
		written = write(outlet->fd, buf, length);
	if (written < 0)
		return errno == EINTR ? -EAGAIN : -errno;
	return written ? written : -ENOSPC;
}

int outlet_end(struct outlet *outlet)
{
	int fd = outlet->fd;

	if (fd < 0)
		return 0;
	outlet->fd = -1;
	/* It fails only if the reader has gone, having had every byte. */
	if (outlet->duplex)
		shutdown(fd, SHUT_WR);
	return close(fd) ? -errno : 0;
}
