// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An endpoint's connections, each made at first use. Two endpoints with worker addresses
 * share one; with socket addresses each sends over its own. One that has failed stays, so
 * that everything later fails alike and no message follows a lost one.
 */
#include <inttypes.h>
#include <net/if.h>
#include <search.h>
#include <stdio.h>

#include "provider.h"

static int name_worker(struct xfi_ep *ep)
{
	const char *interface = xfi_chosen_interface();
	unsigned int index = interface ? if_nametoindex(interface) : 0;

	if (interface && !index) {
		xfi_warn(EP_CTRL, "FI_XCOMM_IFACE: there is no interface %s\n", interface);
		return -ENODEV;
	}
	ep->attr.flags |= XCOMM_EP_SHARED;
	return xcomm_worker_address(ep->worker, index, &ep->attr, &ep->name.worker);
}

static bool is_wildcard(const union xfi_name *name)
{
	if (name->sa.sa_family == AF_INET)
		return name->in.sin_addr.s_addr == htonl(INADDR_ANY);
	return IN6_IS_ADDR_UNSPECIFIED(&name->in6.sin6_addr);
}

static int listen_on_socket(struct xfi_ep *ep, const struct fi_info *info)
{
	size_t size = xfi_name_size(ep->domain->addr_format);
	struct xcomm_info bound = { .size = sizeof(bound) };
	xcomm_handle listener;
	int err;

	ep->name.sa.sa_family = ep->domain->addr_format == FI_SOCKADDR_IN ? AF_INET : AF_INET6;
	if (info->src_addr && info->src_addrlen < size)
		return -EINVAL;
	if (info->src_addr)
		memcpy(&ep->name, info->src_addr, size);
	err = xcomm_listen(ep->worker, &ep->name.sa, size, XCOMM_LISTEN_ACCEPT, &ep->attr,
			   &listener);
	if (!err)
		err = xcomm_query(ep->worker, listener, &bound);
	if (err)
		return err;
	ep->name.in.sin_port = ((const struct sockaddr_in *)&bound.local)->sin_port;
	err = is_wildcard(&ep->name) ? xfi_name_host(ep, info) : 0;

	/* For the peer's xfi_link_source(). There is no room for an IPv6 address. */
	ep->attr.client_id = ntohs(ep->name.in.sin_port);
	if (ep->name.sa.sa_family == AF_INET)
		ep->attr.client_id |= (uint64_t)ntohl(ep->name.in.sin_addr.s_addr) << 16;
	return err;
}

/* Makes the endpoint reachable, and gives it its name. */
int xfi_listen(struct xfi_ep *ep, const struct fi_info *info)
{
	bool by_worker = ep->domain->addr_format == XFI_ADDR_WORKER;
	int err = by_worker ? name_worker(ep) : listen_on_socket(ep, info);

	if (err)
		xfi_warn(EP_CTRL, "cannot get an address: %s\n", strerror(-err));
	return xfi_error(err);
}

static bool is_linked(const struct xfi_ep *ep, fi_addr_t addr)
{
	return addr < ep->nr_links && ep->links[addr].handle;
}

static int grow_links(struct xfi_ep *ep)
{
	size_t count = ep->av->capacity;
	struct xfi_link *links = reallocarray(ep->links, count, sizeof(*links));

	if (!links)
		return -FI_ENOMEM;
	memset(links + ep->nr_links, 0, (count - ep->nr_links) * sizeof(*links));
	ep->links = links;
	ep->nr_links = count;
	return 0;
}

/* A healthy connection whose address has been removed. The peer may still be sending on it. */
struct spare_link {
	xcomm_handle peer;
	xcomm_handle handle;
};

static int compare_peers(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(xcomm_handle));
}

/* Returns its handle, or zero. With a @handle, only that one will do. */
static xcomm_handle take_spare(struct xfi_ep *ep, xcomm_handle peer, xcomm_handle handle)
{
	struct spare_link **found = tfind(&peer, &ep->spare_links, compare_peers), *spare;

	if (!found || (handle && (*found)->handle != handle))
		return 0;
	spare = *found;
	handle = spare->handle;
	tdelete(spare, &ep->spare_links, compare_peers);
	free(spare);
	return handle;
}

/* Without memory, or beside another spare, it just lasts as long as the endpoint. */
static void keep_spare(struct xfi_ep *ep, xcomm_handle peer, xcomm_handle handle)
{
	struct spare_link *spare = malloc(sizeof(*spare)), **found;

	if (!spare)
		return;
	*spare = (struct spare_link){ peer, handle };
	found = tsearch(spare, &ep->spare_links, compare_peers);
	if (!found || *found != spare)
		free(spare);
}

static int connect_worker(struct xfi_ep *ep, const struct xcomm_address *address,
			  const struct xcomm_ep_attr *attr, xcomm_handle *made)
{
	*made = take_spare(ep, xcomm_address_peer(address), 0);
	return *made ? xcomm_ep_set_value(ep->worker, *made, attr->value) :
		       xcomm_connect_worker(ep->worker, address, attr, made);
}

