// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listeners, connection requests and endpoints. */
#include <linux/slab.h>

#include "api/api.h"
#include "transport/hosts.h"
#include "transport/permit.h"
#include "transport/sockaddr.h"

/* Resolves the attributes and then, unless that fails, takes the lock. */
static int engine_enter_with_attr(struct xcomm_worker *worker, struct xcomm_ep_attr *resolved,
				  const struct xcomm_ep_attr *attr)
{
	int err = xcomm_ep_attr_resolve(resolved, attr, &worker->ctx->attr);

	return err ?: xcomm_engine_enter(worker);
}

/* With the gate closed, so that no completion has half of the change. */
static void ep_tell_library(struct xcomm_ep *ep)
{
	if (!xcomm_fifos_are_mapped(ep->fifos))
		return;
	xcomm_gate_close(ep->worker);
	xcomm_fifos_update(ep);
}

static int engine_leave_with_ep(struct xcomm_worker *worker, struct xcomm_ep *ep,
				xcomm_handle *handle)
{
	if (!IS_ERR(ep)) {
		ep->announced = true;
		*handle = ep->handle.id;
		ep_tell_library(ep);
	}
	xcomm_engine_leave(worker, 0);
	return PTR_ERR_OR_ZERO(ep);
}

static int flags_check_one_of(u32 flags, u32 choices)
{
	if (flags & ~choices)
		return -EOPNOTSUPP;
	return hweight32(flags) == 1 ? 0 : -EINVAL;
}

int xcomm_route(struct xcomm_context *ctx, const struct sockaddr_storage *addr, u32 flags,
		struct xcomm_device_port *found)
{
	union xcomm_sockaddr clean;
	struct xcomm_link result;
	int err;

	err = flags_check_one_of(flags, XCOMM_ROUTE_LOCAL | XCOMM_ROUTE_REMOTE) ?:
		      xcomm_sockaddr_clean(&clean, xcomm_sockaddr_of(addr));
	if (err)
		return err;
	if (xcomm_sockaddr_is_any(&clean))
		return -EINVAL;

	xcomm_sockaddr_set_port(&clean, 0);
	err = xcomm_transport_get(XCOMM_TRANSPORT_RDMA)
		      ->route(&ctx->domain, &clean, flags & XCOMM_ROUTE_LOCAL, true, &result);
	if (!err)
		*found = result.place;
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_route);

int xcomm_permit(struct xcomm_worker *worker, int fd)
{
	struct xcomm_permit permit;
	int err = xcomm_permit_read(&permit, fd) ?: xcomm_engine_enter(worker);

	if (err)
		return err;

	if (!worker->permits)
		worker->permits = kzalloc(sizeof(*worker->permits), GFP_KERNEL_ACCOUNT);
	if (!worker->permits)
		err = -ENOMEM;
	else if (worker->permits->nr == XCOMM_MAX_PERMITS)
		err = -E2BIG;
	else
		worker->permits->list[worker->permits->nr++] = permit;
	xcomm_engine_unlock(worker);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_permit);

/* Those that were shown, for kfree(); NULL if the calling task needs none; or -ENOTSOCK. */
static struct xcomm_permits *permits_take(struct xcomm_worker *worker)
{
	struct xcomm_permits *permits = worker->permits;

	worker->permits = NULL;
	if (xcomm_context_is_user(worker->ctx) && xcomm_current_needs_permits())
		return permits ?: ERR_PTR(-ENOTSOCK);
	kfree(permits);
	return NULL;
}

static int permits_use_to_listen(struct xcomm_worker *worker, const union xcomm_sockaddr *addr)
{
	struct xcomm_permits *permits = permits_take(worker);
	bool is_covered;

	if (IS_ERR_OR_NULL(permits))
		return PTR_ERR_OR_ZERO(permits);
	is_covered = xcomm_permits_cover(permits, addr, true);
	kfree(permits);
	return is_covered ? 0 : -EACCES;
}

static int permits_use_to_connect(struct xcomm_worker *worker, struct xcomm_destination *to)
{
	struct xcomm_permits *permits = permits_take(worker);
	union xcomm_sockaddr addr;

	if (IS_ERR_OR_NULL(permits))
		return PTR_ERR_OR_ZERO(permits);
	for (unsigned int i = 0; i < to->nr_hosts; i++)
		if (xcomm_destination_host(to, i, &addr) ||
		    !xcomm_permits_cover(permits, &addr, false))
			to->barred |= BIT(i);
	kfree(permits);
	return 0;
}

static int listener_check_addr(struct net *net, const union xcomm_sockaddr *addr)
{
	if (!xcomm_sockaddr_is_any(addr) && !xcomm_sockaddr_is_local(net, addr))
		return -EADDRNOTAVAIL;
	return xcomm_may_listen(net, xcomm_sockaddr_port(addr)) ? 0 : -EACCES;
}

