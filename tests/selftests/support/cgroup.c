// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgroup.h"
#include "check.h"
#include "files.h"

#define ROOT "/sys/fs/cgroup/"

const char *cgroup_file(pid_t process, const char *file)
{
	static char path[80];

	snprintf(path, sizeof(path), ROOT "process-%d/%s", process, file);
	return path;
}

void enter_own_cgroup(void)
{
	CHECK_EQ(0, mkdir(cgroup_file(getpid(), ""), 0755));
	write_file(cgroup_file(getpid(), "cgroup.procs"), "0");
}

uint64_t cgroup_stat(pid_t process, const char *name)
{
	return number_in_file(cgroup_file(process, "memory.stat"), name);
}

uint64_t cgroup_usage(pid_t process)
{
	return number_in_file(cgroup_file(process, "memory.current"), "");
}
