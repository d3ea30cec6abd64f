// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "modules.h"

void load_module(const char *directory, const char *name)
{
	const char *core = required_env("XCOMM_TEST_MODULE");
	int top_length = strlen(core) - strlen("kernel/xcomm.ko");
	char whole[PATH_MAX];
	int fd;

	snprintf(whole, sizeof(whole), "%.*s%s/%s.ko", top_length, core, directory, name);
	fd = open(whole, O_RDONLY | O_CLOEXEC);
	CHECK(fd >= 0);
	CHECK_EQ(0, syscall(SYS_finit_module, fd, "", 0));
	close(fd);
}

void unload_module(const char *name)
{
	WAIT_UNTIL(!syscall(SYS_delete_module, name, O_NONBLOCK));
}

static pid_t loader;

/* The harness ends by exit(), as do the tests that it forks. */
static void unload(int status, void *name)
{
	(void)status;
	if (getpid() == loader)
		unload_module(name);
}

void load_module_until_exit(const char *directory, const char *name)
{
	load_module(directory, name);
	loader = getpid();
	CHECK_EQ(0, on_exit(unload, (void *)name));
}
