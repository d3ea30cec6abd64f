/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What hosts_test, in one guest, can ask of echo_server in the other. */
#ifndef HOSTS_ECHO_H
#define HOSTS_ECHO_H

enum echo_port {
	PORT_LOOPBACK = 7001, /* on 127.0.0.1 */
	PORT_TCP_ONLY,
	PORT_RDMA_ONLY,
	PORT_ALL, /* opened last */
};

/* The answer has the same tag and immediate data. */
enum echo_tag {
	TAG_ECHO = 1, /* answered with the same bytes */
	TAG_RUN, /* a command, answered with nothing once it has succeeded */
	TAG_ADDRESS, /* answered with the server's worker address */
	TAG_COUNT, /* not answered */
	TAG_COUNTED, /* answered with how many TAG_COUNT messages have come, as a uint64_t */
};

#define ECHO_MAX_SIZE (8 * MIB)

#endif
