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

static inline bool read_amount(const char *text, const struct unit *unit, uint64_t *amount)
{
	const char *name = read_number(text, amount);

	for (; name && unit->name; unit++) {
		if (is_word(name, unit->name) && *amount <= INT64_MAX / unit->factor) {
			*amount *= unit->factor;
			return true;
		}
	}
	return false;
}

/* As in dd: only a B without an i makes a unit decimal. */
static inline bool read_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	  { "B", 1 },	      { "K", 1 << 10 },	    { "KiB", 1 << 10 },
		{ "kB", 1000 },	  { "M", 1 << 20 },   { "MiB", 1 << 20 },   { "MB", 1000000 },
		{ "G", 1 << 30 }, { "GiB", 1 << 30 }, { "GB", 1000000000 }, {},
	};

	return read_amount(text, units, bytes);
}

#endif
