// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Without IPoIB a job on InfiniBand would get tcp, and its user might never learn why. */
#include <glob.h>
#include <ifaddrs.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"

#define DEVICES "/sys/class/infiniband/"

static bool port_says(const char *port, const char *attribute, const char *word)
{
	char text[256] = "";
	FILE *file;

	snprintf(text, sizeof(text), "%s%s", port, attribute);
	file = fopen(text, "re");
	if (!file)
		return false;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);
	return strstr(text, word);
}

static bool is_family(const struct ifaddrs *entry, int family)
{
	return entry->ifa_addr && entry->ifa_addr->sa_family == family;
}

static bool has_ip_address(const struct ifaddrs *all, const char *name)
{
	size_t length = strlen(name);

	/* An IPv4 address may have a label, as in ib0:1. */
	for (; all; all = all->ifa_next)
		if ((is_family(all, AF_INET) || is_family(all, AF_INET6)) &&
		    strcspn(all->ifa_name, ":") == length && !memcmp(all->ifa_name, name, length))
			return true;
	return false;
}

static bool lacks_ipoib(void)
{
	struct ifaddrs *all;
	bool lacks = true;

	if (getifaddrs(&all))
		return false;
	for (const struct ifaddrs *each = all; each && lacks; each = each->ifa_next)
		lacks = !is_family(each, AF_PACKET) ||
			((struct sockaddr_ll *)each->ifa_addr)->sll_hatype != ARPHRD_INFINIBAND ||
			!has_ip_address(all, each->ifa_name);
	freeifaddrs(all);
	return lacks;
}

void xcomm_warn_of_infiniband(void)
{
	static atomic_flag has_looked = ATOMIC_FLAG_INIT;
	const char *found = NULL;
	glob_t ports;

	if (atomic_flag_test_and_set(&has_looked) || glob(DEVICES "*/ports/*/", 0, NULL, &ports))
		return;
	for (char **port = ports.gl_pathv; *port && !found; port++)
		if (port_says(*port, "link_layer", "InfiniBand") &&
		    port_says(*port, "state", "ACTIVE"))
			found = *port + strlen(DEVICES);
	if (found && lacks_ipoib())
		fprintf(stderr,
			"xcomm: %.*s is not used, since InfiniBand needs an IPoIB interface with an address; %s\n",
			(int)strcspn(found, "/"), found,
			"add one, or set XCOMM_TRANSPORTS=local,tcp");
	globfree(&ports);
}
