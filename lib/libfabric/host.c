// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers cannot send to a wildcard, so an endpoint that listens on one is named by a host. */
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <unistd.h>

#include "provider.h"

const char *xfi_chosen_interface(void)
{
	char *name = NULL;

	fi_param_get_str(&xfi_provider, "iface", &name);
	return name && *name ? name : NULL;
}

/* Connecting a datagram socket only looks the route up. */
static bool find_source(const struct sockaddr *to, socklen_t size, union xfi_name *source)
{
	int fd = socket(to->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool found;

	if (fd < 0)
		return false;
	found = !connect(fd, to, size) && !getsockname(fd, &source->sa, &size);
	close(fd);
	source->in.sin_port = 0;
	return found;
}

/* These are reserved for documentation, so only a default route covers them. */
static void find_default_source(uint32_t format, union xfi_name *source)
{
	const char *node = format == FI_SOCKADDR_IN ? "203.0.113.1" : "2001:db8:ffff::1";
	union xfi_name far;

	if (!xfi_name_resolve(&format, node, "9", FI_NUMERICHOST, &far))
		find_source(&far.sa, xfi_name_size(format), source);
}

static bool can_name(const struct ifaddrs *host, int family, const char *interface)
{
	const struct sockaddr_in6 *in6 = (const void *)host->ifa_addr;

	return host->ifa_addr && host->ifa_addr->sa_family == family &&
	       (host->ifa_flags & IFF_UP) && (!interface || !strcmp(interface, host->ifa_name)) &&
	       (family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&in6->sin6_addr));
}

static bool is_bridge(const char *interface)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/net/%s/bridge", interface);
	return !access(path, F_OK);
}

/* More is better. */
static unsigned int merit(struct xfi_ep *ep, const struct ifaddrs *host,
			  const union xfi_name *default_source)
{
	size_t size = xfi_name_size(ep->domain->addr_format);
	bool is_default = !memcmp(host->ifa_addr, default_source, size);
	struct xcomm_device_port port = { .size = sizeof(port) };

	if (host->ifa_flags & IFF_LOOPBACK)
		return 1;
	if (!(host->ifa_flags & IFF_RUNNING))
		return 2;
	if (!xcomm_route(ep->domain->context, host->ifa_addr, size, XCOMM_ROUTE_LOCAL, &port))
		return 6 + is_default;
	return is_default ? 5 : 4 - is_bridge(host->ifa_name);
}

static int find_best(struct xfi_ep *ep, union xfi_name *name)
{
	const char *interface = xfi_chosen_interface();
	union xfi_name default_source = {};
	unsigned int best = 0;
	struct ifaddrs *hosts;

	if (getifaddrs(&hosts))
		return -errno;
	find_default_source(ep->domain->addr_format, &default_source);
	for (struct ifaddrs *host = hosts; host; host = host->ifa_next) {
		unsigned int its;

		if (!can_name(host, ep->name.sa.sa_family, interface))
			continue;
		its = merit(ep, host, &default_source);
		if (its <= best)
			continue;
		best = its;
		memcpy(name, host->ifa_addr, xfi_name_size(ep->domain->addr_format));
	}
	freeifaddrs(hosts);
	return best ? 0 : -EADDRNOTAVAIL;
}

/* A client takes the address from which it reaches its server. */
int xfi_name_host(struct xfi_ep *ep, const struct fi_info *info)
{
	size_t size = xfi_name_size(ep->domain->addr_format);
	union xfi_name name = {};
	int err = 0;

	if (xfi_chosen_interface() || !info->dest_addr || info->dest_addrlen < size ||
	    !find_source(info->dest_addr, size, &name))
		err = find_best(ep, &name);
	name.in.sin_port = ep->name.in.sin_port;
	if (!err)
		ep->name = name;
	return err;
}
