// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <unistd.h>

#include "transfer/progress.h"
#include "report.h"
#include "text.h"

#define REDRAW_NS (200 * NSEC_PER_MSEC)

static double progress_seconds(const struct progress *progress)
{
	return (double)(now_ns() - progress->started_ns + 1) / NSEC_PER_SEC;
}

void progress_start(struct progress *progress, int data_fd)
{
	progress->visible = isatty(STDERR_FILENO) && !isatty(data_fd);
	progress->started_ns = now_ns();
}

void progress_add(struct progress *progress, uint64_t bytes)
{
	char share[64] = "", line[160];

	progress->done += bytes;
	if (!progress->visible || now_ns() - progress->shown_ns < REDRAW_NS)
		return;
	progress->shown_ns = now_ns();
	if (progress->expected && progress->done <= progress->expected)
		snprintf(share, sizeof(share), " of %s (%d%%)", amount(progress->expected).text,
			 (int)(100.0 * progress->done / progress->expected));
	snprintf(line, sizeof(line), "%s%s, %s/s", amount(progress->done).text, share,
		 amount(progress->done / progress_seconds(progress)).text);
	say_transient(line);
}

void progress_finish(const struct progress *progress, const char *verb, const char *transport)
{
	if (progress->visible)
		say("%s %s over %s in %.1f s, %s/s", verb, amount(progress->done).text, transport,
		    progress_seconds(progress),
		    amount(progress->done / progress_seconds(progress)).text);
}
