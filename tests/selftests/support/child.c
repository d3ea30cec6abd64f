// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <xcomm/ioctl.h>

#include "child.h"

static void die_with_parent(void)
{
	CHECK_EQ(0, prctl(PR_SET_PDEATHSIG, SIGKILL));
}

pid_t start_child(void (*function)(const struct job *job), const struct job *job)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		return child;
	die_with_parent();
	function(job);
	_exit(0);
}

void connect_as_told(struct side *side, const struct job *job)
{
	side_open(side, job->transport, NULL);
	start_connecting(side, job->address, job->attr);
	CHECK_EQ(0, connect_status(side));
}

void stop_self(void)
{
	CHECK_EQ(0, raise(SIGSTOP));
}

static int saved_stdio[STDERR_FILENO + 1];

void close_stdio(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		saved_stdio[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(fd);
	}
}

int restore_stdio(void)
{
	int taken = 0;

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		taken += fcntl(fd, F_GETFD) >= 0;
		dup2(saved_stdio[fd], fd);
		close(saved_stdio[fd]);
	}
	return taken;
}

void become_user(uid_t uid)
{
	struct stat device;

	/* Membership of the device's group is the permission to use it. */
	CHECK_EQ(0, stat(XCOMM_DEVICE_PATH, &device));
	CHECK_EQ(0, setgroups(1, &device.st_gid));
	CHECK_EQ(0, setresgid(uid, uid, uid));
	CHECK_EQ(0, setresuid(uid, uid, uid));
	/* A change of user clears the setting. */
	die_with_parent();
}

/* The harness's time limit bounds this. */
void await_stop(pid_t child)
{
	int status;

	CHECK_EQ(child, waitpid(child, &status, WUNTRACED));
	if (!WIFSTOPPED(status))
		fail(HERE, "the child ended early, with status %#x", status);
}

void resume(pid_t child)
{
	CHECK_EQ(0, kill(child, SIGCONT));
}

int await_exit(pid_t child)
{
	int status;

	CHECK_EQ(child, waitpid(child, &status, 0));
	return status;
}

void kill_child(pid_t child)
{
	int status;

	CHECK_EQ(0, kill(child, SIGKILL));
	WAIT_UNTIL(waitpid(child, &status, WNOHANG) == child);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

bool means_peer_has_gone(int status)
{
	return status == -ESHUTDOWN || status == -EOWNERDEAD || status == -ECONNRESET;
}

static char state_of(pid_t thread)
{
	char path[32], line[256];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", thread);
	file = fopen(path, "r");
	CHECK(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strrchr(line, ')')[2];
}

void await_sleep(pid_t thread)
{
	WAIT_UNTIL(state_of(thread) == 'S');
}

bool some_task_is_in(const char *function)
{
	bool found = false;
	glob_t stacks;

	CHECK_EQ(0, glob("/proc/[0-9]*/stack", 0, NULL, &stacks));
	for (size_t i = 0; i < stacks.gl_pathc; i++) {
		FILE *file = fopen(stacks.gl_pathv[i], "r");
		char line[256];

		if (!file)
			continue;
		while (fgets(line, sizeof(line), file))
			found |= !!strstr(line, function);
		fclose(file);
	}
	globfree(&stacks);
	return found;
}
