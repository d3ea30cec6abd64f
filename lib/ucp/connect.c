// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creating endpoints: to a worker's address, to a socket address, and for a client's request. */
#include <netinet/in.h>

#include "request.h"

/* A server's program may be slow to accept. This is about how long TCP tries to connect. */
#define SOCKET_TIMEOUT_MS 120000

struct xcomm_ep_attr xucp_socket_attr(const struct ucp_context *context)
{
	struct xcomm_ep_attr attr = context->attr;

	attr.connect_timeout_ms = xucp_is_left_to("XCOMM_CONNECT_TIMEOUT") ? 0 : SOCKET_TIMEOUT_MS;
	return attr;
}

static unsigned int ep_flags(const ucp_ep_params_t *params)
{
	return FIELD_OR(params, UCP_EP_PARAM_FIELD_FLAGS, flags, 0);
}

static bool wants_errors(const ucp_ep_params_t *params, ucp_err_handling_mode_t otherwise)
{
	return FIELD_OR(params, UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE, err_mode, otherwise) !=
	       UCP_ERR_HANDLING_MODE_NONE;
}

/* A flush waits for the connection, and programs use one to learn whether it came about. */
static struct ucp_ep *new_socket_ep(struct ucp_worker *worker, xcomm_handle handle)
{
	struct ucp_ep *ep = xucp_ep_new(worker);

	ep->handles_errors = true;
	xucp_link_add(ep, &ep->own, handle);
	xucp_ep_mark(ep, XUCP_AM);
	return ep;
}

/* xcomm chooses the port. Mercury names one, but needs only the address, so that is no error. */
static bool set_source(struct xcomm_ep_attr *attr, const ucs_sock_addr_t *local)
{
	in_port_t *port = &((struct sockaddr_in *)&attr->source)->sin_port;

	if (!local->addr || local->addrlen > sizeof(attr->source))
		return false;
	memcpy(&attr->source, local->addr, local->addrlen);
	if (*port)
		xucp_log(UCS_LOG_LEVEL_DIAG, "a client cannot choose its port, %u", ntohs(*port));
	*port = 0;
	return true;
}

static ucs_status_t connect_to_socket(struct ucp_worker *worker, const ucp_ep_params_t *params,
				      struct ucp_ep **ep)
{
	struct xcomm_ep_attr attr = xucp_socket_attr(worker->context);
	xcomm_handle handle;
	int err;

	if (!(params->field_mask & UCP_EP_PARAM_FIELD_SOCK_ADDR) || !params->sockaddr.addr)
		return xucp_invalid("the server's address is missing");
	if (params->field_mask & UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR &&
	    !set_source(&attr, &params->local_sockaddr))
		return xucp_invalid("the local address is none");
	if (ep_flags(params) & UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID)
		attr.client_id = worker->client_id;
	err = xcomm_connect(worker->xcomm, params->sockaddr.addr, params->sockaddr.addrlen, &attr,
			    &handle);
	if (!err)
		*ep = new_socket_ep(worker, handle);
	return xucp_report("connect", err);
}

static ucs_status_t accept_client(struct ucp_worker *worker, struct ucp_conn_request *request,
				  struct ucp_ep **ep)
{
	struct xcomm_ep_attr attr = xucp_socket_attr(worker->context);
	xcomm_handle handle;
	int err;

	if (!request || request->context != worker->context)
		return xucp_invalid("the request is not from a listener of this context");
	err = xcomm_accept(worker->xcomm, request->handle, &attr, &handle);
	free(request);
	if (!err)
		*ep = new_socket_ep(worker, handle);
	/* The client has gone, or the listener. */
	if (err == -ECONNRESET || err == -EBADF)
		return UCS_ERR_CONNECTION_RESET;
	return xucp_report("accept a client", err);
}

ucs_status_t xucp_address_read(const ucp_address_t *packed, struct xcomm_address *address)
{
	if (!packed)
		return xucp_invalid("the worker's address is missing");
	if (memcmp(packed->magic, XUCP_MAGIC, XUCP_MAGIC_SIZE))
		return xucp_refuse(UCS_ERR_INVALID_ADDR,
				   "the address is not from xcomm's libucp, which both ends need");
	memcpy(address, packed->bytes, sizeof(*address));
	return UCS_OK;
}

/* MPIs create one for every rank, so it connects at first use, unless it must report failures. */
static ucs_status_t connect_to_worker(struct ucp_worker *worker, const ucp_ep_params_t *params,
				      struct ucp_ep **ep_p)
{
	struct xcomm_address address;
	ucs_status_t status = xucp_address_read(params->address, &address);
	struct ucp_ep *ep;
	int err;

	if (status)
		return status;
	ep = xucp_pair_create(worker, xcomm_address_peer(&address),
			      ep_flags(params) & UCP_EP_PARAMS_FLAGS_NO_LOOPBACK);
	ep->address = address;
	ep->handles_errors = wants_errors(params, UCP_ERR_HANDLING_MODE_NONE);
	if (ep->handles_errors && !ep->own.handle && !ep->error) {
		err = xucp_ep_prepare(ep, XUCP_AM);
		if (err) {
			xucp_pair_remove(ep);
			return xucp_status(err);
		}
	}
	if (ep->is_disconnected)
		xucp_report_failure(ep);
	*ep_p = ep;
	return UCS_OK;
}

static void adjust_ep(struct ucp_ep *ep, const ucp_ep_params_t *params)
{
	if (params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLER) {
		ep->on_error = params->err_handler.cb;
		ep->user_data = params->err_handler.arg;
	}
	if (params->field_mask & UCP_EP_PARAM_FIELD_USER_DATA)
		ep->user_data = params->user_data;
	if (params->field_mask & UCP_EP_PARAM_FIELD_NAME && params->name)
		snprintf(ep->name, sizeof(ep->name), "%s", params->name);
}

ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p)
{
	struct ucp_ep *ep = NULL;
	ucs_status_t status;

	xucp_guard(worker);
	if (ep_flags(params) & UCP_EP_PARAMS_FLAGS_CLIENT_SERVER)
		status = connect_to_socket(worker, params, &ep);
	else if (params->field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST)
		status = accept_client(worker, params->conn_request, &ep);
	else if (params->field_mask & UCP_EP_PARAM_FIELD_REMOTE_ADDRESS)
		status = connect_to_worker(worker, params, &ep);
	else
		status = xucp_invalid("it needs a worker's address, a socket address or a request");
	if (!ep)
		return status;
	adjust_ep(ep, params);
	ep->is_created = true;
	xucp_ep_hold(ep);
	if (ep->is_disconnected)
		xucp_pair_remove(ep);
	xucp_stream_update(ep);
	*ep_p = ep;
	return UCS_OK;
}

ucs_status_ptr_t ucp_ep_modify_nb(ucp_ep_h ep, const ucp_ep_params_t *params)
{
	xucp_guard(ep->worker);

	if (params->field_mask & (UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_SOCK_ADDR |
				  UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE))
		return UCS_STATUS_PTR(xucp_invalid("the peer and the error mode cannot change"));
	adjust_ep(ep, params);
	return NULL;
}

void xucp_link_up(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	struct ucp_ep *ep = xucp_ep_of(worker, event->handle);

	ep = ep ?: xucp_pair_accept(worker, event);
	ep->is_up |= event->handle == ep->own.handle;
	xucp_ep_update_limits(ep);
}
