// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "admin/check.h"
#include "admin/route.h"
#include "format/json.h"
#include "report.h"

void check_note(struct findings *findings, const char *check, const char *result,
		const char *format, ...)
{
	struct json_object *finding = json_new_object();
	char detail[CELL_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	json_add(finding, "check", json_new_text(check));
	json_add(finding, "result", json_new_text(result));
	json_add(finding, "detail", json_new_text(detail));
	table_add(&findings->table, finding);
	json_object_put(finding);
	findings->nr_failed += !strcmp(result, "failed");
}

static bool check_serves(struct json_object *port, const struct sockaddr_storage *addr)
{
	struct json_object *route = route_to(addr);
	bool same = !strcmp(json_string(route, "device"), json_string(port, "device")) &&
		    json_number(route, "port") == json_number(port, "port");

	json_object_put(route);
	return same;
}

bool check_find_address(struct json_object *port, struct sockaddr_storage *addr)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all))
		die("cannot list this host's addresses: %s", strerror(errno));
	for (struct ifaddrs *each = all; each && !found; each = each->ifa_next) {
		int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;

		if (family != AF_INET && family != AF_INET6)
			continue;
		memcpy(addr, each->ifa_addr,
		       family == AF_INET ? sizeof(struct sockaddr_in) :
					   sizeof(struct sockaddr_in6));
		found = check_serves(port, addr);
	}
	freeifaddrs(all);
	return found;
}

const char *check_describe_host(void)
{
	static char text[CELL_SIZE];
	struct utsname host;

	uname(&host);
	snprintf(text, sizeof(text), "xcomm %s on Linux %s, %s", XCOMM_VERSION, host.release,
		 host.machine);
	return text;
}
