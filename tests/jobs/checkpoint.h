/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef JOBS_CHECKPOINT_H
#define JOBS_CHECKPOINT_H

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* For one rank: waits while tests/jobs/cluster.sh runs the next command of at_checkpoints. */
static inline void checkpoint(void)
{
	int to = open("reached", O_WRONLY), from = open("proceed", O_RDONLY);
	char answer;

	if (dprintf(to, "reached\n") < 0 || read(from, &answer, 1) != 1)
		err(1, "this case needs tests/jobs/cluster.sh");
	close(to);
	close(from);
}

#endif
