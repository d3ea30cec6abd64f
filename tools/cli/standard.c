// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "report.h"
#include "standard.h"

/*
 * @fd is the lowest free number. /dev/null would not do: /dev/stdin and /dev/stdout
 * would open it anew, as an empty input and an output that loses all. A socket cannot
 * be opened, and O_PATH allows no I/O.
 */
static int standard_reserve_one(int fd)
{
	char name[32];
	int path, err;

	/* Without /proc those names lead nowhere, so any file will do. */
	if (access("/proc/self/fd", X_OK))
		return open("/", O_PATH) < 0 ? -errno : 0;
	if (socket(AF_UNIX, SOCK_STREAM, 0) < 0)
		return -errno;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	path = open(name, O_PATH);
	if (path < 0)
		return -errno;
	err = dup2(path, fd) < 0 ? -errno : 0;
	close(path);
	return err;
}

void standard_reserve(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		int err = fcntl(fd, F_GETFD) < 0 ? standard_reserve_one(fd) : 0;

		if (err)
			die("cannot reserve the closed descriptor %d: %s", fd, strerror(-err));
	}
}

static int standard_check(int fd, int wrong_mode)
{
	int flags = fcntl(fd, F_GETFL);

	return flags < 0 || (flags & O_PATH) || (flags & O_ACCMODE) == wrong_mode ? -EBADF : 0;
}

int standard_check_input(void)
{
	return standard_check(STDIN_FILENO, O_WRONLY);
}

int standard_check_output(void)
{
	return standard_check(STDOUT_FILENO, O_RDONLY);
}
