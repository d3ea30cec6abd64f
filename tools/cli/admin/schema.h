/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names that netlink attributes and their values have in JSON. */
#ifndef XCOMM_CLI_SCHEMA_H
#define XCOMM_CLI_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>

enum field_type {
	U32 = 1,
	U64,
	HEX,
	BOOL,
	TEXT,
	ADDRESS,
	ERRNO,
	TRANSPORT,
	CHOICE,
	BITS,
	NEST
};

/* Indexed by a value, by the number of a bit, or by an attribute's type. */
struct schema {
	union {
		const char *const *names;
		const struct field *fields;
	};
	size_t count;
};

struct field {
	const char *key;
	enum field_type type;
	bool repeats;
	struct schema inside; /* of a choice, bits or a nest */
};

extern const struct schema message_schema;

#endif
