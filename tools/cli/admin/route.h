/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ways to an address, as the module sees them. */
#ifndef XCOMM_CLI_ROUTE_H
#define XCOMM_CLI_ROUTE_H

#include <sys/socket.h>

#include <json-c/json_object.h>

/* Returns a record with "address", "transports" and what else applies; the caller puts it. */
struct json_object *route_to(const struct sockaddr_storage *addr);

#endif
