// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "transfer/tmp_file.h"
#include "transfer/output.h"
#include "standard.h"

#define STALL_USEC 200000

static void output_interrupt(int number)
{
	(void)number;
}

static void output_set_up_signals(void)
{
	const struct sigaction without_restart = { .sa_handler = output_interrupt };
	sigset_t alarm;

	sigaction(SIGALRM, &without_restart, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
	/* As errors from write(), these reach the sender too. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/*
 * A timer ends a stalled call, since O_NONBLOCK would also affect whoever shares
 * the pipe or terminal. It repeats in case it fires before the call has begun.
 */
static void output_limit_stall(const struct output *output, bool on)
{
	const struct timeval period = { .tv_usec = on ? STALL_USEC : 0 };
	const struct itimerval timer = { .it_interval = period, .it_value = period };

	if (output->may_stall)
		setitimer(ITIMER_REAL, &timer, NULL);
}

static bool output_is_standard(const struct stat *status)
{
	struct stat standard;

	return !fstat(STDOUT_FILENO, &standard) && standard.st_dev == status->st_dev &&
	       standard.st_ino == status->st_ino;
}

static int output_open_in_place(struct output *output)
{
	output->fd = open(output->name, O_WRONLY | O_NOCTTY);
	return output->fd < 0 ? -errno : 0;
}

static int output_open_tmp_file(struct output *output)
{
	output->is_tmp_file = true;
	output->fd = tmp_file_create(output->name);
	return output->fd < 0 ? output->fd : 0;
}

int output_open(struct output *output, const char *path)
{
	bool standard = !strcmp(path, "-");
	struct stat status;

	output_set_up_signals();
	*output = (struct output){ .name = standard ? "standard output" : path, .fd = -1 };
	if (standard && standard_check_output())
		return -EBADF;
	if (standard ? fstat(STDOUT_FILENO, &status) : stat(path, &status))
		return errno == ENOENT ? output_open_tmp_file(output) : -errno;

	output->may_stall = !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode);
	/* /dev/stdout may lead to a file that the shell has opened to append. */
	if (standard || (S_ISREG(status.st_mode) && output_is_standard(&status))) {
		output->fd = STDOUT_FILENO;
		return 0;
	}
	if (S_ISFIFO(status.st_mode))
		return access(path, W_OK) ? -errno : 0;
	return S_ISREG(status.st_mode) ? output_open_tmp_file(output) :
					 output_open_in_place(output);
}

int output_open_in(struct output *output, const char *directory, const char *name, bool may_replace)
{
	static char path[PATH_MAX + NAME_MAX + 2];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	*output = (struct output){ .name = path, .is_tmp_file = true };
	output->fd = tmp_file_create_exactly(path, may_replace);
	return output->fd < 0 ? output->fd : 0;
}

int output_take_mode(struct output *output, mode_t mode)
{
	return output->is_tmp_file ? tmp_file_take_mode(output->fd, mode) : 0;
}

int output_wait_for_reader(struct output *output)
{
	int err;

	if (output->fd >= 0)
		return 0;
	output_limit_stall(output, true);
	err = output_open_in_place(output);
	output_limit_stall(output, false);
	return err;
}

ssize_t output_write(struct output *output, const void *buf, size_t length)
{
	struct pollfd room = { .fd = output->fd, .events = POLLOUT };
	ssize_t written;

	output_limit_stall(output, true);
	written = write(output->fd, buf, length);
	if (written < 0)
		written = -errno;
	else if (!written)
		written = -ENOSPC;
	/* Standard output may have come to us non-blocking. */
	if (written == -EAGAIN) {
		poll(&room, 1, -1);
		written = -EINTR;
	}
	output_limit_stall(output, false);
	return written;
}

int output_finish(struct output *output)
{
	/* EINVAL: a pipe or device has nothing to sync. */
	if (fsync(output->fd) && errno != EINVAL)
		return -errno;
	if (output->is_tmp_file)
		return tmp_file_publish(output->fd);
	return close(output->fd) ? -errno : 0;
}
