// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"
#include "text.h"

#define EXIT_USAGE 2
#define MESSAGE_SIZE (PATH_MAX + 512)

static char program[32] = "xcomm";
static int transient_width;

void report_set_command(const char *name)
{
	snprintf(program, sizeof(program), "xcomm %s", name);
}

static void __printf(2, 0) report_print_line(const char *prefix, const char *format, va_list args)
{
	char text[MESSAGE_SIZE], escaped[MESSAGE_SIZE * ESCAPE_SIZE];

	vsnprintf(text, sizeof(text), format, args);
	escape(escaped, text);
	if (transient_width) {
		fprintf(stderr, "\r%*s\r", transient_width, "");
		transient_width = 0;
	}
	fprintf(stderr, "%s%s%s\n", prefix, *prefix ? ": " : "", escaped);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_print_line("", format, args);
	va_end(args);
}

void say_transient(const char *text)
{
	transient_width = fprintf(stderr, "\r%-*s", transient_width, text) - 1;
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_print_line(program, format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_print_line(program, format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void die_usage(const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	say("%s: %s; see '%s --help'", program, text, program);
	exit(EXIT_USAGE);
}

void die_without_module(void)
{
	die("the xcomm module is not loaded; run 'modprobe xcomm' as root");
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write standard output: %s", strerror(errno));
}

void exit_success(void)
{
	flush_output();
	exit(EXIT_SUCCESS);
}
