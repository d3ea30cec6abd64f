/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Addresses, and the guest's network. */
#ifndef SUPPORT_NET_H
#define SUPPORT_NET_H

#include <linux/socket.h>
#include <netinet/in.h>
#include <stdbool.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct __kernel_sockaddr_storage reported;
};

/* @ip is numeric, of either family, and may have a scope. */
union address ip_address(const char *ip, unsigned int port);
/* On the link that has the guest's RDMA device. */
union address test_address(unsigned int port);
union address test_address6(unsigned int port);
union address link_local_address(unsigned int port);
union address add_second_address(void);
void remove_second_address(void);

union address reported_address(struct __kernel_sockaddr_storage reported);
unsigned int port_of(union address address);
bool same_ip(union address a, union address b);
bool same_address(union address a, union address b);

bool rdma_is_siw(void);
bool uses_adapter(const char *transport);
/* The name of the RDMA device on a link; link 0 is the guest's own. */
const char *rdma_device(unsigned int link);
bool rdma_device_exists(unsigned int link);
/* How many of a kind, such as "qp" or "pd", the drivers hold for this owner. */
int rdma_resources(const char *kind, const char *owner);

/* Runs a program, which must succeed. Spaces separate its arguments. */
void run(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
