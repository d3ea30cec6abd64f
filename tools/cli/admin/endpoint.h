/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What show, top and monitor say about an endpoint. */
#ifndef XCOMM_CLI_ENDPOINT_H
#define XCOMM_CLI_ENDPOINT_H

#include <json-c/json_object.h>

/* Adds "why", the choice of its transport in words, and the lists that are empty. */
void endpoint_complete(struct json_object *endpoint);

#endif
