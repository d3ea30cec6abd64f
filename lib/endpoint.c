// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listeners, worker addresses and endpoints. */
#include <endian.h>

#include "direct.h"

static int open_by_addr(struct xcomm_worker *worker, unsigned long command,
			const struct sockaddr *addr, socklen_t addrlen, uint32_t flags,
			const struct xcomm_ep_attr *attr, xcomm_handle *handle)
{
	union xcomm_any_ep_attr room;
	struct xcomm_ioc_open arg = {
		.size = sizeof(arg),
		.flags = flags,
		.attr = (uintptr_t)xcomm_tuning_apply(&worker->tuning, attr, &room),
	};
	int err = xcomm_copy_addr(&arg.addr, addr, addrlen);

	if (err)
		return err;
	err = xcomm_open_ioctl(worker, command, &arg);
	if (!err)
		*handle = arg.out_handle;
	return err;
}

int xcomm_worker_address(struct xcomm_worker *worker, unsigned int ifindex,
			 const struct xcomm_ep_attr *attr, struct xcomm_address *address)
{
	union xcomm_any_ep_attr room;
	struct xcomm_ioc_address arg = {
		.size = sizeof(arg),
		.ifindex = ifindex ?: worker->tuning.ifindex,
		.attr = (uintptr_t)xcomm_tuning_apply(&worker->tuning, attr, &room),
	};
	int err = xcomm_open_ioctl(worker, XCOMM_IOC_ADDRESS, &arg);

	if (!err)
		*address = arg.address;
	return err;
}

xcomm_handle xcomm_address_peer(const struct xcomm_address *address)
{
	return le64toh(address->peer);
}

int xcomm_listen(struct xcomm_worker *worker, const struct sockaddr *addr, socklen_t addrlen,
		 uint32_t flags, const struct xcomm_ep_attr *attr, xcomm_handle *listener)
{
	return open_by_addr(worker, XCOMM_IOC_LISTEN, addr, addrlen, flags, attr, listener);
}

int xcomm_listener_close(struct xcomm_worker *worker, xcomm_handle listener)
{
	return xcomm_act_on_handle(worker->fd, XCOMM_IOC_LISTENER_CLOSE, listener, 0);
}

int xcomm_accept(struct xcomm_worker *worker, xcomm_handle request,
		 const struct xcomm_ep_attr *attr, xcomm_handle *ep)
{
	union xcomm_any_ep_attr room;
	struct xcomm_ioc_accept arg = {
		.size = sizeof(arg),
		.attr = (uintptr_t)xcomm_tuning_apply(&worker->tuning, attr, &room),
		.request = request,
	};
	int err = xcomm_ioctl(worker->fd, XCOMM_IOC_ACCEPT, &arg);

	if (!err)
		*ep = arg.out_handle;
	return err;
}

int xcomm_reject(struct xcomm_worker *worker, xcomm_handle request)
{
	return xcomm_act_on_handle(worker->fd, XCOMM_IOC_REJECT, request, 0);
}

int xcomm_connect(struct xcomm_worker *worker, const struct sockaddr *addr, socklen_t addrlen,
		  const struct xcomm_ep_attr *attr, xcomm_handle *ep)
{
	return open_by_addr(worker, XCOMM_IOC_CONNECT, addr, addrlen, 0, attr, ep);
}

int xcomm_connect_worker(struct xcomm_worker *worker, const struct xcomm_address *address,
			 const struct xcomm_ep_attr *attr, xcomm_handle *ep)
{
	union xcomm_any_ep_attr room;
	struct xcomm_ioc_address arg = { .size = sizeof(arg),
					 .attr = (uintptr_t)xcomm_tuning_apply(&worker->tuning,
									       attr, &room) };
	int err;

	if (!address)
		return -EINVAL;
	arg.address = *address;
	err = xcomm_open_ioctl(worker, XCOMM_IOC_CONNECT_WORKER, &arg);
	if (!err)
		*ep = arg.out_handle;
	return err;
}

int xcomm_query(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_info *info)
{
	if (!info)
		return -EINVAL;
	return xcomm_act_on_handle(worker->fd, XCOMM_IOC_QUERY, handle, (uintptr_t)info);
}

int xcomm_ep_set_value(struct xcomm_worker *worker, xcomm_handle ep, uint64_t value)
{
	int err = xcomm_act_on_handle(worker->fd, XCOMM_IOC_EP_SET_VALUE, ep, value);

	if (!err)
		xcomm_remotes_set_value(worker, ep, value);
	return err;
}

int xcomm_ep_close(struct xcomm_worker *worker, xcomm_handle ep, uint64_t user_data, uint32_t flags)
{
	struct xcomm_sqe *sqe = xcomm_entry(worker, XCOMM_OP_EP_CLOSE, ep, user_data, flags);

	return xcomm_post(worker, sqe);
}
