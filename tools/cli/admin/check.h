/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parts of xcomm check share. */
#ifndef XCOMM_CLI_CHECK_H
#define XCOMM_CLI_CHECK_H

#include "format/table.h"
#include "link/link.h"

struct findings {
	struct table table;
	unsigned int nr_failed;
};

/* findings.c. @result is "ok", "warning" or "failed". */
void __printf(4, 5) check_note(struct findings *findings, const char *check, const char *result,
			       const char *format, ...);
/* Finds an address of this host that leads to @port. */
bool check_find_address(struct json_object *port, struct sockaddr_storage *addr);

/*
 * Between two hosts. The server sends a line for each of its ports, with a name and an address, and
 * first one that describes its host. Each operation then lands in its region, which has this size.
 */
#define CHECK_MOST_BYTES (2 << 20)
#define CHECK_LIST_SIZE 16384

enum check_tag {
	CHECK_LIST, /* its immediate data is the region's key */
	CHECK_DATA,
	CHECK_STREAM, /* so many bytes as its immediate data says will come */
	CHECK_ARRIVED,
};

extern const struct service check_service;

/* As "xcomm 0.2.0 on Linux 6.12.0, x86_64". */
const char *check_describe_host(void);
void check_serve(struct link *link);
void check_peer(struct findings *findings, struct link *link);

#endif
