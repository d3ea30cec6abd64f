// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "text.h"
#include "words.h"

/* Names and a peer's words must not steer the terminal or forge a second line. */
void escape(char *to, const char *text)
{
	while (*text) {
		mbstate_t state = {};
		wchar_t character;
		ssize_t length = mbrtowc(&character, text, strlen(text), &state);

		if (length > 0 && iswprint(character)) {
			to = mempcpy(to, text, length);
			text += length;
		} else {
			to += sprintf(to, "\\x%02x", (unsigned char)*text++);
		}
	}
	*to = '\0';
}

struct amount amount(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB" };
	struct amount result;
	size_t unit;

	for (unit = 0; bytes >= 1024 && unit < ARRAY_SIZE(units) - 1; unit++)
		bytes /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
	return result;
}

struct amount round_amount(uint64_t bytes)
{
	struct amount result = amount(bytes);
	char *zero = strstr(result.text, ".0 ");

	if (zero)
		memmove(zero, zero + 2, strlen(zero + 2) + 1);
	return result;
}

struct amount duration(uint64_t ms)
{
	static const struct unit units[] = {
		{ "h", 3600000 }, { "min", 60000 }, { "s", 1000 }, { "ms", 1 }
	};
	const struct unit *unit = units;
	struct amount result;

	while (ms % unit->factor)
		unit++;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 " %s", ms / unit->factor, unit->name);
	return result;
}

void text_add(char *text, size_t size, const char *separator, const char *format, ...)
{
	size_t used = strlen(text);
	va_list args;

	snprintf(text + used, size - used, "%s", used ? separator : "");
	used = strlen(text);
	va_start(args, format);
	vsnprintf(text + used, size - used, format, args);
	va_end(args);
}
