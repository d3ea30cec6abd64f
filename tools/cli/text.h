/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Text that came from elsewhere, made fit to print. */
#ifndef XCOMM_CLI_TEXT_H
#define XCOMM_CLI_TEXT_H

#include <stddef.h>
#include <stdint.h>

#include "util.h"

/* The most bytes that one can turn into. */
#define ESCAPE_SIZE (sizeof("\\xff") - 1)

struct amount {
	char text[32];
};

/* As in 1.5 MiB. */
struct amount amount(double bytes);
/* As in 2 GiB or 90 s. The first has a decimal only if it must, and the second is exact. */
struct amount round_amount(uint64_t bytes);
struct amount duration(uint64_t ms);

/* Writes what the thread's locale cannot print as \xNN. */
void escape(char *to, const char *text);

/* Adds to the string in @text, as far as it fits, after @separator unless it is empty. */
void __printf(4, 5)
	text_add(char *text, size_t size, const char *separator, const char *format, ...);

#endif
