/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Cgroups, which last until the guest ends. */
#ifndef SUPPORT_CGROUP_H
#define SUPPORT_CGROUP_H

#include <stdint.h>
#include <sys/types.h>

/* Moves the calling process into a new one, which has its number. */
void enter_own_cgroup(void);
/* A file of that cgroup, until the next call; with an empty name, its directory. */
const char *cgroup_file(pid_t process, const char *file);
/* A line of its memory.stat, which the kernel may take seconds to bring up to date. */
uint64_t cgroup_stat(pid_t process, const char *name);
/* All that it is charged for; never behind, but up to 256 KiB ahead for each CPU. */
uint64_t cgroup_usage(pid_t process);

#endif
