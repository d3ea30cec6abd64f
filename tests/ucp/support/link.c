// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <string.h>

#include "link.h"

ucs_sock_addr_t sock_addr(const union address *address)
{
	return (ucs_sock_addr_t){ &address->any, address->any.sa_family == AF_INET ?
							 sizeof(address->v4) :
							 sizeof(address->v6) };
}

union address address_in(const struct sockaddr_storage *storage)
{
	union address address;

	memcpy(&address, storage, sizeof(address));
	return address;
}

static void count_error(void *arg, ucp_ep_h ep, ucs_status_t status)
{
	struct node *node = arg;

	CHECK(ep && UCS_STATUS_IS_ERR(status));
	node->nr_errors++;
	node->error = status;
	if (node->on_error) {
		CHECK(ep == node->ep);
		node->on_error(node);
	}
}

/* UCX keeps one pointer for both the handler and the user data. */
ucp_ep_params_t handled_by(struct node *node)
{
	return (ucp_ep_params_t){
		.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
			      UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_USER_DATA,
		.err_mode = UCP_ERR_HANDLING_MODE_PEER,
		.err_handler = { count_error, node },
		.user_data = node,
	};
}

ucp_ep_h ep_to_worker(struct node *from, struct node *to, ucp_ep_params_t params)
{
	ucp_address_t *address;
	size_t length;
	char *copy;
	ucp_ep_h ep;

	/* As it would come out of a message, and is gone after the call. */
	CHECK_OK(ucp_worker_get_address(to->worker, &address, &length));
	copy = memcpy(blank_buffer(length + 1) + 1, address, length);
	ucp_worker_release_address(to->worker, address);
	params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
	params.address = (ucp_address_t *)copy;
	CHECK_OK(ucp_ep_create(from->worker, &params, &ep));
	fill_blank(copy, length);
	return ep;
}

void join_by_address(struct node *a, struct node *b)
{
	a->ep = ep_to_worker(a, b, (ucp_ep_params_t){});
	b->ep = ep_to_worker(b, a, (ucp_ep_params_t){});
}

static void keep_request(ucp_conn_request_h request, void *arg)
{
	struct node *server = arg;

	CHECK(request && !server->request);
	server->request = request;
	server->nr_requests++;
}

ucs_status_t try_listen(struct node *server, union address address)
{
	ucp_listener_params_t params = {
		.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
			      UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
		.sockaddr = sock_addr(&address),
		.conn_handler = { keep_request, server },
	};

	return ucp_listener_create(server->worker, &params, &server->listener);
}

union address listening_address(const struct node *server)
{
	ucp_listener_attr_t attr = { .field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR };

	CHECK_OK(ucp_listener_query(server->listener, &attr));
	return address_in(&attr.sockaddr);
}

union address start_listening(struct node *server)
{
	if (!server->listener)
		CHECK_OK(try_listen(server, test_address(0)));
	return listening_address(server);
}

void start_connecting(struct node *client, union address address, ucp_ep_params_t params)
{
	params.field_mask |= UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS;
	params.flags |= UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
	params.sockaddr = sock_addr(&address);
	CHECK_OK(ucp_ep_create(client->worker, &params, &client->ep));
}

ucp_conn_request_h next_request(struct node *server)
{
	ucp_conn_request_h request;

	PROGRESS_UNTIL(server->request);
	request = server->request;
	server->request = NULL;
	return request;
}

void accept_next(struct node *server)
{
	ucp_ep_params_t params = handled_by(server);

	params.field_mask |= UCP_EP_PARAM_FIELD_CONN_REQUEST;
	params.conn_request = next_request(server);
	CHECK_OK(ucp_ep_create(server->worker, &params, &server->ep));
}

void join_by_listener(struct node *client, struct node *server)
{
	start_connecting(client, start_listening(server), handled_by(client));
	accept_next(server);
}

struct call *start_closing(struct node *node, uint32_t flags)
{
	struct call *call = with_flags(new_call(), flags);
	ucp_ep_h ep = node->ep;

	node->ep = NULL;
	return started(call, ucp_ep_close_nbx(ep, &call->param));
}

struct call *start_flush(ucp_ep_h ep)
{
	struct call *call = new_call();

	return started(call, ucp_ep_flush_nbx(ep, &call->param));
}

bool means_peer_has_gone(ucs_status_t status)
{
	return status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_ENDPOINT_TIMEOUT ||
	       status == UCS_ERR_NOT_CONNECTED;
}
