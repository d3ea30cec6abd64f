// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listeners, and their clients' requests. */
#include "internal.h"

struct ucp_listener {
	struct ucp_worker *worker;

	LIST_ENTRY(ucp_listener) entry;
	xcomm_handle handle;
	uint64_t number; /* its value in events, which may outlive it */
	ucp_listener_accept_handler_t on_accept;
	ucp_listener_conn_handler_t on_request;
};

ucs_status_t ucp_listener_create(ucp_worker_h worker, const ucp_listener_params_t *params,
				 ucp_listener_h *listener_p)
{
	struct xcomm_ep_attr attr = xucp_socket_attr(worker->context);
	struct ucp_listener made = { .worker = worker }, *listener;
	int err;

	xucp_guard(worker);
	if (!(params->field_mask & UCP_LISTENER_PARAM_FIELD_SOCK_ADDR) || !params->sockaddr.addr)
		return xucp_invalid("the address is missing");
	if (params->field_mask & UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER)
		made.on_accept = params->accept_handler;
	if (params->field_mask & UCP_LISTENER_PARAM_FIELD_CONN_HANDLER)
		made.on_request = params->conn_handler;
	if (!made.on_accept.cb == !made.on_request.cb)
		return xucp_invalid("it takes exactly one of the two handlers");
	listener = xucp_alloc(worker, sizeof(*listener));
	if (!listener)
		return UCS_ERR_NO_MEMORY;

	made.number = ++worker->nr_listeners_made;
	attr.value = made.number;
	err = xcomm_listen(worker->xcomm, params->sockaddr.addr, params->sockaddr.addrlen,
			   XCOMM_LISTEN_ASK, &attr, &made.handle);
	if (err) {
		xucp_free(listener);
		return xucp_report("listen", err);
	}
	*listener = made;
	LIST_INSERT_HEAD(&worker->listeners, listener, entry);
	*listener_p = listener;
	return UCS_OK;
}

void ucp_listener_destroy(ucp_listener_h listener)
{
	xucp_guard(listener->worker);

	xcomm_listener_close(listener->worker->xcomm, listener->handle);
	LIST_REMOVE(listener, entry);
	xucp_free(listener);
}

ucs_status_t ucp_listener_query(ucp_listener_h listener, ucp_listener_attr_t *attr)
{
	struct xcomm_info info = { .size = sizeof(info) };
	int err;

	xucp_guard(listener->worker);
	err = xcomm_query(listener->worker->xcomm, listener->handle, &info);
	if (!err && attr->field_mask & UCP_LISTENER_ATTR_FIELD_SOCKADDR)
		memcpy(&attr->sockaddr, &info.local, sizeof(attr->sockaddr));
	return xucp_status(err);
}

static void hand_to_program(struct ucp_listener *listener, struct ucp_conn_request *request)
{
	ucp_ep_params_t params = { .field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
				   .conn_request = request };
	struct ucp_ep *ep;

	if (listener->on_request.cb)
		listener->on_request.cb(request, listener->on_request.arg);
	else if (!ucp_ep_create(listener->worker, &params, &ep))
		listener->on_accept.cb(ep, listener->on_accept.arg);
}

/* The request is not the worker's memory, since any worker of the context may answer it. */
void xucp_listener_asked(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	struct xcomm_info info = { .size = sizeof(info) };
	struct ucp_conn_request *request = NULL;
	struct ucp_listener *listener;

	LIST_FOREACH(listener, &worker->listeners, entry)
		if (listener->number == event->value)
			break;
	if (listener && !xcomm_query(worker->xcomm, event->handle, &info))
		request = malloc(sizeof(*request));
	if (!request) {
		xcomm_reject(worker->xcomm, event->handle);
		return;
	}
	*request = (struct ucp_conn_request){ worker->context, event->handle, event->imm, {} };
	memcpy(&request->client, &info.remote, sizeof(request->client));
	hand_to_program(listener, request);
}

ucs_status_t ucp_conn_request_query(ucp_conn_request_h request, ucp_conn_request_attr_t *attr)
{
	if (attr->field_mask & UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR)
		attr->client_address = request->client;
	if (attr->field_mask & UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ID)
		attr->client_id = request->client_id;
	return UCS_OK;
}

ucs_status_t ucp_listener_reject(ucp_listener_h listener, ucp_conn_request_h request)
{
	xucp_guard(listener->worker);

	/* It fails only if the client has gone already. */
	xcomm_reject(listener->worker->xcomm, request->handle);
	free(request);
	return UCS_OK;
}
