// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm check: what stands between this user and RDMA, and what to do about it. */
#include <errno.h>
#include <glob.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include <xcomm/ioctl.h>
#include <xcomm/xcomm.h>

#include "admin/admin.h"
#include "admin/check.h"
#include "commands.h"
#include "format/json.h"
#include "options.h"
#include "report.h"
#include "format/table.h"
#include "text.h"
#include "admin/selftest.h"

/* Enough for the windows of one transfer in each direction. */
#define AMPLE_LOCKED_BYTES (8 << 20)

static const struct column columns[] = { { "CHECK", .key = "check" },
					 { "RESULT", .key = "result" },
					 { "DETAIL", .key = "detail" },
					 {} };

static void check_print_help(void)
{
	puts("Usage: xcomm check [ADDRESS] [OPTION...]\n"
	     "       xcomm check --listen ADDRESS [OPTION...]\n"
	     "\n"
	     "Check the module, your access to it, the RDMA ports and your limit on locked\n"
	     "memory, and try a transfer over each transport. Exits with 1 if any fails.\n"
	     "With the ADDRESS of a listening check, also try every kind of operation from\n"
	     "each device here to each port there, and verify the bytes.\n"
	     "\n"
	     "  --listen                    be the target of one such check\n"
	     "  --json                      print an array of \"check\", \"result\" and \"detail\"\n"
	     "\n" LINK_HELP("never") ADDRESS_HELP);
}

/* @err is from opening the device. */
static bool check_module(struct findings *findings, int err)
{
	bool loaded = admin_module_is_loaded();

	if (loaded)
		check_note(findings, "module", "ok", "loaded");
	else if (err == -EACCES)
		check_note(findings, "module", "warning",
			   "not loaded until a permitted user needs it");
	else
		check_note(findings, "module", "failed",
			   "not loaded; run 'modprobe xcomm' as root");
	return loaded;
}

static void check_locked_memory(struct findings *findings, struct xcomm_context *context)
{
	struct xcomm_memory_domain domain = { .size = sizeof(domain) };
	int err = xcomm_memory_domain(context, 0, -1, &domain);
	struct amount limit = amount(domain.max_locked);

	if (err)
		check_note(findings, "memlock", "failed", "%s", xcomm_strerror(err));
	else if (domain.max_locked >= AMPLE_LOCKED_BYTES)
		check_note(findings, "memlock", "ok", "%s",
			   domain.max_locked == UINT64_MAX ? "unlimited" : limit.text);
	else
		check_note(findings, "memlock", "warning",
			   "only %s, so large messages and regions are slow; raise memlock in %s",
			   limit.text, "/etc/security/limits.conf, or a service's LimitMEMLOCK");
}

/* Returns whether a program can use the module. */
static bool check_access(struct findings *findings, int err)
{
	if (!err)
		check_note(findings, "permission", "ok", "%s can be opened", XCOMM_DEVICE_PATH);
	else if (err == -EACCES || err == -EPERM)
		check_note(
			findings, "permission", "failed",
			"no access to %s; join its group ('adduser USER xcomm') and log in again",
			XCOMM_DEVICE_PATH);
	else if (err == -ENOPKG)
		check_note(findings, "permission", "failed",
			   "%s is missing; in a container, pass that device in", XCOMM_DEVICE_PATH);
	else
		check_note(findings, "permission", "failed", "%s", xcomm_strerror(err));
	return !err;
}

static void check_explain_no_device(struct findings *findings)
{
	glob_t found;

	if (glob("/sys/class/infiniband/*", 0, NULL, &found))
		check_note(
			findings, "device", "failed", "%s; %s", "there is no RDMA device",
			"load the adapter's driver, or run 'rdma link add rxe0 type rxe netdev INTERFACE'");
	else
		check_note(
			findings, "device", "failed", "%s %s",
			"no RDMA device is usable here: rxe and siw",
			"serve only the host's network namespace, and an adapter needs fast registration");
	globfree(&found);
}

static void check_transfer(struct findings *findings, const char *check, uint8_t transport,
			   const struct sockaddr_storage *addr, const char *advice)
{
	bool was_copied;
	const char *failure = selftest_transfer(transport, addr, &was_copied);

	if (failure)
		check_note(findings, check, "failed", "a transfer to itself failed: %s; %s",
			   failure, advice);
	else if (was_copied)
		check_note(findings, check, "warning", "a transfer to itself was copied; %s",
			   "see 'ulimit -l', rdma.max, and the refusals in 'xcomm config'");
	else
		check_note(findings, check, "ok", "a transfer to itself worked");
}

