// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>

#include "samples.h"

/* Payloads are zeros, and long ones are only counted. */
#define LONG_TAIL 64

void show(const char *name, const void *bytes, size_t size, bool accepted)
{
	const u8 *byte = bytes;
	size_t shown = size;

	if (!accepted)
		errx(1, "the decoder refuses or misreads the sample \"%s\"", name);
	while (shown && !byte[shown - 1])
		shown--;
	if (size - shown < LONG_TAIL)
		shown = size;

	printf("%s:", name);
	for (size_t i = 0; i < shown; i++)
		printf(i % 4 ? "%02x" : " %02x", byte[i]);
	if (shown < size)
		printf(" and %zu zeros", size - shown);
	putchar('\n');
}

int main(void)
{
	show_handshakes();
	show_frames();
	show_tcp();
}
