// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "admin/watch.h"
#include "report.h"

#define MAX_INTERVAL_MS 3600000
#define CLEAR_SCREEN "\033[H\033[J"

bool watch_take_option(struct watch *watch, const struct option *option)
{
	if (option->val == 'i')
		watch->interval_ms = parse_time("--interval", optarg, 10, MAX_INTERVAL_MS);
	else if (option->val == 'n')
		watch->count = parse_count("--count", optarg, 1, UINT64_MAX);
	return option->val == 'i' || option->val == 'n';
}

bool watch_next(struct watch *watch)
{
	flush_output();
	if (!watch->count)
		return false;
	watch->count--;
	usleep(watch->interval_ms * 1000);
	return true;
}

size_t watch_clear_screen(void)
{
	struct winsize screen;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) || screen.ws_row < 3)
		return 0;
	fputs(CLEAR_SCREEN, stdout);
	return screen.ws_row;
}
