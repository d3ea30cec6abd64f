// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm route: the device and the transports for an address. */
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include <xcomm/xcomm.h>

#include "admin/admin.h"
#include "format/cells.h"
#include "commands.h"
#include "link/explain.h"
#include "format/json.h"
#include "options.h"
#include "report.h"
#include "admin/route.h"

#define MAX_ADDRESSES 8
#define SPACE " \t\r\n"

static const struct column columns[] = {
	{ "ADDRESS", .key = "address" },
	{ "FROM", .key = "from" },
	{ "DEVICE", .key = "device" },
	{ "PORT", "port", .to_the_right = true },
	{ "TRANSPORTS", "transports", .write = write_list },
	{},
};

static void route_print_help(void)
{
	puts("Usage: xcomm route IP|HOST [--json]\n"
	     "\n"
	     "Name the RDMA device and port that serve a local or remote address, and the\n"
	     "transports that could reach it. Nothing is sent, so the peer may yet lack them.\n"
	     "A device in software (rxe or siw) is named too, but is used only when asked for.\n"
	     "\n"
	     "  --json  print an array, with an object for each of the host's addresses");
}

/* From 192.0.2.1:7000 or [2001:db8::1]:7000. */
static struct json_object *route_without_port(const char *address)
{
	char host[XCOMM_SOCKADDR_TEXT_SIZE];
	bool bracketed = *address == '[';

	snprintf(host, sizeof(host), "%s", address + bracketed);
	*strrchr(host, bracketed ? ']' : ':') = '\0';
	return json_new_text(host);
}

struct json_object *route_to(const struct sockaddr_storage *addr)
{
	const struct admin_arg args[] = { { XCOMM_A_REMOTE, addr, sizeof(*addr) }, {} };
	struct json_object *route = admin_ask(XCOMM_CMD_GET_ROUTE, args);
	char text[XCOMM_SOCKADDR_TEXT_SIZE];

	xcomm_sockaddr_text((const struct sockaddr *)addr, text, sizeof(text));
	json_add(route, "address", route_without_port(text));
	if (json_get(route, "local"))
		json_add(route, "from", route_without_port(json_string(route, "local")));
	json_object_object_del(route, "local");
	json_array_at(route, "transports");
	return route;
}

/* The library reads an address with a port, which means nothing here and may be left out. */
static int route_resolve(const char *text, struct sockaddr_storage *addrs)
{
	const char *host = text + strspn(text, SPACE);
	int length = strcspn(host, SPACE), count;
	char with_port[NI_MAXHOST];

	count = xcomm_resolve(text, addrs, MAX_ADDRESSES);
	if (count != -EINVAL || !length || host[length + strspn(host + length, SPACE)])
		return count;
	if (*host != '[' && strchr(host, ':'))
		snprintf(with_port, sizeof(with_port), "[%.*s]:0", length, host);
	else
		snprintf(with_port, sizeof(with_port), "%.*s:0", length, host);
	return xcomm_resolve(with_port, addrs, MAX_ADDRESSES);
}

void route_main(int argc, char **argv)
{
	static const char *const names[] = { "IP", NULL };
	bool json = read_json_option(argc, argv, route_print_help);
	const char *text = take_operands(argc, argv, names)[0];
	struct sockaddr_storage addrs[MAX_ADDRESSES];
	int count = route_resolve(text, addrs);
	struct table table;

	if (count == -EINVAL)
		die_usage("bad address '%s': write it like 192.0.2.1, 2001:db8::1 or host", text);
	if (count < 0)
		explain_resolve(text, count);

	table_begin(&table, columns, json);
	for (int i = 0; i < count; i++) {
		struct json_object *route = route_to(&addrs[i]);

		table_add(&table, route);
		json_object_put(route);
	}
	table_end(&table);
}
