/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Words and numbers as people type them, for the library and the command. */
#ifndef XCOMM_LIB_WORDS_H
#define XCOMM_LIB_WORDS_H

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

static inline const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* In any case, and with any space around it. */
static inline bool is_word(const char *text, const char *word)
{
	text = skip_space(text);
	return !strncasecmp(text, word, strlen(word)) && !*skip_space(text + strlen(word));
}

/* Returns what follows the number, or NULL if there is none or it overflows. */
static inline const char *read_number(const char *text, uint64_t *number)
{
	char *rest;

	if (!isdigit((unsigned char)*skip_space(text)))
		return NULL;
	errno = 0;
	*number = strtoumax(text, &rest, 10);
	return errno ? NULL : rest;
}

/* A list of them ends with one that has no name. */
struct unit {
	const char *name;
	uint64_t factor;
};

/* Returns what follows the decimals, if there are any. strtod() would obey the locale. */
static inline const char *read_fraction(const char *text, double *fraction)
{
	double weight = 1;

	*fraction = 0;
	if (*text == '.' && isdigit((unsigned char)text[1]))
		while (isdigit((unsigned char)*++text))
			*fraction += (*text - '0') * (weight /= 10);
	return text;
}

/* A fraction is rounded, except that of the smallest unit, which is a mistake. */
static inline bool read_amount(const char *text, const struct unit *unit, uint64_t *amount)
{
	const char *name = read_number(text, amount);
	double fraction;

	if (!name)
		return false;
	name = read_fraction(name, &fraction);
	for (; unit->name; unit++) {
		if (is_word(name, unit->name) && *amount <= INT64_MAX / unit->factor - !!fraction &&
		    (unit->factor > 1 || !fraction)) {
			*amount =
				*amount * unit->factor + (uint64_t)(fraction * unit->factor + 0.5);
			return true;
		}
	}
	return false;
}

/* It must have a unit, since a bare number could be seconds or milliseconds. */
static inline bool read_duration(const char *text, uint64_t *ms)
{
	static const struct unit units[] = {
		{ "ms", 1 },	  { "s", 1000 },    { "sec", 1000 },   { "m", 60000 },
		{ "min", 60000 }, { "h", 3600000 }, { "d", 86400000 }, {},
	};

	return read_amount(text, units, ms);
}

/* As in dd: only a B without an i makes a unit decimal. */
static inline bool read_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },
		{ "B", 1 },
		{ "K", 1 << 10 },
		{ "KiB", 1 << 10 },
		{ "kB", 1000 },
		{ "M", 1 << 20 },
		{ "MiB", 1 << 20 },
		{ "MB", 1000000 },
		{ "G", 1 << 30 },
		{ "GiB", 1 << 30 },
		{ "GB", 1000000000 },
		{ "T", 1ULL << 40 },
		{ "TiB", 1ULL << 40 },
		{ "TB", 1000000000000 },
		{},
	};

	return read_amount(text, units, bytes);
}

#endif
