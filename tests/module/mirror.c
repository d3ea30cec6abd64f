// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mirror in the kernel. tests/selftests/module_test.c has its counterpart. */
#include <linux/kthread.h>
#include <linux/sched/task.h>

#include "mirror.h"

struct mirror {
	struct side *side;
	xcomm_handle region;
};

static struct xcomm_req *with_memory(struct side *side, unsigned int direction, size_t length)
{
	struct xcomm_req *req = bare(side, 0);

	req->iter = buffer_iter(&side->in, SHAPE_BVEC, direction, length);
	return req;
}

static void answer(struct side *side, s64 result)
{
	CHECK_EQ(side, 0,
		 PERFORM(side, bare(side, 0), xcomm_tag_send, side->ep, TAG_ANSWER, result));
}

static void echo_tagged(struct side *side)
{
	struct xcomm_req *req = with_memory(side, ITER_DEST, MIRROR_SIZE);
	const struct xcomm_completion *got = &req->completion;

	if (CHECK_EQ(side, 0,
		     PERFORM(side, req, xcomm_tag_recv, XCOMM_ANY_SOURCE, TAG_DATA,
			     XCOMM_EXACT_TAG)))
		CHECK_EQ(side, 0,
			 PERFORM(side, with_memory(side, ITER_SOURCE, got->length), xcomm_tag_send,
				 side->ep, TAG_DATA, got->imm + 1));
}

static void echo_stream(struct side *side, size_t length)
{
	struct xcomm_req *req = with_memory(side, ITER_DEST, length);

	req->flags = XCOMM_WAITALL;
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_stream_recv, side->ep));
	req = with_memory(side, ITER_SOURCE, length);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_stream_send, side->ep));
}

static void end_stream(struct side *side)
{
	struct xcomm_req *req = with_memory(side, ITER_DEST, 1);

	CHECK_EQ(side, -ENODATA, PERFORM(side, req, xcomm_stream_recv, side->ep));
	CHECK_EQ(side, 0, PERFORM(side, bare(side, 0), xcomm_stream_shutdown, side->ep));
}

static void echo_am(struct side *side)
{
	struct xcomm_completion event = await_event(side, XCOMM_KIND_AM);
	u8 bytes[MIRROR_MAX_HEADER];
	struct kvec vec = { bytes };
	const struct xcomm_am *am;
	struct iov_iter header;
	struct xcomm_req *req;

	if (!CHECK(side, event.length <= MIRROR_SIZE))
		return;
	am = am_of(side, &event);
	vec.iov_len = min_t(size_t, am->header_length, sizeof(bytes));
	memcpy(bytes, am->data, vec.iov_len);
	iov_iter_kvec(&header, ITER_SOURCE, &vec, 1, vec.iov_len);

	req = with_memory(side, ITER_DEST, event.length);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_msg_recv, am->msg));
	req = with_memory(side, ITER_SOURCE, event.length);
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_am_send, event.handle, MIRROR_AM_ID, &header));
}

static void lend(struct mirror *mirror)
{
	struct side *side = mirror->side;
	struct iov_iter iter = buffer_iter(&side->out, SHAPE_BVEC, ITER_DEST, MIRROR_SIZE);
	u64 key = 0;

	memset(side->out.bytes, 0, MIRROR_SIZE);
	CHECK_EQ(side, 0,
		 xcomm_region_create(side->ctx, &iter, XCOMM_ACCESS_ALL, &mirror->region, &key));
	answer(side, key);
}

static int invert_remote(struct side *side, const struct order *order)
{
	struct xcomm_req *req = with_memory(side, ITER_DEST, order->length);
	struct xcomm_remote remote = { .key = order->key };
	int err = PERFORM(side, req, xcomm_get, side->ep, &remote);

	if (err)
		return err;
	invert(side->in.bytes, order->length);
	req = with_memory(side, ITER_SOURCE, order->length);
	req->flags = XCOMM_ACK;
	return PERFORM(side, req, xcomm_put, side->ep, &remote, 0, 0);
}

/* A send shares the fate of its connection. */
static int dial(struct side *side, const struct order *order)
{
	struct xcomm_ep_attr attr = { .client_id = MIRROR_CLIENT_ID };
	xcomm_handle ep;

	return xcomm_connect(side->worker, &order->listener, &attr, &ep) ?:
		       PERFORM(side, bare(side, XCOMM_ACK), xcomm_tag_send, ep, TAG_DATA, 0);
}

static void dial_worker(struct side *side, const struct order *order)
{
	struct xcomm_address own;
	struct xcomm_req *req = flat(side, ITER_SOURCE, &own, sizeof(own));
	xcomm_handle ep = 0;

	CHECK_EQ(side, 0, xcomm_worker_address(side->worker, 0, NULL, &own));
	CHECK_EQ(side, 0, xcomm_connect_worker(side->worker, &order->worker, NULL, &ep));
	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_tag_send, ep, TAG_ANSWER, 0));
}

static void obey(struct mirror *mirror, const struct order *order)
{
	struct side *side = mirror->side;

	switch (order->verb) {
	case ECHO_TAGGED:
		return echo_tagged(side);
	case ECHO_STREAM:
		return echo_stream(side, order->length);
	case END_STREAM:
		return end_stream(side);
	case ECHO_AM:
		return echo_am(side);
	case LEND:
		return lend(mirror);
	case INVERT:
		return answer(side, invert_remote(side, order));
	case DIAL:
		return answer(side, dial(side, order));
	case DIAL_WORKER:
		return dial_worker(side, order);
	}
}

static int serve(void *side)
{
	struct mirror mirror = { .side = side };
	struct order order;

	mirror.side->ep = await_event(side, XCOMM_KIND_CONNECTED).handle;
	while (!PERFORM(mirror.side, flat(side, ITER_DEST, &order, sizeof(order)), xcomm_tag_recv,
			mirror.side->ep, TAG_ORDER, XCOMM_EXACT_TAG))
		obey(&mirror, &order);

	if (mirror.region)
		CHECK_EQ(mirror.side, 0, xcomm_region_destroy(mirror.side->ctx, mirror.region));
	return 0;
}

struct task_struct *mirror_start(struct side *side, struct sockaddr_storage *addr)
{
	struct task_struct *thread;

	CHECK_EQ(side, 0, xcomm_am_set_handler(side->worker, MIRROR_AM_ID, 0));
	side_listen(side, XCOMM_LISTEN_ACCEPT, addr);

	thread = kthread_create(serve, side, "xcomm_mirror");
	if (IS_ERR(thread)) {
		CHECK_EQ(side, 0, PTR_ERR(thread));
		return NULL;
	}
	/* It ends by itself. */
	wake_up_process(get_task_struct(thread));
	return thread;
}

void mirror_join(struct task_struct *thread)
{
	kthread_stop(thread);
	put_task_struct(thread);
}
