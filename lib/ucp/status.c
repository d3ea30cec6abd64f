// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From xcomm's statuses to UCP's, and the log, which tells what those cannot. */
#include <stdarg.h>
#include <unistd.h>

#include "internal.h"

ucs_log_level_t xucp_log_level = UCS_LOG_LEVEL_WARN;

__attribute_noinline__ void xucp_log(ucs_log_level_t level, const char *format, ...)
{
	char text[512];
	va_list args;

	if (level > __atomic_load_n(&xucp_log_level, __ATOMIC_RELAXED))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	dprintf(STDERR_FILENO, "xcomm libucp[%d]: %s\n", getpid(), text);
}

__attribute_noinline__ ucs_status_t xucp_status(int err)
{
	switch (-err) {
	case 0:
		return UCS_OK;
	case EMSGSIZE:
		return UCS_ERR_MESSAGE_TRUNCATED;
	case ECANCELED:
		return UCS_ERR_CANCELED;
	case ECONNREFUSED:
	case EKEYREJECTED:
	case EBADE:
		return UCS_ERR_REJECTED;
	case EHOSTUNREACH:
	case ENETUNREACH:
	case ENOPROTOOPT:
		return UCS_ERR_UNREACHABLE;
	case ECONNRESET:
	case ECONNABORTED:
	case ESHUTDOWN:
	case EOWNERDEAD:
	case EREMOTEIO:
	case ENODATA:
	case EPIPE:
		return UCS_ERR_CONNECTION_RESET;
	case ETIMEDOUT:
		return UCS_ERR_ENDPOINT_TIMEOUT;
	case EADDRINUSE:
		return UCS_ERR_BUSY;
	case EADDRNOTAVAIL:
	case EFAULT:
	case ERANGE:
	case ENOKEY:
	case EKEYREVOKED:
		return UCS_ERR_INVALID_ADDR;
	case EINVAL:
	case EBADF:
	case EDOM:
	case EILSEQ:
	case EAFNOSUPPORT:
	case EPROTONOSUPPORT:
		return UCS_ERR_INVALID_PARAM;
	case ENOMEM:
		return UCS_ERR_NO_MEMORY;
	case EAGAIN:
		return UCS_ERR_NO_RESOURCE;
	case E2BIG:
	case ENOSPC:
	case ETOOMANYREFS:
	case EDQUOT:
	case ENOBUFS:
	case ENOLCK:
	case EUSERS:
		return UCS_ERR_EXCEEDS_LIMIT;
	case ENODEV:
	case ENOPKG:
		return UCS_ERR_NO_DEVICE;
	case EOPNOTSUPP:
	case EMEDIUMTYPE:
		return UCS_ERR_UNSUPPORTED;
	default:
		return UCS_ERR_IO_ERROR;
	}
}

/* What the library cancels because an endpoint has failed gets that failure's status. */
__attribute_noinline__ ucs_status_t xucp_ep_status(const struct ucp_ep *ep, int err)
{
	if (err == -ECANCELED && ep->error)
		err = ep->error;
	return err == -EHOSTUNREACH && !ep->by_address ? UCS_ERR_NOT_CONNECTED : xucp_status(err);
}

ucs_status_t xucp_report(const char *what, int err)
{
	if (err)
		xucp_log(UCS_LOG_LEVEL_ERROR, "cannot %s: %s", what, xcomm_strerror(err));
	return xucp_status(err);
}
