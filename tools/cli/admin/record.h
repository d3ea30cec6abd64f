/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From a netlink message to a JSON object. */
#ifndef XCOMM_CLI_RECORD_H
#define XCOMM_CLI_RECORD_H

#include <linux/netlink.h>

#include <json-c/json_object.h>

/* The caller puts it. What a newer module adds is passed over. */
struct json_object *record_decode(struct nlmsghdr *message);

#endif
