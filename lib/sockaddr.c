// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Socket addresses: from text, to text, and into an ioctl's argument. */
#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define DIGITS "0123456789"
#define SPACE " \t\r\n\v\f"

struct host_port {
	char host[NI_MAXHOST];
	bool bracketed;
	uint16_t port;
};

/* Zero for a family that xcomm does not know. */
static socklen_t addr_size(const struct sockaddr *addr)
{
	if (addr->sa_family == AF_INET)
		return sizeof(struct sockaddr_in);
	return addr->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : 0;
}

int xcomm_copy_addr(struct __kernel_sockaddr_storage *to, const struct sockaddr *addr,
		    socklen_t addrlen)
{
	if (!addr || addrlen < sizeof(addr->sa_family) || addrlen > sizeof(*to))
		return -EINVAL;
	if (!addr_size(addr))
		return -EAFNOSUPPORT;
	if (addrlen < addr_size(addr))
		return -EINVAL;
	memcpy(to, addr, addr_size(addr));
	return 0;
}

static int parse_port(const char *text, uint16_t *port)
{
	const char *end = text + strspn(text, DIGITS);
	unsigned long number;

	if (end == text || end[strspn(end, SPACE)])
		return -EINVAL;
	number = strtoul(text, NULL, 10);
	if (number > UINT16_MAX)
		return -ERANGE;
	*port = number;
	return 0;
}

static int split(const char *text, struct host_port *parts)
{
	const char *host = text + strspn(text, SPACE);
	const char *rest;
	size_t length;
	int err;

	parts->bracketed = *host == '[';
	parts->host[0] = '\0';
	err = parse_port(host, &parts->port);
	if (err != -EINVAL)
		return err;
	host += parts->bracketed;
	length = strcspn(host, parts->bracketed ? "[]" SPACE : ":[]/" SPACE);
	rest = host + length;
	if (parts->bracketed && (!length || *rest++ != ']'))
		return -EINVAL;
	if (*rest != ':' || length >= sizeof(parts->host))
		return -EINVAL;
	memcpy(parts->host, host, length);
	parts->host[length] = '\0';
	return parse_port(rest + 1, &parts->port);
}

static bool is_ipv6(const char *host)
{
	char number[INET6_ADDRSTRLEN];
	size_t length = strcspn(host, "%");
	struct in6_addr addr;

	if (length >= sizeof(number))
		return false;
	memcpy(number, host, length);
	number[length] = '\0';
	return inet_pton(AF_INET6, number, &addr) == 1;
}

/* getaddrinfo() would read the slips 10.1.2 and 010.1.2.3 as 10.1.0.2 and 8.1.2.3. */
static bool is_mistyped_ipv4(const char *host)
{
	struct in_addr addr;

	return !host[strspn(host, DIGITS ".")] && inet_pton(AF_INET, host, &addr) != 1;
}

static int store_wildcards(uint16_t port, struct sockaddr_storage *addrs, unsigned int max)
{
	static const sa_family_t families[] = { AF_INET6, AF_INET };
	unsigned int count;

	for (count = 0; count < max && count < ARRAY_SIZE(families); count++) {
		addrs[count] = (struct sockaddr_storage){ .ss_family = families[count] };
		if (families[count] == AF_INET6)
			((struct sockaddr_in6 *)&addrs[count])->sin6_port = htons(port);
		else
			((struct sockaddr_in *)&addrs[count])->sin_port = htons(port);
	}
	return count;
}

static bool listed_earlier(const struct addrinfo *list, const struct addrinfo *entry)
{
	for (; list != entry; list = list->ai_next)
		if (list->ai_addrlen == entry->ai_addrlen &&
		    !memcmp(list->ai_addr, entry->ai_addr, entry->ai_addrlen))
			return true;
	return false;
}

static int look_up(const struct host_port *parts, struct sockaddr_storage *addrs, unsigned int max)
{
	const struct addrinfo hints = {
		.ai_flags = AI_NUMERICSERV | (parts->bracketed ? AI_NUMERICHOST : 0),
		.ai_socktype = SOCK_STREAM,
	};
	char service[sizeof("65535")];
	unsigned int count = 0;
	struct addrinfo *list;
	int err;

	snprintf(service, sizeof(service), "%u", parts->port);
	err = getaddrinfo(parts->host, service, &hints, &list);
	if (err)
		return err == EAI_MEMORY ? -ENOMEM : -ENXIO;
	for (struct addrinfo *entry = list; entry && count < max; entry = entry->ai_next) {
		if (listed_earlier(list, entry))
			continue;
		memset(&addrs[count], 0, sizeof(*addrs));
		memcpy(&addrs[count++], entry->ai_addr, entry->ai_addrlen);
	}
	freeaddrinfo(list);
	return count;
}

int xcomm_resolve(const char *text, struct sockaddr_storage *addrs, unsigned int max)
{
	struct host_port parts;
	int err;

	if (!text || !max)
		return -EINVAL;
	err = split(text, &parts);
	if (err)
		return err;
	/* getaddrinfo() would read "*" as loopback. */
	if (!parts.host[0] || (!parts.bracketed && !strcmp(parts.host, "*")))
		return store_wildcards(parts.port, addrs, max);
	if (parts.bracketed ? !is_ipv6(parts.host) : is_mistyped_ipv4(parts.host))
		return -EINVAL;
	return look_up(&parts, addrs, max);
}

int xcomm_sockaddr_text(const struct sockaddr *addr, char *text, size_t size)
{
	char whole[XCOMM_SOCKADDR_TEXT_SIZE];
	char host[INET6_ADDRSTRLEN + IF_NAMESIZE];
	char port[sizeof("65535")];

	if (!addr_size(addr) || getnameinfo(addr, addr_size(addr), host, sizeof(host), port,
					    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		return -EAFNOSUPPORT;
	snprintf(whole, sizeof(whole), addr->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host,
		 port);
	if (strlen(whole) >= size)
		return -ERANGE;
	memcpy(text, whole, strlen(whole) + 1);
	return 0;
}
