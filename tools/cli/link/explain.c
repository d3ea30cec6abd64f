// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <xcomm/ioctl.h>

#include "link/explain.h"
#include "report.h"
#include "text.h"

#define NO_RDMA_DEVICE                                                               \
	"no RDMA device serves that address; add one ('rdma link add rxe0 type rxe " \
	"netdev INTERFACE') or put tcp in XCOMM_TRANSPORTS"

void explain_resolve(const char *address, int err)
{
	switch (err) {
	case -EINVAL:
		die_usage("bad address '%s': write it like 192.0.2.1:7000, %s", address,
			  "[2001:db8::1]:7000, host:7000 or :7000");
	case -ERANGE:
		die_usage("bad address '%s': use a port from 0 to 65535", address);
	case -ENXIO:
		die("unknown host or interface in '%s'; check the name, or give an IP address",
		    address);
	default:
		die("cannot resolve '%s': %s", address, xcomm_strerror(err));
	}
}

void explain_context(int err)
{
	const char *transports = getenv("XCOMM_TRANSPORTS");

	if (err == -ENOPKG)
		die_without_module();
	if (err == -EACCES || err == -EPERM)
		die("no permission to open %s; run as root, or ask for read and write access to it",
		    XCOMM_DEVICE_PATH);
	if (err == -EPROTONOSUPPORT && transports)
		die("unknown transport in XCOMM_TRANSPORTS='%s'; choose from local, rdma, ud, tcp",
		    transports);
	/* The library has named the variable. */
	if (err == -EILSEQ)
		exit(EXIT_FAILURE);
	die("cannot open %s: %s", XCOMM_DEVICE_PATH, xcomm_strerror(err));
}

static const char *explain_listen_advice(int err)
{
	switch (err) {
	case -EADDRINUSE:
		return "the port is in use; choose another, or 0 for any free one";
	case -EADDRNOTAVAIL:
		return "it is not an address of this host; use one from 'ip address', or :PORT";
	case -EACCES:
		return "no permission for so low a port (choose from 1024 up), or in this sandbox";
	case -EPERM:
		return "a sandbox forbids it";
	case -EAFNOSUPPORT:
		return "this host has no IPv6; use an IPv4 address";
	case -ENODEV:
		return NO_RDMA_DEVICE;
	default:
		return xcomm_strerror(err);
	}
}

void explain_listen(const char *address, int err)
{
	die("cannot listen on %s: %s", address, explain_listen_advice(err));
}

const char *explain_attempt(const char *transport, const char *error)
{
	static const char *const texts[][2] = {
		{ "ECONNREFUSED", "no listener" }, { "ENODEV", "no device" },
		{ "ETIMEDOUT", "no answer" },	   { "EHOSTUNREACH", "no route" },
		{ "ENETUNREACH", "no route" },	   { "EADDRNOTAVAIL", "no free port" },
		{ "EPERM", "forbidden here" },	   { "ENOPROTOOPT", "not encrypted" },
	};

	if (!strcmp(transport, "local") && !strcmp(error, "ENODEV"))
		return "another host";
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (!strcmp(error, texts[i][0]))
			return texts[i][1];
	return error;
}

/* Writes " (rdma: no device, tcp: no listener)", or nothing if no transport failed. */
static void explain_list_reasons(const struct xcomm_info *info, char *text, size_t size)
{
	*text = '\0';
	for (size_t i = 0; i < XCOMM_MAX_TRANSPORTS; i++) {
		const char *transport = xcomm_transport_name(info->transports[i]);

		if (info->reasons[i])
			text_add(text, size, ", ", "%s%s: %s", *text ? "" : " (", transport,
				 explain_attempt(transport,
						 strerrorname_np(-info->reasons[i]) ?: "failed"));
	}
	if (*text)
		text_add(text, size, "", ")");
}

/* The reason of the transport that depends on least, since it tells most about the listener. */
static int explain_main_reason(const struct xcomm_info *info)
{
	static const uint8_t order[] = { XCOMM_TRANSPORT_TCP, XCOMM_TRANSPORT_RDMA,
					 XCOMM_TRANSPORT_UD, XCOMM_TRANSPORT_LOCAL };

	for (size_t rank = 0; rank < ARRAY_SIZE(order); rank++)
		for (size_t i = 0; i < XCOMM_MAX_TRANSPORTS; i++)
			if (info->transports[i] == order[rank] && info->reasons[i])
				return info->reasons[i];
	return info->status;
}

static noreturn void explain_unreachable(const char *address, const char *server,
					 const struct xcomm_info *info)
{
	char reasons[256];

	explain_list_reasons(info, reasons, sizeof(reasons));
	switch (explain_main_reason(info)) {
	case -ECONNREFUSED:
		die("nobody is listening on %s%s; start '%s' there first", address, reasons,
		    server);
	case -ENODEV:
		die("cannot connect to %s: %s", address, NO_RDMA_DEVICE);
	default:
		die("cannot reach %s%s; check the address, the network, and that '%s' runs there",
		    address, reasons, server);
	}
}

void explain_connect(const char *address, const char *server, const char *key_origin,
		     const struct xcomm_info *info)
{
	switch (info->status) {
	case -EHOSTUNREACH:
	case -ETIMEDOUT:
		explain_unreachable(address, server, info);
	case -ECONNREFUSED:
		die("%s rejected the connection; check that '%s' listens there and is free",
		    address, server);
	case -EPROTONOSUPPORT:
		die("%s speaks another version of xcomm than this host's wire version 2 (0.1.0 %s",
		    address, "speaks 1); install the same on both sides");
	case -EKEYREJECTED:
		die("%s asks for %s%s; %s", address,
		    key_origin ? "another key than that in " : "a key", key_origin ?: "",
		    "paste the line that it printed, or copy its key file and give --key-file");
	case -EBADE:
		die("%s has no key, so it could be anybody; give --open to connect all the same",
		    address);
	case -ENOPROTOOPT:
		die("cannot encrypt the connection to %s: that needs %s", address,
		    "tcp and the kernel's module tls at both ends; or give both --encrypt never");
	case -EACCES:
	case -EPERM:
		die("cannot connect to %s: this host's firewall or a sandbox forbids it", address);
	case -ENODEV:
		die("cannot connect to %s: %s", address, NO_RDMA_DEVICE);
	default:
		die("cannot connect to %s: %s", address, xcomm_strerror(info->status));
	}
}