int xcomm_listen(struct xcomm_worker *worker, const struct sockaddr_storage *addr, u32 flags,
		 const struct xcomm_ep_attr *attr, xcomm_handle *handle)
{
	enum xcomm_listener_kind kind = flags & XCOMM_LISTEN_ASK ? XCOMM_LISTENER_ASKS :
								   XCOMM_LISTENER_ACCEPTS;
	struct xcomm_listener *listener;
	union xcomm_sockaddr clean;
	struct xcomm_ep_attr resolved;
	int err;

	err = flags_check_one_of(flags, XCOMM_LISTEN_ACCEPT | XCOMM_LISTEN_ASK) ?:
		      xcomm_sockaddr_clean(&clean, xcomm_sockaddr_of(addr));
	if (err)
		return err;
	err = listener_check_addr(worker->ctx->domain.net, &clean) ?:
		      engine_enter_with_attr(worker, &resolved, attr);
	if (err)
		return err;

	err = permits_use_to_listen(worker, &clean);
	listener = err ? ERR_PTR(err) : xcomm_listener_open(worker, &clean, 0, kind, &resolved);
	if (!IS_ERR(listener))
		*handle = listener->handle.id;
	xcomm_engine_leave(worker, 0);
	return PTR_ERR_OR_ZERO(listener);
}
EXPORT_SYMBOL_XCOMM(xcomm_listen);

int xcomm_listener_close(struct xcomm_worker *worker, xcomm_handle handle)
{
	struct xcomm_listener *listener;
	int err = xcomm_engine_enter(worker);

	if (err)
		return err;

	listener = xcomm_listener_find(worker, handle);
	if (listener)
		xcomm_listener_free(listener);
	xcomm_engine_leave(worker, 0);
	return listener ? 0 : -EBADF;
}
EXPORT_SYMBOL_XCOMM(xcomm_listener_close);

int xcomm_accept(struct xcomm_worker *worker, xcomm_handle request,
		 const struct xcomm_ep_attr *attr, xcomm_handle *ep)
{
	struct xcomm_ep_attr resolved;
	struct xcomm_conn_req *conn_req;
	int err = engine_enter_with_attr(worker, &resolved, attr);

	if (err)
		return err;

	conn_req = xcomm_pending_conn_take(worker->ctx, request, &resolved);
	if (IS_ERR(conn_req))
		return engine_leave_with_ep(worker, ERR_CAST(conn_req), ep);
	return engine_leave_with_ep(worker, xcomm_handshake_accept(worker, conn_req, &resolved),
				    ep);
}
EXPORT_SYMBOL_XCOMM(xcomm_accept);

int xcomm_reject(struct xcomm_worker *worker, xcomm_handle request)
{
	struct xcomm_conn_req *conn_req;
	int err = xcomm_engine_enter(worker);

	if (err)
		return err;

	conn_req = xcomm_pending_conn_take(worker->ctx, request, NULL);
	if (!IS_ERR(conn_req))
		conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
	xcomm_engine_leave(worker, 0);
	return conn_req == ERR_PTR(-EBADF) ? -EBADF : 0;
}
EXPORT_SYMBOL_XCOMM(xcomm_reject);

/* Afterwards it has no family unless it names one address. */
static int source_resolve(struct net *net, struct xcomm_ep_attr *attr,
			  const struct xcomm_destination *to)
{
	union xcomm_sockaddr *source = (union xcomm_sockaddr *)&attr->source, host;
	int err;

	if (!source->ss_family)
		return 0;
	err = xcomm_sockaddr_clean(source, source);
	if (err || xcomm_sockaddr_port(source))
		return err ?: -EOPNOTSUPP;
	if (xcomm_sockaddr_is_any(source)) {
		source->ss_family = AF_UNSPEC;
		return 0;
	}
	if (!xcomm_sockaddr_is_local(net, source))
		return -EADDRNOTAVAIL;
	if (!to->worker &&
	    (xcomm_destination_host(to, 0, &host) || host.ss_family != source->ss_family))
		return -EINVAL;

	/* Further lanes would leave from other addresses. */
	if (attr->flags & XCOMM_EP_EQUAL_LANES)
		attr->max_lanes = 1;
	return 0;
}

static int worker_connect_to(struct xcomm_worker *worker, struct xcomm_destination *to,
			     const struct xcomm_ep_attr *attr, xcomm_handle *ep)
{
	struct xcomm_ep_attr resolved;
	int err = engine_enter_with_attr(worker, &resolved, attr);

	if (err)
		return err;
	err = permits_use_to_connect(worker, to) ?:
		      source_resolve(worker->ctx->domain.net, &resolved, to);
	return engine_leave_with_ep(
		worker, err ? ERR_PTR(err) : xcomm_pair_connect(worker, to, &resolved), ep);
}

