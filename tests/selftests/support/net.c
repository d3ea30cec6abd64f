// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ifaddrs.h>
#include <netdb.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "net.h"

#define MAX_ARGUMENTS 24

union address ip_address(const char *ip, unsigned int port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
	union address address = { .reported = {} };
	struct addrinfo *found;

	CHECK_EQ(0, getaddrinfo(ip, NULL, &hints, &found));
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	/* Both families keep the port in the same place. */
	address.v4.sin_port = htons(port);
	return address;
}

union address test_address(unsigned int port)
{
	return ip_address(required_env("XCOMM_TEST_ADDR"), port);
}

union address test_address6(unsigned int port)
{
	return ip_address(required_env("XCOMM_TEST_ADDR6"), port);
}

static bool is_link_local(const struct ifaddrs *entry, const char *netdev)
{
	const struct sockaddr_in6 *address = (const void *)entry->ifa_addr;

	return address && address->sin6_family == AF_INET6 &&
	       IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr) && !strcmp(entry->ifa_name, netdev);
}

union address link_local_address(unsigned int port)
{
	union address address = { .reported = {} };
	struct ifaddrs *all;

	CHECK_EQ(0, getifaddrs(&all));
	for (struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
		if (is_link_local(entry, required_env("XCOMM_TEST_NETDEV")))
			memcpy(&address, entry->ifa_addr, sizeof(address.v6));
	freeifaddrs(all);
	CHECK_EQ(AF_INET6, address.any.sa_family);
	address.v6.sin6_port = htons(port);
	return address;
}

union address reported_address(struct __kernel_sockaddr_storage reported)
{
	return (union address){ .reported = reported };
}

unsigned int port_of(union address address)
{
	return ntohs(address.v4.sin_port);
}

bool same_ip(union address a, union address b)
{
	if (a.any.sa_family != b.any.sa_family)
		return false;
	if (a.any.sa_family == AF_INET)
		return a.v4.sin_addr.s_addr == b.v4.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a.v6.sin6_addr, &b.v6.sin6_addr);
}

bool same_address(union address a, union address b)
{
	return same_ip(a, b) && port_of(a) == port_of(b);
}

bool uses_adapter(const char *transport)
{
	return !strcmp(transport, "rdma") || !strcmp(transport, "ud");
}

int rdma_resources(const char *kind, const char *owner)
{
	char command[80];
	FILE *listing;
	int count;

	snprintf(command, sizeof(command), "rdma resource show %s | grep -cwE '%s'", kind, owner);
	listing = popen(command, "r");
	CHECK_EQ(1, fscanf(listing, "%d", &count));
	pclose(listing);
	return count;
}

bool rdma_is_siw(void)
{
	return !strcmp(required_env("XCOMM_TEST_RDMA"), "siw");
}

const char *rdma_device(unsigned int link)
{
	char *name;

	CHECK(asprintf(&name, "%s%u", required_env("XCOMM_TEST_RDMA"), link) > 0);
	return name;
}

bool rdma_device_exists(unsigned int link)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s", rdma_device(link));
	return !access(path, F_OK);
}

#define SECOND_IP "192.0.2.77"
#define SECOND_GID "0000:0000:0000:0000:0000:ffff:c000:024d"

static bool has_second_gid(void)
{
	return !system("grep -qsx " SECOND_GID " /sys/class/infiniband/rxe0/ports/1/gids/?");
}

/* RoCE's table of GIDs follows a link's addresses from a work queue, some time later. */
static void change_second_address(const char *verb, bool is_there)
{
	run("ip address %s " SECOND_IP "/32 dev %s", verb, required_env("XCOMM_TEST_NETDEV"));
	WAIT_UNTIL(rdma_is_siw() || has_second_gid() == is_there);
}

union address add_second_address(void)
{
	change_second_address("replace", true);
	return ip_address(SECOND_IP, 0);
}

void remove_second_address(void)
{
	change_second_address("del", false);
}

/* Without a shell, which takes long to start in an emulated guest. */
void run(const char *format, ...)
{
	char line[256], *rest = line, *argv[MAX_ARGUMENTS + 1] = {};
	va_list args;
	int status;
	pid_t pid;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (int i = 0; rest && i < MAX_ARGUMENTS; i++)
		argv[i] = strsep(&rest, " ");
	CHECK(!rest);

	CHECK_EQ(0, posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ));
	CHECK_EQ(pid, waitpid(pid, &status, 0));
	if (status)
		fail(HERE, "'%s' ended with status %#x", format, status);
}