static __attribute__((noinline)) int connect_to(struct xfi_ep *ep, fi_addr_t addr)
{
	struct xcomm_ep_attr attr = ep->attr;
	const union xfi_name *name = xfi_av_find(ep->av, addr);
	uint32_t format = ep->domain->addr_format;
	xcomm_handle *made;
	int err;

	if (!name)
		return -FI_EINVAL;
	if (addr >= ep->nr_links && grow_links(ep))
		return -FI_ENOMEM;
	attr.value = addr;
	made = &ep->links[addr].handle;
	if (format == XFI_ADDR_WORKER)
		err = connect_worker(ep, &name->worker, &attr, made);
	else
		err = xcomm_connect(ep->worker, &name->sa, xfi_name_size(format), &attr, made);
	if (err)
		xfi_warn(EP_DATA, "cannot connect to address %" PRIu64 ": %s\n", addr,
			 xcomm_strerror(err));
	return xfi_error(err);
}

int xfi_link_to(struct xfi_ep *ep, fi_addr_t addr, struct xfi_link *link)
{
	int err = is_linked(ep, addr) ? 0 : connect_to(ep, addr);

	if (!err)
		*link = ep->links[addr];
	return err;
}

void xfi_link_remove(struct xfi_ep *ep, fi_addr_t addr)
{
	struct xcomm_info info = { .size = sizeof(info) };
	xcomm_handle handle = is_linked(ep, addr) ? ep->links[addr].handle : 0;

	if (!handle)
		return;
	if ((ep->attr.flags & XCOMM_EP_SHARED) && !xcomm_query(ep->worker, handle, &info) &&
	    (!info.status || info.status == -EINPROGRESS))
		keep_spare(ep, info.peer, handle);
	else
		xcomm_ep_close(ep->worker, handle, 0, 0);
	ep->links[addr] = (struct xfi_link){};
}

/* libfabric's log is off by default, and MPIs say neither which peer has failed nor why. */
static void tell_user(fi_addr_t addr, const struct xcomm_info *info)
{
	char peer[XCOMM_SOCKADDR_TEXT_SIZE] = "an unknown address", reasons[256] = "";
	size_t used = 0;

	xcomm_sockaddr_text((const struct sockaddr *)&info->remote, peer, sizeof(peer));
	for (size_t i = 0; !info->transport && i < XCOMM_MAX_TRANSPORTS && used < sizeof(reasons);
	     i++)
		if (info->reasons[i])
			used += snprintf(reasons + used, sizeof(reasons) - used, "; %s: %s",
					 xcomm_transport_name(info->transports[i]),
					 strerror(-info->reasons[i]));
	fprintf(stderr, "xcomm: %s peer %" PRIu64 " at %s: %s%s\n",
		info->transport ? "lost" : "cannot connect to", addr, peer,
		xcomm_strerror(info->status), reasons);
}

/* A connection's operations fail before its event comes, and the program may not read on. */
void xfi_link_check(struct xfi_ep *ep, const struct xcomm_completion *failure)
{
	struct xcomm_info info = { .size = sizeof(info) };
	fi_addr_t addr = failure->value;

	/* The address may have been removed, and its index given out again. */
	if (!is_linked(ep, addr) || ep->links[addr].handle != failure->handle ||
	    ep->links[addr].status || xcomm_query(ep->worker, failure->handle, &info) ||
	    info.status == -EINPROGRESS)
		return;
	ep->links[addr].status = info.status;
	if (info.status && info.status != -ESHUTDOWN)
		tell_user(addr, &info);
}

void xfi_link_failed(struct xfi_ep *ep, const struct xcomm_completion *event)
{
	if ((event->flags & XCOMM_COMPLETION_ACCEPTED) ||
	    take_spare(ep, event->source, event->handle))
		xcomm_ep_close(ep->worker, event->handle, 0, 0);
	else
		xfi_link_check(ep, event);
}

fi_addr_t xfi_link_source(struct xfi_ep *ep, const struct xcomm_completion *message)
{
	union xfi_name name = { .worker.peer = htole64(message->source) };
	struct xcomm_info info = { .size = sizeof(info) };

	if (ep->domain->addr_format == XFI_ADDR_WORKER)
		return xfi_av_find_name(ep->av, &name);
	if (xcomm_query(ep->worker, message->handle, &info))
		return FI_ADDR_NOTAVAIL;

	memcpy(&name, &info.remote, sizeof(name.in6));
	name.in.sin_port = htons((uint16_t)info.client_id);
	if (ep->domain->addr_format == FI_SOCKADDR_IN)
		name.in.sin_addr.s_addr = htonl(info.client_id >> 16);
	return xfi_av_find_name(ep->av, &name);
}
