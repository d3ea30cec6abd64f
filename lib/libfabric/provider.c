// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The entry point, and the translation of errors. */
#include <stdio.h>

#include "provider.h"

struct fi_provider xfi_provider = {
	.name = XFI_NAME,
	.version = FI_VERSION(XCOMM_MAJOR, XCOMM_MINOR),
	.fi_version = XFI_NEWEST_API,
	.getinfo = xfi_getinfo,
	.fabric = xfi_fabric_open,
};

FI_EXT_INI
{
	if (fi_version() < XFI_NEWEST_API)
		xfi_provider.fi_version = fi_version();
	fi_param_define(&xfi_provider, "iface", FI_PARAM_STRING,
			"The only network interface that endpoints name to peers (default: all)");
	return &xfi_provider;
}

ssize_t xfi_unsupported(void)
{
	return -FI_ENOSYS;
}

/* Most of libfabric's errors are errnos, and mean the same as xcomm's. */
int xfi_error(int status)
{
	switch (status) {
	case -EMSGSIZE:
		return -FI_ETRUNC;
	case -E2BIG:
		return -FI_EMSGSIZE;
	case -ETOOMANYREFS:
	case -EDQUOT:
	case -ENOBUFS:
	case -ENOLCK:
	case -EUSERS:
		return -FI_ENOSPC;
	case -EBADE:
	case -ENOKEY:
	case -EKEYREVOKED:
		return -FI_EKEYREJECTED;
	case -ERANGE:
		return -FI_EACCES;
	case -EDOM:
		return -FI_EINVAL;
	case -EOWNERDEAD:
		return -FI_ECONNRESET;
	case -EMEDIUMTYPE:
		return -FI_EOPNOTSUPP;
	case -EBADFD:
		return -FI_EBADF;
	case -ENOPKG:
		return -FI_ENOENT;
	case -EPROTO:
	case -EPROTONOSUPPORT:
		return -FI_EIO;
	default:
		return status;
	}
}

const char *xfi_strerror(int prov_errno, char *buf, size_t len)
{
	const char *text = xcomm_strerror(-prov_errno);

	if (!buf || !len)
		return text;
	snprintf(buf, len, "%s", text);
	return buf;
}

int xfi_context_create(struct xcomm_context **context)
{
	int err = xcomm_context_create(NULL, context);

	if (err == -ENOPKG)
		xfi_warn(CORE, "there is no /dev/xcomm: the xcomm module is not loaded\n");
	else if (err == -EPROTONOSUPPORT)
		fputs("xcomm: XCOMM_TRANSPORTS is not a list of local, rdma, ud and tcp\n", stderr);
	else if (err)
		xfi_warn(CORE, "cannot open /dev/xcomm: %s\n", xcomm_strerror(err));
	return xfi_error(err);
}