static void check_port(struct findings *findings, struct json_object *port, bool may_try)
{
	const char *state = json_string(port, "state");
	struct sockaddr_storage addr = {};
	char check[CELL_SIZE];

	snprintf(check, sizeof(check), "rdma %s/%s", json_string(port, "device"),
		 json_string(port, "port"));
	if (!strcmp(state, "down"))
		check_note(findings, check, "failed", "the port is down; %s",
			   "check the cable, and run 'ip link set INTERFACE up'");
	else if (strcmp(state, "active"))
		check_note(findings, check, "failed",
			   "the port is not active; start a subnet manager");
	else if (!check_find_address(port, &addr))
		check_note(
			findings, check, "failed", "the port has no IP address; %s",
			"give its interface one with 'ip address add' (on InfiniBand, load ib_ipoib)");
	else if (!may_try)
		check_note(findings, check, "ok", "the port is active and has an address");
	else
		check_transfer(findings, check, XCOMM_TRANSPORT_RDMA, &addr,
			       "see 'dmesg', and whether 'rping' works on that address");
}

static uint64_t check_setting(const char *name)
{
	struct json_object *settings = admin_collect(XCOMM_CMD_GET_SETTINGS), *setting;
	uint64_t value = 0;

	json_for_each(setting, settings)
		if (!strcmp(json_string(setting, "name"), name))
			value = json_number(setting, "value");
	json_object_put(settings);
	return value;
}

static void check_traffic_class(struct findings *findings)
{
	unsigned int chosen = check_setting("traffic_class");

	if (chosen)
		check_note(findings, "class", chosen < 4 ? "warning" : "ok",
			   "RoCE and tcp use traffic class %u (DSCP %u), %s", chosen, chosen / 4,
			   "which the switches should keep lossless");
	else
		check_note(
			findings, "class", "ok", "%s; %s",
			"RoCE v2 uses traffic class 106 (DSCP 26), or default_roce_tos if that is set",
			"'xcomm config traffic_class' chooses another");
}

static void check_software(struct findings *findings, struct json_object *port)
{
	if (!check_setting("software_rdma"))
		check_note(findings, "software", "ok", "%s is used only if %s",
			   json_string(port, "device"),
			   "XCOMM_TRANSPORTS names rdma, or after 'xcomm config software_rdma on'");
}

static void check_ports(struct findings *findings, bool may_try)
{
	struct json_object *ports = admin_collect(XCOMM_CMD_GET_DEVICES), *port;
	bool has_roce = false;

	if (!json_object_array_length(ports))
		check_explain_no_device(findings);
	json_for_each(port, ports) {
		check_port(findings, port, may_try);
		if (json_object_get_boolean(json_get(port, "software")))
			check_software(findings, port);
		has_roce |= !strcmp(json_string(port, "fabric"), "roce");
	}
	if (has_roce)
		check_traffic_class(findings);
	json_object_put(ports);
}

static void check_other_transports(struct findings *findings)
{
	static const char advice[] = "check that 'ip link' shows lo up, and the firewall";
	struct sockaddr_storage loopback = { .ss_family = AF_INET };

	((struct sockaddr_in *)&loopback)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	check_transfer(findings, "tcp", XCOMM_TRANSPORT_TCP, &loopback, advice);
	check_transfer(findings, "local", XCOMM_TRANSPORT_LOCAL, &loopback, advice);
}

static void check_all(struct findings *findings)
{
	struct xcomm_context_attr attr = { .size = sizeof(attr),
					   .transports = { XCOMM_TRANSPORT_LOCAL } };
	struct xcomm_context *context = NULL;
	/* First, since opening the device may load the module. */
	int err = xcomm_context_create(&attr, &context);

	if (!check_module(findings, err)) {
		if (err == -EACCES)
			check_access(findings, err);
		return;
	}
	if (check_access(findings, err))
		check_locked_memory(findings, context);
	xcomm_context_destroy(context);
	check_ports(findings, !err);
	if (!err)
		check_other_transports(findings);
}

void check_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "listen", no_argument, NULL, 'l' },
		{ JSON_OPTION },
		{ OPEN_OPTION },
		{ KEY_FILE_OPTION },
		{ ENCRYPT_OPTION },
		{ HELP_OPTION },
		{},
	};
	static const char *const names[] = { "ADDRESS", NULL };
	bool json = false, listens = false;
	const struct option *option;
	struct findings findings = {};
	static struct link link;

	while ((option = next_option(argc, argv, options, check_print_help))) {
		json |= option->val == 'j';
		listens |= option->val == 'l';
		link_take_option(&link, option);
	}
	if (listens || optind < argc)
		link_init(&link, take_operands(argc, argv, names)[0], 0);
	if (listens) {
		check_serve(&link);
		return;
	}
	/* Over the one transport that is not in question. */
	if (link.address) {
		link.attr.transports[0] = XCOMM_TRANSPORT_TCP;
		link_connect(&link, &check_service);
		link.attr.transports[0] = 0;
	}

	table_begin(&findings.table, columns, json);
	check_all(&findings);
	if (link.address)
		check_peer(&findings, &link);
	table_end(&findings.table);
	flush_output();
	if (findings.nr_failed)
		die("%u of the checks failed", findings.nr_failed);
}
