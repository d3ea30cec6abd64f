// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/sock.h>

void probe(struct sock *sk)
{
	__netns_tracker_free(sock_net(sk), &sk->ns_tracker, false);
}