int xcomm_connect(struct xcomm_worker *worker, const struct sockaddr_storage *addr,
		  const struct xcomm_ep_attr *attr, xcomm_handle *ep)
{
	union xcomm_sockaddr clean;
	struct xcomm_destination to;
	int err = xcomm_sockaddr_clean(&clean, xcomm_sockaddr_of(addr));

	if (err)
		return err;
	if (!xcomm_sockaddr_port(&clean))
		return -EINVAL;

	xcomm_destination_from_sockaddr(&to, &clean);
	return worker_connect_to(worker, &to, attr, ep);
}
EXPORT_SYMBOL_XCOMM(xcomm_connect);

int xcomm_connect_worker(struct xcomm_worker *worker, const struct xcomm_address *address,
			 const struct xcomm_ep_attr *attr, xcomm_handle *ep)
{
	struct xcomm_destination to;

	return xcomm_destination_from_address(&to, worker->ctx->domain.net, address) ?:
		       worker_connect_to(worker, &to, attr, ep);
}
EXPORT_SYMBOL_XCOMM(xcomm_connect_worker);

int xcomm_address_host(struct xcomm_worker *worker, const struct xcomm_address *address,
		       unsigned int index, struct sockaddr_storage *addr)
{
	struct xcomm_destination to;
	union xcomm_sockaddr host;
	int err = xcomm_destination_from_address(&to, worker->ctx->domain.net, address) ?:
			  xcomm_destination_host(&to, index, &host);

	if (!err)
		xcomm_sockaddr_store(addr, &host);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_address_host);

int xcomm_worker_address(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			 struct xcomm_address *address)
{
	const union xcomm_sockaddr any = { .ss_family = AF_INET };
	struct xcomm_wire_address wire;
	struct xcomm_ep_attr resolved;
	int err;

	err = xcomm_ep_attr_resolve(&resolved, attr, &worker->ctx->attr);
	err = err ?: xcomm_address_begin(worker, ifindex, &resolved, &wire);
	err = err ?: xcomm_engine_enter(worker);
	if (err)
		return err;

	err = permits_use_to_listen(worker, &any) ?:
		      xcomm_address_finish(worker, ifindex, &resolved, &wire);
	xcomm_engine_leave(worker, 0);
	if (!err)
		memcpy(address, &wire, sizeof(wire));
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_worker_address);

static int handle_describe(struct xcomm_worker *worker, xcomm_handle handle,
			   struct xcomm_info *info)
{
	struct xcomm_listener *listener = xcomm_listener_find(worker, handle);
	struct xcomm_ep *ep = xcomm_ep_find(worker, handle);

	if (listener)
		xcomm_listener_describe(listener, info);
	else if (ep)
		xcomm_ep_describe(ep, info);
	else
		return xcomm_pending_conn_describe(worker->ctx, handle, info);
	return 0;
}

int xcomm_query(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_info *info)
{
	int err = xcomm_engine_enter(worker);

	if (err)
		return err;

	err = handle_describe(worker, handle, info);
	xcomm_engine_unlock(worker);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_query);

int xcomm_ep_set_value(struct xcomm_worker *worker, xcomm_handle handle, u64 value)
{
	int err = xcomm_engine_enter(worker);
	struct xcomm_ep *ep;

	if (err)
		return err;

	ep = xcomm_ep_find(worker, handle);
	if (ep) {
		ep->attr.value = value;
		ep_tell_library(ep);
	}
	xcomm_engine_unlock(worker);
	return ep ? 0 : -EBADF;
}
EXPORT_SYMBOL_XCOMM(xcomm_ep_set_value);

static int ep_close_by_handle(struct xcomm_ep *ep, u64 user_data, bool force)
{
	if (!ep || (ep->closing.asked && !force))
		return -EBADF;

	if (!ep->closing.asked)
		ep->closed_event->completion.user_data = user_data;
	if (force)
		xcomm_ep_close_by_force(ep);
	else
		xcomm_ep_close_gracefully(ep);
	return 0;
}

int xcomm_ep_close(struct xcomm_worker *worker, xcomm_handle ep, u64 user_data, u32 flags)
{
	int err = flags & ~(XCOMM_FORCE | XCOMM_MORE) ? -EOPNOTSUPP : xcomm_engine_enter(worker);

	if (err)
		return err;

	err = ep_close_by_handle(xcomm_ep_find(worker, ep), user_data, flags & XCOMM_FORCE);
	xcomm_engine_leave(worker, flags);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_ep_close);
