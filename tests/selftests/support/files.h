/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The kernel's settings in /proc and /sys. */
#ifndef SUPPORT_FILES_H
#define SUPPORT_FILES_H

void write_file(const char *path, const char *text);
/* From the line that starts with @name and a blank; with an empty one, the first line. */
unsigned long long number_in_file(const char *path, const char *name);

#endif
