/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What "xcomm send" and "xcomm recv" agree on. */
#ifndef XCOMM_CLI_TRANSFER_H
#define XCOMM_CLI_TRANSFER_H

#include "link/link.h"

/*
 * TAG_FILE has the file's name, or nothing, and its permissions as immediate data.
 * TAG_CHUNK messages carry the file in order, with its expected size, or zero,
 * as immediate data. An empty one ends it, with the true size. The receiver
 * answers with TAG_STORED once the file is safe.
 */
enum transfer_tag {
	TAG_CHUNK = 1,
	TAG_STORED,
	TAG_FILE,
};

#define CHUNK_SIZE (1 << 20)
/* On each side, so that reading, the network and writing overlap. */
#define NR_CHUNKS 4

static const struct service transfer_service = {
	.id = 0x786366696c650002, /* "xcfile", version 2 */
	.server_command = "xcomm recv",
	.client_command = "xcomm send",
	.client_operands = " FILE",
	.server_role = "receiver",
	.client_role = "sender",
};

#endif
