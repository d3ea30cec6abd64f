// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "files.h"

void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	if (!file || fputs(text, file) == EOF || fclose(file))
		fail(HERE, "cannot write '%s' to %s: %m", text, path);
}

unsigned long long number_in_file(const char *path, const char *name)
{
	FILE *file = fopen(path, "r");
	size_t length = strlen(name);
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (length && (strncmp(line, name, length) || !isblank(line[length])))
			continue;
		fclose(file);
		return strtoull(line + length, NULL, 0);
	}
	fail(HERE, "cannot read '%s' from %s: %m", name, path);
}
