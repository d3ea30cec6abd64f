// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ioctls on a worker's descriptor. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mman.h>
#include <linux/uaccess.h>

#include "dev/worker_file.h"

#define ENTER_FLAGS (XCOMM_ENTER_SUBMIT | XCOMM_ENTER_POLL | XCOMM_ENTER_WAIT | XCOMM_ENTER_DRAIN)

struct waiter {
	struct xcomm_worker_file *wf;
	int wakes_seen;
};

static bool worker_ioctl_wait_is_over(void *arg)
{
	struct waiter *waiter = arg;
	struct xcomm_worker_file *wf = waiter->wf;

	return xcomm_worker_file_is_readable(wf) || atomic_read(&wf->wakes) != waiter->wakes_seen ||
	       READ_ONCE(wf->ended);
}

static noinline int worker_ioctl_wait_for_ring(struct xcomm_worker_file *wf, u32 flags,
					       u64 timeout_ns)
{
	struct waiter waiter = { wf, atomic_read(&wf->wakes_seen) };
	ktime_t timeout = min_t(u64, timeout_ns, KTIME_MAX);
	int err;

	if (flags & XCOMM_ENTER_POLL)
		err = xcomm_spin(wf->worker, worker_ioctl_wait_is_over, &waiter, timeout);
	else
		err = xcomm_wait(wf->worker, worker_ioctl_wait_is_over, &waiter, timeout);
	if (!err && !xcomm_cq_pending(&wf->ring) &&
	    !(wf->direct && READ_ONCE(wf->direct->has_completions)))
		atomic_set(&wf->wakes_seen, atomic_read(&wf->wakes));
	if (!err && READ_ONCE(wf->budget.eased))
		WRITE_ONCE(wf->budget.eased, false);
	return err == -ETIMEDOUT ? 0 : err;
}

static __always_inline int worker_ioctl_enter_with(struct xcomm_worker_file *wf, u32 flags,
						   u64 timeout_ns)
{
	int err = 0;

	if (flags & ~ENTER_FLAGS)
		return -EOPNOTSUPP;
	if (xcomm_cq_pending(&wf->ring) < 0)
		return -EOVERFLOW;

	if (flags & XCOMM_ENTER_SUBMIT)
		err = xcomm_submit_all(wf);
	if (unlikely(flags & XCOMM_ENTER_DRAIN))
		xcomm_direct_drain(wf->worker);

	if (!err && (flags & XCOMM_ENTER_WAIT))
		return worker_ioctl_wait_for_ring(wf, flags, timeout_ns);
	if (flags & XCOMM_ENTER_POLL)
		xcomm_poll(wf->worker);
	else
		xcomm_submit(wf->worker);
	return err;
}

static int worker_ioctl_enter(void *file, struct xcomm_call *call)
{
	return worker_ioctl_enter_with(file, call->arg.enter.flags, call->arg.enter.timeout_ns);
}

/* The usual argument of the one call on the data path, without the cost of a general copy. */
static bool worker_ioctl_read_enter(struct xcomm_ioc_enter *to,
				    const struct xcomm_ioc_enter __user *from)
{
	if (!user_read_access_begin(from, sizeof(*from)))
		return false;
	unsafe_get_user(to->size, &from->size, fault);
	unsafe_get_user(to->flags, &from->flags, fault);
	unsafe_get_user(to->timeout_ns, &from->timeout_ns, fault);
	user_read_access_end();
	return to->size == sizeof(*to);
fault:
	user_read_access_end();
	return false;
}

static int worker_ioctl_wake(void *file, struct xcomm_call *call)
{
	struct xcomm_worker_file *wf = file;

	atomic_inc(&wf->wakes);
	xcomm_wake(wf->worker);
	return 0;
}

static int worker_ioctl_shut_down(void *file, struct xcomm_call *call)
{
	struct xcomm_worker_file *wf = file;

	xcomm_worker_file_end(wf);
	return xcomm_worker_quiesce(wf->worker, XCOMM_DESTROY_GRACE_MS);
}

static int worker_ioctl_read_ep_attr(struct xcomm_ep_attr *attr, u64 from)
{
	return xcomm_read_sized(attr, sizeof(*attr), offsetofend(struct xcomm_ep_attr, __reserved),
				from);
}

/*
 * An endpoint cannot be taken back without its events showing. So the argument
 * is written once beforehand, and only a program that unmaps it in mid-call can
 * be left with an object whose handle it was not told.
 */
