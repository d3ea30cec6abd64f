// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cases.h"

#define VALUE 0x7a17e

static xcomm_handle await_request(struct side *side, const struct sockaddr_storage *addr)
{
	struct xcomm_completion request;

	give_order(side, DIAL, .listener = *addr);
	request = await_event(side, XCOMM_KIND_REQUEST);
	CHECK_EQ(side, MIRROR_CLIENT_ID, request.imm);
	return request.handle;
}

void case_listener(struct side *side)
{
	struct xcomm_worker *worker = side->worker;
	struct xcomm_ep_attr attr = { .value = VALUE };
	struct xcomm_completion connected;
	struct sockaddr_storage addr;
	xcomm_handle listener = side_listen(side, XCOMM_LISTEN_ASK, &addr), ep = 0;

	CHECK_EQ(side, 0, xcomm_reject(worker, await_request(side, &addr)));
	CHECK_EQ(side, -ECONNREFUSED, await_answer(side));

	CHECK_EQ(side, 0, xcomm_accept(worker, await_request(side, &addr), &attr, &ep));
	connected = await_event(side, XCOMM_KIND_CONNECTED);
	CHECK_EQ(side, ep, connected.handle);
	CHECK_EQ(side, VALUE, connected.value);
	CHECK_EQ(side, 0, await_answer(side));

	CHECK_EQ(side, 0, xcomm_listener_close(worker, listener));
	CHECK_EQ(side, -EBADF, xcomm_listener_close(worker, listener));
}

void case_worker_address(struct side *side)
{
	struct xcomm_address own = {}, other = {};
	struct xcomm_req *req = flat(side, ITER_DEST, &other, sizeof(other));
	struct sockaddr_storage host;
	xcomm_handle ep = 0;

	CHECK_EQ(side, 0, xcomm_worker_address(side->worker, 0, NULL, &own));
	CHECK_EQ(side, xcomm_worker_peer(side->worker), le64_to_cpu(own.peer));
	give_order(side, DIAL_WORKER, .worker = own);
	CHECK_EQ(side, 0,
		 PERFORM(side, req, xcomm_tag_recv, XCOMM_ANY_SOURCE, TAG_ANSWER, XCOMM_EXACT_TAG));
	CHECK_EQ(side, le64_to_cpu(other.peer), req->completion.source);

	CHECK_EQ(side, 0, xcomm_address_host(side->worker, &other, 0, &host));
	CHECK_EQ(side, -ENOENT, xcomm_address_host(side->worker, &other, XCOMM_MAX_PERMITS, &host));
	CHECK_EQ(side, -EBADF, xcomm_permit(side->worker, -1));
	CHECK_EQ(side, 0, xcomm_connect_worker(side->worker, &other, NULL, &ep));
	give_order(side, ECHO_TAGGED);
	CHECK_EQ(side, 0, PERFORM(side, bare(side, 0), xcomm_tag_send, ep, TAG_DATA, 8));
	req = bare(side, 0);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_tag_recv, side->ep, TAG_DATA, XCOMM_EXACT_TAG));
	CHECK_EQ(side, 9, req->completion.imm);
}

static void check_route(struct side *side, const struct xcomm_info *info)
{
	struct xcomm_device_port found = {};

	CHECK_EQ(side, -EINVAL, xcomm_route(side->ctx, &info->remote, 0, &found));
	CHECK_EQ(side, 0, xcomm_route(side->ctx, &info->remote, XCOMM_ROUTE_REMOTE, &found));
	CHECK_EQ(side, 1, found.port);
	if (info->transport == XCOMM_TRANSPORT_RDMA)
		CHECK_EQ(side, 0, strcmp(found.device, info->devices[0]));
}

void case_endpoint(struct side *side)
{
	struct xcomm_completion closed;
	struct xcomm_info info = {};

	CHECK_EQ(side, 0, xcomm_ep_set_value(side->worker, side->ep, VALUE));
	CHECK_EQ(side, 0, xcomm_query(side->worker, side->ep, &info));
	CHECK_EQ(side, 0, info.status);
	CHECK_EQ(side, VALUE, info.value);
	CHECK_EQ(side, side->trial->run.transport, info.transport);
	check_route(side, &info);

	CHECK_EQ(side, 0, xcomm_ep_close(side->worker, side->ep, 44, 0));
	closed = await_event(side, XCOMM_KIND_CLOSED);
	CHECK_EQ(side, 0, closed.status);
	CHECK_EQ(side, 44, closed.user_data);
	CHECK_EQ(side, -EBADF, xcomm_query(side->worker, side->ep, &info));
}
