// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listening and connecting from a sandbox, which must first allow the same with a socket. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "internal.h"

static void turn_on(int fd, int level, int option)
{
	const int on = 1;

	setsockopt(fd, level, option, &on, sizeof(on));
}

static socklen_t size_of(const struct sockaddr *addr)
{
	return addr->sa_family == AF_INET ? sizeof(struct sockaddr_in) :
					    sizeof(struct sockaddr_in6);
}

/* With fast open the SYN waits for data, and so is never sent. */
static int begin_connect(int fd, const struct sockaddr *addr)
{
	const struct linger abortive = { .l_onoff = 1 };

	turn_on(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT);
	turn_on(fd, IPPROTO_TCP, TCP_FASTOPEN_NO_COOKIE);
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &abortive, sizeof(abortive));

	/* Any other failure leaves the host unreachable, which the endpoint will report. */
	return connect(fd, addr, size_of(addr)) && (errno == EACCES || errno == EPERM) ? -errno : 0;
}

static int begin_listen(int fd, const struct sockaddr *addr)
{
	turn_on(fd, SOL_SOCKET, SO_REUSEADDR);
	return bind(fd, addr, size_of(addr)) || listen(fd, 0) ? -errno : 0;
}

static int show_socket(struct xcomm_worker *worker, const void *sockaddr,
		       int (*begin)(int fd, const struct sockaddr *addr))
{
	const struct sockaddr *addr = sockaddr;
	int fd = socket(addr->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return -errno;
	err = begin(fd, addr) ?: xcomm_act_on_handle(worker->fd, XCOMM_IOC_PERMIT, fd, 0);
	close(fd);
	return err;
}

static int permit_listen(struct xcomm_worker *worker, const struct xcomm_ioc_open *arg)
{
	const struct sockaddr_in6 *v6 = (const void *)&arg->addr;
	const struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = v6->sin6_port };
	int err = show_socket(worker, &arg->addr, begin_listen);

	/* On a host without IPv6, "::" still covers IPv4. */
	if (err == -EAFNOSUPPORT && v6->sin6_family == AF_INET6 &&
	    IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr))
		err = show_socket(worker, &any, begin_listen);
	return err;
}

/* It is enough that one of the hosts is allowed. */
static int permit_hosts(struct xcomm_worker *worker, const struct xcomm_address *address)
{
	struct xcomm_ioc_host host = { .size = sizeof(host), .address = *address };
	int result = -EHOSTUNREACH;

	for (; host.index < XCOMM_MAX_PERMITS; host.index++) {
		int err = xcomm_ioctl(worker->fd, XCOMM_IOC_ADDRESS_HOST, &host);

		if (err == -ENOENT)
			break;
		err = err ?: show_socket(worker, &host.out_addr, begin_connect);
		result = result ? err : 0;
	}
	return result;
}

static int permit(struct xcomm_worker *worker, unsigned long command, const void *arg)
{
	static const struct sockaddr_in any = { .sin_family = AF_INET };

	switch (command) {
	case XCOMM_IOC_LISTEN:
		return permit_listen(worker, arg);
	case XCOMM_IOC_CONNECT:
		return show_socket(worker, &((const struct xcomm_ioc_open *)arg)->addr,
				   begin_connect);
	case XCOMM_IOC_ADDRESS:
		return show_socket(worker, &any, begin_listen);
	default:
		return permit_hosts(worker, &((const struct xcomm_ioc_address *)arg)->address);
	}
}

int xcomm_open_ioctl(struct xcomm_worker *worker, unsigned long command, void *arg)
{
	int err;

	xcomm_lock(worker, &worker->permit_lock);
	err = xcomm_ioctl(worker->fd, command, arg);
	if (err == -ENOTSOCK)
		err = permit(worker, command, arg) ?: xcomm_ioctl(worker->fd, command, arg);
	xcomm_unlock(worker, &worker->permit_lock);
	return err;
}