static int worker_ioctl_prepare_to_open(struct xcomm_call *call, size_t size,
					struct xcomm_ep_attr *attr, u64 from)
{
	return worker_ioctl_read_ep_attr(attr, from) ?: xcomm_call_reply(call, size);
}

static int worker_ioctl_listen(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_open *arg = &call->arg.open;
	struct xcomm_worker_file *wf = file;
	struct xcomm_ep_attr attr;
	int err;

	err = worker_ioctl_read_ep_attr(&attr, arg->attr) ?:
		      xcomm_listen(wf->worker, &arg->addr, arg->flags, &attr, &arg->out_handle);
	if (err)
		return err;

	err = xcomm_call_reply(call, sizeof(*arg));
	if (err)
		xcomm_listener_close(wf->worker, arg->out_handle);
	return err;
}

static int worker_ioctl_connect(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_open *arg = &call->arg.open;
	struct xcomm_worker_file *wf = file;
	struct xcomm_ep_attr attr;
	int err;

	if (arg->flags)
		return -EOPNOTSUPP;
	err = worker_ioctl_prepare_to_open(call, sizeof(*arg), &attr, arg->attr) ?:
		      xcomm_connect(wf->worker, &arg->addr, &attr, &arg->out_handle);
	return err ?: xcomm_call_reply(call, sizeof(*arg));
}

static int worker_ioctl_accept(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_accept *arg = &call->arg.accept;
	struct xcomm_worker_file *wf = file;
	struct xcomm_ep_attr attr;
	int err;

	if (arg->flags)
		return -EOPNOTSUPP;
	err = worker_ioctl_prepare_to_open(call, sizeof(*arg), &attr, arg->attr) ?:
		      xcomm_accept(wf->worker, arg->request, &attr, &arg->out_handle);
	return err ?: xcomm_call_reply(call, sizeof(*arg));
}

static int worker_ioctl_connect_worker(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_address *arg = &call->arg.address;
	struct xcomm_worker_file *wf = file;
	struct xcomm_ep_attr attr;
	int err;

	if (arg->ifindex)
		return -EINVAL;
	err = worker_ioctl_prepare_to_open(call, sizeof(*arg), &attr, arg->attr) ?:
		      xcomm_connect_worker(wf->worker, &arg->address, &attr, &arg->out_handle);
	return err ?: xcomm_call_reply(call, sizeof(*arg));
}

static int worker_ioctl_address(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_address *arg = &call->arg.address;
	struct xcomm_worker_file *wf = file;
	struct xcomm_ep_attr attr;
	int err;

	err = worker_ioctl_read_ep_attr(&attr, arg->attr) ?:
		      xcomm_worker_address(wf->worker, arg->ifindex, &attr, &arg->address);
	return err ?: xcomm_call_reply(call, sizeof(*arg));
}

static int worker_ioctl_permit(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_worker_file *wf = file;

	return xcomm_check_bare_handle(arg) ?:
		       xcomm_permit(wf->worker, min_t(u64, arg->handle, INT_MAX));
}

static int worker_ioctl_address_host(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_host *arg = &call->arg.host;
	struct xcomm_worker_file *wf = file;

	return xcomm_address_host(wf->worker, &arg->address, arg->index, &arg->out_addr) ?:
		       xcomm_call_reply(call, sizeof(*arg));
}

static int worker_ioctl_reject(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_worker_file *wf = file;

	return xcomm_check_bare_handle(arg) ?: xcomm_reject(wf->worker, arg->handle);
}

static int worker_ioctl_listener_close(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_worker_file *wf = file;

	return xcomm_check_bare_handle(arg) ?: xcomm_listener_close(wf->worker, arg->handle);
}

static int worker_ioctl_ep_set_value(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_worker_file *wf = file;

	return arg->flags ? -EOPNOTSUPP : xcomm_ep_set_value(wf->worker, arg->handle, arg->arg);
}

static int worker_ioctl_query(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_worker_file *wf = file;
	struct xcomm_info info;

	if (arg->flags)
		return -EOPNOTSUPP;
	return xcomm_query(wf->worker, arg->handle, &info) ?:
		       xcomm_write_sized(arg->arg, &info, sizeof(info),
					 offsetofend(struct xcomm_info, devices));
}

static int worker_ioctl_am_set_handler(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_worker_file *wf = file;

	return arg->flags ? -EOPNOTSUPP : xcomm_am_set_handler(wf->worker, arg->handle, arg->arg);
}

