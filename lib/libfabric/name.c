// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Address formats. By default a name is a worker address, which covers every
 * interface. A program that gives a node, a service or a socket format gets
 * socket addresses, and its endpoints listen.
 */
#include <netdb.h>

#include "provider.h"

size_t xfi_name_size(uint32_t format)
{
	switch (format) {
	case XFI_ADDR_WORKER:
		return sizeof(struct xcomm_address);
	case FI_SOCKADDR_IN:
		return sizeof(struct sockaddr_in);
	case FI_SOCKADDR_IN6:
		return sizeof(struct sockaddr_in6);
	default:
		return 0;
	}
}

static int family_of(uint32_t format)
{
	if (format == FI_SOCKADDR_IN)
		return AF_INET;
	return format == FI_SOCKADDR_IN6 ? AF_INET6 : AF_UNSPEC;
}

static uint32_t format_of(int family)
{
	if (family == AF_INET)
		return FI_SOCKADDR_IN;
	return family == AF_INET6 ? FI_SOCKADDR_IN6 : FI_FORMAT_UNSPEC;
}

/* As a destination. The kernel judges the rest of a worker address when it connects. */
bool xfi_name_is_valid(uint32_t format, const union xfi_name *name)
{
	if (format == XFI_ADDR_WORKER)
		return xcomm_address_peer(&name->worker);
	return name->sa.sa_family == family_of(format) && name->in.sin_port;
}

int xfi_name_copy_out(uint32_t format, const union xfi_name *name, void *addr, size_t *addrlen)
{
	size_t size = xfi_name_size(format), room = *addrlen;

	if (room)
		memcpy(addr, name, room < size ? room : size);
	*addrlen = size;
	return room < size ? -FI_ETOOSMALL : 0;
}

/* Narrows a @format that leaves the family open. */
int xfi_name_resolve(uint32_t *format, const char *node, const char *service, uint64_t flags,
		     union xfi_name *name)
{
	struct addrinfo wanted = { .ai_family = family_of(*format), .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int err;

	if (*format == XFI_ADDR_WORKER) {
		xfi_info(CORE, "a node or a service has no worker address\n");
		return -FI_ENODATA;
	}
	wanted.ai_flags |= flags & FI_SOURCE ? AI_PASSIVE : 0;
	wanted.ai_flags |= flags & FI_NUMERICHOST ? AI_NUMERICHOST : 0;
	err = getaddrinfo(node, service, &wanted, &found);
	if (err) {
		xfi_warn(CORE, "cannot resolve %s:%s: %s\n", node ?: "", service ?: "",
			 gai_strerror(err));
		return -FI_ENODATA;
	}
	*format = format_of(found->ai_family);
	memcpy(name, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

static bool is_open(uint32_t format)
{
	return format == FI_FORMAT_UNSPEC || format == FI_SOCKADDR;
}

/* Takes an address from the hints, and narrows @format to its own. */
static int adopt(uint32_t *format, const void *addr, size_t addrlen, union xfi_name *name)
{
	uint32_t its;

	if (!addr)
		return 0;
	memcpy(name, addr, addrlen < sizeof(*name) ? addrlen : sizeof(*name));
	its = addrlen == sizeof(name->worker) ? XFI_ADDR_WORKER : format_of(name->sa.sa_family);
	if (its && addrlen >= xfi_name_size(its) &&
	    (*format == its || !*format || (*format == FI_SOCKADDR && its != XFI_ADDR_WORKER))) {
		*format = its;
		return 0;
	}
	xfi_info(CORE, "an address in the hints is not of the format in use\n");
	return -FI_ENODATA;
}

static int store(uint32_t format, const union xfi_name *name, void **addr, size_t *addrlen)
{
	*addrlen = xfi_name_size(format);
	*addr = malloc(*addrlen);
	return *addr ? xfi_name_copy_out(format, name, *addr, addrlen) : -FI_ENOMEM;
}

/* A source that nobody chose is zero but for its family: the endpoint will pick one. */
static int store_source(struct fi_info *info, union xfi_name *source)
{
	if (info->addr_format != XFI_ADDR_WORKER) {
		source->sa.sa_family = family_of(info->addr_format);
	} else if (xcomm_address_peer(&source->worker)) {
		xfi_info(CORE, "a worker address cannot be chosen as a source\n");
		return -FI_ENODATA;
	}
	return store(info->addr_format, source, &info->src_addr, &info->src_addrlen);
}

/* Sets the format and the addresses of @info. A node or service replaces the hint for its end. */
int xfi_name_info(struct fi_info *info, const char *node, const char *service, uint64_t flags,
		  const struct fi_info *hints)
{
	bool names_source = (node || service) && (flags & FI_SOURCE);
	bool names_dest = (node || service) && !(flags & FI_SOURCE);
	uint32_t format = hints->addr_format;
	union xfi_name source = {}, dest = {};
	int err = 0;

	if (!is_open(format) && !xfi_name_size(format)) {
		xfi_info(CORE, "cannot meet the hint addr_format\n");
		return -FI_ENODATA;
	}
	if (!names_source)
		err = adopt(&format, hints->src_addr, hints->src_addrlen, &source);
	if (!err && !names_dest)
		err = adopt(&format, hints->dest_addr, hints->dest_addrlen, &dest);
	if (!err && (node || service))
		err = xfi_name_resolve(&format, node, service, flags, names_dest ? &dest : &source);
	if (err)
		return err;

	if (is_open(format))
		format = format == FI_SOCKADDR ? FI_SOCKADDR_IN : XFI_ADDR_WORKER;
	info->addr_format = format;
	err = store_source(info, &source);
	if (!err && (names_dest || hints->dest_addr))
		err = store(format, &dest, &info->dest_addr, &info->dest_addrlen);
	return err;
}
