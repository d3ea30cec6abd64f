// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/sock.h>

void probe(struct socket *sock)
{
	kernel_sendpage(sock, NULL, 0, 0, 0);
}
