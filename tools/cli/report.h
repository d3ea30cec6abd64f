/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that goes to standard error, and the ways to exit. */
#ifndef XCOMM_CLI_REPORT_H
#define XCOMM_CLI_REPORT_H

#include <stdnoreturn.h>

#include "util.h"

void report_set_command(const char *name);

/* Each prints one line, whatever bytes its arguments hold. */
void __printf(1, 2) say(const char *format, ...);
void __printf(1, 2) complain(const char *format, ...);
noreturn void __printf(1, 2) die(const char *format, ...);
noreturn void __printf(1, 2) die_usage(const char *format, ...);
noreturn void die_without_module(void);

/* For a terminal: a line that the next one replaces. */
void say_transient(const char *text);

/* Both fail if standard output could not be written. */
void flush_output(void);
noreturn void exit_success(void);

#endif
