// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <net/ip.h>

#include "transport/client_port.h"
#include "transport/sockaddr.h"

/* Taken under any engine lock, and none is taken under it. */
static DEFINE_SPINLOCK(client_ports_lock);
static struct rb_root client_ports;

static int client_port_cmp(struct rb_node *a, const struct rb_node *b)
{
	return memcmp(&rb_entry(a, struct xcomm_client_port, node)->pair,
		      &rb_entry(b, struct xcomm_client_port, node)->pair,
		      sizeof(struct xcomm_address_pair));
}

static bool client_port_try(struct xcomm_client_port *port)
{
	bool is_free;

	spin_lock(&client_ports_lock);
	is_free = !rb_find_add(&port->node, &client_ports, client_port_cmp);
	spin_unlock(&client_ports_lock);
	return is_free;
}

int xcomm_client_port_get(struct xcomm_client_port *port, struct net *net,
			  union xcomm_sockaddr *from, const union xcomm_sockaddr *to,
			  unsigned int step)
{
	struct xcomm_address_pair *pair = &port->pair;
	static atomic_t serial;
	u32 count, start;
	int low, high;

	*pair = (struct xcomm_address_pair){ .net = net, .to_port = xcomm_sockaddr_port(to) };
	xcomm_sockaddr_to_mapped(from, &pair->from);
	xcomm_sockaddr_to_mapped(to, &pair->to);
	inet_get_local_port_range(net, &low, &high);
	count = (high - low) / step + 1;
	start = (u32)atomic_inc_return(&serial) % count;

	for (u32 i = 0; i < count; i++) {
		pair->from_port = low + step * ((start + i) % count);
		if (!inet_is_local_reserved_port(net, pair->from_port) && client_port_try(port)) {
			/* The next search need not pass those that this one has. */
			atomic_add(i, &serial);
			xcomm_sockaddr_set_port(from, pair->from_port);
			return 0;
		}
		cond_resched();
	}
	pair->net = NULL;
	low += step * start;
	xcomm_sockaddr_set_port(from, inet_is_local_reserved_port(net, low) ? 0 : low);
	return -EADDRNOTAVAIL;
}

void xcomm_client_port_put(struct xcomm_client_port *port)
{
	if (!port->pair.net)
		return;
	spin_lock(&client_ports_lock);
	rb_erase(&port->node, &client_ports);
	spin_unlock(&client_ports_lock);
}