static int worker_ioctl_am_remove_handler(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_handle *arg = &call->arg.handle;
	struct xcomm_worker_file *wf = file;

	return xcomm_check_bare_handle(arg) ?: xcomm_am_remove_handler(wf->worker, arg->handle);
}

/* Uses up @file, which may be an error pointer. */
static int worker_ioctl_map(struct xcomm_call *call, struct file *file)
{
	struct xcomm_ioc_map *arg = &call->arg.map;
	bool writable = arg->out_info.access & XCOMM_ACCESS_REMOTE_WRITE;
	unsigned long addr = -ENOMEM;
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);
	if (arg->out_info.length <= ULONG_MAX)
		addr = vm_mmap(file, 0, arg->out_info.length,
			       PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, 0);
	fput(file);
	if (IS_ERR_VALUE(addr))
		return addr;
	arg->out_addr = addr;
	err = xcomm_call_reply(call, sizeof(*arg));
	if (err)
		vm_munmap(addr, arg->out_info.length);
	return err;
}

static int worker_ioctl_map_region(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_map *arg = &call->arg.map;
	struct xcomm_worker_file *wf = file;

	if (arg->flags & ~XCOMM_MAP_REPORT)
		return -EOPNOTSUPP;
	return worker_ioctl_map(call, xcomm_region_map(wf->worker, arg->handle, arg->key,
						       arg->flags, &arg->out_info));
}

static int worker_ioctl_map_fifos(void *file, struct xcomm_call *call)
{
	struct xcomm_ioc_map *arg = &call->arg.map;
	struct xcomm_worker_file *wf = file;

	if (arg->flags)
		return -EOPNOTSUPP;
	if (arg->handle || arg->key > U32_MAX)
		return -EINVAL;
	return worker_ioctl_map(call, xcomm_direct_map(wf->worker, arg->key, &arg->out_info));
}

static const struct xcomm_command commands[] = {
	XCOMM_COMMAND(ENTER, enter, enter.timeout_ns, worker_ioctl_enter),
	[_IOC_NR(XCOMM_IOC_WAKE)] = { .run = worker_ioctl_wake },
	[_IOC_NR(XCOMM_IOC_SHUTDOWN)] = { .run = worker_ioctl_shut_down },
	XCOMM_COMMAND(LISTEN, open, open.addr, worker_ioctl_listen),
	XCOMM_COMMAND(CONNECT, open, open.addr, worker_ioctl_connect),
	XCOMM_COMMAND(ACCEPT, accept, accept.out_handle, worker_ioctl_accept),
	XCOMM_COMMAND(REJECT, handle, handle.arg, worker_ioctl_reject),
	XCOMM_COMMAND(LISTENER_CLOSE, handle, handle.arg, worker_ioctl_listener_close),
	XCOMM_COMMAND(EP_SET_VALUE, handle, handle.arg, worker_ioctl_ep_set_value),
	XCOMM_COMMAND(QUERY, handle, handle.arg, worker_ioctl_query),
	XCOMM_COMMAND(ADDRESS, address, address.address, worker_ioctl_address),
	XCOMM_COMMAND(CONNECT_WORKER, address, address.address, worker_ioctl_connect_worker),
	XCOMM_COMMAND(AM_SET_HANDLER, handle, handle.arg, worker_ioctl_am_set_handler),
	XCOMM_COMMAND(AM_REMOVE_HANDLER, handle, handle.arg, worker_ioctl_am_remove_handler),
	XCOMM_COMMAND(PERMIT, handle, handle.arg, worker_ioctl_permit),
	XCOMM_COMMAND(ADDRESS_HOST, host, host.out_addr, worker_ioctl_address_host),
	XCOMM_COMMAND(MAP_REGION, map, map.out_info, worker_ioctl_map_region),
	XCOMM_COMMAND(MAP_FIFOS, map, map.out_info, worker_ioctl_map_fifos),
};

long xcomm_worker_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct xcomm_worker_file *wf = file->private_data;
	struct xcomm_ioc_enter usual;

	if (current->mm != wf->owner.mm)
		return -EPERM;
	if (READ_ONCE(wf->ended) && cmd != XCOMM_IOC_SHUTDOWN)
		return -ESHUTDOWN;
	if (cmd == XCOMM_IOC_ENTER && worker_ioctl_read_enter(&usual, (void __user *)arg))
		return worker_ioctl_enter_with(wf, usual.flags, usual.timeout_ns);
	return xcomm_dispatch(commands, ARRAY_SIZE(commands), wf, cmd, arg);
}
