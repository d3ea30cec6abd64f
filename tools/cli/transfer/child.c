// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "transfer/child.h"

/* A message of 64 KiB and its header then pass in one piece. */
#define PIPE_SIZE (256 << 10)

static int child_open_pipe(int ends[2], int ours)
{
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	fcntl(ends[ours], F_SETFL, O_NONBLOCK);
	/* Past the user's quota the usual size has to do. */
	fcntl(ends[ours], F_SETPIPE_SZ, PIPE_SIZE);
	return 0;
}

static int child_spawn(pid_t *pid, const char *command, int input, int output)
{
	char *const argv[] = { "sh", "-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	sigset_t ignored_here;
	int err;

	sigemptyset(&ignored_here);
	sigaddset(&ignored_here, SIGPIPE);
	sigaddset(&ignored_here, SIGXFSZ);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigdefault(&attr, &ignored_here);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);

	err = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!err)
		err = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!err)
		err = posix_spawn(pid, _PATH_BSHELL, &actions, &attr, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attr);
	return -err;
}

int child_start(struct child *child, const char *command)
{
	int input[2], output[2];
	int err = child_open_pipe(input, 1);

	if (err)
		return err;
	child->input = input[1];
	err = child_open_pipe(output, 0);
	if (!err) {
		child->output = output[0];
		err = child_spawn(&child->pid, command, input[0], output[1]);
		close(output[1]);
		if (err)
			close(child->output);
	}
	close(input[0]);
	if (err)
		close(child->input);
	return err;
}

bool child_wait(const struct child *child, char *cause, size_t size)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) < 0)
		snprintf(cause, size, "cannot wait for the command: %s", strerror(errno));
	else if (WIFSIGNALED(status))
		snprintf(cause, size, "the command was killed: %s", strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status))
		snprintf(cause, size, "the command exited with status %d", WEXITSTATUS(status));
	else
		return true;
	return false;
}
